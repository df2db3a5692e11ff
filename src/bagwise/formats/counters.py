"""Columns that only count. Whatever they are called, they are not features."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bagwise.formats.cells import Coded, as_text
from bagwise.segments import segment_offsets, segment_repeat

_LEAST_ROWS = 10
"""Fewer values than this may run 1, 2, 3 by chance."""


def is_whole(column: Any) -> bool:
    """Whether every value is one of 0, 1, 2, ..."""
    return _whole_numbers(column[:8]) is not None and _whole_numbers(column) is not None


def counts_rows(column: Any) -> bool:
    """Whether a column numbers the rows from 0 or from 1, in any order."""
    top = _whole_numbers(column[:8])
    if len(column) < _LEAST_ROWS or top is None or len(set(top)) < len(top):
        return False
    return _counts(column, np.zeros(len(column), dtype=np.int64))


def counts_instances(column: Any, bags: Coded) -> bool:
    """Whether a column numbers each bag's rows from 0 or from 1, in any order."""
    top = _whole_numbers(column[:8])
    if len(column) < max(_LEAST_ROWS, len(bags.values) + 1) or top is None:
        return False
    return len(set(zip(bags.codes, top, strict=False))) == len(top) and _counts(column, bags.codes)


def _counts(column: Any, codes: np.ndarray) -> bool:
    values = _whole_numbers(column)
    if values is None or (first := values.min()) > 1:
        return False
    sizes = np.bincount(codes)
    if values.sum() != (sizes * (sizes - 1) // 2 + first * sizes).sum():
        return False
    offsets = segment_offsets(sizes)
    places = np.arange(len(values)) - segment_repeat(offsets[:-1], offsets)
    return np.array_equal(values[np.lexsort((values, codes))], places + first)


def _whole_numbers(column: Any) -> np.ndarray | None:
    if not (pa.types.is_floating(column.type) or pa.types.is_integer(column.type)):
        column = pc.replace_substring(as_text(column), ",", ".")
    try:
        values = pc.cast(column, pa.float64(), safe=False).to_numpy()
    except pa.ArrowInvalid:
        return None
    return values if ((values >= 0) & (values == np.floor(values))).all() else None

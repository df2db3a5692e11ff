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
    def all_whole(part: Any) -> bool:
        return pc.all(pc.match_substring_regex(as_text(part), r"^\d{1,15}([.,]0*)?$")).as_py()

    return all_whole(column[:8]) and all_whole(column)


def counts_rows(column: Any) -> bool:
    """Whether a column numbers the rows from 0 or from 1, in any order."""
    places = _places(column)
    return places is not None and bool((np.bincount(places) == 1).all())


def counts_instances(column: Any, bags: Coded) -> bool:
    """Whether a column numbers each bag's rows from 0 or from 1, in any order."""
    places = _places(column)
    if places is None or not places.any():
        return False
    offsets = segment_offsets(np.bincount(bags.codes))
    expected = np.arange(len(places)) - segment_repeat(offsets[:-1], offsets)
    return np.array_equal(places[np.lexsort((places, bags.codes))], expected)


def _places(column: Any) -> np.ndarray | None:
    """The column counted from 0, if its values could be places in it."""
    if len(column) < _LEAST_ROWS or not is_whole(column):
        return None
    digits = pc.replace_substring_regex(as_text(column), "[.,].*", "")
    values = pc.cast(digits, pa.int64()).to_numpy()
    return values - values.min() if values.min() <= 1 and values.max() <= len(values) else None

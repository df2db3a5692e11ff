"""Feature columns: from numbers as people type them to a matrix."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from joblib import Parallel, delayed

from bagwise.formats.cells import MISSING, as_text
from bagwise.formats.messages import flag, quoted
from bagwise.formats.options import Options
from bagwise.formats.table import Table

_PLAIN = r"(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|(?i:inf|infinity)"
_EITHER_WAY = r"[1-9]\d{0,2}[%s]\d{3}"
_DECIMAL = r"\d*[%s]\d*([eE][-+]?\d+)?"
_GROUPED = {
    ",": r"[1-9]\d{0,2}((,\d{3})+\.\d*|(,\d{3}){2,})",
    ".": r"[1-9]\d{0,2}((\.\d{3})+,\d*|(\.\d{3}){2,})",
    " ": r"[1-9]\d{0,2}([ '’]\d{3})+([.,]\d*)?",
}
_DRESSED = (
    r"^[(<>~≤≥$€£¥ ]*[-+]?(\d{1,3}([., ']\d{3})+|\d+)([.,]\d+)?([eE][-+]?\d+)?\s*[^\d_]{0,12}$"
)
"""A number with a unit, a currency or a bound around it."""
_OTHER_MARK = {",": ".", ".": ","}
_BATCH_VALUES = 2**18
"""Columns become rows this many values at a time, which stay in the processor's cache."""


def holds_numbers(column: Any) -> bool:
    """Whether a column is meant as numbers, even if some or all are miswritten ("5 mg")."""
    if not _is_text(column):
        return not pa.types.is_temporal(column.type) and column.null_count < len(column)
    with suppress(pa.ArrowInvalid):
        if np.isfinite(_cast(column[:8]).to_numpy()).any():
            return True
    text = _cleaned(column).drop_null()
    if _any(_matches(text, "|".join([_PLAIN, _DECIMAL % "," + r"\b", *_GROUPED.values()]))):
        return True
    return 2 * (pc.sum(pc.match_substring_regex(text, _DRESSED)).as_py() or 0) > len(text)


class Numbers:
    """Reads the numbers of some columns, which between them show what a comma means."""

    def __init__(self, table: Table, names: Sequence[str], options: Options) -> None:
        self.table, self.names, self.options = table, names, options

    def matrix(self) -> np.ndarray:
        """A row per row. NaN is a missing value, if those are allowed."""
        narrow = (pa.float16(), pa.float32())
        is_narrow = all(self.table.columns[name].type in narrow for name in self.names)
        matrix = np.empty((len(self.table), len(self.names)), "f4" if is_narrow else "f8")
        numbers = pa.table([self._column(name) for name in self.names], names=list(self.names))
        batches = numbers.to_batches(max(1, _BATCH_VALUES // len(self.names)))

        def fill(start: int, batch: Any) -> bool:
            rows = matrix[start : start + len(batch)]
            rows[:] = batch.to_tensor(null_to_nan=True).to_numpy()
            return not self._is_bad(rows).any()

        starts = accumulate(map(len, batches), initial=0)
        threads = Parallel(-1 if len(batches) > 32 else 1, backend="threading", batch_size=32)
        if not all(threads(map(delayed(fill), starts, batches))):
            raise self._first_bad_value(matrix)
        return matrix

    @cached_property
    def has_decimal_commas(self) -> bool:
        if self.options.decimal or self.table.separator == ",":
            return self.options.decimal == ","
        if self.table.has_decimal_commas:
            return True
        columns = (self.table.columns[name] for name in self.names)
        with_commas = (
            _cleaned(column)
            for column in columns
            if _is_text(column) and _has_character(column, ",")
        )
        return any(self._shows_decimal(text, ",") for text in with_commas)

    def _is_bad(self, values: np.ndarray) -> np.ndarray:
        return np.isinf(values) if self.options.allow_missing else ~np.isfinite(values)

    def _first_bad_value(self, matrix: np.ndarray) -> ValueError:
        row, column = divmod(int(self._is_bad(matrix).argmax()), matrix.shape[1])
        place = self.table.place(row, self.names[column])
        if np.isinf(matrix[row, column]):
            return ValueError(f"The value in {place} is infinite.")
        return ValueError(
            f"The value in {place} is missing; fill it in, or have it filled from the training "
            "bags with --impute (allow_missing=True in Python)."
        )

    def _column(self, name: str) -> Any:
        column = self.table.columns[name]
        if column.type == pa.float32():
            return column
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            if not _is_text(column) or not self.has_decimal_commas:
                return _cast(column)
            if not _has_character(column, "."):
                return _cast(pc.replace_substring(column, ",", "."))
        text = _cleaned(column)
        with suppress(pa.ArrowInvalid):
            if not self.has_decimal_commas:
                return _cast(text)
        text = self._with_decimal_points(text, name)
        if (row := pc.index(_matches(text, _PLAIN), False).as_py()) >= 0:
            raise ValueError(
                f"The text {quoted(column[row])} in {self.table.place(row, name)} is not a "
                f"number; correct it, or leave the column out with {flag('ignore')}."
            )
        return _cast(text)

    def _with_decimal_points(self, text: Any, name: str) -> Any:
        """Take out the marks between thousands, and make each decimal mark a point."""
        text = _without(text, "[ '’]", _matches(text, _GROUPED[" "]))
        is_grouped = {
            mark: pc.or_(_matches(text, _GROUPED[mark]), self._thousands(text, mark, name))
            for mark in ",."
        }
        for mark, where in is_grouped.items():
            text = _without(text, f"[{mark}]", where)
        return pc.replace_substring(text, ",", ".")

    def _thousands(self, text: Any, mark: str, name: str) -> Any:
        """Which cells like 1,234 or 1.234 are over a thousand. The other cells have to tell."""
        doubtful = _matches(text, _EITHER_WAY % mark)
        if not _any(doubtful):
            return doubtful
        if self.options.decimal:
            is_decimal = mark == self.options.decimal
        elif self._shows_decimal(text, mark):
            is_decimal = True
        elif _any(_matches(text, _GROUPED[mark])) or (
            mark == "," and self._shows_decimal(text, ".")
        ):
            is_decimal = False
        elif self.has_decimal_commas == (mark == ",") and not self._shows_decimal(
            text, _OTHER_MARK[mark]
        ):
            is_decimal = True
        else:
            row = pc.index(doubtful, True).as_py()
            raise ValueError(
                f"In {quoted(text[row])} in {self.table.place(row, name)}, the {mark!r} may mark "
                f"decimals or thousands; name the decimal mark with {flag('decimal')}."
            )
        return pc.and_(doubtful, not is_decimal)

    def _shows_decimal(self, text: Any, mark: str) -> bool:
        """Whether some cell can only be read with `mark` as its decimal mark."""
        is_decimal = _matches(text, _DECIMAL % mark)
        if not (mark == "," and self.table.separator == ";"):
            is_decimal = pc.and_not(is_decimal, _matches(text, _EITHER_WAY % mark))
        spaced = rf"\d{{1,3}}([ '’]\d{{3}})+[{mark}]\d*"
        return _any(is_decimal) or _any(_matches(text, f"{_GROUPED[_OTHER_MARK[mark]]}|{spaced}"))


def _is_text(column: Any) -> bool:
    return pa.types.is_string(column.type)


def _has_character(column: Any, character: str) -> bool:
    """Search the columns' bytes at once, which is many times faster than cell by cell."""
    buffers = (chunk.buffers()[2] for chunk in column.chunks)
    return any(character.encode() in bytes(buffer) for buffer in buffers if buffer is not None)


def _cast(column: Any) -> Any:
    if column.type != pa.float64():
        # Arrow is slow to fail on a long column, so a few cells go first.
        pc.cast(column[:8], pa.float64(), safe=False)
        column = pc.cast(column, pa.float64(), safe=False)
    return column


def _cleaned(column: Any) -> Any:
    """Trimmed text with plain digits, spaces and minus signs, and null for a missing value."""
    text = as_text(column)
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pc.replace_substring_regex(text, "[−–]", "-")
        text = pc.replace_substring_regex(text, r"\p{Zs}", " ")
    lower = pc.ascii_lower(text)
    for word, digit in (("true", "1"), ("false", "0")):
        text = pc.if_else(pc.equal(lower, word), digit, text)
    return pc.if_else(pc.is_in(lower, pa.array(sorted(MISSING))), None, text)


def _matches(text: Any, pattern: str) -> Any:
    return pc.match_substring_regex(text, f"^[-+]?({pattern})$")


def _any(mask: Any) -> bool:
    return bool(pc.any(mask).as_py())


def _without(text: Any, pattern: str, where: Any) -> Any:
    if not _any(where):
        return text
    return pc.if_else(where, pc.replace_substring_regex(text, pattern, ""), text)

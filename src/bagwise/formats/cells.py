"""Columns that are not features: ids, labels, and values that a bag's rows share."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bagwise.formats.messages import quoted
from bagwise.formats.table import Table

MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "<na>", "nan", "null"})
_NUMBER = re.compile(r"[-+−]?(\d[\d.,\s]*|[.,]\d+)([eE][-+]?\d+)?")


def is_number(cell: str) -> bool:
    """Whether a cell looks like a number, in anybody's notation."""
    return bool(_NUMBER.fullmatch(cell))


def is_missing(cell: str) -> bool:
    return cell.casefold() in MISSING


def as_text(column: Any) -> Any:
    """Any Arrow column as trimmed text, with "" where it has no value."""
    return pc.utf8_trim_whitespace(pc.cast(column, pa.string()).fill_null(""))


@dataclass(frozen=True)
class Coded:
    """A column as its distinct values, in order of first appearance, and each row's code."""

    values: np.ndarray
    codes: np.ndarray

    @classmethod
    def of(cls, table: Table, name: str) -> "Coded":
        if name not in table.coded:
            table.coded[name] = cls._encode(table.columns[name])
        return table.coded[name]

    @classmethod
    def _encode(cls, column: Any) -> "Coded":
        encoded = as_text(column).combine_chunks().dictionary_encode()
        distinct = encoded.dictionary
        typed = cls(distinct.to_numpy(zero_copy_only=False), encoded.indices.to_numpy())
        if pc.all(pc.string_is_ascii(distinct)).as_py():
            return typed
        # macOS writes an accent as a character of its own; it is the same name.
        return typed.renamed([unicodedata.normalize("NFC", value) for value in typed.values])

    def renamed(self, values: list[Any]) -> "Coded":
        """The column with each value replaced; values that become equal are merged."""
        code_of = {value: code for code, value in enumerate(dict.fromkeys(values))}
        recoded = np.array([code_of[value] for value in values])
        return Coded(np.array(list(code_of), dtype=object), recoded[self.codes])

    @property
    def cells(self) -> np.ndarray:
        return np.array(self.values.tolist())[self.codes]

    @property
    def is_filled(self) -> np.ndarray:
        return (self.values != "")[self.codes]

    def first_row(self, code: Any) -> int:
        return int((self.codes == code).argmax())

    def differs_within(self, bags: "Coded") -> np.ndarray:
        """Which rows are filled, and disagree with the first filled row of their bag."""
        return self.is_filled & (self.codes != self.codes[self.source_rows(bags)][bags.codes])

    def source_rows(self, bags: "Coded") -> np.ndarray:
        """Each bag's first filled row, or its first row if none is filled."""
        n_rows = len(self.codes)
        first = np.full(len(bags.values), 2 * n_rows)
        np.minimum.at(first, bags.codes, np.arange(n_rows) + n_rows * ~self.is_filled)
        return first % n_rows


def label_column(table: Table, name: str) -> Coded:
    """Labels as ints if all are whole numbers, else as words; "" where one is missing."""
    typed = Coded.of(table, name)
    words = ["" if is_missing(value) else value for value in typed.values]
    if pa.types.is_boolean(table.columns[name].type):
        return typed.renamed([word and word == "true" for word in words])
    numbers = [_as_float(word) for word in words]
    if all(number is not None for word, number in zip(words, numbers, strict=True) if word):
        return typed.renamed(["" if number is None else _whole(number) for number in numbers])
    # "Active" among many "active" is a slip of the hand, not a third class.
    commonest: dict[str, str] = {}
    for code in np.argsort(-np.bincount(typed.codes), kind="stable"):
        commonest.setdefault(spelling(words[code]), words[code])
    return typed.renamed([commonest[spelling(word)] for word in words])


def spelling(word: str) -> str:
    """What is left of a word when letter case, width and a final full stop are set aside."""
    return unicodedata.normalize("NFKC", word).casefold().removesuffix(".")


def first_measurement(labels: Coded) -> int | None:
    """The first row whose label is a number but not a whole one."""
    codes = (code for code, value in enumerate(labels.values) if isinstance(value, float))
    return next(map(labels.first_row, codes), None)


def is_measured(column: Coded) -> bool:
    """Whether would-be bag ids are fractions that hardly ever repeat."""
    sample = column.values[:100]
    return (
        len(column.values) > 0.9 * len(column.codes)
        and all(map(is_number, sample))
        and 2 * sum("." in value or "," in value for value in sample) > len(sample)
    )


def per_bag(table: Table, name: str, column: Coded, bags: Coded, what: str) -> np.ndarray:
    """The value that each bag's rows share. It is enough for one of the rows to give it."""
    rows = column.source_rows(bags)
    if (odd := np.flatnonzero(column.differs_within(bags))).size:
        bag = bags.codes[odd[0]]
        one, other = column.values[column.codes[[rows[bag], odd[0]]]]
        raise ValueError(
            f"Bag {quoted(bags.values[bag])} has two {what}s: {quoted(one)} in row "
            f"{table.rows[rows[bag]]} and {quoted(other)} in {table.place(odd[0], name)}."
        )
    if (empty := np.flatnonzero(~column.is_filled[rows])).size:
        raise ValueError(
            f"Bag {quoted(bags.values[empty[0]])} has no {what} "
            f"in {table.place(rows[empty[0]], name)}."
        )
    return np.array(column.values[column.codes[rows]].tolist())


def _as_float(word: str) -> float | None:
    plain = word.replace(",", ".").replace("−", "-")
    return float(plain) if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", plain) else None


def _whole(number: float) -> int | float:
    return int(number) if number.is_integer() and abs(number) < 2**63 else number

"""CSV in which text stays text."""

import csv
import re
from os import PathLike
from typing import Any, TextIO

import pandas as pd

# Where the list separator is a semicolon, a spreadsheet starts a new cell after one.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@])")
_HARMLESS = re.compile(r"[+-]((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?)?")


def write_csv(
    table: pd.DataFrame, file: str | PathLike[str] | TextIO, *, header: bool = True
) -> None:
    """Write a table as plain UTF-8 CSV, with a header unless it continues another.

    Text that a spreadsheet would run as a formula gets an apostrophe in front. Numbers such as
    -1, and a lone + or -, are left as they are.

    Examples
    --------
    >>> import sys
    >>> write_csv(pd.DataFrame({"bag": ["=1+1", "007"], "label": ["-1", "+1"]}), sys.stdout)
    bag,label
    '=1+1,-1
    007,+1
    """
    safe = table.rename(columns=_as_text)
    has_return = False
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        spellings = {value: _as_text(value) for value in safe[name].dropna().unique()}
        safe[name] = safe[name].map(spellings)
        has_return |= any("\r" in str(value) for value in spellings)
    # Before Python 3.13 a carriage return alone is not quoted, and would end the row.
    quoting = csv.QUOTE_NONNUMERIC if has_return else csv.QUOTE_MINIMAL
    safe.to_csv(file, index=False, header=header, lineterminator="\n", quoting=quoting)


def _as_text(value: Any) -> Any:
    if not isinstance(value, str) or _HARMLESS.fullmatch(value):
        return value
    return _FORMULA.sub(r"\1'", value)

"""The fast way through separated text: Arrow parses blocks of whole lines, on every core."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
from joblib import Parallel, delayed
from pyarrow import csv

from bagwise.formats.streams import open_bytes

BLOCK_BYTES = 2**21
"""Each thread parses a block of about this size while it is still in the processor's cache."""


@dataclass(frozen=True)
class BlockReader:
    path: Path
    encoding: str
    separator: str
    decimal: str
    n_skipped: int
    width: int

    def columns(self, numeric: list[int]) -> list[Any] | None:
        """Text columns, and numbers for those in `numeric`; None if a row does not fit that."""
        if "\n".encode(self.encoding) != b"\n":
            return None
        types = dict.fromkeys(map(str, range(self.width)), pa.string())
        types |= dict.fromkeys(map(str, numeric), pa.float64())
        n_jobs = -1 if self.path.stat().st_size > BLOCK_BYTES else 1
        try:
            with open_bytes(self.path) as stream:
                tables = Parallel(n_jobs, backend="threading")(
                    delayed(self._parse)(block, types, 0 if at else self.n_skipped)
                    for at, block in enumerate(self._blocks(stream))
                )
            return pa.concat_tables(tables).columns
        except (pa.ArrowInvalid, UnicodeError):
            return None

    def _blocks(self, stream: IO[bytes]) -> Iterator[bytes]:
        # A block of very wide rows still needs enough of them to repay its cost per column.
        while block := stream.read(max(BLOCK_BYTES, min(2**13 * self.width, 2**26))):
            yield block + stream.readline()

    def _parse(self, block: bytes, types: dict[str, Any], n_skipped: int) -> Any:
        table = csv.read_csv(
            pa.py_buffer(block),
            csv.ReadOptions(
                column_names=list(types),
                skip_rows=n_skipped,
                block_size=min(len(block) + 1, 2**30),
                use_threads=False,
                encoding=self.encoding,
            ),
            csv.ParseOptions(
                delimiter=self.separator,
                # Arrow is faster when it need not look for quotes.
                quote_char='"' if b'"' in block else False,
                ignore_empty_lines=False,
            ),
            csv.ConvertOptions(
                column_types=types, decimal_point=self.decimal, null_values=["", "NA"]
            ),
        )
        # Arrow lets a quote that is not closed swallow the rest of the block.
        if not len(table) or {"\n", "\r"} & set(str(table.columns[-1][-1])):
            raise pa.ArrowInvalid("The block ends inside quotes.")
        return table

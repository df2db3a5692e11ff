"""The fast way through separated text: Arrow parses blocks of whole lines, on every core."""

from collections.abc import Iterator
from dataclasses import dataclass
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Any

import pyarrow as pa
from joblib import Parallel, delayed
from pyarrow import csv

from bagwise.formats.streams import is_compressed, open_bytes

BLOCK_BYTES = 2**23
"""What one thread takes at a time."""
_PIECE_BYTES = 2**19
"""Arrow works through a block in pieces of this size, which stay in the processor's cache."""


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
            tables = Parallel(n_jobs, backend="threading")(
                delayed(self._parse)(block, has_quotes, types, 0 if at else self.n_skipped)
                for at, (block, has_quotes) in enumerate(self._blocks())
            )
            return pa.concat_tables(tables).columns
        except (pa.ArrowInvalid, UnicodeError):
            return None

    @property
    def _piece_bytes(self) -> int:
        """A piece of very wide rows still needs enough of them to repay its cost per column."""
        return max(_PIECE_BYTES, min(2**13 * self.width, 2**26))

    def _blocks(self) -> Iterator[tuple[Any, bool]]:
        """Runs of whole lines, and whether each has a quote in it."""
        size = max(BLOCK_BYTES, self._piece_bytes)
        with open_bytes(self.path) as stream:
            if is_compressed(self.path) or self.path.stat().st_size <= size:
                while block := stream.read(size) + stream.readline():
                    yield block, b'"' in block
                return
            # Not copying a large file saves a tenth of the time.
            mapped = mmap(stream.fileno(), 0, access=ACCESS_READ)
        start = 0
        while start < len(mapped):
            end = mapped.find(b"\n", start + size) + 1 or len(mapped)
            yield memoryview(mapped)[start:end], mapped.find(b'"', start, end) >= 0
            start = end

    def _parse(self, block: Any, has_quotes: bool, types: dict[str, Any], n_skipped: int) -> Any:
        table = csv.read_csv(
            pa.py_buffer(block),
            csv.ReadOptions(
                column_names=list(types),
                skip_rows=n_skipped,
                block_size=self._piece_bytes,
                use_threads=False,
                encoding=self.encoding,
            ),
            csv.ParseOptions(
                delimiter=self.separator,
                # Arrow is faster when it need not look for quotes.
                quote_char='"' if has_quotes else False,
                newlines_in_values=has_quotes,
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

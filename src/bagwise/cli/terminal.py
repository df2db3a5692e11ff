"""Results go to standard output, and notes and progress to standard error, all as plain text."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def plain(text: Any) -> str:
    """One line, with nothing that a terminal would take as a command."""
    line = re.sub(r"\s*\n\s*", " ", str(text).strip("\n"))
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], line)


def say(text: str) -> None:
    print(plain(text), file=sys.stderr)


def show(text: str = "") -> None:
    print(plain(text))


def note_warnings() -> Callable[..., None]:
    """A stand-in for `warnings.showwarning` that gives each message once, as a note."""
    seen: dict[str, object] = {}

    def note(message: Any, *_: Any, **__: Any) -> None:
        # One step, since folds in other threads may raise the same warning at the same time.
        if seen.setdefault(str(message), first := object()) is first:
            say(f"Note: {message}")

    return note


def show_table(rows: Sequence[Sequence[Any]], *, numbers: bool = False) -> None:
    """Align columns, never cutting a cell to fit. With `numbers`, all but the first go right."""
    from rich.cells import cell_len

    cells = [[plain(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = [
            gap + cell if numbers and index else cell + gap
            for index, (cell, gap) in enumerate(zip(row, gaps, strict=True))
        ]
        print("  ".join(padded).rstrip())


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """A bar that only a terminal sees. It pulses until it is told how much is done."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[count]}"),
        TimeElapsedColumn(),
        console=Console(file=sys.stderr, soft_wrap=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(plain(title), total=None, count="")
        yield lambda done, total: bar.update(
            task, completed=done, total=total, count=f"{done}/{total} folds"
        )

"""Progress bars on standard error, which only a terminal sees."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any

# A terminal takes one live display, so bars that are open at the same time share it.
_display: Any = None
_lock = Lock()


@contextmanager
def progress_bar(
    title: str, unit: str, *, show: bool = True
) -> Iterator[Callable[[int, int], None]]:
    """A bar that pulses until it is told how many units are done, and of how many."""
    global _display
    with _lock:
        if show and _display is None and sys.stderr is not None and sys.stderr.isatty():
            _display = _start()
        display = _display if show else None
        task = None if display is None else display.add_task(title, total=None, count="")
    if display is None:
        yield lambda done, total: None
        return
    try:
        yield lambda done, total: display.update(
            task, completed=done, total=total, count=f"{done}/{total} {unit}"
        )
    finally:
        with _lock:
            display.remove_task(task)
            if not display.tasks:
                display.stop()
                _display = None


def _start() -> Any:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    display = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[count]}"),
        TimeElapsedColumn(),
        console=Console(file=sys.stderr, soft_wrap=True),
        transient=True,
        redirect_stdout=False,
    )
    display.start()
    return display

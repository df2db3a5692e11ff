"""Output files, which change only if the whole command succeeds."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[str | Path | None]) -> None:
    """Refuse, before the work starts, a place that cannot be written or should not be."""
    taken = {Path(path).resolve() for path in inputs if path is not None and Path(path).exists()}
    for path in outputs:
        if path is None or _is_stream(path):
            continue
        target = path.resolve()
        if target.is_dir():
            raise ValueError(f"{path} is a folder; give the name of a file to write.")
        if not target.parent.is_dir():
            raise ValueError(f"There is no folder {path.parent} to write {path.name} in.")
        if not all(os.access(each, os.W_OK) for each in (target.parent, target) if each.exists()):
            raise ValueError(f"You have no permission to write {path}.")
        if target in taken:
            raise ValueError(f"This command already uses {path}; write to another file.")
        taken.add(target)


@contextmanager
def staged(*paths: Path | None) -> Iterator[list[Path | None]]:
    """Give a draft to write for each path, and move the drafts into place if nothing fails."""
    drafts = {
        path: path.resolve().with_name(f".bagwise-{token_hex(6)}{path.suffix}")
        for path in paths
        if path is not None and not _is_stream(path)
    }
    try:
        yield [None if path is None else drafts.get(path, path) for path in paths]
        for path, draft in drafts.items():
            if path.exists():
                shutil.copymode(path, draft)
            draft.replace(path.resolve())
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def _is_stream(path: Path) -> bool:
    """A pipe or a device, such as /dev/stdout, is written to and never replaced."""
    return path.is_char_device() or path.is_fifo()

"""Output files, which change only if the whole command succeeds."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex

_COMPANIONS = {".data": ".names", ".names": ".data", ".arff": ".xml"}


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[str | Path | None]) -> None:
    """Refuse, before the work starts, a place that cannot be written or should not be."""
    sources = [Path(path) for path in inputs if path is not None and Path(path).exists()]
    sources += [each for source in sources for each in _companions(source)]
    taken = {source.resolve() for source in sources}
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
        for source in sources if target.exists() else ():
            if source.is_dir() and _holds(source, target):
                raise ValueError(
                    f"{path} is already in the data folder {source}, where nothing is "
                    "overwritten; write to a file outside that folder."
                )
        if target in taken or (target.exists() and any(map(target.samefile, sources))):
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


def _companions(source: Path) -> list[Path]:
    """The files that are read along with this one."""
    suffix = _COMPANIONS.get(source.suffix.lower())
    return [other] if suffix and (other := source.with_suffix(suffix)).is_file() else []


def _holds(folder: Path, file: Path) -> bool:
    """Whether the file lies in the folder, or in anything that a link there leads to."""
    waiting, seen = [folder.resolve()], set()
    while waiting:
        if (place := waiting.pop()) in seen:
            continue
        seen.add(place)
        if any(map(place.samefile, (file, *file.parents))):
            return True
        if place.is_dir():
            waiting += [e.resolve() for e in place.rglob("*") if e.is_symlink() and e.exists()]
    return False


def _is_stream(path: Path) -> bool:
    """A pipe or a device, such as /dev/stdout, is written to and never replaced."""
    return path.is_char_device() or path.is_fifo()

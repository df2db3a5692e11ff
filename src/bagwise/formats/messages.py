"""The wording that notes and errors share."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


def quoted(value: Any) -> str:
    text = str(value)
    return repr(text if len(text) <= 80 else text[:77] + "...")


def listed(values: Iterable[Any], most: int = 8) -> str:
    """The first few values in quotes, and how many more there are."""
    values = list(values)
    more = f" and {len(values) - most} more" if len(values) > most else ""
    return ", ".join(map(quoted, values[:most])) + more


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def flag(option: str) -> str:
    """An option as both kinds of user type it."""
    return f"--{option.replace('_', '-')} ({option}= in Python)"


def warned(note: str) -> str:
    """A note that matters too much to wait until somebody reads the notes."""
    warnings.warn(note, stacklevel=2)
    return note


@contextmanager
def decoding(path: Path, kind: str) -> Iterator[None]:
    """Name the file when a library cannot decode it, whichever exception that library picks."""
    try:
        yield
    except (PermissionError, FileNotFoundError, TooLarge):
        raise
    except Exception as error:
        reason = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise ValueError(f"{path.name} is damaged or is not {kind}: {reason[:200]}.") from error


class TooLarge(ValueError):
    """A file is past one of the limits."""

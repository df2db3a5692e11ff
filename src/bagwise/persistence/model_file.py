"""Saving and loading: the manifest's envelope, and what the user is told when either fails."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from secrets import token_hex
from typing import Any, BinaryIO

from bagwise.persistence.archive import Archive, write_archive
from bagwise.persistence.encoding import Decoder, Encoder
from bagwise.persistence.steps import NewerFile

FORMAT = "bagwise-model"
FORMAT_VERSION = 1


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to a file. If that fails, a file already there is left as it was.

    Parameters
    ----------
    model : a fitted estimator, or a pipeline, search or calibration around one
        A step that the file cannot hold is refused by name, with ValueError.
    path : str or path

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from sklearn.preprocessing import StandardScaler
    >>> from bagwise import InstanceWise
    >>> scaler = InstanceWise(StandardScaler()).fit([[[1.0]], [[3.0]]])
    >>> with TemporaryDirectory() as folder:
    ...     save(scaler, f"{folder}/scaler.bagwise")
    ...     load(f"{folder}/scaler.bagwise").transform([[[4.0]]]).instances.tolist()
    [[2.0]]
    """
    if isinstance(model, str | os.PathLike):
        raise ValueError("save takes the model first and the path second.")
    encoder = Encoder()
    manifest = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": {name: version(name) for name in ("bagwise", "scikit-learn")},
        "model": encoder.step(model, fitted=True),
    }
    with _replacing(Path(path)) as file:
        write_archive(file, manifest, encoder.arrays)
        # A model that would not open must fail now, while the user still has it.
        try:
            _read_model(file)
        except ValueError as error:
            raise ValueError(f"Cannot save this model, since {_clause(error)}.") from error


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote. Nothing in the file is run as code.

    Raises
    ------
    ValueError
        If the file is not a model, is damaged, or needs a newer release of bagwise.
    """
    with Path(path).open("rb") as file:
        try:
            return _read_model(file)
        except NewerFile as error:
            raise ValueError(f"{path} {error}; upgrade to open it.") from error
        except (ImportError, MemoryError):
            raise
        except Exception as error:
            # Damage surfaces in zipfile, json, NumPy or a constructor, as errors of any class.
            raise ValueError(
                f"{path} is damaged or is not a bagwise model file: {_clause(error)}."
            ) from error


def _read_model(file: BinaryIO) -> Any:
    archive = Archive(file)
    manifest = archive.manifest()
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise ValueError("its manifest is of another format")
    number = manifest["format_version"]
    if type(number) is not int or number < 1:
        raise ValueError("its format version is not a positive integer")
    if number > FORMAT_VERSION:
        raise NewerFile(f"has format {number}, which is newer than this release of bagwise")
    return Decoder(archive).step(manifest["model"], fitted=True)


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    """A temporary file that takes the place of `path` once it is complete."""
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise OSError(f"Cannot save to {path}, which is a folder or a device; name a file.")
    temporary = target.with_name(f".bagwise-{token_hex(8)}.tmp")
    try:
        with temporary.open("x+b") as file:
            if target.exists():
                shutil.copymode(target, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        if temporary.exists():
            temporary.unlink()


def _clause(error: Exception) -> str:
    """An error as one short line, whatever text from the file it quotes."""
    text = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
    printable = "".join(letter if letter.isprintable() else " " for letter in text[:300])
    return printable.rstrip(". ") or "it ends early"

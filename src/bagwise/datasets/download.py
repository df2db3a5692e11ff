"""The download cache of the named data sets."""

import os
import tomllib
from importlib.resources import files
from pathlib import Path

SOURCES: dict[str, dict[str, dict[str, str]]] = tomllib.loads(
    files("bagwise.datasets").joinpath("sources.toml").read_text(encoding="utf-8")
)


def cached_files(name: str) -> list[Path]:
    """A data set's files, checked by hash. Only those that are absent or damaged are downloaded."""
    import pooch

    folder = Path(os.environ.get("BAGWISE_DATA") or pooch.os_cache("bagwise")).expanduser()
    for file, source in SOURCES[name].items():
        try:
            pooch.retrieve(source["url"], f"sha256:{source['sha256']}", fname=file, path=folder)
        except (OSError, ValueError) as error:
            state = "is damaged" if (folder / file).exists() else "is not there"
            raise OSError(
                f"The data set {name!r} needs {folder / file}, which {state}, and "
                f"{_cause(error)}; save {source['url']} under that name, or point "
                "BAGWISE_DATA at a folder that has it."
            ) from error
    return [folder / file for file in SOURCES[name]]


def _cause(error: Exception) -> str:
    if isinstance(error, PermissionError):
        return "the folder cannot be written to"
    if not isinstance(error, OSError):
        return "the download does not have the expected hash"
    return f"the download failed ({error.strerror or type(error).__name__})"

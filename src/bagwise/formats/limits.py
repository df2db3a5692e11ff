"""What a small file may claim about its size. Each check comes before the allocation."""

import zipfile
from pathlib import Path

from bagwise.formats.messages import TooLarge

FREE_EXPANSION = 256 * 2**20
"""Any file may expand to this many bytes."""
MAX_RATIO = 200
"""Past that, a file may expand to this many times its own size."""
MAX_SPARSE_INDEX = 2**22


def check_expansion(path: Path, n_bytes: int) -> None:
    if n_bytes > (limit := max(FREE_EXPANSION, MAX_RATIO * path.stat().st_size)):
        raise TooLarge(
            f"{path.name} expands to more than {limit // 2**20} MiB, past the limit of "
            f"{FREE_EXPANSION // 2**20} MiB or {MAX_RATIO} times a file's size; "
            "if it is real data, store it uncompressed."
        )


def check_archive(path: Path) -> None:
    """Check a zip by its directory: `zipfile` never gives more than the size declared there."""
    with zipfile.ZipFile(path) as archive:
        check_expansion(path, sum(member.file_size for member in archive.infolist()))


def check_sparse_index(index: int, place: str) -> None:
    if index > MAX_SPARSE_INDEX:
        raise TooLarge(
            f"The feature index {index} in {place} is past the limit of {MAX_SPARSE_INDEX:,}; "
            "renumber the features from 1."
        )

"""The zip container. Reading allocates no more than the file's size justifies."""

import json
import os
import zipfile
from collections.abc import Mapping
from math import prod
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy

MANIFEST = "manifest.json"
ARRAY_KINDS = "biufUSmM"

# We do not compress, but a user's zip tool may have.
_FREE_BYTES = 32 * 2**20
_MAX_EXPANSION = 20


def write_archive(file: BinaryIO, manifest: Any, arrays: Mapping[str, np.ndarray]) -> None:
    """Members carry no date, so equal models give equal files."""
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(_entry(MANIFEST), json.dumps(manifest, indent=1, allow_nan=False))
        for name, array in arrays.items():
            with archive.open(_entry(name), "w", force_zip64=True) as member:
                npy.write_array(member, array, version=(1, 0), allow_pickle=False)


def _entry(name: str) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name)
    entry.external_attr = 0o644 << 16
    return entry


class Archive:
    """An open model file. Each member's checksum is verified as it is read."""

    def __init__(self, file: BinaryIO) -> None:
        n_bytes = file.seek(0, os.SEEK_END)
        self._zip = zipfile.ZipFile(file)
        self._arrays: dict[str, np.ndarray] = {}
        members = self._zip.infolist()
        if {member.compress_type for member in members} - {
            zipfile.ZIP_STORED,
            zipfile.ZIP_DEFLATED,
        }:
            raise ValueError("it is compressed by a method other than deflate")
        if sum(member.file_size for member in members) > _FREE_BYTES + _MAX_EXPANSION * n_bytes:
            raise ValueError(f"it would unpack to over {_MAX_EXPANSION} times its size")
        if any(member.compress_size > n_bytes for member in members):
            raise ValueError("it has a member that is longer than the file")

    def manifest(self) -> Any:
        entry = self._find(MANIFEST)
        with self._zip.open(entry) as member:
            # Without a count, zipfile inflates first and looks at the stated size afterwards.
            return json.loads(member.read(entry.file_size))

    def array(self, name: str) -> np.ndarray:
        """Read once, however many steps share it."""
        if name not in self._arrays:
            self._arrays[name] = self._read_array(self._find(name))
        return self._arrays[name]

    def _find(self, name: str) -> zipfile.ZipInfo:
        try:
            return self._zip.getinfo(name)
        except KeyError:
            raise ValueError(f"it lacks {name}") from None

    def _read_array(self, entry: zipfile.ZipInfo) -> np.ndarray:
        with self._zip.open(entry) as member:
            if npy.read_magic(member) != (1, 0):
                raise ValueError(f"{entry.filename} is not a version 1.0 array")
            shape, _, dtype = npy.read_array_header_1_0(member)
            if dtype.kind not in ARRAY_KINDS or dtype.itemsize == 0:
                raise ValueError(f"{entry.filename} has the type {dtype}")
            n_bytes = entry.file_size - member.tell()
            if min(shape, default=0) < 0 or prod(shape) * dtype.itemsize != n_bytes:
                raise ValueError(f"{entry.filename} claims the shape {shape} for {n_bytes} bytes")
            member.seek(0)
            array = npy.read_array(member, allow_pickle=False)
        return array.astype(dtype.newbyteorder("="), copy=False)

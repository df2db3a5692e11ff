"""Between Python values and the manifest's JSON.

What JSON has is written as itself. Anything else is an object whose ``"$"`` names its type.
`fitted` says whether the steps within a value are stored with their state, or are templates
that a wrapper clones. The place of a step decides that, never the file.
"""

from collections.abc import Iterator
from math import isfinite
from pathlib import PurePath
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from bagwise.bags import Bags
from bagwise.persistence.archive import ARRAY_KINDS, Archive
from bagwise.persistence.kinds import kind_named, kind_of
from bagwise.persistence.settings import build_setting, describe_setting

_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}
_BAGS = ("instances", "offsets", "ids", "feature_names", "metadata")
_CSR = ("data", "indices", "indptr")
# The state in which a search names the candidates that it tried, which are templates.
_CANDIDATES = ("cv_results_", "best_params_")


class Encoder:
    """Turns values into JSON, and collects their arrays by member name."""

    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self._members: dict[int, str] = {}

    def step(self, step: Any, fitted: bool) -> dict[str, Any]:
        name, kind = kind_of(step)
        state = kind.export(step) if fitted else None
        chosen, defaults = kind.parameters(step)
        holds_fitted = kind.holds_fitted(fitted)
        return {
            "$": "step",
            "kind": name,
            "parameters": self._parts(step, chosen, holds_fitted),
            "defaults": self._parts(step, defaults, holds_fitted),
            "state": None if state is None else self._parts(step, state, fitted=True),
        }

    def _parts(self, step: Any, parts: dict[str, Any], fitted: bool) -> dict[str, Any]:
        encoded = {}
        for name, value in parts.items():
            try:
                encoded[name] = self.value(value, fitted and name not in _CANDIDATES)
            except TypeError as error:
                raise ValueError(
                    f"Cannot save {type(step).__name__}: its {name} holds {error}, and a model "
                    "file holds only names, numbers and arrays."
                ) from error
        return encoded

    def value(self, value: Any, fitted: bool = False) -> Any:
        match value:
            case np.generic():
                return {"$": "scalar", "dtype": value.dtype.str, "value": self._scalar(value)}
            case float() if not isfinite(value):
                return {"$": "float", "value": str(value)}
            case None | bool() | int() | float() | str():
                return value
            case bytes():
                return {"$": "bytes", "value": value.hex()}
            case PurePath():
                return str(value)
            case list():
                return [self.value(each, fitted) for each in value]
            case tuple():
                return {"$": "tuple", "items": self.value(list(value), fitted)}
            case set() | frozenset():
                tag = "set" if isinstance(value, set) else "frozenset"
                return {"$": tag, "items": self.value(sorted(value, key=repr))}
            case dict() if all(type(key) is str and key != "$" for key in value):
                return {key: self.value(each, fitted) for key, each in value.items()}
            case dict():
                return {"$": "dict", "items": self.value(list(map(list, value.items())), fitted)}
            case np.ndarray():
                return self._array(value)
            case Bags():
                return {"$": "bags"} | self.value({part: getattr(value, part) for part in _BAGS})
            case _ if sparse.issparse(value):
                return self._sparse(sparse.csr_array(value))
            case _ if isinstance(value, BaseEstimator) or hasattr(value, "fit_transform"):
                return self.step(value, fitted)
            case Iterator():
                # Folds given as a generator, which the fit has used up.
                return []
        name, arguments = describe_setting(value)
        return {"$": "setting", "kind": name, "arguments": self.value(arguments)}

    def _scalar(self, value: np.generic) -> Any:
        if value.dtype.kind not in "biufUS" or isinstance(value.item(), np.generic):
            raise TypeError(f"a {value.dtype}")
        return self.value(value.item())

    def _array(self, array: np.ndarray) -> dict[str, Any]:
        if isinstance(array, np.ma.MaskedArray):
            data, mask = array.filled(0), np.ma.getmaskarray(array)
            return {"$": "masked", "data": self._array(data), "mask": self._array(mask)}
        if array.dtype.kind in "OT":
            items = self.value(array.ravel().tolist())
            return {"$": "objects", "shape": list(array.shape), "items": items}
        if array.dtype.kind not in ARRAY_KINDS:
            raise TypeError(f"an array of {array.dtype}")
        # `arrays` keeps each array alive, so no other can take its id.
        member = self._members.setdefault(id(array), f"arrays/{len(self._members)}.npy")
        self.arrays[member] = array
        return {"$": "array", "member": member}

    def _sparse(self, matrix: sparse.csr_array) -> dict[str, Any]:
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        parts = {part: self._array(getattr(matrix, part)) for part in _CSR}
        return {"$": "csr", "shape": [int(length) for length in matrix.shape]} | parts


class Decoder:
    """Turns JSON back into values, checking each before anything is built on it."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive

    def step(self, node: dict[str, Any], fitted: bool) -> Any:
        kind = kind_named(node["kind"])
        holds_fitted = kind.holds_fitted(fitted)
        step = kind.build(
            chosen=self._parts(node["parameters"], holds_fitted),
            defaults=self._parts(node["defaults"], holds_fitted),
        )
        if fitted:
            kind.restore(step, self._parts(node["state"], fitted=True))
        return step

    def _parts(self, parts: dict[str, Any], fitted: bool) -> dict[str, Any]:
        if not isinstance(parts, dict):
            raise ValueError("a step lacks its parameters or its state")
        return {
            name: self.value(node, fitted and name not in _CANDIDATES)
            for name, node in parts.items()
        }

    def value(self, node: Any, fitted: bool = False) -> Any:
        if isinstance(node, list):
            return [self.value(each, fitted) for each in node]
        if not isinstance(node, dict):
            return node
        match node:
            case _ if "$" not in node:
                return {key: self.value(each, fitted) for key, each in node.items()}
            case {"$": "scalar", "dtype": str(code), "value": item}:
                return _scalar(np.dtype(code), self.value(item))
            case {"$": "float", "value": "nan" | "inf" | "-inf" as word}:
                return float(word)
            case {"$": "bytes", "value": str(digits)}:
                return bytes.fromhex(digits)
            case {"$": str(tag), "items": list(items)} if tag in _COLLECTIONS:
                return _COLLECTIONS[tag](self.value(items, fitted))
            case {"$": "dict", "items": list(items)}:
                return dict(self.value(items, fitted))
            case {"$": "array", "member": str(member)}:
                return self._archive.array(member)
            case {"$": "objects", "shape": list(shape), "items": list(items)}:
                return np.fromiter(self.value(items), object, len(items)).reshape(shape)
            case {"$": "masked", "data": data, "mask": mask}:
                return np.ma.MaskedArray(self.value(data), self.value(mask))
            case {"$": "csr", "shape": [int(n_rows), int(n_columns)]}:
                return _checked_csr(n_rows, n_columns, *(self.value(node[part]) for part in _CSR))
            case {"$": "bags"}:
                return Bags(**{part: self.value(node[part]) for part in _BAGS})
            case {"$": "step"}:
                return self.step(node, fitted)
            case {"$": "setting", "kind": str(name), "arguments": arguments}:
                return build_setting(name, self.value(arguments))
        raise ValueError(f"it has a malformed value of the type {node['$']!r}")


def _scalar(dtype: np.dtype, item: Any) -> np.generic:
    if dtype.kind not in "biufUS" or not isinstance(item, int | float | str | bytes):
        raise ValueError("it has a malformed number")
    if dtype.kind in "US" and not isinstance(item, str | bytes):
        raise ValueError("it has a number where text belongs")
    return dtype.type(item)


def _checked_csr(
    n_rows: int, n_columns: int, data: np.ndarray, indices: np.ndarray, indptr: np.ndarray
) -> sparse.csr_array:
    """SciPy trusts these arrays, and its compiled code reads wherever they point."""
    is_well_formed = (
        indices.dtype.kind == indptr.dtype.kind == "i"
        and data.dtype.kind in "biuf"
        and n_rows >= 0
        and indptr.shape == (n_rows + 1,)
        and indptr[0] == 0
        and data.shape == indices.shape == (indptr[-1],)
        and (indptr[:-1] <= indptr[1:]).all()
        and ((indices >= 0) & (indices < n_columns)).all()
    )
    if not is_well_formed:
        raise ValueError("a sparse matrix points outside itself")
    matrix = sparse.csr_array((data, indices, indptr), shape=(n_rows, n_columns))
    if not matrix.has_canonical_format:
        raise ValueError("a sparse matrix has unsorted or repeated indices")
    return matrix

"""MATLAB files: a matrix with bag ids and labels, a cell array of bags, or a PRTools data set."""

import struct
import zlib
from contextlib import suppress
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.io import matlab

from bagwise.bags import Bags, Dataset
from bagwise.formats.labelled_rows import rows_dataset
from bagwise.formats.limits import check_expansion, check_sparse_index
from bagwise.formats.messages import decoding, listed
from bagwise.formats.names import folded
from bagwise.formats.options import Options
from bagwise.formats.streams import is_compressed
from bagwise.segments import segment_repeat

_NAMES = {
    "features": ("features", "x", "instances", "data"),
    "ids": ("bagids", "bagid", "bag", "bags", "bag2", "ids"),
    "labels": ("labels", "label", "baglabels", "bagi", "y"),
}
_RESAVE = (
    "in MATLAB, put an instance per row in features, each row's bag in bag_ids and its label in "
    "labels, and run save('bags.mat', 'features', 'bag_ids', 'labels', '-v7')"
)
_COMPRESSED_ELEMENT = 15


def read_matlab(path: Path, options: Options) -> Dataset:
    variables = _load(path)
    if any(isinstance(value, matlab.MatlabOpaque) for value in variables.values()):
        raise ValueError(
            f"{path.name} holds a MATLAB class object, which only MATLAB can decode; "
            f"to re-save it, {_RESAVE}."
        )
    by_name = {folded(name): value for name, value in variables.items()}
    found = {
        role: next((by_name[name] for name in names if name in by_name), None)
        for role, names in _NAMES.items()
    }
    objects = [v for v in variables.values() if {"data", "nlab"} <= set(v.dtype.names or ())]
    cells = [value for value in variables.values() if _is_cell_of_bags(value)]
    if len(objects) == 1:
        matrix, ids, labels, note = _prtools(objects[0], path)
    elif len(cells) == 1:
        matrix, ids, labels, note = _cell_array(cells[0], found["labels"], path)
    elif found["features"] is not None and found["ids"] is not None:
        matrix, ids, labels, note = _matrix(found["features"], found["ids"], found["labels"], path)
    else:
        raise ValueError(
            f"{path.name} holds {listed(variables) or 'nothing'}, not one set of bags; {_RESAVE}."
        )
    if labels is None and options.require_labels and options.labels is None:
        raise ValueError(f"{path.name} holds no labels; {_RESAVE}.")
    if sparse.issparse(matrix):
        check_sparse_index(matrix.shape[1], path.name)
    else:
        matrix = np.ascontiguousarray(matrix)
    return rows_dataset(matrix, ids.astype(str), labels, options, [note])


Rows = tuple[Any, np.ndarray, np.ndarray | None, str]
"""The instances, each one's bag id and label, and a note on the layout."""


def _matrix(features: Any, bag_ids: Any, labels: Any, path: Path) -> Rows:
    ids = _vector(bag_ids, path)
    if features.shape[0] != len(ids):
        raise ValueError(f"{path.name} has {len(ids)} bag ids for {features.shape[0]} instances.")
    if labels is not None:
        labels = _vector(labels, path)
        if len(labels) != len(ids):
            labels = _label_of_each_row(labels, ids, path)
    return features, ids, labels, "A MATLAB matrix with a bag id for each row."


def _label_of_each_row(bag_labels: np.ndarray, ids: np.ndarray, path: Path) -> np.ndarray:
    distinct, first_rows, codes = np.unique(ids, return_index=True, return_inverse=True)
    if len(bag_labels) != len(distinct):
        raise ValueError(
            f"{path.name} has {len(bag_labels)} labels for {len(distinct)} bags "
            f"and {len(ids)} instances."
        )
    are_positions = distinct.tolist() == list(range(1, len(distinct) + 1))
    if not are_positions and (np.diff(first_rows) < 0).any():
        raise ValueError(
            f"{path.name} has a label per bag, but its bag ids are not in order, so it is not "
            f"clear which is whose; {_RESAVE}."
        )
    return bag_labels[codes]


def _is_cell_of_bags(value: Any) -> bool:
    if not isinstance(value, np.ndarray) or value.dtype != object or value.ndim != 2:
        return False
    return value.size > 0 and value[0, 0].dtype.kind in "fiu" and value[0, 0].ndim == 2


def _cell_array(cell: np.ndarray, labels: Any, path: Path) -> Rows:
    """Either rows of (matrix, label), or matrices alone with their labels in another variable."""
    has_pairs = cell.shape[1] == 2 and all(prod(each.shape) == 1 for each in cell[:, 1])
    if not has_pairs and 1 not in cell.shape:
        raise ValueError(f"The cell array in {path.name} is not a list of bags; {_RESAVE}.")
    matrices = cell[:, 0] if has_pairs else cell.ravel()
    check_expansion(path, 8 * sum(matrix.shape[0] for matrix in matrices))
    bags = Bags.from_arrays(matrices, ids=np.arange(len(matrices)) + 1)
    matrix, note = bags.instances, "A MATLAB cell array of bags."
    ids = segment_repeat(np.asarray(bags.ids), bags.offsets)
    if has_pairs:
        labels = cell[:, 1]
    if labels is not None:
        labels = _label_of_each_row(_vector(labels, path), ids, path)
        if _is_label_column(matrix[:, -1:], labels, bags):
            matrix = matrix[:, :-1]
            note = "A MATLAB cell array of bags, whose last column is a label and not a feature."
    return matrix, ids, labels, note


def _is_label_column(column: Any, labels: np.ndarray, bags: Bags) -> bool:
    """Whether a column repeats the bags' labels, or holds instance labels that give them."""
    if labels.dtype.kind != "i" or bags.n_features == 1:
        return False
    values = (column.toarray() if sparse.issparse(column) else column).ravel()
    if np.array_equal(values, labels):
        return True
    has_positive = np.maximum.reduceat(values, bags.offsets[:-1]) > 0
    is_positive = labels[bags.offsets[:-1]] > 0
    return bool(np.isin(values, (-1, 0, 1)).all() and (has_positive == is_positive).all())


def _prtools(data_set: np.ndarray, path: Path) -> Rows:
    with decoding(path, "a PRTools data set with bag ids in ident.milbag"):
        fields = data_set[0, 0]
        bag_ids, names = fields["ident"][0, 0]["milbag"], fields["lablist"]
        numbers = fields["nlab"][:, 0].astype(np.int64)
        names = _vector(names[0, 0] if names.dtype == object else names, path)
        # The number 0 marks an instance without a label.
        labels = names[numbers - 1] if numbers.all() else None
    return *_matrix(fields["data"], bag_ids, labels, path)[:3], "A PRTools data set."


def _vector(value: Any, path: Path) -> np.ndarray:
    """A row or column of ids or labels, as ints if they are whole and else as text."""
    if prod(value.shape) != max(value.shape):
        raise ValueError(f"{path.name} has a matrix where ids or labels belong; {_RESAVE}.")
    check_expansion(path, 8 * prod(value.shape))
    values = (value.toarray() if sparse.issparse(value) else np.asarray(value)).ravel()
    if values.dtype == object:
        values = np.array([each.item() if each.size == 1 else "" for each in values])
    if values.dtype.kind == "U" and (values := np.strings.strip(values)).all():
        return values
    if values.dtype.kind in "biuf" and (np.isfinite(values) & (values == values.round())).all():
        return values.astype(np.int64)
    raise ValueError(f"{path.name} has an id or label that is missing or not a whole number.")


def _load(path: Path) -> dict[str, Any]:
    if is_compressed(path):
        raise ValueError(f"{path.name} is compressed; unpack it first.")
    with decoding(path, "a MATLAB file"):
        version, _ = matlab.matfile_version(path)
    if version == 2:
        raise ValueError(f"{path.name} is in MATLAB's 7.3 format, which is not read; {_RESAVE}.")
    with decoding(path, "a MATLAB file"):
        if version == 1:
            _check_elements(path)
        # SciPy cannot list a file with a class object, which is refused in its turn.
        with suppress(TypeError):
            shapes = [each[1] for each in matlab.whosmat(path) if each[2] in ("cell", "struct")]
            check_expansion(path, 8 * sum(map(prod, shapes)))
        variables = matlab.loadmat(path, spmatrix=False)
        _check_sparse(list(variables.values()))
    return {name: value for name, value in variables.items() if not name.startswith("__")}


def _check_sparse(value: Any) -> None:
    """SciPy trusts a file's indices, and its compiled code would follow them out of bounds."""
    if sparse.issparse(value) and value.format == "csc":
        value.check_format(full_check=True)
    elif isinstance(value, np.ndarray) and value.dtype.hasobject:
        _check_sparse(value.ravel().tolist())
    elif isinstance(value, list | tuple):
        for each in value:
            _check_sparse(each)


def _check_elements(path: Path) -> None:
    """Expand the file's compressed variables once, keeping nothing."""
    n_bytes = 0
    with path.open("rb") as stream:
        tag = struct.Struct("<II" if stream.read(128).endswith(b"IM") else ">II")
        while len(head := stream.read(tag.size)) == tag.size:
            kind, size = tag.unpack(head)
            end = stream.tell() + size
            inflater = zlib.decompressobj()
            while kind == _COMPRESSED_ELEMENT and (
                block := stream.read(min(2**12, end - stream.tell()))
            ):
                n_bytes += len(inflater.decompress(block))
                check_expansion(path, n_bytes)
            stream.seek(end)

"""The points of a kernel matrix, and the products of them that the solver needs."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms

from bagwise.solvers.products import add_rows, add_sparse_rows, sparse_dots
from bagwise.solvers.threads import map_tiles

_TILE_VALUES = 2**21


def as_points(instances: Any, extra: Any = None) -> "DensePoints | SparsePoints":
    return (SparsePoints if sparse.issparse(instances) else DensePoints)(instances, extra)


class DensePoints:
    """Instances, and extra points numbered after them, without a joined copy."""

    def __init__(self, instances: np.ndarray, extra: np.ndarray | None = None) -> None:
        self.instances = np.ascontiguousarray(instances)
        self.extra = self.instances[:0] if extra is None else np.ascontiguousarray(extra)
        self.n_features = instances.shape[1]

    def __len__(self) -> int:
        return len(self.instances) + len(self.extra)

    def __getitem__(self, points: np.ndarray) -> np.ndarray:
        rows = self.instances.take(points, axis=0, mode="clip")
        if (is_extra := points >= len(self.instances)).any():
            rows[is_extra] = self.extra[points[is_extra] - len(self.instances)]
        return rows

    def squared_norms(self) -> np.ndarray:
        return np.concatenate([row_norms(part, True) for part in (self.instances, self.extra)])

    def working_copy(self, dtype: Any, centred: bool) -> "DensePoints":
        centre = self.instances[:: 1 + len(self) // 1024].mean(axis=0) if centred else 0
        joined = np.empty((len(self), self.n_features), dtype)
        np.subtract(self.instances, centre, out=joined[: len(self.instances)], dtype=float)
        np.subtract(self.extra, centre, out=joined[len(self.instances) :], dtype=float)
        return DensePoints(joined)

    def dots(self, rows: np.ndarray, columns: np.ndarray | None, out: np.ndarray) -> None:
        """``out = X[rows] @ X[columns].T``; None means every point of a working copy."""
        right = self.instances if columns is None else self[columns].astype(out.dtype, copy=False)
        np.matmul(self[rows].astype(out.dtype, copy=False), right.T, out=out)

    def combine(self, points: np.ndarray, coef: np.ndarray) -> np.ndarray:
        """``coef @ X[points]``."""
        total = np.zeros(self.n_features)
        if (is_extra := points >= len(self.instances)).any():
            total += coef[is_extra] @ self.extra[points[is_extra] - len(self.instances)]
            points, coef = points[~is_extra], coef[~is_extra]

        def combine_tile(tile: slice) -> np.ndarray:
            part = np.zeros(self.n_features)
            add_rows(part, self.instances, points[tile], coef[tile], 0, len(part))
            return part

        return sum(map_tiles(combine_tile, len(points), _TILE_VALUES // len(total)), total)

    def add_scores(self, scores: np.ndarray, weights: np.ndarray) -> None:
        """``scores += X @ weights``."""
        narrow = weights.astype(self.instances.dtype)

        def add(rows: slice) -> None:
            scores[rows] += self.instances[rows] @ narrow

        map_tiles(add, len(self.instances), _TILE_VALUES // self.n_features)
        scores[len(self.instances) :] += self.extra @ weights


class SparsePoints:
    """As `DensePoints`, for CSR, which is never made dense."""

    def __init__(self, instances: Any, extra: Any = None) -> None:
        joined = instances if extra is None else sparse.vstack([instances, extra], format="csr")
        self.matrix = sparse.csr_array(joined, dtype=np.float64)
        self.parts = self.matrix.indptr, self.matrix.indices, self.matrix.data
        self.n_features = instances.shape[1]

    def __len__(self) -> int:
        return self.matrix.shape[0]

    def __getitem__(self, points: np.ndarray) -> Any:
        return self.matrix[points]

    def squared_norms(self) -> np.ndarray:
        return row_norms(self.matrix, squared=True)

    def working_copy(self, dtype: Any, centred: bool) -> "SparsePoints":
        return self

    def dots(self, rows: np.ndarray, columns: np.ndarray | None, out: np.ndarray) -> None:
        columns = np.arange(len(self)) if columns is None else columns
        sparse_dots(*self.parts, self.n_features, rows, columns, out)

    def combine(self, points: np.ndarray, coef: np.ndarray) -> np.ndarray:
        total = np.zeros(self.n_features)
        add_sparse_rows(total, *self.parts, points, coef)
        return total

    def add_scores(self, scores: np.ndarray, weights: np.ndarray) -> None:
        scores += self.matrix @ weights

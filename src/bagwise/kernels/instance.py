"""Kernels between instances."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from bagwise.bags import Matrix
from bagwise.parameters import check_choice, check_integer, check_number

KERNELS = ("linear", "poly", "rbf")
BLOCK_ENTRIES = 2**21
"""How many kernel values are computed at a time."""


@dataclass(frozen=True)
class InstanceKernel:
    """x·z, (γ x·z + coef0)^degree or exp(−γ‖x − z‖²), in float64, on dense or CSR rows."""

    name: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    @classmethod
    def for_instances(
        cls,
        instances: Matrix | Iterator[Matrix],
        name: Any,
        gamma: Any = "scale",
        degree: Any = 3,
        coef0: Any = 0.0,
    ) -> "InstanceKernel":
        """Check a user's parameters, and turn a named `gamma` into a number as `SVC` does."""
        name = check_choice("kernel", name, KERNELS)
        if not isinstance(gamma, str):
            gamma = check_number("gamma", gamma, above=0)
        elif check_choice("gamma, unless a number,", gamma, ("scale", "auto")) == "auto":
            gamma = 1 / (next(instances) if isinstance(instances, Iterator) else instances).shape[1]
        else:
            gamma = 1.0 if name == "linear" else scale_gamma(instances)
        return cls(name, gamma, check_integer("degree", degree), check_number("coef0", coef0))

    def __call__(self, left: Matrix, right: Matrix) -> np.ndarray:
        """The kernel between each row of `left` and each of `right`."""
        if self.name == "rbf":
            values = squared_distances(left, right)
            values *= -self.gamma
            return np.exp(values, out=values)
        values = dot_products(_double(left), _double(right))
        return (
            values if self.name == "linear" else (self.gamma * values + self.coef0) ** self.degree
        )

    def expand(self, instances: Matrix, vectors: Matrix, coefficients: np.ndarray) -> np.ndarray:
        """``kernel(instances, vectors) @ coefficients``, a block at a time."""
        scores = np.zeros((instances.shape[0], *coefficients.shape[1:]))
        if instances.shape[0] and vectors.shape[0]:
            vectors = _double(vectors)
            weights = vectors.T @ coefficients if self.name == "linear" else None
            widest = max(vectors.shape[0], 1 if sparse.issparse(instances) else vectors.shape[1])
            for rows in gen_batches(len(scores), max(256, BLOCK_ENTRIES // widest)):
                if weights is None:
                    scores[rows] = self(instances[rows], vectors) @ coefficients
                else:
                    scores[rows] = instances[rows] @ weights
        return scores


def scale_gamma(instances: Matrix | Iterator[Matrix]) -> float:
    """1 / (n_features × the variance of all values), which `SVC` calls "scale".

    The instances may come in batches.
    """
    moments = []
    for batch in instances if isinstance(instances, Iterator) else [instances]:
        n_features = batch.shape[1]
        step = batch.shape[0] if sparse.issparse(batch) else max(1, 2**16 // n_features)
        moments += [_moments(batch[rows]) for rows in gen_batches(batch.shape[0], step)]
    counts, means, squares = np.transpose(moments)
    spread = squares.sum() + counts @ np.square(means - np.average(means, weights=counts))
    return float(counts.sum() / n_features / spread) if spread > 1e-24 * counts @ means**2 else 1.0


def _moments(rows: Matrix) -> tuple[int, float, float]:
    """The number of values, zeros included, their mean, and their squared deviations' sum."""
    count = rows.shape[0] * rows.shape[1]
    values = np.array(rows.data if sparse.issparse(rows) else rows, np.float64).ravel()
    mean = values.sum() / count
    values -= mean
    return count, mean, np.einsum("i,i", values, values) + (count - len(values)) * mean**2


def dot_products(left: Matrix, right: Matrix) -> np.ndarray:
    """``left @ right.T`` as a dense array."""
    return safe_sparse_dot(left, right.T, dense_output=True)


def squared_distances(left: Matrix, right: Matrix) -> np.ndarray:
    """Squared Euclidean distances between rows, in float64, through BLAS."""
    left, right = _double(left), _double(right)
    if not (sparse.issparse(left) or sparse.issparse(right)):
        # Far from the origin, ‖x‖² + ‖z‖² − 2 x·z would cancel away its digits.
        centre = right.mean(axis=0)
        left, right = left - centre, right - centre
    values = dot_products(-2 * left, right)
    values += row_norms(left, squared=True)[:, np.newaxis]
    values += row_norms(right, squared=True)
    return np.maximum(values, 0, out=values)


def _double(values: Matrix) -> Matrix:
    return values.astype(np.float64, copy=False)

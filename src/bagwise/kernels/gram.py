"""The kernel matrix of training instances, computed piece by piece within a memory budget."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed
from scipy import sparse
from sklearn.utils import gen_batches
from sklearn.utils.extmath import row_norms

from bagwise.bags import Matrix
from bagwise.kernels.instance import InstanceKernel, dot_products
from bagwise.solvers.grams import BlockCache, Gram, MatrixGram, RowCache

MEGABYTE = 2**20
Result = TypeVar("Result")


def instance_gram(
    instances: Matrix,
    kernel: InstanceKernel,
    *,
    largest_cap: float,
    cache_size: float = 512,
    extra: Matrix | None = None,
) -> "InstanceGram":
    """The kernel matrix of `instances`, followed by any `extra` points such as centroids.

    Values are float32 unless their rounding, magnified by `largest_cap` (the largest C), could
    disturb the solver. `cache_size` is in megabytes.
    """
    kind = LinearGram if kernel.name == "linear" else KernelGram
    return kind(Points(instances, extra), kernel, largest_cap, cache_size * MEGABYTE)


class Points:
    """Instances, and extra points numbered after them, without a joined copy."""

    def __init__(self, instances: Matrix, extra: Matrix | None) -> None:
        self.parts = [instances] if extra is None else [instances, extra]
        self.is_sparse = sparse.issparse(instances)
        self.n_instances = instances.shape[0]

    def __len__(self) -> int:
        return sum(part.shape[0] for part in self.parts)

    def __getitem__(self, points: np.ndarray) -> Matrix:
        is_extra = points >= self.n_instances
        if not is_extra.any():
            return self.parts[0][points]
        instances, extra = self.parts
        stacked = _stack([instances[points[~is_extra]], extra[points[is_extra] - self.n_instances]])
        return stacked[np.argsort(np.argsort(is_extra, kind="stable"))]

    def largest_squared_norm(self) -> float:
        return float(row_norms(self.parts[0], squared=True).max())


class InstanceGram(Gram):
    def __init__(self, points: Points, kernel: InstanceKernel, dtype: Any, budget: float) -> None:
        self.points, self.kernel, self.dtype = points, kernel, np.dtype(dtype)
        self.n_points = len(points)
        self.blocks = BlockCache(self.n_points, self.dtype, budget)
        is_whole = self.blocks.capacity == self.n_points
        self.max_block = 2**31 if is_whole else self.blocks.capacity

    def exact_scores(self, points: np.ndarray, coef: np.ndarray) -> np.ndarray:
        support = np.flatnonzero(coef)
        return self.kernel.expand(self.points[points], self.points[support], coef[support])

    def block(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.blocks.block(points, self._entries)

    def run(self, jobs: Sequence[Callable[[Gram], Result]], n_jobs: int | None) -> list[Result]:
        """Give each job this kernel matrix, in threads if it can be shared between them.

        A cached value's rounding depends on the block that it was computed in. So threads never
        fill a common cache, and `n_jobs` has no say in the route: results cannot depend on it.
        """
        view = self._view_for_threads() if len(jobs) > 1 else None
        if view is None:
            return [job(self) for job in jobs]
        threads = Parallel(n_jobs, require="sharedmem")
        return threads(delayed(lambda job: job(view()))(job) for job in jobs)

    @abstractmethod
    def _entries(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """K[rows][:, columns], where `columns` ends with `rows`."""

    @abstractmethod
    def _view_for_threads(self) -> Callable[[], Gram] | None: ...


class LinearGram(InstanceGram):
    """Scores come from a weight vector, so there are no kernel rows to keep."""

    def __init__(
        self, points: Points, kernel: InstanceKernel, largest_cap: float, budget: float
    ) -> None:
        dtype = _precision(largest_cap * points.largest_squared_norm())
        super().__init__(points, kernel, dtype, min(budget / 2, 64 * MEGABYTE))

    def add_product(self, scores: np.ndarray, points: np.ndarray, coef: np.ndarray) -> None:
        weights = self.points[points].T @ coef
        first = 0
        for part in self.points.parts:
            scores[first : first + part.shape[0]] += part @ weights.astype(part.dtype)
            first += part.shape[0]

    def _entries(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        right = self.points[columns].astype(self.dtype, copy=False)
        return dot_products(right[-len(rows) :], right)

    def _view_for_threads(self) -> Callable[[], Gram]:
        def view() -> Gram:
            twin = copy(self)
            twin.blocks = BlockCache(self.n_points, self.dtype, self.blocks.matrix.nbytes)
            return twin

        return view


class KernelGram(InstanceGram):
    """Polynomial and RBF values: one matrix product, and a function of each entry."""

    def __init__(
        self, points: Points, kernel: InstanceKernel, largest_cap: float, budget: float
    ) -> None:
        features = _stack(points.parts)
        if kernel.name == "rbf" and not points.is_sparse:
            features = features - features.mean(axis=0)
        largest = kernel.gamma * np.float64(row_norms(features, squared=True).max())
        with np.errstate(over="ignore"):
            power = kernel.degree * (largest + abs(kernel.coef0)) ** kernel.degree
        rounding = 1 + 2 * largest if kernel.name == "rbf" else power
        if not rounding < 1e150:
            raise ValueError("The kernel overflows on these features; scale them or lower gamma.")
        dtype = _precision(largest_cap * rounding) if rounding < 1e18 else np.float64
        super().__init__(points, kernel, dtype, budget / 4)
        self.rows = RowCache(self.n_points, self.dtype, budget * 3 / 4)
        self.budget = budget
        self.whole: np.ndarray | None = None
        self.features = features.astype(dtype, copy=False)
        self.norms = (kernel.gamma * row_norms(self.features, squared=True)).astype(dtype)
        self.transposed = self.features.T.tocsr() if points.is_sparse else self.features.T

    def add_product(self, scores: np.ndarray, points: np.ndarray, coef: np.ndarray) -> None:
        self.rows.add_product(scores, points, coef, self._fill_rows)

    def _entries(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        values = dot_products(self.features[rows], self.features[columns])
        return self._finish(values, self.norms[rows], self.norms[columns])

    def _view_for_threads(self) -> Callable[[], Gram] | None:
        if self.n_points**2 * self.dtype.itemsize > self.budget:
            return None
        if self.whole is None:
            self.blocks = BlockCache(self.n_points, self.dtype, self.budget / 4)
            self.rows = RowCache(self.n_points, self.dtype, self.budget * 3 / 4)
            self.whole = np.empty((self.n_points, self.n_points), self.dtype)
            for rows in gen_batches(self.n_points, self.rows.batch):
                self._fill_rows(np.arange(rows.start, rows.stop), self.whole[rows])
        return partial(_WholeGram, self.whole, self)

    def _fill_rows(self, rows: np.ndarray, out: np.ndarray) -> None:
        if self.points.is_sparse:
            out[:] = dot_products(self.features[rows], self.transposed.T)
        else:
            np.matmul(self.features[rows], self.transposed, out=out)
        self._finish(out, self.norms[rows], self.norms)

    def _finish(self, dots: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        kernel = self.kernel
        if kernel.name == "poly":
            dots *= kernel.gamma
            dots += kernel.coef0
            return np.power(dots, kernel.degree, out=dots)
        dots *= 2 * kernel.gamma
        dots -= left[:, np.newaxis]
        dots -= right
        np.clip(dots, -40, 0, out=dots)
        return np.exp(dots, out=dots)


class _WholeGram(MatrixGram):
    def __init__(self, matrix: np.ndarray, source: Gram) -> None:
        super().__init__(matrix)
        self.source = source

    def exact_scores(self, points: np.ndarray, coef: np.ndarray) -> np.ndarray:
        return self.source.exact_scores(points, coef)


def _precision(magnified_rounding: float) -> type:
    return np.float32 if magnified_rounding * np.finfo(np.float32).eps < 1e-3 else np.float64


def _stack(parts: list[Matrix]) -> Matrix:
    if len(parts) == 1:
        return parts[0]
    return sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else np.vstack(parts)

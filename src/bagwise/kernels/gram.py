"""The kernel matrix of training instances, computed piece by piece within a memory budget."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from typing import Any, TypeAlias, TypeVar

import numpy as np
from joblib import Parallel, delayed

from bagwise.bags import Matrix
from bagwise.kernels.instance import InstanceKernel
from bagwise.solvers.grams import BlockCache, Gram, MatrixGram, RowCache
from bagwise.solvers.points import DensePoints, SparsePoints, as_points
from bagwise.solvers.products import rbf_from_dots
from bagwise.solvers.threads import map_tiles

MEGABYTE = 2**20
Points: TypeAlias = DensePoints | SparsePoints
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
    return kind(as_points(instances, extra), kernel, largest_cap, cache_size * MEGABYTE)


class InstanceGram(Gram):
    def __init__(self, points: Points, kernel: InstanceKernel, dtype: Any, budget: float) -> None:
        self.points, self.kernel, self.dtype = points, kernel, np.dtype(dtype)
        self.n_points = len(points)
        self.block_budget = budget
        self.blocks = BlockCache(self.n_points, self.dtype, budget)
        is_whole = self.blocks.capacity == self.n_points
        self.max_block = 2**31 if is_whole else self.blocks.capacity

    def block(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.blocks.block(points, self._fill)

    def exact_scores(self, points: np.ndarray, coef: np.ndarray) -> np.ndarray:
        support = np.flatnonzero(coef)
        expand = partial(
            self.kernel.expand, vectors=self.points[support], coefficients=coef[support]
        )
        tiles = map_tiles(lambda tile: expand(self.points[points[tile]]), len(points), 512)
        return np.concatenate([np.empty(0), *tiles])

    def uncached_product(self, points: np.ndarray, coef: np.ndarray) -> np.ndarray:
        """``K[:, points] @ coef``, for a matrix that is used once."""

        def product(tile: slice) -> np.ndarray:
            values = np.empty((tile.stop - tile.start, len(points)), self.dtype)
            self._fill_tile(np.arange(tile.start, tile.stop), points, values)
            return values @ coef.astype(self.dtype)

        return np.concatenate(map_tiles(product, self.n_points, 1024))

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

    def _fill(self, rows: np.ndarray, columns: np.ndarray | None, out: np.ndarray) -> None:
        """``out = K[rows][:, columns]``; None means every column."""
        tile = max(32, 2**19 // out.shape[1], 256 if len(rows) > 512 else 0)
        map_tiles(lambda part: self._fill_tile(rows[part], columns, out[part]), len(rows), tile)

    @abstractmethod
    def _fill_tile(self, rows: np.ndarray, columns: np.ndarray | None, out: np.ndarray) -> None: ...

    @abstractmethod
    def _view_for_threads(self) -> Callable[[], Gram] | None: ...


class LinearGram(InstanceGram):
    """Scores come from a weight vector, so there are no kernel rows to keep."""

    is_linear = True

    def __init__(
        self, points: Points, kernel: InstanceKernel, largest_cap: float, budget: float
    ) -> None:
        dtype = _precision(float(points.squared_norms().max()), largest_cap)
        super().__init__(points, kernel, dtype, min(budget / 2, 64 * MEGABYTE))
        self.features = points if isinstance(points, DensePoints) else None

    def add_product(self, scores: np.ndarray, points: np.ndarray, coef: np.ndarray) -> None:
        self.points.add_scores(scores, self.points.combine(points, coef))

    def exact_scores(self, points: np.ndarray, coef: np.ndarray) -> np.ndarray:
        support = np.flatnonzero(coef)
        weights = self.points.combine(support, coef[support])
        tiles = map_tiles(lambda tile: self.points[points[tile]] @ weights, len(points), 4096)
        return np.concatenate([np.empty(0), *tiles])

    def _fill_tile(self, rows: np.ndarray, columns: np.ndarray | None, out: np.ndarray) -> None:
        self.points.dots(rows, columns, out)

    def _view_for_threads(self) -> Callable[[], Gram]:
        def view() -> Gram:
            twin = copy(self)
            twin.blocks = BlockCache(self.n_points, self.dtype, self.block_budget)
            return twin

        return view


class KernelGram(InstanceGram):
    """Polynomial and RBF values: one matrix product, and a function of each entry."""

    def __init__(
        self, points: Points, kernel: InstanceKernel, largest_cap: float, budget: float
    ) -> None:
        # RBF values do not change with the origin, but their rounding is least at the centre.
        is_rbf = kernel.name == "rbf"
        dtype: type = np.float32 if 1e-20 < kernel.gamma < 1e20 else np.float64
        with np.errstate(over="ignore"):
            self.working = points.working_copy(dtype, centred=is_rbf)
            norms = self.working.squared_norms()
            largest = kernel.gamma * np.float64(norms.max())
            power = kernel.degree * (largest + abs(kernel.coef0)) ** kernel.degree
        if _precision(1 + 2 * largest if is_rbf else power, largest_cap) is np.float64:
            dtype = np.float64
            self.working = points.working_copy(dtype, centred=is_rbf)
            norms = self.working.squared_norms()
        super().__init__(points, kernel, dtype, budget / 4)
        self.norms = (kernel.gamma * norms).astype(dtype)
        self.rows = RowCache(self.n_points, self.dtype, budget * 3 / 4)
        self.may_be_whole = self.n_points**2 * self.dtype.itemsize <= budget
        self.whole: MatrixGram | None = None

    def block(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.whole or (self.may_be_whole and self._whole_is_cheaper()):
            return self._whole().block(points)
        return super().block(points)

    def add_product(self, scores: np.ndarray, points: np.ndarray, coef: np.ndarray) -> None:
        if self.whole:
            self.whole.add_product(scores, points, coef)
        else:
            self.rows.add_product(scores, points, coef, self._fill)

    def _fill_tile(self, rows: np.ndarray, columns: np.ndarray | None, out: np.ndarray) -> None:
        self.working.dots(rows, columns, out)
        kernel = self.kernel
        if kernel.name == "poly":
            base = kernel.gamma * out + kernel.coef0
            out[:] = base
            for _ in range(kernel.degree - 1):
                out *= base
            return
        left, right = self.norms[rows], self.norms if columns is None else self.norms[columns]
        if self.dtype == np.float32:
            rbf_from_dots(out, kernel.gamma, left, right)
        else:
            np.exp(np.minimum(2 * kernel.gamma * out - left[:, np.newaxis] - right, 0), out=out)

    def _view_for_threads(self) -> Callable[[], Gram] | None:
        if not self.may_be_whole:
            return None
        self._whole()
        return lambda: self

    def _whole_is_cheaper(self) -> bool:
        """BLAS is slow on a few rows at a time, so a small or much visited matrix is made whole."""
        is_small = self.n_points**2 * max(self.points.n_features, 100) <= 10**9
        return is_small or len(self.blocks.members) > max(2048, 0.4 * self.n_points)

    def _whole(self) -> MatrixGram:
        if self.whole is None:
            del self.blocks, self.rows
            matrix = np.empty((self.n_points, self.n_points), self.dtype)
            self._fill(np.arange(self.n_points), None, matrix)
            self.whole = MatrixGram(matrix)
        return self.whole


def _precision(magnitude: float, largest_cap: float) -> type:
    """The type for kernel values whose rounding is relative to `magnitude`."""
    if not magnitude < 1e100:
        raise ValueError("The features are too large for this kernel; scale them, or lower gamma.")
    fits = 1e-12 < magnitude < 1e12 and largest_cap * magnitude * 2**-23 < 1e-2
    return np.float32 if fits else np.float64

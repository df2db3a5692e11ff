"""How the solver reaches the kernel matrix K, which is rarely held whole."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from math import isqrt
from typing import TypeAlias

import numpy as np

from bagwise.solvers.jit import jit
from bagwise.solvers.points import DensePoints
from bagwise.solvers.products import add_rows
from bagwise.solvers.threads import map_tiles

Fill: TypeAlias = Callable[[np.ndarray, np.ndarray | None, np.ndarray], None]
"""``fill(rows, columns, out)`` computes what a cache lacks; None means every column."""


class Gram(ABC):
    """A symmetric kernel matrix over numbered points. One thread uses it at a time."""

    n_points: int
    max_block: int
    """The most points that `block` takes."""
    is_linear = False
    features: DensePoints | None = None
    """X, if K = X Xᵀ and X is dense."""

    @abstractmethod
    def block(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A matrix and slots, with ``matrix[slots[s], slots[t]] == K[points[s], points[t]]``."""

    @abstractmethod
    def add_product(self, scores: np.ndarray, points: np.ndarray, coef: np.ndarray) -> None:
        """``scores += K[:, points] @ coef``, for distinct points."""

    @abstractmethod
    def exact_scores(self, points: np.ndarray, coef: np.ndarray) -> np.ndarray:
        """``K[points] @ coef`` in float64, for a coefficient per point."""


class MatrixGram(Gram):
    """A kernel matrix in memory, in float32 or float64. Threads may share it."""

    def __init__(self, matrix: np.ndarray) -> None:
        self.matrix = np.ascontiguousarray(matrix)
        self.n_points = len(matrix)
        self.max_block = 2**31

    def block(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.matrix, points

    def add_product(self, scores: np.ndarray, points: np.ndarray, coef: np.ndarray) -> None:
        _add_rows(scores, self.matrix, points, coef)

    def exact_scores(self, points: np.ndarray, coef: np.ndarray) -> np.ndarray:
        scores, support = np.zeros(self.n_points), np.flatnonzero(coef)
        self.add_product(scores, support, coef[support])
        return scores[points]


class BlockCache:
    """The kernel among the points that the solver has worked on, grown as it meets new ones."""

    def __init__(self, n_points: int, dtype: np.dtype, budget: float) -> None:
        self.capacity = min(n_points, max(64, isqrt(int(budget / dtype.itemsize))))
        self.matrix = np.empty((min(self.capacity, 1600),) * 2, dtype)
        self.members = np.empty(0, np.int64)
        self.slots = np.full(n_points, -1)

    def block(self, points: np.ndarray, fill: Fill) -> tuple[np.ndarray, np.ndarray]:
        """As `Gram.block`."""
        missing = points[self.slots[points] < 0]
        if missing.size:
            missing = np.unique(missing)
            if len(self.members) + len(missing) > self.capacity:
                self.slots[self.members] = -1
                self.members, missing = self.members[:0], np.unique(points)
            first = len(self.members)
            self.members = np.concatenate([self.members, missing])
            self.slots[missing] = np.arange(first, len(self.members))
            if len(self.members) > len(self.matrix):
                held, size = self.matrix, min(self.capacity, 2 * len(self.members))
                self.matrix = np.empty((size, size), held.dtype)
                self.matrix[:first, :first] = held[:first, :first]
            entries = np.empty((len(missing), len(self.members)), self.matrix.dtype)
            fill(missing, self.members, entries)
            _border(self.matrix, entries)
        return self.matrix, self.slots[points]


class RowCache:
    """Whole kernel rows, computed in blocks. Those longest unused make way."""

    def __init__(self, n_points: int, dtype: np.dtype, budget: float) -> None:
        self.capacity = min(n_points, max(2, int(budget / dtype.itemsize / n_points)))
        # Pages are only claimed when they are written.
        self.rows = np.empty((self.capacity, n_points), dtype)
        self.slots = np.full(n_points, -1)
        self.owners = np.empty(self.capacity, np.int64)
        self.last_used = np.zeros(self.capacity, np.int64)
        self.n_rows = self.clock = 0
        self.batch = max(1, min(self.capacity // 4, max(64, 2**22 // n_points)))

    def add_product(
        self,
        scores: np.ndarray,
        points: np.ndarray,
        coef: np.ndarray,
        fill: Fill,
    ) -> None:
        """As `Gram.add_product`."""
        self.clock += 1
        slots = self.slots[points]
        is_held = slots >= 0
        self.last_used[slots[is_held]] = self.clock
        _add_rows(scores, self.rows, slots[is_held], coef[is_held])
        points, coef = points[~is_held], coef[~is_held]
        for first in range(0, len(points), self.batch):
            batch = slice(first, first + self.batch)
            _add_rows(scores, self.rows, self._compute(points[batch], fill), coef[batch])

    def _compute(self, points: np.ndarray, fill: Fill) -> np.ndarray:
        if self.n_rows + len(points) <= self.capacity:
            slots = np.arange(self.n_rows, self.n_rows + len(points))
            fill(points, None, self.rows[self.n_rows : self.n_rows + len(points)])
            self.n_rows += len(points)
        else:
            slots = np.argsort(self.last_used[: self.n_rows], kind="stable")[: len(points)]
            self.slots[self.owners[slots]] = -1
            rows = np.empty((len(points), self.rows.shape[1]), self.rows.dtype)
            fill(points, None, rows)
            self.rows[slots] = rows
        self.slots[points], self.owners[slots], self.last_used[slots] = slots, points, self.clock
        return slots


def _add_rows(total: np.ndarray, rows: np.ndarray, slots: np.ndarray, coef: np.ndarray) -> None:
    if len(slots):
        map_tiles(
            lambda tile: add_rows(total, rows, slots, coef, tile.start, tile.stop),
            len(total),
            max(4096, 2**21 // len(slots)),
        )


@jit
def _border(matrix: np.ndarray, entries: np.ndarray) -> None:
    """Append rows to the leading block of a symmetric matrix, and the same as columns."""
    n_new, size = entries.shape
    first = size - n_new
    for s in range(n_new):
        source, target = entries[s], matrix[first + s]
        for t in range(size):
            target[t] = source[t]
    for start in range(0, n_new, 64):
        for t in range(first):
            target = matrix[t, first + start : size]
            for s in range(min(64, n_new - start)):
                target[s] = entries[start + s, t]

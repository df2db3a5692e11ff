"""The 1-norm SVM, by column generation.

    minimise  Σ_k |w_k| + Σ_i c_i ξ_i   subject to  y_i (w·m_i + b) ≥ 1 − ξ_i,  ξ_i ≥ 0

Few weights are non-zero, so the linear programme is solved on a few columns of m. Its multipliers α
then price the rest: column k would help exactly when |Σ_i α_i y_i m_ik| > 1. When none would, the
solution is that of the full programme.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

_TOLERANCE = 1e-6
_COLUMNS_PER_ROUND = 64


class SparseSolution(NamedTuple):
    """The columns with a non-zero weight, in rising order, and their weights."""

    columns: np.ndarray
    coef: np.ndarray
    intercept: float
    objective: float
    n_iter: int


class _Columns(NamedTuple):
    """Columns of m, each multiplied by the sign that its weight is to have."""

    numbers: np.ndarray
    signs: np.ndarray
    values: np.ndarray

    def take(self, chosen: np.ndarray) -> "_Columns":
        return _Columns(*(part[..., chosen] for part in self))

    def join(self, other: "_Columns") -> "_Columns":
        return _Columns(*(np.concatenate(pair, axis=-1) for pair in zip(self, other, strict=True)))


def solve(
    blocks: Callable[[], Iterable[np.ndarray]], signs: np.ndarray, costs: np.ndarray
) -> SparseSolution:
    """Solve for y = `signs` and c = `costs`. Each call of `blocks` yields all columns of m."""
    working = _Columns(np.empty(0, np.int64), np.empty(0), np.empty((len(signs), 0)))
    previous, n_iter = np.inf, 0
    while True:
        n_iter += 1
        weights, intercept, objective, prices = _solve_restricted(working.values, signs, costs)
        entering = _most_helpful(blocks(), prices, working)
        if not entering.numbers.size:
            break
        if objective < previous * (1 - _TOLERANCE):
            # Idle columns leave only after progress, so no working set can recur.
            working = working.take((weights > 0) | (prices @ working.values > 0.9))
        working, previous = working.join(entering), objective
    used = np.flatnonzero(weights > 1e-9)
    used = used[working.numbers[used].argsort()]
    coef = (weights * working.signs)[used]
    return SparseSolution(working.numbers[used], coef, intercept, objective, n_iter)


def _solve_restricted(
    values: np.ndarray, signs: np.ndarray, costs: np.ndarray
) -> tuple[np.ndarray, float, float, np.ndarray]:
    """Non-negative weights for these columns, b, the objective, and α y.

    HiGHS is given the dual, which has a row per column and so the smaller basis.
    """
    result = linprog(
        -np.ones(len(signs)),
        A_ub=sparse.csr_array(values.T * signs),
        b_ub=np.ones(values.shape[1]),
        A_eq=signs[np.newaxis],
        b_eq=[0],
        bounds=np.column_stack([np.zeros(len(costs)), costs]),
        options={"presolve": False},
    )
    if not result.success:
        raise ValueError(f"The linear programme failed, so try a smaller C: {result.message}")
    return -result.ineqlin.marginals, -result.eqlin.marginals[0], -result.fun, result.x * signs


def _most_helpful(blocks: Iterable[np.ndarray], prices: np.ndarray, working: _Columns) -> _Columns:
    """The columns, not yet in use with that sign, that most violate the dual's constraints."""
    best, first = working.take(np.arange(0)), 0
    for block in blocks:
        gains = prices @ block
        numbers, signs = np.arange(first, first + len(gains)), np.sign(gains)
        is_new = ~np.isin((numbers + 1) * signs, (working.numbers + 1) * working.signs)
        helpful = np.flatnonzero(is_new & (np.abs(gains) > 1 + _TOLERANCE))
        best = best.join(
            _Columns(numbers[helpful], signs[helpful], (block[:, helpful] * signs[helpful]))
        )
        best = best.take(np.argsort(-prices @ best.values, kind="stable")[:_COLUMNS_PER_ROUND])
        first += len(gains)
    return best

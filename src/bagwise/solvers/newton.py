"""Solve a linear SVM in the space of its features.

This is a semismooth Newton augmented Lagrangian method. Each outer step maximises the dual less
‖α − centre‖² / 2σ. For given weights w and intercept b, the best multipliers are
α = Project(centre + σ (1 − y f)), and (w, b) is right when

    w − Σ α y x = 0   and   Σ α y = 0.

That is the gradient of a convex, piecewise quadratic function of few variables, whose Hessian
involves only the multipliers between their bounds. So the number of Newton steps, each one pass
over the features, hardly depends on the number of variables.
"""

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from bagwise.solvers.dual import Dual
from bagwise.solvers.jit import jit
from bagwise.solvers.points import DensePoints

MAX_NEWTON_STEPS = 500
_FIRST_WIDTH = 0.5
"""At first a multiplier takes this range of slack to go from 0 to its cap."""
_GROWTH = 4.0
_CLEARANCE = 1.0
_COPY_VALUES = _HESSIAN_VALUES = 2**21


def newton_multipliers(
    features: DensePoints,
    dual: Dual,
    alpha: np.ndarray,
    coef: np.ndarray,
    outputs: np.ndarray,
    tol: float,
) -> np.ndarray | None:
    """Multipliers that are optimal within about `tol`, or None if rounding gets in the way.

    It starts from `alpha`, and from a function with these `coef` and `outputs`. They need not
    agree, so a function that is still good is not lost when many labels change.
    """
    surplus = coef - np.bincount(dual.points, alpha * dual.signs, len(coef))
    moved = np.flatnonzero(surplus)
    # The last entry is the intercept's.
    gradient = np.append(features.combine(moved, surplus[moved]), -alpha @ dual.signs)
    slacks, alpha = 1 - dual.signs * outputs[dual.points], alpha.copy()
    is_near = (alpha > 0) | (slacks > -_CLEARANCE)
    # Variables well outside the margin are left out until they turn out to matter.
    while 0 < (near := np.flatnonzero(is_near)).size <= len(alpha) // 2:
        if near.size * features.n_features > max(
            _COPY_VALUES, len(features) * features.n_features // 8
        ):
            break
        rows = DensePoints(features[dual.points[near]])
        part = _Proximal(rows, dual.restricted(near), alpha[near], slacks[near], gradient)
        if not part.minimise(tol):
            break
        alpha[near], gradient = part.alpha, part.gradient
        slacks -= _drift(features, dual, part.shift)
        if (is_near | (slacks <= tol / 4)).all():
            return alpha
        is_near |= slacks > -_CLEARANCE
    whole = _Proximal(features, dual, alpha, slacks, gradient)
    return whole.alpha if whole.minimise(tol) else None


def _drift(features: DensePoints, dual: Dual, direction: np.ndarray) -> np.ndarray:
    """How each margin changes with the weights and intercept."""
    change = np.full(len(features), direction[-1])
    features.add_scores(change, direction[:-1])
    return dual.signs * change[dual.points]


class _Proximal:
    def __init__(
        self,
        features: DensePoints,
        dual: Dual,
        alpha: np.ndarray,
        slacks: np.ndarray,
        gradient: np.ndarray,
    ) -> None:
        self.features, self.dual, self.alpha, self.slacks = features, dual, alpha, slacks
        self.gradient, self.shift = gradient.copy(), np.zeros_like(gradient)
        self.is_full = np.zeros(len(dual.caps), bool)
        sample = features[dual.points[:: 1 + len(alpha) // 256]]
        self.radius = 2 * np.sqrt(1 + np.square(sample, dtype=float).sum(axis=1).max())
        self.sigma, self.centre = dual.caps.max() / _FIRST_WIDTH, alpha
        self._move_multipliers()
        self.hessian: np.ndarray | None = None

    def minimise(self, tol: float) -> bool:
        for _ in range(MAX_NEWTON_STEPS if self.sigma > 0 else 0):
            try:
                movement = self.newton_step()
            except LinAlgError:
                break
            violation = np.abs(self.alpha - self.centre).max() / self.sigma
            if violation <= tol / 4:
                if self.score_error() <= tol / 4:
                    return True
            elif movement <= violation / 4 or self.score_error() <= violation:
                self.recentre(self.sigma * _GROWTH)
        return False

    def score_error(self) -> float:
        """About how far the scores under w can be from those that the multipliers give."""
        weights, imbalance = np.linalg.norm(self.gradient[:-1]), abs(self.gradient[-1])
        return float(self.radius * (weights + self.radius * imbalance))

    def recentre(self, sigma: float) -> None:
        self.sigma, self.centre = sigma, self.alpha
        # The jump pushes free multipliers to bounds that they will leave again, so the next
        # step keeps the curvature of this moment.
        self.hessian = self._hessian()
        self._move_multipliers()

    def newton_step(self) -> float:
        """Take a step, and give the largest change of a score that the whole step would make."""
        dual = self.dual
        hessian, self.hessian = self._hessian() if self.hessian is None else self.hessian, None
        direction = -cho_solve(cho_factor(hessian, check_finite=False), self.gradient)
        drift = _drift(self.features, dual, direction)
        length = _line_search(
            *(self.values, self.sigma, drift, self.alpha, dual.offsets, dual.caps),
            *(direction @ self.gradient, direction[:-1] @ direction[:-1]),
        )
        self.slacks -= length * drift
        self.shift += length * direction
        self.gradient[:-1] += length * direction[:-1]
        self._move_multipliers()
        return max(length, 1) * max(drift.max(), -drift.min())

    def _move_multipliers(self) -> None:
        dual, alpha = self.dual, np.empty_like(self.alpha)
        self.values = self.centre + self.sigma * self.slacks
        project(self.values, dual.offsets, dual.caps, alpha, self.is_full)
        moved = np.flatnonzero(alpha != self.alpha)
        change = dual.signs[moved] * (self.alpha[moved] - alpha[moved])
        self.gradient += np.append(self.features.combine(dual.points[moved], change), change.sum())
        self.alpha = alpha

    def _hessian(self) -> np.ndarray:
        dual, width = self.dual, len(self.gradient)
        is_free = self.alpha > 0
        if dual.is_grouped:
            counts = np.add.reduceat(is_free, dual.offsets[:-1], dtype=np.int64)
            is_free &= ~(self.is_full & (counts == 1))[dual.groups]
        else:
            is_free &= ~self.is_full
        free = np.flatnonzero(is_free)
        # Far from the optimum nearly all are free, and a sample of the groups is enough.
        stride = 1 + len(free) // max(8 * width, _HESSIAN_VALUES // width)
        free = free[np.cumsum(np.diff(dual.groups[free], prepend=-1) > 0) % stride == 0]
        rows = np.ones((len(free), width))
        rows[:, :-1] = self.features[dual.points[free]]
        # In a full group, the multipliers can only trade with each other.
        if (is_tied := self.is_full[dual.groups[free]]).any():
            tied, groups = rows[is_tied], dual.groups[free[is_tied]]
            firsts = np.flatnonzero(np.diff(groups, prepend=-1))
            sizes = np.diff(firsts, append=len(tied))
            means = np.add.reduceat(tied, firsts) / sizes[:, np.newaxis]
            rows[is_tied] = tied - np.repeat(means, sizes, axis=0)
        hessian = (self.sigma * stride) * (rows.T @ rows)
        # The intercept has no penalty, but needs some curvature while no multiplier is free.
        hessian.flat[:: width + 1] += np.append(np.ones(width - 1), self.sigma * is_tied.all())
        return hessian


@jit
def project(
    values: np.ndarray, offsets: np.ndarray, caps: np.ndarray, out: np.ndarray, is_full: np.ndarray
) -> None:
    """The nearest non-negative vector whose sum over each group is within the group's cap."""
    for group in range(len(caps)):
        first, stop, cap = offsets[group], offsets[group + 1], caps[group]
        if stop - first == 1:
            out[first], is_full[group] = min(max(values[first], 0.0), cap), values[first] >= cap
            continue
        # Raise a water level until what stands above it fits (Michelot 1986).
        level, n_above = 0.0, stop - first + 1
        while True:
            total, count = 0.0, 0
            for v in range(first, stop):
                if values[v] > level:
                    total, count = total + values[v], count + 1
            if count == 0 or count >= n_above or total - count * level <= cap:
                break
            level, n_above = (total - cap) / count, count
        is_full[group] = level > 0
        for v in range(first, stop):
            out[v] = max(values[v] - level, 0.0)
            if level > 0 and count == 1 and out[v] > 0:
                out[v] = cap


@jit
def _line_search(
    values: np.ndarray,
    sigma: float,
    drift: np.ndarray,
    alpha: np.ndarray,
    offsets: np.ndarray,
    caps: np.ndarray,
    first_slope: float,
    curvature: float,
) -> float:
    """A step length at which the slope, which only rises, has nearly vanished."""
    moved, projected = np.empty_like(values), np.empty_like(values)
    is_full = np.empty(len(caps), np.bool_)
    low, high, low_slope, high_slope, length = 0.0, np.inf, first_slope, 0.0, 1.0
    for _ in range(40):
        for v in range(len(values)):
            moved[v] = values[v] - length * sigma * drift[v]
        project(moved, offsets, caps, projected, is_full)
        slope = first_slope + length * curvature
        for v in range(len(values)):
            slope -= drift[v] * (projected[v] - alpha[v])
        if abs(slope) <= -0.1 * first_slope or first_slope >= 0:
            return length
        if slope < 0:
            low, low_slope = length, slope
        else:
            high, high_slope = length, slope
        share = min(max(low_slope / (low_slope - high_slope), 0.1), 0.9)
        length = 4 * length if high == np.inf else low + share * (high - low)
    return low

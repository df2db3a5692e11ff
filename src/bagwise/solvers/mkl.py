"""SimpleMKL: an SVM together with the best mixture of several kernels.

    minimise J(d) over d ≥ 0 with Σ d_m = 1,

where J(d) is the optimum of the SVM's dual on the kernel Σ d_m K_m. At the optimal β = α∘y,
∂J/∂d_m = −½ βᵀK_m β, and the method descends along that gradient, reduced to the simplex
(Rakotomamonjy, Bach, Canu, Grandvalet, JMLR 9, 2008). Since each SVM gives the slope as well
as J, the line search interpolates slopes, which takes fewer SVMs than a golden section.

If a kernel is not positive semidefinite, an SVM may end at a local optimum, and J need not be
convex. Only steps that lower J are taken; the caller learns from the gap how well it ended.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bagwise.solvers.grams import MatrixGram
from bagwise.solvers.svm import Dual, Solution, solve

_NEGLIGIBLE_WEIGHT = 1e-8
_LINE_SEARCH_STEPS = 12


@dataclass(frozen=True)
class Mixture:
    """Kernel weights, and the SVM on the kernel that they make."""

    weights: np.ndarray
    svm: Solution
    gradient: np.ndarray
    n_iter: int = 0

    @property
    def objective(self) -> float:
        """J."""
        return self.svm.dual_objective

    @property
    def gap(self) -> float:
        """The duality gap as a share of J. With semidefinite kernels it bounds what is left."""
        return float(self.weights @ self.gradient - self.gradient.min()) / self.objective


def fixed_mixture(
    kernels: np.ndarray,
    weights: np.ndarray,
    dual: Dual,
    tol: float = 1e-3,
    warm_start: Mixture | None = None,
) -> Mixture:
    """Solve the SVM for given weights."""
    gram = MatrixGram(np.tensordot(weights.astype(kernels.dtype), kernels, 1))
    svm = solve(gram, dual, tol, None if warm_start is None else warm_start.svm)
    support = np.flatnonzero(svm.coef)
    scores = np.zeros(kernels.shape[:2])
    for kernel, total in zip(kernels, scores, strict=True):
        MatrixGram(kernel).add_product(total, support, svm.coef[support])
    return Mixture(weights, svm, -0.5 * scores @ svm.coef)


def simple_mkl(
    kernels: np.ndarray,
    dual: Dual,
    tol: float = 0.01,
    max_iter: int = 500,
    warm_start: Mixture | None = None,
) -> Mixture:
    """Learn the weights, until the gap is at most `tol` or no step lowers J.

    Parameters
    ----------
    kernels : contiguous array of shape (n_kernels, n_points, n_points)
    dual : Dual
    tol : float
    max_iter : int
    warm_start : Mixture, optional
        An earlier result on the same points, perhaps for other caps. By default the weights
        start equal.
    """

    def at(weights: np.ndarray, near: Mixture | None) -> Mixture:
        weights = np.where(weights < _NEGLIGIBLE_WEIGHT, 0, weights)
        return fixed_mixture(kernels, weights / weights.sum(), dual, min(1e-3, tol / 10), near)

    mixture = at(np.ones(len(kernels)) if warm_start is None else warm_start.weights, warm_start)
    n_iter = 0
    while mixture.gap > tol and n_iter < max_iter:
        better = _line_search(mixture, _way_to_boundary(mixture), at)
        if better is mixture:
            break
        mixture, n_iter = better, n_iter + 1
    return replace(mixture, n_iter=n_iter)


def _way_to_boundary(mixture: Mixture) -> np.ndarray:
    """The reduced gradient's direction of descent, as far as the simplex reaches."""
    weights, largest = mixture.weights, mixture.weights.argmax()
    direction = mixture.gradient[largest] - mixture.gradient
    direction[(weights == 0) & (direction < 0)] = 0
    direction[largest] = -direction.sum()
    is_falling = direction < 0
    return direction * min(weights[is_falling] / -direction[is_falling], default=0)


def _line_search(
    start: Mixture, way: np.ndarray, at: Callable[[np.ndarray, Mixture], Mixture]
) -> Mixture:
    """The lowest point found on the way, or `start` itself if none is lower."""
    first_slope = start.gradient @ way
    low, low_slope, high, high_slope = 0.0, first_slope, 1.0, 0.0
    best, step = start, 1.0
    for _ in range(_LINE_SEARCH_STEPS):
        trial = at(start.weights + step * way, best)
        slope = trial.gradient @ way
        if trial.objective < best.objective:
            best = trial
            if abs(slope) <= -0.2 * first_slope or (step == 1 and slope <= 0):
                break
        if best is trial and slope < 0:
            low, low_slope = step, slope
        else:
            high, high_slope = step, slope
        share = low_slope / (low_slope - high_slope) if high_slope > 0 else 0.5
        step = low + (high - low) * np.clip(share, 0.1, 0.9)
    return best

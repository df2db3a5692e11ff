"""The one SVM solver: sequential minimal optimisation with a cap per group.

    maximise    Σ α_v − ½ Σ α_u α_v y_u y_v K(point_u, point_v)
    subject to  Σ α_v y_v = 0,   α ≥ 0,   Σ_{v in group g} α_v ≤ cap_g.

This is the dual of ½‖w‖² + Σ_g cap_g ξ_g, where a group's members share the slack ξ_g. A plain
SVM has groups of one; MI-SVM has a group for each negative bag. Groups of several are negative.

In: a `Gram`, a `Dual`, a tolerance on the largest violation of optimality (as in LIBSVM), and
perhaps an earlier `Solution`. Out: a `Solution`.

Each pass picks a working set, namely the free variables and the worst violators, optimises it
in compiled code, and then updates every point's score with the rows that changed. With a
linear kernel on dense features, Newton's method first gets close wherever SMO would be slow.
"""

from dataclasses import dataclass, replace

import numpy as np

from bagwise.solvers.dual import Dual
from bagwise.solvers.grams import Gram
from bagwise.solvers.newton import newton_multipliers
from bagwise.solvers.smo import MAX_WORKING_SET, measure_violations, optimise

MAX_STEPS = 10_000_000
"""SMO steps in one solve, or 100 per variable if that is more, before it gives up."""

SMALL = 256
"""Up to this many variables, all are in the working set."""
_NEWCOMERS = 64
"""The fewest violators of each kind that join a working set, if there are as many."""
_NEWTON_FEATURES = 2048
_PROGRESS = 0.03
"""A partial working set is soon out of date, so it is solved only to this share of the gap."""


@dataclass(frozen=True)
class Solution:
    """The function f = scores + intercept, and the multipliers behind it."""

    gram: Gram
    dual: Dual
    alpha: np.ndarray
    """A multiplier per variable."""
    coef: np.ndarray
    """α∘y, summed for each point."""
    scores: np.ndarray
    """K @ coef at every point of the kernel matrix, whether or not it has a variable."""
    intercept: float
    converged: bool
    n_steps: int

    @property
    def outputs(self) -> np.ndarray:
        """f at every point."""
        return self.scores + self.intercept

    @property
    def squared_norm(self) -> float:
        """‖w‖²."""
        return float(self.coef @ self.scores)

    @property
    def dual_objective(self) -> float:
        """A lower bound on the optimum, however early the solver stopped."""
        return float(self.alpha.sum() - self.squared_norm / 2)

    @property
    def primal_objective(self) -> float:
        dual = self.dual
        margins = dual.per_group(np.minimum, dual.signs * self.outputs[dual.points])
        return self.squared_norm / 2 + float(dual.caps @ np.maximum(1 - margins, 0))


def solve(
    gram: Gram, dual: Dual, tol: float = 1e-3, warm_start: Solution | np.ndarray | None = None
) -> Solution:
    """Solve the dual, from the multipliers of any earlier solution on the same points.

    The earlier problem may differ in its variables, signs, caps and kernel. In its place,
    `warm_start` may be multipliers that are feasible for this problem.
    """
    if isinstance(warm_start, Solution):
        alpha = _carried_over(dual, warm_start)
    else:
        alpha = np.zeros(len(dual.points)) if warm_start is None else warm_start.copy()
    if isinstance(warm_start, Solution) and warm_start.gram is gram:
        start = replace(warm_start, dual=dual, alpha=alpha)
    else:
        zeros = np.zeros(gram.n_points)
        start = Solution(gram, dual, alpha, zeros, zeros, 0.0, False, 0)

    step_limit = max(MAX_STEPS, 100 * len(alpha))
    if gram.features is not None and (width := gram.features.n_features) <= _NEWTON_FEATURES:
        # SMO crawls when variables far outnumber features, and on unscaled features.
        if len(alpha) < max(4096, 32 * width):
            start = _smo(start, tol, min(max(50_000, width**2), step_limit))
            if start.converged:
                return start
        found = newton_multipliers(gram.features, dual, start.alpha, start.coef, start.outputs, tol)
        start = start if found is None else replace(start, alpha=found)
    return _smo(start, tol, step_limit)


def _smo(start: Solution, tol: float, step_limit: int) -> Solution:
    """Solve from multipliers within their caps, whose `coef` and `scores` may be out of date."""
    gram, dual, coef, scores = start.gram, start.dual, start.coef, start.scores.copy()
    alpha = _balanced(dual, start.alpha)
    n_variables = len(alpha)
    residuals, room = np.empty(n_variables), np.empty(len(dual.caps))
    rise, fall = np.empty(n_variables, np.float32), np.empty(n_variables, np.float32)
    is_free = np.empty(n_variables, bool)
    limit = min(MAX_WORKING_SET, gram.max_block)
    n_steps, is_stuck = 0, False
    while True:
        coef = _rescore(gram, dual, alpha, coef, scores)
        gap, i, j = measure_violations(
            *(scores, dual.points, dual.signs, alpha, dual.offsets, dual.caps),
            *(residuals, room, rise, fall, is_free),
        )
        if gap <= tol or is_stuck or n_steps >= step_limit:
            break
        chosen = _working_set(rise, fall, is_free, [i, j], limit)
        matrix, slots = gram.block(dual.points[chosen])
        target = 0.9 * tol if len(chosen) == n_variables else max(0.9 * tol, _PROGRESS * gap)
        scratch = np.empty(len(chosen) ** 2, matrix.dtype)
        steps = optimise(
            *(matrix, slots, chosen, residuals, dual.signs, dual.groups, alpha, room, scratch),
            *(target, 50_000),  # Back to Python within a moment, so that Ctrl-C works.
        )
        n_steps, is_stuck = n_steps + steps, steps == 0
    intercept = _best_intercept(dual, residuals)
    return Solution(gram, dual, alpha, coef, scores, intercept, gap <= tol, n_steps)


def finish(solution: Solution, tol: float) -> Solution:
    """Refine a solution, and tighten it if its duality gap is above `tol`, relatively.

    That happens at a nearly hard margin, where C magnifies the slack that `tol` allows.
    """
    if solution.converged:
        solution = refine(solution, tol)
    for tighter in (tol / 30, tol / 1000):
        is_close = solution.dual_objective >= solution.primal_objective * (1 - tol)
        if is_close or not solution.converged or tighter < 1e-9:
            break
        if not (closer := refine(solution, tighter)).converged:
            break
        solution = closer
    return solution


def refine(solution: Solution, tol: float) -> Solution:
    """Check in float64 the scores that float32 rounding could matter for, and solve on."""
    gram, dual = solution.gram, solution.dual
    clearance = 0.05
    for _ in range(10):
        margins = dual.signs * solution.outputs[dual.points]
        near = np.unique(dual.points[(margins < 1 + clearance) | (solution.alpha > 0)])
        scores = solution.scores.copy()
        scores[near] = gram.exact_scores(near, solution.coef)
        error = np.abs(scores - solution.scores).max()
        solution = _smo(replace(solution, scores=scores), tol, MAX_STEPS)
        if not solution.converged:
            break
        if error < clearance / 10 and (solution.n_steps == 0 or error < tol):
            return solution
        clearance = np.inf if error >= clearance / 10 else clearance
    return replace(solution, converged=False)


def _rescore(
    gram: Gram, dual: Dual, alpha: np.ndarray, old_coef: np.ndarray, scores: np.ndarray
) -> np.ndarray:
    """Bring `scores` up to date with `alpha`, in place, and give the new coefficients."""
    coef = np.bincount(dual.points, alpha * dual.signs, gram.n_points)
    if (changed := np.flatnonzero(coef != old_coef)).size:
        gram.add_product(scores, changed, coef[changed] - old_coef[changed])
    return coef


def _working_set(
    rise: np.ndarray, fall: np.ndarray, is_free: np.ndarray, worst_pair: list[int], limit: int
) -> np.ndarray:
    if len(rise) <= min(SMALL, limit):
        return np.arange(len(rise))
    n_free = int(np.count_nonzero(is_free))
    if n_free <= limit // 2:
        is_chosen, count = is_free.copy(), min(max(_NEWCOMERS, n_free // 6), limit // 4 - 1)
    else:
        is_chosen, count = np.zeros_like(is_free), limit // 2 - 1
    for violations in (rise, fall):
        violators = np.flatnonzero((violations > 0) & ~is_chosen)
        if len(violators) > count:
            violators = violators[np.argpartition(violations[violators], -count)[-count:]]
        is_chosen[violators] = True
    is_chosen[worst_pair] = True
    return np.flatnonzero(is_chosen)


def _carried_over(dual: Dual, earlier: Solution) -> np.ndarray:
    """The earlier multipliers, less those that changed sign, within the new caps."""
    if len(earlier.alpha) == len(dual.points):
        alpha = earlier.alpha * (earlier.dual.signs == dual.signs)
    else:
        alpha = np.maximum(dual.signs * earlier.coef[dual.points], 0)
    totals = dual.per_group(np.add, alpha)
    if (is_over := totals > dual.caps * (1 + 1e-12)).any():
        alpha *= np.divide(dual.caps, totals, out=np.ones_like(totals), where=is_over)[dual.groups]
    return alpha


def _balanced(dual: Dual, alpha: np.ndarray) -> np.ndarray:
    """A copy with Σ α y = 0."""
    alpha, excess = alpha.copy(), alpha @ dual.signs
    if abs(excess) > 1e-12 * alpha.sum():
        # Shrink the heavier side: only its free multipliers if they suffice, as the bounded
        # ones would most likely have to come back.
        is_heavy = dual.signs * excess > 0
        is_free = is_heavy & (alpha < dual.caps[dual.groups] * (1 - 1e-9))
        shrunk = is_free if alpha[is_free].sum() >= abs(excess) else is_heavy
        alpha[shrunk] *= max(1 - abs(excess) / alpha[shrunk].sum(), 0)
    return alpha


def _best_intercept(dual: Dual, residuals: np.ndarray) -> float:
    """The b that minimises the primal; where a range does, its middle.

    Each group's loss has one kink in b, at its lowest residual. The slope starts at minus the
    positive caps and gains a group's cap at its kink, so the minimum is a weighted quantile.
    """
    kinks = dual.per_group(np.minimum, residuals)
    order = np.argsort(kinks)
    slopes = np.cumsum(dual.caps[order])
    level, rounding = dual.caps @ (dual.signs[dual.offsets[:-1]] > 0), 1e-11 * slopes[-1]
    ends = np.searchsorted(slopes, [level - rounding, level + rounding])
    return float(kinks[order[np.minimum(ends, len(order) - 1)]].mean())

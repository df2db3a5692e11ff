"""L-BFGS on many starts in step, so that one matrix product evaluates them all.

SciPy's minimiser takes one start at a time, which reads the whole data set for each.
"""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

Objective: TypeAlias = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""From a point per row to a value for each, and a gradient per row."""

_MEMORY = 8
_SUFFICIENT_DECREASE = 1e-4


class Minima(NamedTuple):
    """What each start has reached, and the number of steps that it kept."""

    points: np.ndarray
    values: np.ndarray
    n_iter: np.ndarray


class _Pair(NamedTuple):
    """A step, the change of gradient over it, and their inverse product, or 0 to ignore them."""

    step: np.ndarray
    change: np.ndarray
    weight: np.ndarray


def minimise(objective: Objective, starts: np.ndarray, max_iter: int, tol: float = 1e-8) -> Minima:
    """Minimise from each row of `starts`, independently, with `max_iter` trial steps each.

    A trial that fails Armijo's test is discarded and that row's next one is shorter, so no row
    waits for another's line search. A row rests once its next step promises a relative decrease
    below `tol`.
    """
    points = starts.copy()
    values, gradients = objective(points)
    history: deque[_Pair] = deque(maxlen=_MEMORY)
    inverse_curvature = 1 / np.maximum(np.linalg.norm(gradients, axis=1), 1)
    lengths = np.ones(len(points))
    moving = np.ones(len(points), dtype=bool)
    n_iter = np.zeros(len(points), dtype=np.int64)
    for _ in range(max_iter):
        steps = _newton_steps(gradients, history, inverse_curvature)
        promised = -lengths * np.vecdot(gradients, steps)
        moving &= promised > tol * np.maximum(np.abs(values), 1)
        if not moving.any():
            break
        steps *= (lengths * moving)[:, np.newaxis]
        trial_values, trial_gradients = objective(points + steps)
        kept = moving & (trial_values <= values - _SUFFICIENT_DECREASE * promised)

        changes = np.where(kept[:, np.newaxis], trial_gradients - gradients, 0)
        products, squares = np.vecdot(steps, changes), np.vecdot(changes, changes)
        convex = products > 1e-8 * np.sqrt(squares * np.vecdot(steps, steps))
        weights = np.divide(1, products, out=np.zeros_like(products), where=convex)
        history.append(_Pair(steps, changes, weights))
        np.divide(products, squares, out=inverse_curvature, where=convex)
        # Where the function curves downwards nothing is learnt, but a longer step will pay.
        lengths = np.select([convex, kept], [1, 2 * lengths], lengths / 4)

        points[kept] += steps[kept]
        values[kept], gradients[kept] = trial_values[kept], trial_gradients[kept]
        n_iter += kept
    return Minima(points, values, n_iter)


def _newton_steps(
    gradients: np.ndarray, history: deque[_Pair], inverse_curvature: np.ndarray
) -> np.ndarray:
    """Nocedal's two-loop recursion, a row at a time."""
    steps, shares = -gradients, []
    for pair in reversed(history):
        shares.append(pair.weight * np.vecdot(pair.step, steps))
        steps -= shares[-1][:, np.newaxis] * pair.change
    steps *= inverse_curvature[:, np.newaxis]
    for pair, share in zip(history, reversed(shares), strict=True):
        steps += (share - pair.weight * np.vecdot(pair.change, steps))[:, np.newaxis] * pair.step
    return steps

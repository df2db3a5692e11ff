"""The three steps of iterated discrimination (Dietterich, Lathrop and Lozano-Pérez, 1997).

A box has a lower and an upper bound per column. Its size is the sum of its sides.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from bagwise.segments import segment_max, segment_min, segment_repeat
from bagwise.solvers.jit import jit

_BISECTIONS = 50


def grow(instances: np.ndarray, offsets: np.ndarray, seed: int | None = None) -> np.ndarray:
    """A row from each bag, chosen greedily and backfitted to keep their bounding box small.

    The first is `seed` or, as in the paper, the row nearest to the centre of the minimax box.
    """
    instances = np.ascontiguousarray(instances)
    bag_of = segment_repeat(np.arange(len(offsets) - 1), offsets)
    chosen = np.array([_minimax_seed(instances, offsets) if seed is None else seed])
    while (uncovered := np.flatnonzero(~np.isin(bag_of, bag_of[chosen]))).size:
        lower, upper = instances[chosen].min(axis=0), instances[chosen].max(axis=0)
        chosen = np.append(chosen, _cheapest(instances, uncovered, lower, upper))
        while _backfit(instances, offsets, bag_of, chosen):
            pass
    return chosen


def discriminate(
    negatives: np.ndarray, lower: np.ndarray, upper: np.ndarray, margin: float
) -> np.ndarray:
    """A few columns that exclude every negative instance which the whole box excludes.

    A column counts if the instance is `margin` outside its bounds or, failing any such column,
    if the instance is farthest outside there. Choosing others changes neither for the instances
    that remain, so this is a greedy set cover.
    """
    outside = np.maximum(lower - negatives, negatives - upper)
    needed = np.minimum(margin, outside.max(axis=1, keepdims=True))
    excludes = (outside >= needed) & (outside > 0)
    counts = excludes.sum(axis=0)
    selected = []
    while counts.any():
        selected.append(counts.argmax())
        excluded = np.flatnonzero(excludes[:, selected[-1]])
        counts -= excludes[excluded].sum(axis=0)
        excludes[excluded] = False
    return np.sort(np.array(selected, dtype=np.int64))


def expand(
    positives: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    tau: float,
    epsilon: float,
    least_side: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Widen each side to hold 1 − ε of a kernel density estimate of the values within it.

    The kernel is the Gaussian that has the mass τ within a side when centred on it.
    """
    bandwidth = np.maximum(upper - lower, least_side) / (2 * ndtri((1 + tau) / 2))
    within = (lower <= positives) & (positives <= upper)
    below = _reach((positives - lower) / bandwidth, within, epsilon / 2)
    above = _reach((upper - positives) / bandwidth, within, epsilon / 2)
    return lower - below * bandwidth, upper + above * bandwidth


def _reach(depths: np.ndarray, within: np.ndarray, mass: float) -> np.ndarray:
    """How many bandwidths a bound must move out to leave only `mass` of the density beyond it.

    The answer errs upwards and is never 0, so the old bound lies strictly inside the new one.
    """
    near, far = np.full(depths.shape[1], 1e-9), np.full(depths.shape[1], -ndtri(mass))
    for _ in range(_BISECTIONS):
        middle = (near + far) / 2
        too_near = ndtr(-depths - middle).mean(axis=0, where=within) > mass
        near, far = np.where(too_near, middle, near), np.where(too_near, far, middle)
    return far


def _minimax_seed(instances: np.ndarray, offsets: np.ndarray) -> int:
    lower = segment_max(instances, offsets).min(axis=0)
    upper = segment_min(instances, offsets).max(axis=0)
    return int(np.square(instances - (lower + upper) / 2).sum(axis=1).argmin())


@jit
def _growth(point: np.ndarray, lower: np.ndarray, upper: np.ndarray, limit: float) -> float:
    """How much a point adds to a box's size. The sum stops once it reaches `limit`."""
    total = 0.0
    for k in range(len(point)):
        total += max(lower[k] - point[k], point[k] - upper[k], 0.0)
        if total >= limit:
            break
    return total


@jit
def _cheapest(instances: np.ndarray, rows: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> int:
    best, least = rows[0], np.inf
    for row in rows:
        growth = _growth(instances[row], lower, upper, least)
        if growth < least:
            best, least = row, growth
    return best


@jit
def _backfit(
    instances: np.ndarray, offsets: np.ndarray, bag_of: np.ndarray, chosen: np.ndarray
) -> bool:
    """Revisit each choice in turn, given all the others. Say whether any has changed."""
    n_chosen, n_features = len(chosen), instances.shape[1]
    # Row i first bounds the choices after i; the sweep then adds those before i.
    lower = np.full((n_chosen, n_features), np.inf)
    upper = np.full((n_chosen, n_features), -np.inf)
    for i in range(n_chosen - 1, 0, -1):
        for k in range(n_features):
            lower[i - 1, k] = min(lower[i, k], instances[chosen[i], k])
            upper[i - 1, k] = max(upper[i, k], instances[chosen[i], k])
    lower_before, upper_before = np.full(n_features, np.inf), np.full(n_features, -np.inf)
    changed = False
    for i in range(n_chosen):
        for k in range(n_features):
            lower[i, k] = min(lower[i, k], lower_before[k])
            upper[i, k] = max(upper[i, k], upper_before[k])
        # The incumbent wins ties and near ties, so that rounding cannot cause a cycle.
        least = _growth(instances[chosen[i]], lower[i], upper[i], np.inf) * (1 - 1e-9)
        bag = bag_of[chosen[i]]
        for row in range(offsets[bag], offsets[bag + 1]):
            growth = _growth(instances[row], lower[i], upper[i], least)
            if growth < least:
                chosen[i], least, changed = row, growth, True
        for k in range(n_features):
            lower_before[k] = min(lower_before[k], instances[chosen[i], k])
            upper_before[k] = max(upper_before[k], instances[chosen[i], k])
    return changed

"""Diverse density, in logs, for many concepts at once.

A concept is a point t with a scale s per feature, held as the row [t, s]. An instance x is at
q = Σ s²(x − t)² from it, and is positive with probability exp(−q). A bag is positive if any of its
instances is (noisy-or). The loss is the weighted negative log likelihood of the bags' labels.
Expanding q into products with x and x² keeps sparse instances sparse.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from bagwise.segments import segment_argmax
from bagwise.solvers.jit import jit
from bagwise.solvers.lbfgs import Minima, minimise

_NEAREST = 1e-12
"""A floor on q: a concept on a negative instance would have an infinite loss."""
_REMOTE = 30.0
"""Beyond this q, 1 − exp(−q) has lost its digits, and noisy-or equals a sum of probabilities."""
_NEGLIGIBLE = 40.0
"""An instance this much farther than another adds nothing to a float64 sum."""


def with_squares(instances: Any) -> Any:
    """The rows [x, x²], in which q is linear."""
    if sparse.issparse(instances):
        return sparse.hstack([instances, instances.power(2)], format="csr")
    return np.hstack([instances, np.square(instances)])


def scaled_distances(powers: Any, concepts: np.ndarray) -> np.ndarray:
    """q, of shape (n_instances, n_concepts), for instances given `with_squares`."""
    points, scales = np.hsplit(concepts, 2)
    weights = np.square(scales)
    distances = powers @ np.hstack([-2 * weights * points, weights]).T
    distances += np.vecdot(weights * points, points)
    return distances


@dataclass(frozen=True)
class DensityProblem:
    """Instances `with_squares`, their bags' offsets, and each bag's label and weight."""

    powers: Any
    offsets: np.ndarray
    positive: np.ndarray
    weights: np.ndarray

    def loss(self, concepts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each concept's negative log diverse density, and its gradient."""
        distances = scaled_distances(self.powers, concepts)
        losses, slopes = _noisy_or(distances, self.offsets, self.positive, self.weights)
        return losses, _gradients(self.powers, concepts, slopes)

    def nearest_rows(self, concepts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The E-step: each bag's row nearest to each concept, and the loss with those alone."""
        distances = scaled_distances(self.powers, concepts)
        rows = segment_argmax(-distances, self.offsets)
        return rows, self._singly(np.take_along_axis(distances, rows, axis=0))[0]

    def loss_of_rows(
        self, powers: Any, rows: np.ndarray, concepts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The M-step's loss and gradient: for concept c, bag i is just ``powers[rows[i, c]]``."""
        distances = scaled_distances(powers, concepts)
        losses, chosen_slopes = self._singly(np.take_along_axis(distances, rows, axis=0))
        slopes = np.zeros_like(distances)
        np.put_along_axis(slopes, rows, chosen_slopes, axis=0)
        return losses, _gradients(powers, concepts, slopes)

    def _singly(self, distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return _noisy_or(distances, np.arange(len(distances) + 1), self.positive, self.weights)


def maximise_density(problem: DensityProblem, starts: np.ndarray, max_iter: int) -> Minima:
    """Diverse Density: a local optimisation of the noisy-or loss from each start."""
    return minimise(problem.loss, starts, max_iter)


def expect_and_maximise(
    problem: DensityProblem, starts: np.ndarray, max_iter: int, max_steps: int
) -> Minima:
    """EM-DD: from each start, alternate until a round no longer lowers the loss.

    The loss is always that after a fresh E-step, since the M-step can bring another instance of
    a negative bag nearer than the one that it knew of.
    """
    concepts = starts.copy()
    rows, _ = problem.nearest_rows(concepts)
    losses = np.full(len(starts), np.inf)
    n_iter = np.zeros(len(starts), dtype=np.int64)
    moving = np.arange(len(starts))
    for _ in range(max_iter):
        used, places = np.unique(rows, return_inverse=True)
        m_step = partial(problem.loss_of_rows, problem.powers[used], places.reshape(rows.shape))
        trials = minimise(m_step, concepts[moving], max_steps).points
        rows, trial_losses = problem.nearest_rows(trials)
        better = trial_losses < losses[moving]
        if not better.any():
            break
        moving, rows = moving[better], rows[:, better]
        concepts[moving], losses[moving] = trials[better], trial_losses[better]
        n_iter[moving] += 1
    return Minima(concepts, losses, n_iter)


def _gradients(powers: Any, concepts: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """The chain rule from ∂loss/∂q to the points and scales."""
    points, scales = np.hsplit(concepts, 2)
    first, second = np.hsplit(slopes.T @ powers, 2)
    offset = first - slopes.sum(axis=0)[:, np.newaxis] * points
    spread = second - points * (first + offset)
    return np.hstack([-2 * np.square(scales) * offset, 2 * scales * spread])


@jit
def _noisy_or(
    distances: np.ndarray, offsets: np.ndarray, positive: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The loss of each column of q, and ∂loss/∂q."""
    losses, slopes = np.zeros(distances.shape[1]), np.zeros(distances.shape)
    for bag in range(len(positive)):
        rows = range(offsets[bag], offsets[bag + 1])
        for concept in range(len(losses)):
            nearest = np.inf
            for row in rows:
                nearest = min(nearest, distances[row, concept])
            if positive[bag] and nearest > _REMOTE:
                total = 0.0
                for row in rows:
                    if distances[row, concept] < nearest + _NEGLIGIBLE:
                        slopes[row, concept] = math.exp(nearest - distances[row, concept])
                        total += slopes[row, concept]
                loss, factor = nearest - math.log(total), 1 / total
            else:
                log_none = 0.0
                for row in rows:
                    if distances[row, concept] < _REMOTE + _NEGLIGIBLE:
                        log_miss, slopes[row, concept] = _log_miss(distances[row, concept])
                        log_none += log_miss
                if positive[bag]:
                    loss, factor = -math.log(-math.expm1(log_none)), 1 / math.expm1(-log_none)
                else:
                    loss, factor = -log_none, -1.0
            losses[concept] += weights[bag] * loss
            for row in rows:
                slopes[row, concept] *= weights[bag] * factor
    return losses, slopes


@jit
def _log_miss(q: float) -> tuple[float, float]:
    """log(1 − exp(−q)) and its derivative."""
    if q < _NEAREST:
        return math.log(_NEAREST), 0.0
    if q < math.log(2):
        miss = -math.expm1(-q)
        return math.log(miss), (1 - miss) / miss
    hit = math.exp(-q)
    return math.log1p(-hit), hit / (1 - hit)

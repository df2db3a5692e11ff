"""mi-SVM: minimise ½‖w‖² + C Σ_instances hinge(y f), with a positive y in each positive bag."""

from functools import cached_property

import numpy as np
from scipy.special import expit

from bagwise.segments import (
    segment_argmax,
    segment_max,
    segment_min,
    segment_repeat,
    segment_sum,
)
from bagwise.solvers.mixed.problem import Problem, Selection, hinge, largest
from bagwise.solvers.svm import Dual

UNDECIDED = 0


class LabelProblem(Problem):
    """A selection holds the label, ±1, of each instance of the positive bags."""

    positive_share: float | None = None
    """The share of a positive bag's instances that annealing expects to be positive."""

    def loss(self, outputs: np.ndarray) -> float:
        margins = self.best_selection(outputs) * outputs[self.candidates]
        negative_loss = self._negative_costs @ hinge(-outputs[self.negatives])
        return float(self.candidate_costs @ hinge(margins) + negative_loss)

    def dual(self, selection: Selection) -> Dual:
        signs = np.where(selection > 0, 1.0, -1.0)
        caps = self.candidate_costs * (selection != UNDECIDED)
        return self._against_negatives(self.candidates, signs, caps)

    def best_selection(self, outputs: np.ndarray) -> Selection:
        outputs = outputs[self.candidates]
        labels = np.where(outputs > 0, 1, -1).astype(np.int8)
        labels[segment_argmax(outputs, self.candidate_offsets)] = 1
        return labels

    def improve(
        self, selection: Selection, outputs: np.ndarray, max_changes: int | None
    ) -> Selection:
        best = self.best_selection(outputs)
        if max_changes is None:
            return best
        outputs = outputs[self.candidates]
        gains = self.candidate_costs * (hinge(selection * outputs) - hinge(best * outputs))
        improved = selection.copy()
        improved[largest(gains, best != selection, max_changes)] *= -1
        # A bag that has lost its last positive gets its top instance instead.
        is_bare = segment_max(improved, self.candidate_offsets) < 0
        improved[segment_argmax(outputs, self.candidate_offsets)[is_bare]] = 1
        return improved

    def beliefs(self, outputs: np.ndarray, temperature: float) -> np.ndarray:
        """σ((u − C δ) / T), with u ≥ 0 in each bag just large enough for one expected positive.

        With a `positive_share`, C (expected positives − share × size)² is added for each bag.
        """
        offsets, outputs = self.candidate_offsets, outputs[self.candidates]
        logits = self.candidate_costs * (hinge(-outputs) - hinge(outputs)) / temperature
        sizes = np.diff(offsets)
        stiffness, wanted = np.zeros(len(sizes)), np.zeros(len(sizes))
        if self.positive_share is not None:
            stiffness = 2 * self.costs[self.positive] / temperature
            wanted = self.positive_share * sizes

        low = -stiffness * sizes
        high = np.maximum(stiffness * sizes, 40 - segment_max(logits, offsets))
        while (high - low).max() > 1e-4 * max(1, 1e-10 * high.max()):
            shift = (low + high) / 2
            counts = segment_sum(expit(logits + segment_repeat(shift, offsets)), offsets)
            is_short = (counts < 1) | (shift + stiffness * (counts - wanted) < 0)
            low, high = np.where(is_short, shift, low), np.where(is_short, high, shift)
        return expit(logits + segment_repeat(high, offsets))

    def expected_dual(self, beliefs: np.ndarray) -> Dual:
        return self._against_negatives(
            np.tile(self.candidates, 2),
            np.repeat([1.0, -1.0], len(beliefs)),
            np.concatenate([self.candidate_costs * beliefs, self.candidate_costs * (1 - beliefs)]),
        )

    def harden(self, beliefs: np.ndarray, outputs: np.ndarray) -> Selection:
        """Each bag's expected number of positives, from the top. Tied beliefs never reach 1."""
        offsets = self.candidate_offsets
        bag_of = segment_repeat(np.arange(len(offsets) - 1), offsets)
        counts = np.maximum(segment_sum(beliefs, offsets).round(), 1)
        is_taken = np.arange(len(beliefs)) - offsets[bag_of] < counts[bag_of]
        labels = np.empty(len(beliefs), np.int8)
        labels[np.lexsort((-outputs[self.candidates], bag_of))] = np.where(is_taken, 1, -1)
        return labels

    def undecided(self) -> Selection:
        is_alone = np.diff(self.candidate_offsets) == 1
        return segment_repeat(is_alone, self.candidate_offsets).astype(np.int8)

    def omitted_losses(self, partial: Selection, outputs: np.ndarray) -> np.ndarray:
        offsets, outputs = self.candidate_offsets, outputs[self.candidates]
        is_open = partial == UNDECIDED
        unforced = hinge(np.abs(outputs)) * is_open
        forcing = np.where(is_open, hinge(outputs) - unforced, np.where(partial > 0, 0, np.inf))
        losses = segment_sum(unforced, offsets) + segment_min(forcing, offsets)
        return self.costs[self.positive] * losses

    def branch(self, partial: Selection, bag: int, outputs: np.ndarray) -> list[Selection]:
        members = np.arange(self.candidate_offsets[bag], self.candidate_offsets[bag + 1])
        undecided = members[partial[members] == UNDECIDED]
        scores = outputs[self.candidates[undecided]]
        if (partial[members] > 0).any():
            children = [partial.copy(), partial.copy()]
            nearest = undecided[np.abs(scores).argmin()]
            children[0][nearest], children[1][nearest] = 1, -1
            return children
        # One child for each instance that could be the bag's first positive, in order of score.
        ranked = undecided[np.argsort(-scores)]
        children = [partial.copy() for _ in ranked]
        for rank, child in enumerate(children):
            child[ranked[:rank]], child[ranked[rank]] = -1, 1
        return children

    def _against_negatives(self, points: np.ndarray, signs: np.ndarray, caps: np.ndarray) -> Dual:
        return Dual(
            np.concatenate([points, self.negatives]),
            np.concatenate([signs, np.full(len(self.negatives), -1.0)]),
            np.concatenate([caps, self._negative_costs]),
        )

    @cached_property
    def _negative_costs(self) -> np.ndarray:
        return segment_repeat(self.costs[~self.positive], self.negative_offsets)

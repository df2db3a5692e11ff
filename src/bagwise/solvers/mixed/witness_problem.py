"""MI-SVM: minimise ½‖w‖² + C Σ_bags hinge(Y max f)."""

from functools import cached_property

import numpy as np

from bagwise.segments import segment_argmax, segment_max, segment_softmax
from bagwise.solvers.mixed.problem import Problem, Selection, hinge, largest
from bagwise.solvers.svm import Dual

UNDECIDED = -1


class WitnessProblem(Problem):
    """A selection holds each positive bag's witness, as a point of the kernel matrix."""

    def loss(self, outputs: np.ndarray) -> float:
        tops = segment_max(outputs[: self.n_instances], self.offsets)
        return float(self.costs @ hinge(np.where(self.positive, tops, -tops)))

    def dual(self, selection: Selection) -> Dual:
        caps = self.costs[self.positive] * (selection != UNDECIDED)
        return self._against_negative_bags(np.maximum(selection, 0), caps)

    def best_selection(self, outputs: np.ndarray) -> Selection:
        return self.candidates[segment_argmax(outputs[self.candidates], self.candidate_offsets)]

    def improve(
        self, selection: Selection, outputs: np.ndarray, max_changes: int | None
    ) -> Selection:
        best = self.best_selection(outputs)
        gains = self.costs[self.positive] * (hinge(outputs[selection]) - hinge(outputs[best]))
        changes = largest(gains, outputs[best] > outputs[selection], max_changes)
        improved = selection.copy()
        improved[changes] = best[changes]
        return improved

    def beliefs(self, outputs: np.ndarray, temperature: float) -> np.ndarray:
        losses = self.candidate_costs * hinge(outputs[self.candidates])
        return segment_softmax(-losses / temperature, self.candidate_offsets)

    def expected_dual(self, beliefs: np.ndarray) -> Dual:
        return self._against_negative_bags(self.candidates, self.candidate_costs * beliefs)

    def undecided(self) -> Selection:
        firsts = self.candidates[self.candidate_offsets[:-1]]
        return np.where(np.diff(self.candidate_offsets) == 1, firsts, UNDECIDED)

    def omitted_losses(self, partial: Selection, outputs: np.ndarray) -> np.ndarray:
        tops = segment_max(outputs[self.candidates], self.candidate_offsets)
        return self.costs[self.positive] * hinge(tops) * (partial == UNDECIDED)

    def branch(self, partial: Selection, bag: int, outputs: np.ndarray) -> list[Selection]:
        members = self.candidates[self.candidate_offsets[bag] : self.candidate_offsets[bag + 1]]
        children = np.tile(partial, (len(members), 1))
        children[:, bag] = members
        return [child.copy() for child in children]

    def _against_negative_bags(self, points: np.ndarray, caps: np.ndarray) -> Dual:
        """Positive points with a slack each, and negative bags with a slack each."""
        return Dual(
            np.concatenate([points, self.negatives]),
            np.concatenate([np.ones(len(points)), self._negative_signs]),
            np.concatenate([caps, self.costs[~self.positive]]),
            np.concatenate([np.arange(len(points)), len(points) + self.negative_offsets]),
        )

    @cached_property
    def _negative_signs(self) -> np.ndarray:
        return np.full(len(self.negatives), -1.0)

"""What a search needs to know about mi-SVM or MI-SVM.

Both minimise ½‖w‖² + loss over a function f and a discrete *selection*: a label for each
instance, or a witness for each positive bag. With the selection fixed the problem is an SVM,
and with f fixed the best selection is immediate.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from bagwise.segments import segment_offsets, segment_rows
from bagwise.solvers.grams import Gram
from bagwise.solvers.svm import SMALL, Dual, Solution, solve

Selection: TypeAlias = np.ndarray

ROUGH_TOL = 0.05
"""The tolerance of a solve that only has to suggest the next selection."""


@dataclass(frozen=True)
class Result:
    """Where a search ended."""

    selection: Selection
    coef: np.ndarray
    """A coefficient per instance."""
    intercept: float
    objective: float
    n_iter: int
    trouble: str | None = None
    """Why it stopped before it converged."""
    lower_bound: float = 0.0


class Problem(ABC):
    """One two-class problem.

    Parameters
    ----------
    gram : Gram
        Over the instances, followed by each bag's centroid.
    offsets : array of shape (n_bags + 1,)
    positive : boolean array of shape (n_bags,)
    costs : array of shape (n_bags,)
        C times the bag's weight.
    tol : float
        The solver's tolerance.
    """

    def __init__(
        self, gram: Gram, offsets: np.ndarray, positive: np.ndarray, costs: np.ndarray, tol: float
    ) -> None:
        self.gram, self.offsets, self.positive, self.costs = gram, offsets, positive, costs
        self.tol = tol
        self.n_instances = int(offsets[-1])
        self.centroids = self.n_instances + np.arange(len(positive))
        sizes = np.diff(offsets)
        # The candidates are the instances of positive bags.
        self.candidates = segment_rows(offsets, np.flatnonzero(positive))
        self.candidate_offsets = segment_offsets(sizes[positive])
        self.candidate_costs = np.repeat(costs[positive], sizes[positive])
        self.negatives = segment_rows(offsets, np.flatnonzero(~positive))
        self.negative_offsets = segment_offsets(sizes[~positive])

    def solve(self, dual: Dual, warm_start: Solution | None = None) -> Solution:
        return solve(self.gram, dual, self.tol, warm_start)

    def solve_roughly(self, dual: Dual, warm_start: Solution | None = None) -> Solution:
        """Solve just well enough to rank the instances."""
        tol = max(ROUGH_TOL if len(dual.points) > SMALL else 1e-3, self.tol)
        solution = solve(self.gram, dual, tol, warm_start)
        while tol > self.tol and np.ptp(solution.scores) < 20 * tol:
            tol = max(tol / 10, self.tol)
            solution = solve(self.gram, dual, tol, solution)
        return solution

    def has_collapsed(self, solution: Solution) -> bool:
        """Whether w is 0 within the solver's tolerance, so that scores differ only by noise."""
        return bool(np.ptp(solution.scores) < 20 * min(self.tol, 1e-3))

    def objective(self, solution: Solution) -> float:
        """The paper's primal objective of a function, under the selection that suits it best."""
        return solution.squared_norm / 2 + self.loss(solution.outputs)

    # Alternation

    @abstractmethod
    def loss(self, outputs: np.ndarray) -> float:
        """C Σ ξ under the best selection, given f at every instance."""

    @abstractmethod
    def dual(self, selection: Selection) -> Dual:
        """The SVM for a selection. What a partial selection leaves undecided is left out."""

    @abstractmethod
    def best_selection(self, outputs: np.ndarray) -> Selection:
        """The selection with the least loss, given f at every instance."""

    @abstractmethod
    def improve(
        self, selection: Selection, outputs: np.ndarray, max_changes: int | None
    ) -> Selection:
        """Move to the best selection, or make only the changes that gain most."""

    # Annealing

    @abstractmethod
    def beliefs(self, outputs: np.ndarray, temperature: float) -> np.ndarray:
        """For each candidate, the probability that minimises expected loss − T × entropy."""

    @abstractmethod
    def expected_dual(self, beliefs: np.ndarray) -> Dual:
        """The SVM that minimises the expected objective."""

    def harden(self, beliefs: np.ndarray, outputs: np.ndarray) -> Selection:
        """The selection that annealing ends with."""
        return self.best_selection(outputs)

    # Branch and bound

    @abstractmethod
    def undecided(self) -> Selection:
        """The partial selection that decides only what is forced."""

    @abstractmethod
    def omitted_losses(self, partial: Selection, outputs: np.ndarray) -> np.ndarray:
        """For each positive bag, the least loss that completing the selection adds to f."""

    @abstractmethod
    def branch(self, partial: Selection, bag: int, outputs: np.ndarray) -> list[Selection]:
        """Split a partial selection's completions by a decision in the `bag`-th positive bag."""


def hinge(margins: np.ndarray) -> np.ndarray:
    return np.maximum(1 - margins, 0)


def largest(gains: np.ndarray, is_change: np.ndarray, count: int | None) -> np.ndarray:
    """The positions of the `count` changes that gain most."""
    changes = np.flatnonzero(is_change)
    return changes if count is None else changes[np.argsort(-gains[changes])[:count]]

"""Branch and bound over selections.

A node is a partial selection. The SVM that leaves out what is undecided relaxes every completion,
so its dual value at any feasible multipliers bounds them all from below. Its function f is itself
a model, so its full objective bounds the optimum from above.
"""

import heapq
from dataclasses import dataclass, field, replace
from time import monotonic

import numpy as np

from bagwise.solvers.mixed.alternate import Alternation, Start
from bagwise.solvers.mixed.problem import Problem, Result, Selection
from bagwise.solvers.svm import Solution, solve

CERTIFIED_GAP = 1e-6
"""A node whose bound is this close to the best objective, relatively, is not opened."""
FINE_TOL = 1e-7
"""The solver's tolerance for a model that may be the optimum."""
FRONTIER_BYTES = 2**28


@dataclass(order=True, slots=True)
class Node:
    bound: float
    partial: Selection = field(compare=False)
    support: np.ndarray = field(compare=False)
    alpha: np.ndarray = field(compare=False)
    """The multipliers of the variables in `support`; the others are 0."""


class Frontier:
    """The open nodes: lowest bound first until memory is used up, and then depth first."""

    def __init__(self) -> None:
        self.heap: list[Node] = []
        self.stack: list[Node] = []
        self.heap_bytes = 0

    def __bool__(self) -> bool:
        return bool(self.heap or self.stack)

    def push(self, node: Node) -> None:
        if self.heap_bytes < FRONTIER_BYTES:
            heapq.heappush(self.heap, node)
            self.heap_bytes += _bytes(node)
        else:
            self.stack.append(node)

    def pop(self) -> Node:
        if self.stack:
            return self.stack.pop()
        self.heap_bytes -= _bytes(self.heap[0])
        return heapq.heappop(self.heap)

    def lowest_bound(self) -> float:
        return min((node.bound for node in [*self.heap[:1], *self.stack]), default=np.inf)


def branch_and_bound(
    problem: Problem, heuristic: Result, alternate: Alternation, deadline: float
) -> Result:
    """Improve on a heuristic's result until none is better, or `monotonic()` passes `deadline`.

    The problem's kernel must be in float64 and positive semidefinite, and its `tol` fine.
    """
    if monotonic() >= deadline:
        return heuristic
    # The heuristic's coarser tolerance would otherwise stay in the gap.
    best = min(heuristic, alternate(problem, Start(heuristic.selection)), key=_objective)
    frontier, lowest_closed = Frontier(), np.inf
    frontier.push(Node(0.0, problem.undecided(), np.empty(0, int), np.empty(0)))
    while frontier and monotonic() < deadline:
        node = frontier.pop()
        if node.bound < best.objective * (1 - CERTIFIED_GAP):
            relaxed = _relax(problem, node)
            node.bound = max(node.bound, relaxed.dual_objective)
        if node.bound >= best.objective * (1 - CERTIFIED_GAP):
            lowest_closed = min(lowest_closed, node.bound)
            continue
        omitted = problem.omitted_losses(node.partial, relaxed.outputs)
        if not omitted.any():
            relaxed = problem.solve(relaxed.dual, relaxed)
            omitted = problem.omitted_losses(node.partial, relaxed.outputs)
        if problem.objective(relaxed) < best.objective:
            start = Start(problem.best_selection(relaxed.outputs), relaxed)
            best = min(best, alternate(problem, start), key=_objective)
        if not omitted.any():
            lowest_closed = min(lowest_closed, max(node.bound, relaxed.dual_objective))
            continue
        support = np.flatnonzero(relaxed.alpha)
        alpha = relaxed.alpha[support]
        for child in problem.branch(node.partial, int(omitted.argmax()), relaxed.outputs):
            frontier.push(Node(node.bound, child, support, alpha))
    lower_bound = min(best.objective, lowest_closed, frontier.lowest_bound())
    return replace(best, lower_bound=lower_bound)


def _relax(problem: Problem, node: Node) -> Solution:
    dual = problem.dual(node.partial)
    alpha = np.zeros(len(dual.points))
    alpha[node.support] = node.alpha
    return solve(problem.gram, dual, 1e-3, alpha)


def _objective(result: Result) -> float:
    return result.objective


def _bytes(node: Node) -> int:
    return 512 + node.partial.nbytes + node.support.nbytes + node.alpha.nbytes

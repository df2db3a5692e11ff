"""Where the alternation begins."""

from typing import Any, TypeVar

import numpy as np
from sklearn.metrics import pairwise_distances_argmin_min

from bagwise.solvers.mixed.alternate import Alternation, Start
from bagwise.solvers.mixed.label_problem import LabelProblem
from bagwise.solvers.mixed.problem import Problem
from bagwise.solvers.mixed.witness_problem import WitnessProblem
from bagwise.solvers.svm import Dual, Solution

Kind = TypeVar("Kind", bound=Problem)

_OTHER_METHOD = Alternation(max_iter=50)
_MAX_NEGATIVES = 4096


def positive_centroids(problem: Problem) -> Start:
    """The paper's start for MI-SVM: each positive bag's centroid stands in for its witness.

    When the positive centroids lie among the negative instances, that SVM's optimum is w = 0,
    and rounding noise would choose the witnesses. Then we start from all centroids instead.
    """
    solution = problem.solve_roughly(problem.dual(problem.centroids[problem.positive]))
    if np.ptp(solution.scores) < 20 * min(problem.tol, 1e-3):
        return all_centroids(problem)
    return _from_solution(problem, solution)


def all_centroids(problem: Problem) -> Start:
    """An SVM between the centroids of positive and of negative bags.

    Both sides get the same total cost, so that w vanishes only if their means are equal.
    """
    positive, costs = problem.positive, problem.costs
    side_totals = np.where(positive, costs[positive].sum(), costs[~positive].sum())
    caps = costs * side_totals.min() / side_totals
    solution = problem.solve_roughly(Dual(problem.centroids, np.where(positive, 1, -1), caps))
    return Start(problem.best_selection(solution.outputs))


def bag_labels(problem: Problem) -> Start:
    """The paper's start for mi-SVM: every instance has its bag's label."""
    return Start(np.ones(len(problem.candidates), np.int8))


def witness_solution(problem: Problem) -> Start:
    """For mi-SVM: the labels that MI-SVM's solution gives."""
    other = _recast(problem, WitnessProblem)
    return _from_solution(problem, _OTHER_METHOD.roughly(other, all_centroids(other))[0])


def label_solution(problem: Problem) -> Start:
    """For MI-SVM: the witnesses that mi-SVM's solution gives."""
    other = _recast(problem, LabelProblem)
    return _from_solution(problem, _OTHER_METHOD.roughly(other, bag_labels(other))[0])


def remote_instances(problem: Problem, instances: Any) -> Start:
    """In each positive bag, only the instance farthest from every negative one is positive."""
    stride = -(-len(problem.negatives) // _MAX_NEGATIVES)
    _, distances = pairwise_distances_argmin_min(
        instances[problem.candidates], instances[problem.negatives[::stride]]
    )
    return _from_ranking(problem, distances)


def random_instances(problem: Problem, seed: int) -> Start:
    """In each positive bag, one instance at random is positive."""
    return _from_ranking(problem, np.random.default_rng(seed).random(len(problem.candidates)))


def _from_solution(problem: Problem, solution: Solution) -> Start:
    return Start(problem.best_selection(solution.outputs), solution)


def _from_ranking(problem: Problem, ranks: np.ndarray) -> Start:
    outputs = np.zeros(problem.n_instances)
    outputs[problem.candidates] = ranks - ranks.max()
    return Start(problem.best_selection(outputs))


def _recast(problem: Problem, kind: type[Kind]) -> Kind:
    return kind(problem.gram, problem.offsets, problem.positive, problem.costs, problem.tol)

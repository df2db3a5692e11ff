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

_PRELUDE = Alternation(max_iter=50)
_SAMPLE_PER_SIDE = 1024


def positive_centroids(problem: Problem) -> Start:
    """The paper's start for MI-SVM: each positive bag's centroid stands in for its witness.

    When the positive centroids lie among the negative instances, that SVM's optimum is w = 0,
    and rounding noise would choose the witnesses. Then we take the default start instead.
    """
    solution = problem.solve_roughly(problem.dual(problem.centroids[problem.positive]))
    if np.ptp(solution.scores) < 20 * min(problem.tol, 1e-3):
        return auto(problem)
    return _from_solution(problem, solution)


def all_centroids(problem: Problem) -> Start:
    """An SVM between the centroids of positive and of negative bags."""
    return _from_balanced_svm(problem, problem.centroids, np.arange(len(problem.positive)))


def all_instances(problem: Problem) -> Start:
    """An SVM in which instances, or an even sample of them, have their bags' labels."""
    sides = problem.candidates, problem.negatives
    points = np.concatenate([_sample(side, _SAMPLE_PER_SIDE) for side in sides])
    return _from_balanced_svm(
        problem, points, np.searchsorted(problem.offsets, points, "right") - 1
    )


def auto(problem: Problem) -> Start:
    """The default for MI-SVM, and through MI-SVM's solution for mi-SVM.

    Under a linear kernel a centroid stands for its bag. Under others it may resemble none of
    the instances, so we also descend from `all_instances`, and take the lower objective.
    """
    witness_problem = _recast(problem, WitnessProblem)
    starters = [all_centroids] if problem.gram.is_linear else [all_centroids, all_instances]
    solutions = [_PRELUDE.roughly(witness_problem, each(witness_problem))[0] for each in starters]
    return _from_solution(problem, min(solutions, key=witness_problem.objective))


def bag_labels(problem: Problem) -> Start:
    """The paper's start for mi-SVM: every instance has its bag's label."""
    return Start(np.ones(len(problem.candidates), np.int8))


def label_solution(problem: Problem) -> Start:
    """For MI-SVM: the witnesses that mi-SVM's solution gives."""
    other = _recast(problem, LabelProblem)
    return _from_solution(problem, _PRELUDE.roughly(other, bag_labels(other))[0])


def remote_instances(problem: Problem, instances: Any) -> Start:
    """In each positive bag, only the instance farthest from every negative one is positive."""
    _, distances = pairwise_distances_argmin_min(
        instances[problem.candidates], instances[_sample(problem.negatives, 4 * _SAMPLE_PER_SIDE)]
    )
    return _from_ranking(problem, distances)


def random_instances(problem: Problem, seed: int) -> Start:
    """In each positive bag, one instance at random is positive."""
    return _from_ranking(problem, np.random.default_rng(seed).random(len(problem.candidates)))


def _from_balanced_svm(problem: Problem, points: np.ndarray, bags: np.ndarray) -> Start:
    """Both sides get the same total cost, so that w vanishes only if their means are equal."""
    positive, costs = problem.positive[bags], problem.costs[bags]
    side_totals = np.where(positive, costs[positive].sum(), costs[~positive].sum())
    dual = Dual(points, np.where(positive, 1, -1), costs * side_totals.min() / side_totals)
    return Start(problem.best_selection(problem.solve_roughly(dual).outputs))


def _sample(points: np.ndarray, count: int) -> np.ndarray:
    return points if len(points) <= count else points[np.arange(count) * len(points) // count]


def _from_solution(problem: Problem, solution: Solution) -> Start:
    return Start(problem.best_selection(solution.outputs), solution)


def _from_ranking(problem: Problem, ranks: np.ndarray) -> Start:
    outputs = np.zeros(problem.n_instances)
    outputs[problem.candidates] = ranks - ranks.max()
    return Start(problem.best_selection(outputs))


def _recast(problem: Problem, kind: type[Kind]) -> Kind:
    return kind(problem.gram, problem.offsets, problem.positive, problem.costs, problem.tol)

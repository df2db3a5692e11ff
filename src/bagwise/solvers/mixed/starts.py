"""Where the alternation begins."""

from collections.abc import Callable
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


def positive_centroids(problem: Problem, fallback: Callable[[Problem], Start]) -> Start:
    """The paper's start for MI-SVM: each positive bag's centroid stands in for its witness.

    When the positive centroids lie among the negative instances, that SVM's optimum is w = 0,
    and rounding noise would choose the witnesses. Then we take `fallback` instead.
    """
    solution = problem.solve_roughly(problem.dual(problem.centroids[problem.positive]))
    if problem.has_collapsed(solution):
        return fallback(problem)
    return _from_solution(problem, solution)


def all_centroids(problem: Problem) -> Solution:
    """An SVM between the centroids of positive and of negative bags."""
    return _balanced_svm(problem, problem.centroids, np.arange(len(problem.positive)))


def all_instances(problem: Problem) -> Solution:
    """An SVM in which instances, or an even sample of them, have their bags' labels."""
    sides = problem.candidates, problem.negatives
    points = np.concatenate([_sample(side, _SAMPLE_PER_SIDE) for side in sides])
    return _balanced_svm(problem, points, np.searchsorted(problem.offsets, points, "right") - 1)


def auto_guides(problem: Problem) -> list[Callable[[Problem], Solution]]:
    """A centroid stands for its bag under a linear kernel; under others it may be unlike it."""
    return [all_centroids] if problem.gram.is_linear else [all_centroids, all_instances]


def auto(problem: Problem, alternate: Alternation) -> Start:
    """The default: run MI-SVM from each guide's witnesses, and take the lowest objective."""
    by_witness = _recast(problem, WitnessProblem)
    starts = [
        Start(by_witness.best_selection(guide(by_witness).outputs))
        for guide in auto_guides(by_witness)
    ]
    descents = [alternate.roughly(by_witness, start) for start in starts]
    best = min(descents, key=lambda descent: by_witness.objective(descent.solution))
    if isinstance(problem, WitnessProblem):
        return best.resumed()
    return _from_solution(problem, best.solution)


def bag_labels(problem: Problem) -> Start:
    """The paper's start for mi-SVM: every instance has its bag's label."""
    return Start(np.ones(len(problem.candidates), np.int8))


def label_solution(problem: Problem) -> Start:
    """For MI-SVM: the witnesses that mi-SVM's solution gives."""
    other = _recast(problem, LabelProblem)
    return _from_solution(problem, _PRELUDE.roughly(other, bag_labels(other)).solution)


def remote_instances(problem: Problem, instances: Any) -> Start:
    """In each positive bag, only the instance farthest from every negative one is positive."""
    _, distances = pairwise_distances_argmin_min(
        instances[problem.candidates], instances[_sample(problem.negatives, 4 * _SAMPLE_PER_SIDE)]
    )
    return _from_ranking(problem, distances)


def random_instances(problem: Problem, seed: int) -> Start:
    """In each positive bag, one instance at random is positive."""
    return _from_ranking(problem, np.random.default_rng(seed).random(len(problem.candidates)))


def from_function(problem: Problem, points: np.ndarray, coef: np.ndarray, b: float) -> Start:
    """The selection that suits f(x) = Σ coef k(point, x) + b."""
    points, coef = points[coef != 0], coef[coef != 0]
    all_coef, scores = np.zeros((2, problem.gram.n_points))
    all_coef[points] = coef
    problem.gram.add_product(scores, points, coef)
    dual = Dual(points, np.sign(coef), np.abs(coef))
    return _from_solution(
        problem, Solution(problem.gram, dual, dual.caps, all_coef, scores, b, True, 0)
    )


def _balanced_svm(problem: Problem, points: np.ndarray, bags: np.ndarray) -> Solution:
    """Both sides get the same total cost, so that w vanishes only if their means are equal."""
    positive, costs = problem.positive[bags], problem.costs[bags]
    side_totals = np.where(positive, costs[positive].sum(), costs[~positive].sum())
    dual = Dual(points, np.where(positive, 1, -1), costs * side_totals.min() / side_totals)
    return problem.solve_roughly(dual)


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

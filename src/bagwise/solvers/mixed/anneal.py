"""Deterministic annealing (Gehler and Chapelle 2007).

The selection becomes a probability, a *belief*, for each instance of a positive bag, and the
objective becomes its expectation less T times the beliefs' entropy. At a high temperature T that
has one minimum, which is followed as T falls and the beliefs harden.
"""

import numpy as np

from bagwise.solvers.mixed.alternate import Start
from bagwise.solvers.mixed.problem import Problem
from bagwise.solvers.mixed.starts import all_centroids

HOTTEST = 10.0
"""The first temperature, in units of C."""
COLDEST = 0.01
COOLING = 1.5
STEPS_PER_TEMPERATURE = 3
SETTLED = 1e-2
NEGLIGIBLE = 1e-4


def anneal(problem: Problem) -> Start:
    """Cool from even beliefs to a selection, for the alternation to finish."""
    unit = problem.candidate_costs.mean()
    temperature = HOTTEST * unit
    beliefs = problem.beliefs(np.zeros(problem.n_instances), temperature)
    solution, tie_breaker = None, _tie_breaker(problem)
    while True:
        for _ in range(STEPS_PER_TEMPERATURE):
            solution = problem.solve_roughly(problem.expected_dual(beliefs), solution)
            # With w = 0 all instances tie, and would at every lower temperature too.
            outputs = tie_breaker if problem.has_collapsed(solution) else solution.outputs
            earlier, beliefs = beliefs, _trimmed(problem.beliefs(outputs, temperature))
            if np.abs(beliefs - earlier).mean() < SETTLED * beliefs.mean():
                break
        assert solution is not None
        is_hard = np.minimum(beliefs, 1 - beliefs).max() == 0
        if is_hard or temperature < COLDEST * unit or not solution.converged:
            return Start(problem.harden(beliefs, outputs), solution)
        temperature /= COOLING


def _tie_breaker(problem: Problem) -> np.ndarray:
    """The centroids' SVM, with the instances' outputs stretched to lie between −1 and 1."""
    scores = all_centroids(problem).scores[: problem.n_instances]
    return 2 * (scores - scores.min()) / (np.ptp(scores) or 1) - 1


def _trimmed(beliefs: np.ndarray) -> np.ndarray:
    """A belief of exactly 0 or 1 takes a variable out of the SVM."""
    return np.where(np.minimum(beliefs, 1 - beliefs) < NEGLIGIBLE, beliefs.round(), beliefs)

"""The paper's heuristic: solve the SVM, choose the best selection, and repeat."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from bagwise.solvers.mixed.problem import Problem, Result, Selection
from bagwise.solvers.svm import Dual, Solution, finish

Solver: TypeAlias = Callable[[Dual, Solution | None], Solution]


class Start(NamedTuple):
    selection: Selection
    solution: Solution | None = None
    """Multipliers to begin from."""
    n_iter: int = 0
    """Rounds already spent."""


class Descent(NamedTuple):
    solution: Solution
    selection: Selection
    """The one that `solution` was solved for."""
    n_iter: int
    is_settled: bool

    def resumed(self) -> Start:
        """A start that repeats the last round."""
        return Start(self.selection, self.solution, self.n_iter - 1)


@dataclass(frozen=True)
class Alternation:
    max_iter: int
    max_changes: int | None = None

    def __call__(self, problem: Problem, start: Start) -> Result:
        return conclude(problem, self.precisely(problem, start))

    def roughly(self, problem: Problem, start: Start) -> Descent:
        """Alternate until a selection recurs, on solves that only rank the instances."""
        return self._descend(problem, start, problem.solve_roughly)

    def precisely(self, problem: Problem, start: Start) -> Descent:
        """Go on from the rough descent at the full tolerance, and check the end in float64."""
        descent = self._descend(problem, self.roughly(problem, start).resumed(), problem.solve)
        return descent._replace(solution=finish(descent.solution, problem.tol))

    def _descend(self, problem: Problem, start: Start, solve: Solver) -> Descent:
        """Each round lowers the objective, up to the solver's tolerance, so the last is best.

        Within that tolerance the selections can cycle, so any recurrence ends the descent.
        """
        selection, seen = start.selection, set[int]()
        solution = solve(problem.dual(selection), start.solution)
        while True:
            seen.add(hash(selection.tobytes()))
            improved = problem.improve(selection, solution.outputs, self.max_changes)
            is_settled, n_iter = hash(improved.tobytes()) in seen, start.n_iter + len(seen)
            if is_settled or n_iter >= self.max_iter or not solution.converged:
                return Descent(solution, selection, n_iter, is_settled)
            selection, solution = improved, solve(problem.dual(improved), solution)


def conclude(problem: Problem, descent: Descent) -> Result:
    """What the model needs of a descent's end."""
    solution, trouble = descent.solution, None
    if not solution.converged:
        trouble = "the SVM solver ran out of steps; scale the features, or lower C"
    elif not descent.is_settled:
        trouble = "the selection was still changing; raise max_iter"
    return Result(
        selection=problem.best_selection(solution.outputs),
        coef=solution.coef[: problem.n_instances],
        intercept=solution.intercept,
        objective=problem.objective(solution),
        n_iter=descent.n_iter,
        trouble=trouble,
    )

"""The paper's heuristic: solve the SVM, choose the best selection, and repeat."""

from dataclasses import dataclass
from typing import NamedTuple

from bagwise.solvers.mixed.problem import Problem, Result, Selection
from bagwise.solvers.svm import Solution, refine


class Start(NamedTuple):
    selection: Selection
    solution: Solution | None = None
    """Multipliers to begin from."""


@dataclass(frozen=True)
class Alternation:
    max_iter: int
    max_changes: int | None = None

    def __call__(self, problem: Problem, start: Start) -> Result:
        """Descend until a selection recurs: on rough solves first, then on precise ones."""
        solution, selection, n_iter, is_settled = self.roughly(problem, start)
        best, seen = solution, set[bytes]()
        while True:
            solution = problem.solve(problem.dual(selection), solution)
            if not seen or problem.objective(solution) <= problem.objective(best):
                best = solution
            seen.add(selection.tobytes())
            selection = problem.improve(selection, solution.outputs, self.max_changes)
            is_settled = selection.tobytes() in seen
            if is_settled or n_iter >= self.max_iter or not solution.converged:
                break
            n_iter += 1
        trouble = None if is_settled else "the selection was still changing; raise max_iter"
        return conclude(problem, best, n_iter, trouble)

    def roughly(self, problem: Problem, start: Start) -> tuple[Solution, Selection, int, bool]:
        selection, solution = start
        seen = set[int]()
        for n_iter in range(1, self.max_iter + 1):
            solution = problem.solve_roughly(problem.dual(selection), solution)
            seen.add(hash(selection.tobytes()))
            improved = problem.improve(selection, solution.outputs, self.max_changes)
            is_settled = hash(improved.tobytes()) in seen
            if is_settled or n_iter == self.max_iter or not solution.converged:
                break
            selection = improved
        assert solution is not None
        return solution, selection, n_iter, is_settled


def conclude(problem: Problem, solution: Solution, n_iter: int, trouble: str | None) -> Result:
    """Check a search's last solution in float64, and keep what the model needs of it."""
    if solution.converged:
        solution = refine(solution, problem.tol)
    if not solution.converged:
        trouble = "the SVM solver ran out of steps; scale the features, or lower C"
    return Result(
        selection=problem.best_selection(solution.outputs),
        coef=solution.coef[: problem.n_instances],
        intercept=solution.intercept,
        objective=problem.objective(solution),
        n_iter=n_iter,
        trouble=trouble,
    )

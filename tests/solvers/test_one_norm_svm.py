import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from bagwise.solvers.one_norm_svm import solve


def full_optimum(matrix, signs, costs):
    """The primal with every column, in the variables w⁺, w⁻, ξ and b."""
    signed, n_rows = signs[:, np.newaxis] * matrix, len(signs)
    prices = np.concatenate([np.ones(2 * matrix.shape[1]), costs, [0]])
    constraints = np.column_stack([signed, -signed, np.eye(n_rows), signs])
    bounds = [(0, None)] * (len(prices) - 1) + [(None, None)]
    return linprog(prices, -constraints, -np.ones(n_rows), bounds=bounds).fun


@given(
    seed=st.integers(0, 1000),
    n_rows=st.integers(2, 40),
    n_columns=st.sampled_from([3, 50, 400]),
    C=st.sampled_from([0.01, 0.5, 3, 1000]),
    is_degenerate=st.booleans(),
)
def test_objective_is_that_of_the_full_programme(seed, n_rows, n_columns, C, is_degenerate):
    rng = np.random.default_rng(seed)
    matrix = rng.random((n_rows, n_columns))
    if is_degenerate:
        matrix = matrix.round()[:, rng.integers(n_columns, size=n_columns)]
    signs = np.concatenate([[1, -1], rng.choice([1.0, -1.0], n_rows - 2)])
    costs = C * rng.uniform(0.5, 2, n_rows)

    solution = solve(lambda: np.array_split(matrix, 3, axis=1), signs, costs)

    outputs = matrix[:, solution.columns] @ solution.coef + solution.intercept
    achieved = np.abs(solution.coef).sum() + costs @ np.maximum(1 - signs * outputs, 0)
    assert achieved == pytest.approx(full_optimum(matrix, signs, costs), rel=1e-5)
    assert solution.objective == pytest.approx(achieved, rel=1e-6)
    assert len(solution.columns) <= n_rows

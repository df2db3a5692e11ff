import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from bagwise.solvers.transport import distances_from_products, solve_pairs


def least_cost(costs):
    out = np.full((1, 1), np.nan)
    solve_pairs(costs, np.array([0, costs.shape[0]]), np.array([0, costs.shape[1]]), out)
    return out.item()


def by_assignment(costs):
    """With each row and column split into equal units, transport is an assignment."""
    m, n = costs.shape
    units = np.lcm(m, n)
    split = np.repeat(np.repeat(costs, units // m, axis=0), units // n, axis=1)
    return split[linear_sum_assignment(split)].mean()


@given(st.integers(1, 14), st.integers(1, 14), st.sampled_from([1, 2, 3, 1000]), st.integers(0, 99))
def test_equals_the_assignment_of_equal_units(m, n, n_values, seed):
    for costs in np.random.default_rng(seed).integers(n_values, size=(10, m, n)).astype(float):
        assert least_cost(costs) == pytest.approx(by_assignment(costs), rel=1e-12, abs=1e-12)


@pytest.mark.parametrize(("m", "n"), [(300, 300), (400, 100), (2, 600)])
@pytest.mark.parametrize("n_values", [2, 20, 10**9])
def test_ends_at_the_optimum_where_every_basis_would_be_degenerate(m, n, n_values):
    costs = np.random.default_rng(0).integers(n_values, size=(m, n)).astype(float)
    assert least_cost(costs) == pytest.approx(by_assignment(costs), rel=1e-12)


@pytest.mark.parametrize("scale", [1e-140, 1e140])
def test_does_not_depend_on_the_unit(scale):
    costs = np.random.default_rng(0).random((9, 6))
    assert least_cost(costs * scale) / scale == pytest.approx(by_assignment(costs), rel=1e-12)


def test_solves_only_the_missing_pairs():
    costs = np.random.default_rng(0).random((7, 9))
    out = np.array([[np.nan, -1.0], [-2.0, np.nan]])
    solve_pairs(costs, np.array([0, 3, 7]), np.array([0, 5, 9]), out)
    expected = [[by_assignment(costs[:3, :5]), -1], [-2, by_assignment(costs[3:, 5:])]]
    np.testing.assert_allclose(out, expected)


def test_marks_the_distances_that_cancel():
    left, right = np.array([[3.0, 4.0]]), np.array([[3.0, 4.000001], [0.0, 0.0]])
    products = left @ right.T
    assert distances_from_products(products, (left**2).sum(1), (right**2).sum(1)) == 1
    assert products.tolist() == [[-1, 5]]

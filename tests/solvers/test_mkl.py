from itertools import product

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.svm import SVC

from bagwise.solvers import mkl
from bagwise.solvers.mkl import fixed_mixture, simple_mkl
from bagwise.solvers.svm import Dual


def problem(seed, n_kernels=3, C=10.0, n_points=40):
    """A Gaussian kernel for each pair of features, of which the last pair is noise."""
    random = np.random.default_rng(seed)
    views = random.normal(size=(n_kernels, n_points, 2))
    signs = np.sign(views[:-1, :, 0].sum(axis=0) + random.normal(0, 0.3, n_points))
    kernels = np.array([np.exp(-0.3 * cdist(view, view, "sqeuclidean")) for view in views])
    return kernels, Dual(np.arange(n_points), signs, np.full(n_points, C))


def objective_by_libsvm(kernels, weights, dual):
    gram = np.tensordot(weights, kernels, 1)
    svm = SVC(kernel="precomputed", C=dual.caps[0], tol=1e-7).fit(gram, dual.signs)
    coef = svm.dual_coef_[0]
    return np.abs(coef).sum() - coef @ gram[np.ix_(svm.support_, svm.support_)] @ coef / 2


def simplex(n_kernels, n_steps):
    corners = product(range(n_steps + 1), repeat=n_kernels)
    return np.array([counts for counts in corners if sum(counts) == n_steps]) / n_steps


@pytest.mark.parametrize(("n_kernels", "n_steps"), [(2, 50), (3, 16)])
@pytest.mark.parametrize(("seed", "C"), [(0, 0.5), (1, 10.0), (2, 100.0)])
def test_matches_a_grid_over_the_simplex(n_kernels, n_steps, seed, C):
    kernels, dual = problem(seed, n_kernels, C)
    grid = simplex(n_kernels, n_steps)
    on_grid = np.array([objective_by_libsvm(kernels, weights, dual) for weights in grid])

    tight = simple_mkl(kernels, dual, tol=1e-3)
    assert tight.gap <= 1e-3
    assert tight.objective == pytest.approx(objective_by_libsvm(kernels, tight.weights, dual), 1e-4)
    assert tight.objective <= on_grid.min() * (1 + 1e-3)
    np.testing.assert_allclose(tight.weights, grid[on_grid.argmin()], atol=1.5 / n_steps)

    loose = simple_mkl(kernels, dual, tol=0.2)
    assert loose.objective * (1 - loose.gap) <= on_grid.min() * (1 + 1e-3)


def test_gradient_matches_finite_differences():
    kernels, dual = problem(0)
    weights, step = np.array([0.5, 0.3, 0.2]), 1e-3 * np.eye(3)
    expected = [
        objective_by_libsvm(kernels, weights + h, dual)
        - objective_by_libsvm(kernels, weights - h, dual)
        for h in step
    ]
    gradient = fixed_mixture(kernels, weights, dual, tol=1e-6).gradient
    np.testing.assert_allclose(gradient, np.array(expected) / 2e-3, rtol=1e-2)


def test_a_useless_kernel_gets_exactly_no_weight():
    kernels, dual = problem(0)
    kernels[2] = 1
    weights = simple_mkl(kernels, dual).weights
    assert weights[2] == 0
    assert weights.sum() == pytest.approx(1)


def test_a_weight_of_zero_comes_back():
    kernels, dual = problem(1)
    corner = fixed_mixture(kernels, np.array([0.0, 0.0, 1.0]), dual)
    found = simple_mkl(kernels, dual, warm_start=corner)
    assert found.objective == pytest.approx(simple_mkl(kernels, dual).objective, rel=0.01)


def test_warm_starts_save_steps(monkeypatch):
    def n_steps(keep_start):
        steps = []

        def counting(gram, dual, tol, start):
            steps.append(
                (solution := solve(gram, dual, tol, start if keep_start else None)).n_steps
            )
            return solution

        monkeypatch.setattr(mkl, "solve", counting)
        simple_mkl(*problem(1), tol=1e-3)
        return sum(steps)

    solve = mkl.solve
    assert n_steps(keep_start=True) < 0.8 * n_steps(keep_start=False)


def test_stops_at_max_iter():
    mixture = simple_mkl(*problem(1), tol=1e-9, max_iter=2)
    assert mixture.n_iter == 2


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("damage", [0.01, 0.5])
def test_descends_on_an_indefinite_kernel(seed, damage):
    kernels, dual = problem(seed, C=100.0)
    noise = np.random.default_rng(seed).normal(size=kernels.shape[1:])
    kernels[0] += damage * (noise + noise.T)
    assert np.linalg.eigvalsh(kernels[0])[0] < -damage
    mixture = simple_mkl(kernels, dual, max_iter=40)
    assert 0 < mixture.objective <= fixed_mixture(kernels, np.ones(3) / 3, dual).objective
    assert mixture.weights.min() >= 0
    assert np.isfinite(mixture.svm.outputs).all()
    assert damage > 0.01 or mixture.gap <= 0.01

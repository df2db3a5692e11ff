import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import SVC

from bagwise.kernels.gram import instance_gram
from bagwise.kernels.instance import InstanceKernel
from bagwise.segments import segment_offsets
from bagwise.solvers import svm
from bagwise.solvers.grams import MatrixGram
from bagwise.solvers.newton import newton_multipliers
from bagwise.solvers.points import as_points
from bagwise.solvers.svm import Dual, refine, solve

KERNELS = [
    InstanceKernel("linear"),
    InstanceKernel("rbf", gamma=0.3),
    InstanceKernel("poly", gamma=0.2, degree=2, coef0=1.0),
]


def random_problem(seed, n_positive=12, n_negative=10, largest_group=6, C=None):
    rng = np.random.default_rng(seed)
    sizes = np.r_[np.ones(n_positive, int), rng.integers(1, largest_group + 1, n_negative)]
    offsets = segment_offsets(sizes)
    signs = np.where(np.arange(offsets[-1]) < n_positive, 1.0, -1.0)
    X = rng.normal(size=(len(signs), 5)) + 0.6 * signs[:, None]
    caps = (C or 10 ** rng.uniform(-1.5, 1.5)) * rng.uniform(0.5, 2, len(sizes))
    return X, Dual(np.arange(len(signs)), signs, caps, offsets)


def cvxopt_optimum(K, dual):
    cvxopt = pytest.importorskip("cvxopt")
    n = len(dual.points)
    Q = K[np.ix_(dual.points, dual.points)] * np.outer(dual.signs, dual.signs)
    G = np.vstack([-np.eye(n), np.arange(len(dual.caps))[:, None] == dual.groups])
    arguments = Q, -np.ones(n), G, np.r_[np.zeros(n), dual.caps], dual.signs[None], np.zeros(1)
    result = cvxopt.solvers.qp(*map(cvxopt.matrix, arguments), options={"show_progress": False})
    assert result["status"] == "optimal"
    return -result["primal objective"]


def assert_feasible(solution):
    dual, alpha = solution.dual, solution.alpha
    assert alpha.min() >= 0
    assert (dual.per_group(np.add, alpha) <= dual.caps * (1 + 1e-9)).all()
    assert abs(alpha @ dual.signs) <= 1e-9 * max(alpha.sum(), 1)


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.name)
def test_dual_objective_equals_cvxopts(kernel):
    n_with_shared_full_group = 0
    for seed in range(25):
        X, dual = random_problem(seed)
        gram = instance_gram(X, kernel, largest_cap=dual.caps.max())
        solution = refine(solve(gram, dual), 1e-3)
        assert solution.converged
        assert_feasible(solution)
        assert solution.dual_objective == pytest.approx(cvxopt_optimum(kernel(X, X), dual), 1e-4)
        is_full = np.isclose(dual.per_group(np.add, solution.alpha), dual.caps)
        is_shared = dual.per_group(np.add, 1 * (solution.alpha > 0)) > 1
        n_with_shared_full_group += (is_full & is_shared).any()
    assert n_with_shared_full_group >= 3


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.name)
@pytest.mark.parametrize("storage", [np.float64, np.float32, sparse.csr_array])
@pytest.mark.parametrize("cache_size", [512, 0.02])
def test_working_sets_close_the_duality_gap(kernel, storage, cache_size):
    X, dual = random_problem(0, n_positive=200, n_negative=120, largest_group=12, C=1)
    X = storage(X)
    gram = instance_gram(X, kernel, largest_cap=2, cache_size=cache_size)
    solution = refine(solve(gram, dual, 1e-5), 1e-5)
    assert_feasible(solution)
    np.testing.assert_allclose(solution.scores, kernel(X, X) @ solution.coef, atol=1e-3)
    assert solution.primal_objective == pytest.approx(solution.dual_objective, rel=2e-5)


@pytest.mark.parametrize("C", [1e-3, 0.05, 10])
@pytest.mark.parametrize("seed", range(8))
def test_intercept_minimises_the_primal(seed, C):
    X, dual = random_problem(seed, C=C)
    solution = solve(MatrixGram(X @ X.T), dual)

    def loss(intercept):
        margins = dual.signs * (X @ X.T @ solution.coef + intercept)
        return dual.caps @ np.maximum.reduceat(np.maximum(1 - margins, 0), dual.offsets[:-1])

    kinks = dual.signs - solution.scores
    assert loss(solution.intercept) <= min(map(loss, kinks)) + 1e-12


@pytest.mark.parametrize("C", [1e-3, 1, 100])
def test_groups_of_one_equal_libsvm_even_when_every_multiplier_is_bounded(C):
    X, dual = random_problem(3, n_positive=20, n_negative=20, largest_group=1)
    K = KERNELS[1](X, X)
    solution = solve(MatrixGram(K), Dual(dual.points, dual.signs, np.full(40, C)), 1e-8)
    oracle = SVC(C=C, kernel="precomputed", tol=1e-8).fit(K, dual.signs)
    np.testing.assert_allclose(solution.outputs, oracle.decision_function(K), atol=1e-5)


@pytest.mark.parametrize("change", ["signs", "caps", "points", "kernel", "layout"])
@pytest.mark.parametrize("seed", range(5))
def test_warm_start_reaches_the_cold_optimum(change, seed):
    rng = np.random.default_rng(seed)
    X, dual = random_problem(seed, largest_group=1 if change == "signs" else 5)
    gram = MatrixGram(KERNELS[1](X, X))
    earlier = solve(gram, dual)
    points, signs, caps, offsets = dual.points, dual.signs, dual.caps, dual.offsets
    if change == "signs":
        signs = signs * rng.choice([1, -1], len(signs), p=[0.8, 0.2])
    elif change == "caps":
        caps = caps * rng.choice([0, 0.3, 3], len(caps))
    elif change == "points":
        points = rng.integers(len(X), size=len(X))
    elif change == "kernel":
        gram = MatrixGram(X @ X.T)
    else:
        points, signs, offsets = np.tile(points, 2), np.r_[signs, -signs], None
        caps = rng.uniform(size=len(points))
    changed = Dual(points, signs, caps, offsets)
    warm = solve(gram, changed, 1e-7, earlier)
    assert_feasible(warm)
    assert warm.dual_objective == pytest.approx(solve(gram, changed, 1e-7).dual_objective, 1e-7)
    assert warm.primal_objective == pytest.approx(warm.dual_objective, rel=1e-5)


def test_a_solved_problem_needs_no_steps():
    X, dual = random_problem(0)
    gram = MatrixGram(X @ X.T)
    assert solve(gram, dual, warm_start=solve(gram, dual)).n_steps == 0


@pytest.mark.parametrize("name", ["linear", "rbf"])
def test_features_far_from_the_origin_lose_no_accuracy(name):
    X, dual = random_problem(1, C=5)
    kernel = InstanceKernel(name, gamma=0.3)
    near, far = (
        refine(solve(instance_gram(X + shift, kernel, largest_cap=10), dual), 1e-3)
        for shift in (0, 1e4)
    )
    assert far.dual_objective == pytest.approx(near.dual_objective, rel=1e-4)


def test_an_indefinite_kernel_ends_at_a_feasible_stationary_point():
    X, dual = random_problem(2, C=10)
    solution = solve(MatrixGram(np.tanh(X @ X.T) - 0.3 * np.eye(len(X))), dual)
    assert solution.converged
    assert_feasible(solution)


def test_giving_up_is_reported(monkeypatch):
    monkeypatch.setattr(svm, "MAX_STEPS", 1)
    X, dual = random_problem(4, n_positive=40, n_negative=40, C=1e9)
    assert not solve(MatrixGram(X[:, :2] @ X[:, :2].T), dual).converged


@pytest.mark.parametrize("largest_group", [1, 8])
@pytest.mark.parametrize("seed", range(10))
def test_newtons_method_alone_reaches_cvxopts_optimum(seed, largest_group):
    X, dual = random_problem(seed, 40, 30, largest_group)
    zeros = np.zeros(len(X))
    alpha = newton_multipliers(as_points(X), dual, zeros, zeros, zeros, 1e-5)
    weights = (alpha * dual.signs) @ X
    assert abs(alpha @ dual.signs) < 1e-5
    assert (dual.per_group(np.add, alpha) <= dual.caps * (1 + 1e-9)).all()
    assert alpha.sum() - weights @ weights / 2 == pytest.approx(cvxopt_optimum(X @ X.T, dual), 1e-5)


@pytest.mark.parametrize(("n_groups", "scale"), [(3000, 1), (60, 1000)], ids=["tall", "unscaled"])
def test_linear_problems_that_smo_crawls_on_are_solved(n_groups, scale):
    X, dual = random_problem(0, n_groups, n_groups, 3, C=1)
    gram = instance_gram(X * scale, KERNELS[0], largest_cap=2)
    solution = refine(solve(gram, dual), 1e-3)
    assert solution.converged
    assert_feasible(solution)
    assert solution.primal_objective == pytest.approx(solution.dual_objective, rel=1e-4)

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import rosen, rosen_der

from bagwise.solvers.lbfgs import minimise

STARTS = np.random.default_rng(0).uniform(-2, 2, (10, 2))


def rosenbrock(points):
    return np.array([*map(rosen, points)]), np.array([*map(rosen_der, points)])


def test_solves_a_badly_conditioned_quadratic():
    rng = np.random.default_rng(0)
    rotation = np.linalg.qr(rng.normal(size=(12, 12)))[0]
    hessian, target = rotation * np.logspace(0, 3, 12) @ rotation.T, rng.normal(size=12)

    def quadratic(points):
        gradients = (points - target) @ hessian
        return np.vecdot(points - target, gradients) / 2, gradients

    minima = minimise(quadratic, rng.normal(size=(5, 12)), max_iter=300, tol=1e-14)
    assert_allclose(minima.points, np.tile(target, (5, 1)), atol=1e-5)


def test_follows_rosenbrocks_valley_from_every_start():
    minima = minimise(rosenbrock, STARTS, max_iter=200, tol=1e-14)
    assert_allclose(minima.points, 1, atol=1e-5)
    assert_array_equal(minima.values, rosenbrock(minima.points)[0])


def test_more_steps_never_give_a_higher_value():
    values = [minimise(rosenbrock, STARTS, max_iter).values for max_iter in range(25)]
    assert (np.diff(values, axis=0) <= 0).all()


def test_starts_do_not_affect_each_other():
    alone = [minimise(rosenbrock, start[np.newaxis], max_iter=60).points for start in STARTS]
    assert_array_equal(np.vstack(alone), minimise(rosenbrock, STARTS, max_iter=60).points)


def test_steps_back_from_where_the_function_is_undefined():
    def barrier(points):
        with np.errstate(invalid="ignore", divide="ignore"):
            return (20 * points - np.log(points))[:, 0], 20 - 1 / points

    assert_allclose(minimise(barrier, np.array([[0.5], [3.0]]), 100).points, 0.05, rtol=1e-3)


def test_rests_at_a_stationary_start():
    minima = minimise(rosenbrock, np.ones((1, 2)), max_iter=10)
    assert (minima.points.tolist(), minima.n_iter.tolist()) == ([[1, 1]], [0])

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels

from bagwise.kernels.gram import instance_gram
from bagwise.kernels.instance import InstanceKernel, scale_gamma
from bagwise.solvers.products import rbf_from_dots

storages = pytest.mark.parametrize("storage", [np.float64, np.float32, sparse.csr_array])


@storages
@pytest.mark.parametrize("name", ["linear", "poly", "rbf"])
@pytest.mark.parametrize(("largest_cap", "tolerance"), [(1, 1e-4), (np.inf, 1e-10)])
def test_every_route_gives_scikit_learns_kernel(storage, name, largest_cap, tolerance):
    rng = np.random.default_rng(0)
    X = rng.integers(-3, 4, (150, 6)) / 4
    K = pairwise_kernels(X, metric=name, filter_params=True, gamma=0.4, degree=3, coef0=0.5)
    # The caches are so small that they must evict.
    gram = instance_gram(
        storage(X[:140]),
        InstanceKernel(name, 0.4, 3, 0.5),
        largest_cap=largest_cap,
        cache_size=0.02,
        extra=storage(X[140:]),
    )
    close = {"atol": max(tolerance, 1e-4 * (storage is np.float32))}
    for _ in range(10):
        points, coef = rng.choice(150, 40, replace=False), np.zeros(150)
        coef[points] = rng.normal(size=40)
        matrix, slots = gram.block(points)
        np.testing.assert_allclose(matrix[np.ix_(slots, slots)], K[np.ix_(points, points)], **close)
        gram.add_product(scores := np.zeros(150), points, coef[points])
        np.testing.assert_allclose(scores, K @ coef, **close)
        np.testing.assert_allclose(gram.uncached_product(points, coef[points]), K @ coef, **close)
        np.testing.assert_allclose(gram.exact_scores(points, coef), K[points] @ coef, atol=1e-10)


def test_the_compiled_exponential_is_right_to_float32_rounding():
    exponents = np.linspace(0, 60, 10_001, dtype=np.float32)
    values = np.zeros((1, len(exponents)), np.float32)
    rbf_from_dots(values, 1.0, np.zeros(1, np.float32), exponents)
    np.testing.assert_allclose(values[0], np.exp(-exponents.astype(float)), rtol=0, atol=2e-7)


@storages
def test_scale_is_one_over_width_times_variance_in_batches_too(storage):
    X = np.random.default_rng(0).poisson(1, (50, 7)) * np.arange(50)[:, None]
    assert scale_gamma(storage(X * 1.0)) == pytest.approx(1 / (7 * X.var()))
    batches = (storage(part * 1.0) for part in np.split(X, [3, 30]))
    assert scale_gamma(batches) == pytest.approx(1 / (7 * X.var()))
    assert scale_gamma(storage(np.full((9, 3), 0.1))) == 1

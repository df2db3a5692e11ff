import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from bagwise.kernels import (
    emd_distances,
    emd_kernel,
    graph_kernel,
    mean_kernel,
    minmax_kernel,
    sets,
)

GAMMA = 0.3


def rbf(a, b):
    return np.exp(-GAMMA * cdist(a, b, "sqeuclidean"))


def by_emd(a, b):
    return np.exp(-GAMMA * emd_distances([a], [b]).item())


def by_mean(a, b):
    return rbf(a, b).sum() / np.sqrt(rbf(a, a).sum() * rbf(b, b).sum())


def by_minmax(a, b):
    return rbf([np.r_[a.min(0), a.max(0)]], [np.r_[b.min(0), b.max(0)]]).item()


def by_graph(a, b):
    def weights(bag):
        if len(bag) == 1:
            return np.ones(1)
        distances = np.sqrt(2 - 2 * rbf(bag, bag))
        return 1 / (distances < distances[np.triu_indices(len(bag), 1)].mean()).sum(axis=1)

    return weights(a) @ rbf(a, b) @ weights(b) / (weights(a).sum() * weights(b).sum())


KERNELS = {
    emd_kernel: by_emd,
    mean_kernel: by_mean,
    minmax_kernel: by_minmax,
    graph_kernel: by_graph,
}


@pytest.fixture(scope="module")
def bags():
    random = np.random.default_rng(0)
    sizes = [1, 2, 390, 5, 3, 200, 90, 1]
    return [random.normal(size=(size, 6)) * (random.random((size, 6)) < 0.8) for size in sizes]


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_equals_its_formula(bags, kernel, storage):
    expected = np.array([[KERNELS[kernel](a, b) for b in bags] for a in bags])
    stored = [storage(bag) for bag in bags]
    np.testing.assert_allclose(kernel(stored, gamma=GAMMA), expected, atol=1e-10)
    np.testing.assert_allclose(kernel(stored[:3], bags, gamma=GAMMA), expected[:3], atol=1e-10)


def test_a_large_bag_gets_the_same_cliques_in_blocks(bags, monkeypatch):
    expected = graph_kernel(bags, gamma=GAMMA)
    monkeypatch.setattr(sets, "BLOCK_ENTRIES", 5000)
    np.testing.assert_allclose(graph_kernel(bags, gamma=GAMMA, n_jobs=2), expected)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_bags_of_one_repeated_instance_are_alike(kernel, storage):
    bags = [storage(np.zeros((size, 2))) for size in (1, 4)]
    np.testing.assert_allclose(kernel(bags, gamma=1), np.ones((2, 2)))


@pytest.mark.parametrize("kernel", KERNELS)
def test_gamma_must_be_a_positive_number(bags, kernel):
    with pytest.raises(ValueError, match="gamma must be"):
        kernel(bags, gamma=0)

import numpy as np
import ot
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.stats import wasserstein_distance

from bagwise import Bags
from bagwise.kernels import emd, emd_distances, tiles
from bagwise.solvers import transport


def by_pot(bags, other):
    def distance(costs):
        unit = costs.max() or 1  # POT's tolerance is absolute.
        return unit * ot.emd2([], [], costs / unit, numItermax=10**8)

    return np.array([[distance(cdist(a, b)) for b in other] for a in bags])


def assert_equals_pot(found, bags, other):
    expected = by_pot(bags, other)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-9 * expected.mean())


def random_bags(sizes, n_features=3, seed=0):
    random = np.random.default_rng(seed)
    return [random.normal(size=(size, n_features)) for size in sizes]


SHAPES = {
    "plain": lambda bag: bag,
    "lattice": np.round,
    "duplicates": lambda bag: bag[np.arange(len(bag)) // 3],
    "far from the origin": lambda bag: bag + 1e7,
    "distant clumps": lambda bag: np.sign(bag) * 1e5 + bag * 1e-3,
    "tiny": lambda bag: bag * 1e-30,
    "mostly zero": lambda bag: bag * (bag > 1),
}


@pytest.mark.parametrize("shape", SHAPES)
@given(
    sizes=st.lists(st.integers(1, 25), min_size=2, max_size=5),
    n_features=st.sampled_from([1, 2, 40]),
    seed=st.integers(0, 999),
    storage=st.sampled_from([np.asarray, sparse.csr_array]),
)
def test_equals_pot(shape, sizes, n_features, seed, storage):
    bags = [SHAPES[shape](bag) for bag in random_bags(sizes, n_features, seed)]
    assert_equals_pot(emd_distances([storage(bag) for bag in bags]), bags, bags)


@pytest.mark.parametrize("left", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("right", [np.asarray, sparse.csr_array])
def test_a_bag_is_at_zero_from_its_shuffled_or_doubled_copy(left, right):
    (bag,) = random_bags([60], 166)
    copies = [bag, bag[::-1], np.tile(bag, (2, 1)), bag + 1e-9]
    found = emd_distances([left(bag)], [right(copy) for copy in copies])[0]
    assert found[:3].tolist() == [0, 0, 0]
    assert found[3] == pytest.approx(1e-9 * 166**0.5, rel=1e-6)


def test_equals_pot_across_tiles():
    bags = random_bags([1, 390, 7, 7, 250, 7, 120, 120, 1])
    other = random_bags([300, 2, 255], seed=1)
    distances = emd_distances(bags)
    assert_equals_pot(distances, bags, bags)
    assert (distances == distances.T).all()
    assert_equals_pot(emd_distances(bags, other), bags, other)


def test_thousands_of_instances_on_a_line():
    a, b = random_bags([2500, 701], n_features=1)
    assert emd_distances([a], [b]).item() == pytest.approx(wasserstein_distance(a[:, 0], b[:, 0]))


def test_float32_is_computed_in_float64():
    bags = [bag.astype(np.float32) for bag in random_bags([4, 9, 6])]
    assert_equals_pot(emd_distances(bags), bags, bags)


def test_threads_change_no_digit():
    bags = random_bags([20] * 60)
    assert (emd_distances(bags, n_jobs=3) == emd_distances(bags)).all()


def test_solves_each_unordered_pair_once_on_every_call(monkeypatch):
    solved_pairs, solve_pairs = [], transport.solve_pairs

    def counting(*arguments):
        solved_pairs.append(np.isnan(arguments[-1]).sum())
        return solve_pairs(*arguments)

    monkeypatch.setattr(transport, "solve_pairs", counting)
    bags = random_bags([20] * 30)
    emd_distances(bags)
    emd_distances(bags)
    assert sum(solved_pairs) == 2 * (30 * 29 // 2)


def test_an_error_in_a_thread_is_raised(monkeypatch):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr(transport, "solve_pairs", fail)
    with pytest.raises(MemoryError):
        emd_distances(random_bags([100] * 10), n_jobs=2)


def test_named_features_are_matched_by_name():
    frames = [pd.DataFrame(bag, columns=["b", "c", "a"]) for bag in random_bags([3, 4])]
    shuffled = [frame[["c", "a", "b"]] for frame in frames]
    np.testing.assert_allclose(emd_distances(frames, shuffled), emd_distances(frames))
    with pytest.raises(ValueError, match="has the feature 'a'"):
        emd_distances(frames, [frames[0].rename(columns={"a": "d"})])


@pytest.mark.parametrize(
    ("bags", "other", "message"),
    [
        (np.ones((3, 2)), None, "one 2-D matrix"),
        ([[[1.0]]], [[[1.0, 2.0]]], "1 features, but the other bags 2"),
        ([[[1.0]]], [[[np.nan]]], "NaN"),
        ([[[1e200]], [[-1e200]]], None, "overflow"),
        ([[[1.0]]], [np.ones((10_001, 1))], "10,001 instances.*'minmax'"),
        (Bags(np.ones((2_000_000, 1)), np.arange(0, 2_000_001, 1000)), None, "pairs.*'minmax'"),
        (Bags(np.ones((40_000, 1)), np.arange(40_001)), None, "40,000 by 40,000 bags"),
    ],
)
def test_refuses(bags, other, message):
    with pytest.raises(ValueError, match=message):
        emd_distances(bags, other)


def test_the_limits_are_within_the_solver():
    assert tiles.TILE_INSTANCES <= emd.MAX_BAG_SIZE <= transport.MAX_SIZE

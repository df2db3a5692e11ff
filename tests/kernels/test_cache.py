from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest
from scipy import sparse

from bagwise import Bags
from bagwise.kernels import cache, clear_cache
from bagwise.kernels.cache import remembered

VALUES = np.arange(8.0).reshape(4, 2)


@pytest.fixture(autouse=True)
def _empty():
    clear_cache()


def is_computed(*key, size=1):
    calls = []
    remembered(lambda: calls.append(1) or np.zeros(size), *key)
    return bool(calls)


def test_finds_bags_by_content_alone():
    assert is_computed(Bags(VALUES, [0, 1, 4]))
    assert not is_computed(Bags(np.asfortranarray(VALUES), [0, 1, 4], ids=["a", "b"]))
    clear_cache()
    assert is_computed(Bags(VALUES, [0, 1, 4]))


def test_tells_apart_whatever_changes_the_result():
    values = VALUES.copy()
    bags = Bags(values, [0, 1, 4])
    assert is_computed(bags)
    assert is_computed(bags, "another setting")
    assert is_computed(Bags(values, [0, 2, 4]))
    values[3, 1] += 1e-12
    assert is_computed(bags)
    for rows in ([[0.0, 1.0]], [[1.0, 0.0]], [[1.0, 0.0, 0.0]], [[0.0, 0.0]]):
        assert is_computed(Bags(sparse.csr_array(rows), [0, 1]))


def test_drops_the_least_recently_used(monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 200_000)
    computed = [is_computed(key, size=10_000) for key in "abacab"]
    assert computed == [True, True, False, True, False, True]


def test_a_matrix_too_large_to_keep_displaces_nothing(monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 200_000)
    assert is_computed("small")
    assert is_computed("large", size=30_000)
    assert is_computed("large", size=30_000)
    assert not is_computed("small")


def test_a_result_cannot_be_spoilt():
    with pytest.raises(ValueError, match="read-only"):
        remembered(lambda: np.zeros(1), "key")[0] = 1


def test_a_failure_is_not_remembered():
    with pytest.raises(ZeroDivisionError):
        remembered(lambda: 1 / 0, "key")
    assert is_computed("key")


def test_threads_compute_each_matrix_once_and_different_ones_together():
    both_computing, calls = Barrier(2), []

    def compute():
        calls.append(1)
        both_computing.wait(timeout=600)
        return np.zeros(1)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda key: remembered(compute, key), "aaabbb"))
    assert len(calls) == 2

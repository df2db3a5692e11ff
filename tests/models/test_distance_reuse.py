"""No transport problem is solved twice, counted at the solver."""

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bagwise import MILDMS, InstanceWise, SetKernelSVM
from bagwise.datasets import make_bags
from bagwise.evaluation import fit_model
from bagwise.kernels import cache, clear_cache, sets
from bagwise.solvers import transport

DATA = make_bags(30, bag_size=(3, 6), n_features=3, random_state=0)
SMALL = {"max_concepts": 2, "concepts": "many"}
# Without weight on it, prediction would skip the distance.
FIXED = SMALL | {"kernel_weights": (1, 1, 1)}


@pytest.fixture
def solved(monkeypatch):
    """The number of pairs that each call of the solver was asked for."""
    clear_cache()
    counts, solve_pairs = [], transport.solve_pairs

    def counting(*arguments):
        counts.append(np.isnan(arguments[-1]).sum())
        return solve_pairs(*arguments)

    monkeypatch.setattr(transport, "solve_pairs", counting)
    return counts


def pairs(n_bags):
    return n_bags * (n_bags - 1) // 2


def pairs_in_a_search(n_folds):
    """Each fold's training and held-out distances, and the final fit's."""
    n_test = 30 // n_folds
    return n_folds * (pairs(30 - n_test) + n_test * (30 - n_test)) + pairs(30)


@pytest.mark.parametrize("model", [SetKernelSVM(), MILDMS(**FIXED), MILDMS(parts="rest", **FIXED)])
def test_a_plain_search_around_a_scaler(solved, model):
    step = type(model).__name__.lower()
    grid = {f"{step}__C": [0.1, 100], f"{step}__gamma": [0.1, 1]}
    pipeline = make_pipeline(InstanceWise(StandardScaler()), model)
    GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(DATA.bags, DATA.labels)
    assert sum(solved) == pairs_in_a_search(3)


@pytest.mark.parametrize("n_jobs", [None, 2])
@pytest.mark.parametrize(("name", "params"), [("set-kernel-svm", {}), ("mildms", FIXED)])
def test_tuning_as_the_command_line_does(solved, name, params, n_jobs):
    search = fit_model(name, DATA, params=params, tune=True, n_jobs=n_jobs)
    assert len(search.cv_results_["params"]) > 1
    assert sum(solved) == pairs_in_a_search(search.n_splits_)


def test_the_search_within_mildms_needs_no_cache(solved, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 0)
    MILDMS(**SMALL).fit(DATA.bags, DATA.labels)
    assert sum(solved) == pairs(30)


@pytest.mark.parametrize("model", [SetKernelSVM(), MILDMS(C=1, **SMALL)])
def test_classes_share_whole_bags(solved, monkeypatch, model):
    monkeypatch.setattr(cache, "MAX_BYTES", 0)
    model.fit(DATA.bags, np.arange(30) % 5)
    assert sum(solved) == pairs(30)


def test_classes_share_the_rests_that_are_the_same(solved):
    model = MILDMS(C=1, parts="rest", **SMALL).fit(DATA.bags, np.arange(30) % 5)
    distinct = {
        (i, frozenset(keys[i]), j, frozenset(keys[j]))
        for keys in model.key_instances_
        for i in range(30)
        for j in range(i)
    }
    assert sum(solved) == len(distinct) < 5 * pairs(30)


def test_one_concept_needs_no_transport(solved):
    MILDMS(concepts="one", max_concepts=2).fit(DATA.bags, DATA.labels).predict(DATA.bags)
    assert solved == []


def test_no_model_is_timed_on_another_ones_work(solved):
    for model in (SetKernelSVM(), MILDMS(C=1, **SMALL)):
        model.fit(DATA.bags, DATA.labels)
    clear_cache()
    model.fit(DATA.bags, DATA.labels)
    assert sum(solved) == 3 * pairs(30)


@pytest.mark.parametrize("kernel", ["mean", "graph"])
def test_a_search_over_c_computes_the_other_kernels_once(monkeypatch, kernel):
    clear_cache()
    calls, for_each_tile = [], sets.for_each_tile
    monkeypatch.setattr(sets, "for_each_tile", lambda *a: calls.append(for_each_tile(*a)))
    GridSearchCV(SetKernelSVM(kernel=kernel), {"C": [1, 9]}, cv=3).fit(DATA.bags, DATA.labels)
    assert len(calls) == 2 * 3 + 1

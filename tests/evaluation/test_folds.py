import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bagwise import Bags, Dataset
from bagwise.evaluation.folds import outer_folds


def dataset(labels, **parts):
    return Dataset(Bags(np.zeros((len(labels), 1)), np.arange(len(labels) + 1)), labels, **parts)


@given(st.integers(0, 10_000), st.integers(2, 12))
def test_each_bag_is_tested_once_a_repeat_and_groups_stay_whole(seed, n_folds):
    random = np.random.default_rng(seed)
    groups = random.permutation(np.repeat(np.arange(12), random.integers(1, 9, 12)))
    folds = outer_folds(dataset(groups % 3, groups=groups), n_folds, 2, seed)
    assert len(folds) == 2 * n_folds
    for repeat in (0, 1):
        tested = np.concatenate([fold.test for fold in folds if fold.repeat == repeat])
        assert sorted(tested) == list(range(len(groups)))
    for fold in folds:
        assert len(fold.train) + len(fold.test) == len(groups)
        assert not set(groups[fold.train]) & set(groups[fold.test])


def test_grouped_folds_are_stratified_and_differ_between_repeats():
    groups = np.repeat(np.arange(60), np.arange(60) % 4 + 1)
    labels = (groups < 20) * 1
    folds = outer_folds(dataset(labels, groups=groups), 5, 3, 0)
    assert all(abs(labels[fold.test].mean() - 1 / 3) < 0.07 for fold in folds)
    assert len({tuple(fold.test) for fold in folds}) == 15


def test_rare_labels_are_spread_over_the_folds():
    labels = (np.random.default_rng(0).random((200, 3)) < [0.5, 0.2, 0]) * 1
    labels[:5, 2] = 1
    folds = outer_folds(dataset(labels), 5, 1, 0)
    counts = np.array([labels[fold.test].sum(axis=0) for fold in folds])
    assert counts[:, 2].tolist() == [1] * 5
    assert np.ptp(counts, axis=0).max() <= 3


@pytest.mark.parametrize(
    ("splits", "tests"),
    [
        (["Train", "train", "TEST ", "train", "val", "test"], [[2, 5]]),
        (["train", "train", "valid", "valid", "train", "train"], [[2, 3]]),
        ([2, 2, 0, 0, 1, 1], [[2, 3], [4, 5], [0, 1]]),
    ],
)
def test_a_fixed_split_is_followed(splits, tests):
    folds = outer_folds(dataset(np.arange(6) % 2, splits=splits), None, 1, 0)
    assert [fold.test.tolist() for fold in folds] == tests


def test_the_default_is_fewer_folds_when_there_are_few_groups():
    groups = np.arange(24) % 6
    assert len(outer_folds(dataset(groups % 2, groups=groups), None, 1, 0)) == 6

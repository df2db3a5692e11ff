import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import norm

from bagwise.segments import segment_offsets, segment_split
from bagwise.solvers.rectangle import discriminate, expand, grow

SEEDS = st.integers(0, 1000)


def grow_as_printed(instances, offsets):
    def size(rows):
        return np.ptp(instances[rows], axis=0).sum()

    bags = [rows.tolist() for rows in segment_split(np.arange(len(instances)), offsets)]
    bag_of = {row: bag for bag in bags for row in bag}
    lower = np.min([instances[bag].max(axis=0) for bag in bags], axis=0)
    upper = np.max([instances[bag].min(axis=0) for bag in bags], axis=0)
    chosen = [np.linalg.norm(instances - (lower + upper) / 2, axis=1).argmin()]
    while uncovered := [row for row, bag in bag_of.items() if not set(bag) & set(chosen)]:
        chosen.append(min(uncovered, key=lambda row: size([*chosen, row])))
        before = None
        while before != chosen:
            before = chosen.copy()
            for i, incumbent in enumerate(before):
                others = chosen[:i] + chosen[i + 1 :]
                chosen[i] = min([incumbent, *bag_of[incumbent]], key=lambda r: size([*others, r]))
    return chosen


def discriminate_as_printed(negatives, lower, upper, margin):
    remaining = [row for row in np.maximum(lower - negatives, negatives - upper) if row.max() > 0]
    candidates, selected = list(range(len(lower))), []
    while remaining and candidates:
        excluders = [
            [k for k in candidates if row[k] >= margin] or [max(candidates, key=row.item)]
            for row in remaining
        ]
        selected.append(np.bincount(np.concatenate(excluders)).argmax())
        remaining = [
            r for r, by in zip(remaining, excluders, strict=True) if selected[-1] not in by
        ]
        candidates.remove(selected[-1])
    return sorted(selected)


@given(SEEDS, st.integers(1, 9), st.integers(1, 5))
def test_grow_is_the_papers_greedy_search_with_backfitting(seed, n_bags, n_features):
    rng = np.random.default_rng(seed)
    offsets = segment_offsets(rng.integers(1, 6, n_bags))
    # Whole numbers make ties common, and both sums exact.
    instances = rng.integers(0, 30, (offsets[-1], n_features)).astype(float)
    assert grow(instances, offsets).tolist() == grow_as_printed(instances, offsets)


@given(SEEDS, st.sampled_from([0.01, 0.5, 10]))
def test_discriminate_is_the_papers_greedy_selection(seed, margin):
    negatives, upper = np.random.default_rng(seed).normal(size=(25, 12)), np.full(12, 1.2)
    expected = discriminate_as_printed(negatives, -upper, upper, margin)
    assert discriminate(negatives, -upper, upper, margin).tolist() == expected


def test_discriminate_selects_nothing_when_every_negative_is_inside():
    assert discriminate(np.array([[0.0, 1.0]]), np.zeros(2), np.ones(2), 0.1).size == 0


def test_expand_leaves_epsilon_of_the_density_outside():
    values = np.random.default_rng(0).uniform(-1, 3, (50, 1))
    lower, upper = expand(values, np.array([0.0]), np.array([2.0]), 0.9, 0.02, least_side=0.1)
    kernels = norm(values[(values >= 0) & (values <= 2)], 1 / norm.ppf(0.95))
    assert_allclose([kernels.cdf(lower).mean(), kernels.sf(upper).mean()], 0.01)


def test_expand_never_shrinks_a_side_and_opens_one_of_no_width():
    values = np.array([[0.0, 7.0], [2.0, 7.0], *[[1.0, 7.0]] * 50])
    lower, upper = expand(values, values[0], values[1], 0.999, 0.5, least_side=0.1)
    assert (lower < values).all()
    assert (values < upper).all()
    assert_allclose([lower[0], upper[0]], [0, 2], atol=1e-6)

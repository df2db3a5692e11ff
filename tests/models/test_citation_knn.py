import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from bagwise import CitationKNN, instance_scores


def positive_share(query, bags, labels, weights, n_references, citer_rank):
    distances = [cdist(query, bag).min() for bag in bags]
    reach = sorted(distances)[:n_references][-1]
    voters = [i for i, distance in enumerate(distances) if distance <= reach]
    for i, bag in enumerate(bags):
        closer = [cdist(bag, other).min() <= distances[i] for other in bags if other is not bag]
        voters += [i] * int(sum(closer) < citer_rank)
    return np.average(labels[voters], weights=weights[voters])


@given(st.integers(0, 1000), st.integers(1, 14), st.integers(0, 14), st.sampled_from([4, 1000]))
def test_score_is_the_share_of_references_and_citers(seed, n_references, citer_rank, n_levels):
    rng = np.random.default_rng(seed)
    # With few levels, many distances tie.
    bags = [rng.integers(n_levels, size=(rng.integers(1, 4), 3)) + 1e4 for _ in range(18)]
    bags, new, labels = bags[:12], bags[12:], np.arange(12) % 2
    model = CitationKNN(n_references=n_references, citer_rank=citer_rank, class_weight={1: 3})
    scores = model.fit(bags, labels).decision_function(new)
    expected = [
        positive_share(query, bags, labels, 1 + 2 * labels, n_references, citer_rank)
        for query in new
    ]
    assert_allclose(scores + 0.5, expected, atol=1e-12)
    assert_allclose([*map(sum, instance_scores(model, new))], scores, atol=1e-12)


def test_each_vote_goes_to_the_instance_closest_to_the_voter():
    model = CitationKNN(n_references=3, citer_rank=0).fit([[[0]], [[1]], [[10]]], [1, 1, 0])
    (scores,) = instance_scores(model, [[[9], [5], [0.5]]])
    assert_allclose(scores, [-1 / 6, 0, 2 / 6])


@pytest.mark.parametrize("pos_label", [0, 1])
def test_tied_vote_is_negative(pos_label):
    model = CitationKNN(citer_rank=9, class_weight={0: 0.1, 1: 0.1}, pos_label=pos_label)
    model.fit(np.arange(8).reshape(8, 1, 1), np.arange(8) % 2)
    assert model.predict([[[3.4]]]).tolist() == [1 - pos_label]

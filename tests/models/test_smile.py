import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from bagwise import SMILE, instance_scores, witnesses
from bagwise.datasets import make_bags
from bagwise.segments import segment_argmax

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

DATA = make_bags(30, n_features=4, shift=3.5, random_state=0)


def rounds_with_libsvm(kernel, C, ambiguous_weight, gamma):
    """Yield each round's instance scores, from whole matrices and duplicated rows."""
    X, in_positive = DATA.bags.instances, DATA.labels.repeat(DATA.bags.sizes) == 1
    positives, negatives = np.flatnonzero(in_positive), np.flatnonzero(~in_positive)
    similarity = np.where(np.eye(len(X)), np.nan, rbf_kernel(X, gamma=gamma))

    def lean(rows, weights=None):
        towards = np.ma.average(np.ma.masked_invalid(similarity[:, rows]), 1, weights).data
        return (towards + 1 - np.nanmean(similarity[:, negatives], axis=1)) / 2

    sizes = DATA.bags.sizes.repeat(DATA.bags.sizes)
    shares = ((np.median(DATA.bags.sizes) - 1) / (sizes - 1)).clip(max=1)
    scores = lean(positives, 1 / sizes[positives])
    while True:
        candidates = segment_argmax(scores, DATA.bags.offsets)[DATA.labels == 1]
        ambiguous = np.setdiff1d(positives, candidates)
        m = lean(candidates)[ambiguous]
        rows = np.r_[candidates, ambiguous, ambiguous, negatives]
        costs = ambiguous_weight * shares[ambiguous]
        weights = np.r_[candidates * 0 + 1, m * costs, (1 - m) * costs, negatives * 0 + 1]
        svm = SVC(C=C, kernel=kernel, gamma=gamma, tol=1e-5, max_iter=10**6)
        svm.fit(X[rows], np.arange(len(rows)) < len(positives), sample_weight=weights)
        yield (scores := svm.decision_function(X))


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("max_iter", [1, 2])
def test_rounds_match_libsvm_on_duplicated_instances(kernel, max_iter):
    settings = {"kernel": kernel, "C": 5, "ambiguous_weight": 0.7, "gamma": 0.3}
    model = SMILE(threshold=0, max_iter=max_iter, tol=1e-5, **settings).fit(DATA.bags, DATA.labels)
    rounds = rounds_with_libsvm(**settings)
    expected = [next(rounds) for _ in range(max_iter)][-1]
    assert_allclose(np.concatenate(instance_scores(model, DATA.bags)), expected, atol=5e-3)


def test_more_rounds_never_give_a_higher_objective():
    models = [SMILE(C=5, max_iter=n).fit(DATA.bags, DATA.labels) for n in (1, 2, 3, 20)]
    assert (np.diff([model.objective_ for model in models]) <= 0).all()
    assert 1 < models[-1].n_iter_ < 20


def test_warns_when_the_candidates_are_still_moving():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        SMILE(C=5, max_iter=1).fit(DATA.bags, DATA.labels)


def test_fitted_threshold_rescues_a_fit_that_calls_every_bag_negative():
    train, test = (make_bags(80, shift=6, random_state=seed) for seed in (0, 1))
    model = SMILE(C=0.05, threshold=0).fit(train.bags, train.labels)
    assert not model.predict(test.bags).any()
    model.set_params(threshold="fit").fit(train.bags, train.labels)
    assert model.score(test.bags, test.labels) >= 0.9


@pytest.mark.parametrize("seed", range(3))
def test_one_huge_positive_bag_does_not_swamp_the_rest(seed):
    settings = {"n_features": 4, "shift": 6}
    train, test = (make_bags(n, bag_size=5, random_state=seed + n, **settings) for n in (20, 60))
    (huge,) = make_bags(1, bag_size=1500, positive_share=1, random_state=seed, **settings).bags
    model = SMILE().fit([*train.bags, huge], [*train.labels, 1])
    assert model.score(test.bags, test.labels) >= 0.85


def test_finds_planted_witnesses():
    train, test = (make_bags(80, shift=6, random_state=seed) for seed in (0, 1))
    model = SMILE().fit(train.bags, train.labels)
    assert model.score(test.bags, test.labels) >= 0.95
    found = witnesses(model, test.bags)
    assert all(test.instance_labels[i][found[i]] for i in np.flatnonzero(test.labels))

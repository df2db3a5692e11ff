from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from bagwise import evaluate
from bagwise.datasets import make_bags
from bagwise.evaluation import compare
from bagwise.evaluation.comparison import corrected_t_test, holm
from bagwise.evaluation.metrics import wilson_interval

DATA = make_bags(60, shift=4, n_features=3, random_state=0)


def good_and_bad(data, **options):
    return [
        evaluate("bag-misvm", data, name="bad", threshold=99, **options),
        evaluate("bag-misvm", data, name="good", params={"kernel": "linear"}, **options),
    ]


def test_the_corrected_statistic_is_the_paired_one_shrunk():
    bad, good = good_and_bad(DATA, folds=4, repeats=2)
    (pair,) = compare([bad, good]).itertuples()
    plain = stats.ttest_rel(good.folds["accuracy"], bad.folds["accuracy"]).statistic
    assert (pair.model, pair.rival, pair.test) == ("good", "bad", "corrected t-test")
    assert pair.difference == pytest.approx(good.accuracy - bad.accuracy)
    assert pair.p_value == pytest.approx(2 * stats.t.sf(plain / np.sqrt(1 + 8 / 3), 7))


def test_the_correction_holds_its_level_where_the_plain_test_does_not():
    # Equal models, whose differences share the correlation that Nadeau and Bengio assume.
    random, share = np.random.default_rng(0), 0.1
    common, own = random.normal(size=(1000, 1)), random.normal(size=(1000, 50))
    differences = np.sqrt(share) * common + np.sqrt(1 - share) * own
    corrected = np.array([corrected_t_test(row, 1 / 9) for row in differences])
    assert 0.03 < (corrected < 0.05).mean() < 0.07
    assert (stats.ttest_1samp(differences, 0, axis=1).pvalue < 0.05).mean() > 0.3


def test_one_test_set_gets_mcnemars_exact_test():
    bad, good = good_and_bad(replace(DATA, splits=np.resize(["train", "test"], 60)))
    right = [r.predictions["truth"] == r.predictions["prediction"] for r in (good, bad)]
    wins, losses = (right[0] & ~right[1]).sum(), (right[1] & ~right[0]).sum()
    assert compare([bad, good])["p_value"][0] == pytest.approx(
        stats.binomtest(wins, wins + losses).pvalue
    )


def test_a_model_does_not_differ_from_itself_and_other_folds_are_refused():
    one, other = (evaluate("bag-misvm", DATA, folds=3, random_state=seed) for seed in (0, 1))
    assert compare([one, one])["p_adjusted"].tolist() == [1]
    with pytest.raises(ValueError, match="same folds"):
        compare([one, other])


def test_holm_on_a_case_worked_by_hand():
    assert holm(np.array([0.04, 0.01, 0.03, 0.9])) == pytest.approx([0.09, 0.04, 0.09, 0.9])


@pytest.mark.parametrize("right", [0, 13, 20])
def test_the_interval_is_wilsons(right):
    oracle = stats.binomtest(right, 20).proportion_ci(method="wilson")
    assert wilson_interval(right / 20, 20) == pytest.approx(tuple(oracle), abs=1e-6)

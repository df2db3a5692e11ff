from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from bagwise import Bags, Dataset, InstanceWise, evaluate, instance_scores, witnesses
from bagwise.base import BagClassifier
from bagwise.datasets import make_bags
from bagwise.evaluation import evaluate_fitted, fit_model, make_model

NOISY = make_bags(45, shift=3.5, n_features=4, positive_share=0.4, random_state=0)
LINEAR = {"kernel": "linear"}
FIGURES = ["accuracy", "balanced_accuracy", "auc", "sensitivity", "specificity"]
FIGURES += ["instance_auc", "witness_accuracy"]


def figures(result):
    return [getattr(result, name) for name in FIGURES]


def bag_maxima(bags):
    return np.array([bag.max(axis=0) for bag in bags])


def corners(n_bags=36, seed=0):
    """Bags of four instances. One lies far along the axis of the bag's class; the rest are -1."""
    random = np.random.default_rng(seed)
    labels = np.arange(n_bags) % 3
    instances, truth = random.normal(0, 0.3, (n_bags, 4, 3)), np.full((n_bags, 4), -1)
    places = random.integers(4, size=n_bags)
    instances[np.arange(n_bags), places, labels] += 5
    truth[np.arange(n_bags), places] = labels
    return Dataset(Bags.from_arrays(instances), labels, instance_labels=list(truth))


@pytest.fixture
def spy():
    """An estimator that notes the bags and groups of every fit, and the bags that it scores."""

    class Spy(BagClassifier):
        log = []  # noqa: RUF012

        def __init__(self, *, sign=1, offset=0, pos_label=None, random_state=None):
            self.sign, self.offset = sign, offset
            self.pos_label, self.random_state = pos_label, random_state

        def _fit(self, bags, tasks):
            self.seen_ = set(bags.ids.tolist())
            self.log.append({"fit": self.seen_, "groups": tasks[0].groups, **self.get_params()})

        def _instance_scores(self, bags):
            self.log.append({"trained": self.seen_, "scored": set(bags.ids.tolist())})
            return self.sign * bags.instances.sum(axis=1, keepdims=True) / 2 - 2 - self.offset

        def _tuning_grid(self):
            return {"sign": [-1, 1], "offset": [9, 0]}

    return Spy


@pytest.fixture
def paired():
    """Bag i belongs to patient i // 2."""
    data = make_bags(40, n_features=4, shift=6, random_state=1)
    bags = Bags(data.bags.instances, data.bags.offsets, ids=np.arange(40))
    return Dataset(bags, data.labels, groups=[f"patient {index // 2}" for index in range(40)])


def test_folds_and_figures_equal_scikit_learns():
    result = evaluate("bag-misvm", NOISY, folds=3, repeats=2, random_state=7)
    model = make_model("bag-misvm", NOISY).set_params(bagmisvm__random_state=7)
    cv = RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=7)
    oracle = cross_validate(model, NOISY.bags, NOISY.labels, cv=cv, scoring=["accuracy", "roc_auc"])
    assert 0.5 < result.accuracy < 1
    assert result.folds["accuracy"].tolist() == pytest.approx(oracle["test_accuracy"])
    assert result.accuracy_std == pytest.approx(oracle["test_accuracy"].std(ddof=1))
    assert result.auc == pytest.approx(oracle["test_roc_auc"].mean())
    truth, said = result.predictions["truth"], result.predictions["prediction"]
    assert result.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(truth, said))
    assert result.sensitivity == pytest.approx(metrics.recall_score(truth, said))
    assert result.specificity == pytest.approx(metrics.recall_score(truth, said, pos_label=0))
    assert np.array_equal(result.confusion, metrics.confusion_matrix(truth, said))
    pooled = [
        metrics.roc_auc_score(rows["truth"], rows["score"])
        for _, rows in result.predictions.groupby("repeat")
    ]
    false_rate, true_rate = result.roc()
    assert np.trapezoid(true_rate, false_rate) == pytest.approx(np.mean(pooled), abs=0.003)


@pytest.mark.parametrize(
    "options", [{}, {"probability": True, "threshold": 0.3}, {"threshold": -0.4}]
)
@pytest.mark.parametrize(("names", "pos_label"), [(["inactive", "active"], None), ([2, 1], 1)])
def test_figures_follow_a_positive_label_that_sorts_first(names, pos_label, options):
    data = replace(NOISY, splits=np.resize(["train", "train", "test"], 45))
    renamed = replace(data, labels=np.array(names)[data.labels], instance_labels=None)
    plain = evaluate("bag-misvm", data, **options)
    result = evaluate("bag-misvm", renamed, pos_label=pos_label, **options)
    assert result.pos_label == names[1]
    assert figures(result)[:5] == pytest.approx(figures(plain)[:5])
    assert result.predictions["score"].tolist() == pytest.approx(
        plain.predictions["score"].tolist()
    )
    assert plain.auc > 0.7


@pytest.mark.parametrize("last", [LogisticRegression(), RandomForestClassifier(5)])
def test_any_scikit_learn_pipeline_is_scored_towards_the_positive_label(last):
    data = make_bags(30, shift=9, n_features=2, random_state=0)
    labels = np.array(["inactive", "active"])[data.labels]
    model = make_pipeline(FunctionTransformer(bag_maxima), last)
    result = evaluate(model, list(data.bags), labels, folds=3)
    assert (result.model, result.pos_label) == (type(last).__name__, "active")
    assert min(result.auc, result.accuracy) > 0.9
    assert "witness" not in result.predictions
    assert not hasattr(last, "classes_")


@pytest.mark.parametrize("how", ["tune", "calibrate", "own search", "own calibration"])
def test_no_model_scores_a_bag_from_a_group_it_was_fitted_on(spy, paired, how):
    model = make_pipeline(InstanceWise(StandardScaler()), spy())
    model = {
        "own search": GridSearchCV(model, {"spy__offset": [0, 1]}, cv=3),
        "own calibration": CalibratedClassifierCV(model, cv=3),
    }.get(how, model)
    evaluate(model, paired, folds=3, tune=how == "tune", probability=how == "calibrate")
    fits = [entry for entry in spy.log if "fit" in entry]
    assert len(fits) >= 9
    assert all(len(set(entry["groups"])) == len(entry["fit"]) / 2 for entry in fits)
    assert all(entry["random_state"] == 0 for entry in fits)
    for entry in (entry for entry in spy.log if "scored" in entry):
        assert not {bag // 2 for bag in entry["trained"]} & {bag // 2 for bag in entry["scored"]}


def test_tuning_never_meets_the_test_bags_and_leaves_set_values(spy, paired):
    data = replace(paired, groups=None, splits=["train"] * 20 + ["val"] * 10 + ["test"] * 10)
    result = evaluate(spy(), data, tune=True, params={"sign": 1})
    fits = [entry for entry in spy.log if "fit" in entry]
    assert [entry["fit"] for entry in fits] == [set(range(20))] * 2 + [set(range(30))]
    scored = [entry["scored"] for entry in spy.log if "scored" in entry]
    assert scored == [set(range(20, 30))] * 2 + [set(range(30, 40))] * 2
    assert {entry["sign"] for entry in fits} == {1}
    assert result.folds["tuned"].tolist() == [{"offset": 0}]


def test_scaling_sees_training_bags_only():
    data = replace(NOISY, splits=["train"] * 30 + ["test"] * 15)
    instances = data.bags.instances.copy()
    instances[data.bags.offsets[-2] :] = 1e6
    results = [
        evaluate("bag-misvm", replace(data, bags=bags)).predictions["score"].tolist()
        for bags in (data.bags, data.bags.with_instances(instances))
    ]
    assert results[0][:-1] == pytest.approx(results[1][:-1])


def test_threads_change_nothing():
    steps = []
    alone = evaluate("bag-misvm", NOISY, folds=3)
    threaded = evaluate("bag-misvm", NOISY, folds=3, n_jobs=2, progress=lambda *a: steps.append(a))
    pd.testing.assert_frame_equal(alone.predictions, threaded.predictions)
    assert steps == [(0, 3), (1, 3), (2, 3), (3, 3)]


def test_leave_one_out_pools_the_scores_for_auc():
    result = evaluate("bag-misvm", make_bags(12, random_state=0), folds=12)
    rows = result.predictions
    assert result.folds["n_test"].tolist() == [1] * 12
    assert result.auc == pytest.approx(metrics.roc_auc_score(rows["truth"], rows["score"]))


@pytest.mark.parametrize("spelling", [[0, 1], [-1, 1], ["no", "yes"], ["inactive", "active"]])
def test_instance_figures_equal_a_count_by_hand(spelling):
    names = np.array(["inactive", "active"])
    model = fit_model("bag-misvm", NOISY.bags, names[NOISY.labels])
    data = make_bags(40, shift=2, n_features=4, random_state=5)
    truth = data.instance_labels
    spelt = [np.array(spelling)[each] for each in truth]
    result = evaluate_fitted(model, Dataset(data.bags, names[data.labels], instance_labels=spelt))
    scores = np.concatenate(instance_scores(model, data.bags))
    hits = [
        each[top]
        for each, top in zip(truth, witnesses(model, data.bags), strict=True)
        if each.any()
    ]
    assert result.instance_auc == pytest.approx(
        metrics.roc_auc_score(np.concatenate(truth), scores)
    )
    assert result.witness_accuracy == pytest.approx(np.mean(hits))
    assert 0 < result.witness_accuracy < 1


def test_many_classes_and_many_labels_find_the_planted_truth():
    data = corners()
    several = replace(data, labels=np.eye(3, dtype=int)[data.labels], label_names=list("xyz"))
    for each, shape in ((data, (3, 3)), (several, (3, 4))):
        result = evaluate("bag-misvm", each, folds=3, params=LINEAR)
        assert figures(result) == [1] * 7
        assert result.confusion.shape == shape
        assert result.mistakes.empty
    assert result.predictions["label"].tolist() == list("xyz") * 36


def test_a_flipped_label_heads_the_mistakes():
    data = make_bags(30, shift=9, random_state=0)
    labels = data.labels.copy()
    labels[4] = 1 - labels[4]
    worst = evaluate(
        "bag-misvm", data.bags, labels, folds=3, repeats=2, params=LINEAR
    ).mistakes.iloc[0]
    assert worst[["bag", "truth", "wrong", "tested"]].tolist() == [4, labels[4], 2, 2]


def test_an_outside_cohort_may_order_its_labels_differently():
    data = corners()
    data = replace(data, labels=np.eye(3, dtype=int)[data.labels], label_names=list("xyz"))
    model = fit_model("bag-misvm", data, params=LINEAR)
    truth = [np.where(each < 0, -1, 2 - each) for each in data.instance_labels]
    cohort = replace(
        data, labels=data.labels[:, ::-1], label_names=list("zyx"), instance_labels=truth
    )
    assert figures(evaluate_fitted(model, cohort)) == [1] * 7


def test_an_outside_cohort_may_have_one_class_but_no_new_one():
    model, positives = fit_model("bag-misvm", NOISY), NOISY.bags[NOISY.labels == 1]
    found = evaluate_fitted(model, positives, ["1"] * 18).to_dict()
    assert found["sensitivity"] == found["accuracy"] == model.predict(positives).mean()
    assert found["auc"] is found["specificity"] is found["accuracy_std"] is None
    with pytest.raises(ValueError, match="label 'yes', but the model knows only 0, 1"):
        evaluate_fitted(model, positives, ["yes"] * 18)


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"labels": None}, {}, "no labels"),
        ({"labels": np.ones(45, int)}, {}, "Every bag has the label 1"),
        ({"labels": np.r_[7, NOISY.labels[1:]]}, {}, "two bags of each class, but 7 has one"),
        ({"groups": NOISY.labels}, {}, "two groups of each class"),
        ({"groups": [None, *range(44)]}, {}, "Bag '0' has no group"),
        ({"splits": ["train"] * 45}, {}, "no bags to test on"),
        ({"splits": ["train"] * 44 + ["tset"]}, {}, "a part 'tset'"),
        ({"splits": NOISY.labels}, {}, "none is left to learn from"),
        ({"splits": np.arange(45) % 3, "groups": np.arange(45) // 2}, {}, "Group '0' has bags in"),
        ({}, {"folds": 46}, "only 45 bags for 46 folds"),
        ({}, {"folds": 1}, "folds must be"),
        ({}, {"params": {"c": 1}}, "bag-misvm has no parameter 'c'"),
        ({}, {"pos_label": 2}, "positive label 2"),
        ({}, {"probability": True, "threshold": 2}, "threshold on probabilities"),
        ({"labels": np.arange(45) % 3}, {"threshold": 0}, "threshold needs two classes"),
    ],
)
def test_a_study_that_cannot_be_honest_is_refused(changes, options, message):
    with pytest.raises(ValueError, match=message):
        evaluate("bag-misvm", replace(NOISY, **changes), **options)


def test_a_calibration_that_would_swap_the_labels_is_refused():
    model = CalibratedClassifierCV(make_model("bag-misvm", NOISY), ensemble=False)
    with pytest.raises(ValueError, match="probability=True"):
        evaluate(model, NOISY.bags, 2 - NOISY.labels, pos_label=1)

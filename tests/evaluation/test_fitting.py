from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV

from bagwise import Bags, instance_scores, load, save, witnesses
from bagwise.datasets import make_bags
from bagwise.evaluation import describe_model, explain_table, fit_model, make_model, predict_table
from bagwise.evaluation.calibration import calibrated
from bagwise.evaluation.folds import inner_folds

DATA = make_bags(40, shift=3.5, n_features=4, random_state=0)
NEW = make_bags(60, shift=3.5, n_features=4, random_state=1)
WORDS = np.array(["inactive", "active"])


def steps(model):
    return [type(step.transformer).__name__ for _, step in model.steps[:-1]]


def test_the_default_pipeline_suits_the_bags_and_the_method():
    text = DATA.bags.with_instances(sparse.csr_array(DATA.bags.instances))
    assert steps(make_model("bag-misvm", DATA)) == ["StandardScaler"]
    assert steps(make_model("bag-misvm", text, impute=True)) == ["SimpleImputer", "Normalizer"]
    assert steps(make_model("apr", DATA)) == []


def test_calibration_equals_scikit_learns_where_that_keeps_the_labels():
    model = fit_model("bag-misvm", DATA, probability=True, groups=np.arange(40))
    cv = inner_folds(replace(DATA, groups=np.arange(40)), 0, "")
    oracle = CalibratedClassifierCV(make_model("bag-misvm", DATA), cv=cv, ensemble=False)
    expected = oracle.fit(DATA.bags, DATA.labels).predict_proba(NEW.bags)
    assert model.predict_proba(NEW.bags) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("options", "column", "cut"),
    [
        ({}, "score", 0),
        ({"threshold": -0.5}, "score", -0.5),
        ({"probability": True}, "probability", 0.5),
        ({"probability": True, "threshold": 0.25, "tune": True}, "probability", 0.25),
    ],
)
def test_a_saved_model_keeps_its_cut_and_points_to_the_positive_label(
    options, column, cut, tmp_path
):
    model = fit_model("bag-misvm", DATA.bags, WORDS[DATA.labels], **options)
    save(model, tmp_path / "model.bagwise")
    loaded = load(tmp_path / "model.bagwise")
    table = predict_table(loaded, NEW)
    pd.testing.assert_frame_equal(table, predict_table(model, NEW))
    assert table["prediction"].tolist() == loaded.predict(NEW.bags).tolist()
    assert table["prediction"].tolist() == WORDS[(table[column] >= cut) * 1].tolist()
    assert table[column][NEW.labels == 1].mean() > table[column][NEW.labels == 0].mean() + 0.2
    assert table["score"].tolist() == pytest.approx(
        [s.max() for s in instance_scores(model, NEW.bags)]
    )
    assert table["witness"].tolist() == witnesses(model, NEW.bags).tolist()
    facts = describe_model(loaded)
    assert (facts["positive"], facts["threshold"]) == ("active", options.get("threshold"))
    assert bool(facts["tuned"]) == ("tune" in options)

    moved = predict_table(loaded, NEW, threshold=0.7)
    assert moved["prediction"].tolist() == WORDS[(table[column] >= 0.7) * 1].tolist()


@pytest.mark.filterwarnings("ignore:On held-out bags")
def test_many_classes_report_the_predicted_class():
    labels = np.array(["b", "a", "c"])[DATA.labels + (np.arange(40) % 2) * DATA.labels]
    model = fit_model("bag-misvm", DATA.bags, labels, probability=True)
    table = predict_table(model, NEW)
    assert table["prediction"].tolist() == model.predict(NEW.bags).tolist()
    assert table["probability"].tolist() == pytest.approx(model.predict_proba(NEW.bags).max(axis=1))
    assert table["witness"].tolist() == witnesses(model, NEW.bags).tolist()


def test_an_imputing_model_fills_new_bags_from_the_training_ones():
    model = fit_model("bag-misvm", DATA, impute=True)
    holed, filled = NEW.bags.instances.copy(), NEW.bags.instances.copy()
    holed[::2, 1], filled[::2, 1] = np.nan, np.median(DATA.bags.instances[:, 1])
    scores = [model.decision_function(NEW.bags.with_instances(each)) for each in (holed, filled)]
    assert scores[0] == pytest.approx(scores[1])


def test_fitting_leaves_out_the_test_part_and_says_so():
    with pytest.warns(UserWarning, match="10 test bags are left out"):
        model = fit_model("bag-misvm", replace(DATA, splits=["train"] * 30 + ["test"] * 10))
    oracle = fit_model("bag-misvm", DATA.bags[:30], DATA.labels[:30])
    assert np.array_equal(model.decision_function(NEW.bags), oracle.decision_function(NEW.bags))


@pytest.mark.parametrize("n_labels", [1, 2])
def test_an_explanation_has_each_instances_score_rank_and_place(n_labels):
    labels = pd.DataFrame({"p": DATA.labels, "q": np.arange(40) % 2})
    model = fit_model("bag-misvm", DATA.bags, labels if n_labels == 2 else DATA.labels)
    rows = np.arange(NEW.bags.n_instances)
    metadata = {"id": rows + 100, "x": rows * 2, "y": rows * 3}
    bags = Bags(NEW.bags.instances, NEW.bags.offsets, ids=-np.arange(60), metadata=metadata)
    table, predictions = explain_table(model, bags), predict_table(model, bags)
    scores = np.concatenate(instance_scores(model, bags)).reshape(len(rows), -1)
    for column, (_, part) in enumerate(table.groupby("label")):
        assert part["score"].tolist() == scores[:, column].tolist()
        assert np.array_equal(part[["id", "x", "y"]], np.column_stack(list(metadata.values())))
    assert len(table) == n_labels * len(rows)
    ranks = table.groupby(["bag", "label"])["score"].rank(method="first", ascending=False)
    assert table["rank"].tolist() == ranks.tolist()
    marked = table.loc[table["witness"], ["bag", "instance", "id", "bag_prediction"]]
    assert np.array_equal(marked, predictions[["bag", "witness", "witness_id", "prediction"]])


def test_scores_that_are_worse_than_chance_get_a_warning():
    with pytest.warns(UserWarning, match="worse than chance"):
        calibrated(fit_model("bag-misvm", DATA), 0.5 - DATA.labels, DATA.labels)

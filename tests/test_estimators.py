"""What every estimator in the catalog must do. Choose one with, for example, ``-k emdd``."""

import inspect
import pickle
import runpy
from copy import deepcopy
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bagwise import Bags, InstanceWise, instance_scores, load, save, witnesses
from bagwise.catalog import ESTIMATORS, estimator_class

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

CONCEPTS = 4.0 * np.eye(3, 4)
QUICK_NETWORK = {
    "hidden_layer_sizes": 64,
    "learning_rate": 0.02,
    "batch_size": 15,
    "max_epochs": 15,
}
STANDARD_ASSUMPTION = ["instance-misvm", "bag-misvm", "instance-minet"]
MONOTONE = [
    *STANDARD_ASSUMPTION,
    *["apr", "diverse-density", "emdd", "smile", "minn", "single-instance-svm"],
]
# Instance scores may be computed in float32, and in blocks that depend on the call.
CLOSE = {"rtol": 1e-5, "atol": 1e-6}


def planted(has_concept, seed):
    """Bags of background, and one instance near each concept that their row names.

    Positive bags have little background, so that even the crudest method must succeed.
    """
    rng = np.random.default_rng(seed)
    bags = []
    for row in has_concept:
        found = CONCEPTS[np.flatnonzero(row)]
        background = rng.normal(
            0, 0.7, (rng.integers(0, 3) if len(found) else rng.integers(2, 5), 4)
        )
        bags.append(
            rng.permutation(np.vstack([found + rng.normal(0, 0.2, found.shape), background]))
        )
    return bags


def problem(kind, seed=0):
    if kind == "two classes":
        labels = np.arange(24) % 2
        return planted(labels[:, None], seed), labels
    if kind == "many classes":
        codes = np.arange(30) % 3
        return planted(np.eye(3)[codes], seed), np.array(["wren", "crow", "owl"])[codes]
    indicators = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (7, 1))
    return planted(indicators, seed), indicators


KINDS = ["two classes", "many classes", "many labels"]
BAGS, LABELS = problem("two classes")
NEW, NEW_LABELS = problem("two classes", seed=1)


def make(name, **parameters):
    if ESTIMATORS[name][0] == "neural":
        pytest.importorskip("torch", reason="the networks need the 'neural' extra")
        parameters = QUICK_NETWORK | {"dropout": 0.1} | parameters
    model = estimator_class(name)()
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    return model.set_params(**parameters)


@cache
def fitted(name, kind="two classes"):
    """Shared between tests, so not to be changed."""
    return make(name).fit(*problem(kind))


def assert_same_model(one, other, bags=NEW):
    assert_array_equal(one.predict(bags), other.predict(bags), strict=True)
    assert_array_equal(one.decision_function(bags), other.decision_function(bags))
    assert_array_equal(flat_scores(one, bags), flat_scores(other, bags))


def flat_scores(model, bags):
    return np.concatenate(instance_scores(model, bags))


def reloaded(model, folder):
    save(model, folder / "model.bagwise")
    return load(folder / "model.bagwise")


@pytest.fixture(params=ESTIMATORS)
def name(request):
    return request.param


class TestConventions:
    def test_constructor_only_stores_keywords(self, name):
        estimator = type(make(name))
        declared = inspect.signature(estimator).parameters
        assert {each.kind for each in declared.values()} == {inspect.Parameter.KEYWORD_ONLY}
        assert "pos_label" in declared
        markers = {key: object() for key in declared}
        assert vars(estimator(**markers)) == markers

    def test_docstring_explains_every_parameter_and_the_instance_score(self, name):
        model = make(name)
        text = " ".join(inspect.getdoc(type(model)).split())
        assert [key for key in model.get_params() if key not in text] == []
        assert "score" in text

    def test_clone_is_unfitted_and_fits_to_the_same_model(self, name):
        twin = clone(fitted(name))
        assert is_classifier(twin)
        assert twin.get_params() == make(name).get_params()
        with pytest.raises(NotFittedError):
            twin.predict(NEW)
        assert twin.fit(BAGS, LABELS) is twin
        assert_same_model(twin, fitted(name))

    def test_second_fit_forgets_the_first(self, name):
        model = deepcopy(fitted(name, "many labels")).fit(BAGS, LABELS)
        assert_same_model(model, fitted(name))

    def test_read_only_input_is_accepted_and_unchanged(self, name):
        bags = Bags.from_arrays(BAGS)
        bags.instances.setflags(write=False)
        model = make(name).fit(bags, LABELS)
        assert_array_equal(model.predict(bags), fitted(name).predict(BAGS))
        assert_array_equal(bags.instances, np.vstack(BAGS))

    def test_model_does_not_share_memory_with_its_training_bags(self, name):
        bags = Bags.from_arrays(BAGS)
        model = make(name).fit(bags, LABELS)
        bags.instances[:] = 0
        assert_same_model(model, fitted(name))

    def test_pickles_as_parallel_searches_need(self, name):
        assert_same_model(pickle.loads(pickle.dumps(fitted(name))), fitted(name))

    def test_tuning_grid_is_small_and_every_value_fits(self, name):
        model = make(name)
        grid = model._tuning_grid()
        assert 1 < len(ParameterGrid(grid)) <= 40
        for turn in range(max(map(len, grid.values()))):
            settings = {key: values[turn % len(values)] for key, values in grid.items()}
            candidate = clone(model).set_params(**settings).fit(BAGS[:16], LABELS[:16])
            assert np.isfinite(candidate.decision_function(NEW)).all()

    def test_works_in_a_pipeline_in_a_search_in_a_file(self, name, tmp_path):
        pipeline = make_pipeline(InstanceWise(StandardScaler()), make(name))
        key, values = next(iter(pipeline[-1]._tuning_grid().items()))
        grid = {f"{pipeline.steps[-1][0]}__{key}": values[:1]}
        search = GridSearchCV(pipeline, grid, cv=2, scoring="roc_auc", error_score="raise")
        search.fit(Bags.from_arrays(BAGS), LABELS)
        assert_same_model(reloaded(search, tmp_path), search)


class TestLabels:
    @pytest.mark.parametrize("kind", KINDS)
    def test_learns_planted_concepts(self, name, kind):
        bags, labels = problem(kind, seed=1)
        predicted = fitted(name, kind).predict(bags)
        assert (predicted.shape, predicted.dtype) == (labels.shape, labels.dtype)
        assert (predicted == labels).mean() >= 0.75

    def test_decision_function_agrees_with_predict(self, name):
        model = fitted(name)
        assert_array_equal(model.decision_function(NEW) > 0, model.predict(NEW))
        model = fitted(name, "many classes")
        best = model.decision_function(NEW).argmax(axis=1)
        assert_array_equal(model.classes_[best], model.predict(NEW))
        model = fitted(name, "many labels")
        assert_array_equal(model.decision_function(NEW) > 0, model.predict(NEW))

    @pytest.mark.parametrize(
        ("negative", "positive", "pos_label"), [("inactive", "active", None), (7, 3, 3)]
    )
    def test_positive_label_that_sorts_first_gives_the_same_model(
        self, name, negative, positive, pos_label
    ):
        words = np.array([negative, positive])
        model = make(name, pos_label=pos_label).fit(BAGS, words[LABELS])
        assert model.classes_.tolist() == [positive, negative]
        assert_array_equal(model.predict(NEW), words[fitted(name).predict(NEW)])
        assert_array_equal(model.decision_function(NEW), -fitted(name).decision_function(NEW))
        assert_array_equal(flat_scores(model, NEW), flat_scores(fitted(name), NEW))
        if hasattr(model, "predict_proba"):
            assert_allclose(model.predict_proba(NEW), fitted(name).predict_proba(NEW)[:, ::-1])

    def test_label_that_no_training_bag_has_is_never_predicted(self, name, tmp_path):
        table = pd.DataFrame({"rare": 0 * LABELS, "common": LABELS})
        with pytest.warns(UserWarning, match="rare"):
            model = make(name).fit(BAGS, table)
        assert not model.predict(NEW)[:, 0].any()
        assert_array_equal(model.predict(NEW)[:, 1], fitted(name).predict(NEW))
        assert_same_model(reloaded(model, tmp_path), model)

    @pytest.mark.parametrize("kind", KINDS)
    def test_probabilities_where_offered_agree_with_predict(self, name, kind):
        model = fitted(name, kind)
        assert model.decision_function(NEW).ndim == (1 if kind == "two classes" else 2)
        if not hasattr(model, "predict_proba"):
            return
        probabilities = model.predict_proba(NEW)
        assert probabilities.shape == (len(NEW), len(model.classes_))
        assert ((probabilities >= 0) & (probabilities <= 1)).all()
        if kind == "many labels":
            assert_array_equal(probabilities > 0.5, model.predict(NEW))
        else:
            assert_allclose(probabilities.sum(axis=1), 1)
            assert_array_equal(model.classes_[probabilities.argmax(axis=1)], model.predict(NEW))


class TestBags:
    @pytest.mark.parametrize("kind", KINDS)
    def test_every_instance_has_a_score_and_every_bag_a_witness(self, name, kind):
        model = fitted(name, kind)
        columns = () if kind == "two classes" else (len(model.classes_),)
        scores = instance_scores(model, NEW)
        assert [each.shape for each in scores] == [(len(bag), *columns) for bag in NEW]
        assert np.isfinite(np.concatenate(scores)).all()
        found = witnesses(model, NEW)
        assert found.shape == (len(NEW), *(columns if kind == "many labels" else ()))
        assert np.less(found.T, [len(bag) for bag in NEW]).all()

    def test_witness_is_usually_the_planted_instance(self, name):
        positives = [bag for bag in NEW[1::2] if len(bag) > 1]
        truth = [bag[:, 0].argmax() for bag in positives]
        assert (witnesses(fitted(name), positives) == truth).mean() >= 0.75

    @pytest.mark.parametrize("kind", KINDS[:2])
    def test_prediction_ignores_the_other_bags_in_the_call(self, name, kind):
        model = fitted(name, kind)
        bags = [*NEW[:5], 10 * NEW[5]]
        alone = np.concatenate([model.decision_function([bag]) for bag in bags])
        assert_allclose(alone, model.decision_function(bags), **CLOSE)
        alone = np.concatenate([flat_scores(model, [bag]) for bag in bags])
        assert_allclose(alone, flat_scores(model, bags), **CLOSE)

    def test_prediction_ignores_the_order_of_instances(self, name):
        model, backwards = fitted(name), [bag[::-1] for bag in NEW]
        assert_allclose(model.decision_function(backwards), model.decision_function(NEW), **CLOSE)
        restored = [scores[::-1] for scores in instance_scores(model, backwards)]
        assert_allclose(np.concatenate(restored), flat_scores(model, NEW), **CLOSE)

    def test_bags_of_one_instance(self, name):
        train, test = ([bag[[bag[:, 0].argmax()]] for bag in bags] for bags in (BAGS, NEW))
        model = make(name).fit(train, LABELS)
        assert roc_auc_score(NEW_LABELS, model.decision_function(test)) >= 0.9
        assert not witnesses(model, test).any()

    @pytest.mark.filterwarnings("error::RuntimeWarning")
    def test_constant_features(self, name):
        train, test = (
            [np.column_stack([bag, np.tile([0.0, 1.0], (len(bag), 1))]) for bag in bags]
            for bags in (BAGS, NEW)
        )
        model = make(name).fit(train, LABELS)
        assert roc_auc_score(NEW_LABELS, model.decision_function(test)) >= 0.85

    @pytest.mark.filterwarnings("error::RuntimeWarning")
    def test_identical_bags_give_finite_scores(self, name):
        model = make(name).fit([np.ones((2, 4))] * 12, LABELS[:12])
        assert np.isfinite(model.decision_function(NEW)).all()
        assert np.isfinite(flat_scores(model, NEW)).all()

    def test_one_bag_of_each_class_fits_or_is_refused_clearly(self, name):
        try:
            model = make(name).fit(BAGS[:2], LABELS[:2])
        except ValueError as error:
            message = str(error)
        else:
            assert np.isfinite(model.decision_function(NEW)).all()
            return
        assert "bag" in message

    @pytest.mark.parametrize(
        "convert", [sparse.csr_array, np.float32], ids=["sparse", "single precision"]
    )
    def test_other_storage_learns_and_mixes_with_dense(self, name, convert, tmp_path):
        train, test = ([convert(bag) for bag in bags] for bags in (BAGS, NEW))
        model = make(name).fit(train, LABELS)
        assert roc_auc_score(NEW_LABELS, model.decision_function(test)) >= 0.85
        for each in (model, fitted(name)):
            assert_allclose(
                each.decision_function(test), each.decision_function(NEW), rtol=1e-3, atol=1e-3
            )
        assert_same_model(reloaded(model, tmp_path), model, test)

    def test_named_features_are_found_in_any_order(self, name, tmp_path):
        train, test = (
            [pd.DataFrame(bag, columns=[*"abcd"]) for bag in bags] for bags in (BAGS, NEW)
        )
        model = reloaded(make(name).fit(train, LABELS), tmp_path)
        shuffled = [table[[*"dbac"]] for table in test]
        assert_allclose(model.decision_function(shuffled), model.decision_function(NEW), **CLOSE)


class TestModelFile:
    @pytest.mark.parametrize("kind", KINDS)
    def test_loaded_model_is_the_saved_one(self, name, kind, tmp_path):
        model = fitted(name, kind)
        loaded = reloaded(model, tmp_path)
        assert type(loaded) is type(model)
        assert loaded.get_params() == model.get_params()
        assert_same_model(loaded, model)

    @pytest.mark.parametrize("kind", KINDS)
    def test_state_lists_every_fitted_attribute(self, name, kind):
        model = fitted(name, kind)
        assert vars(model).keys() - model.get_params().keys() - model._state.keys() == set()


def with_value(value):
    bags = deepcopy(BAGS)
    bags[5][0, 2] = value
    return bags


BAD_BAGS = {
    "nan": (with_value(np.nan), "Bag 5 has NaN"),
    "infinity": (with_value(np.inf), "Bag 5 has infinity"),
    "empty bag": ([*BAGS[:-1], np.empty((0, 4))], "Bag 23 is empty"),
    "differing widths": ([*BAGS[:-1], np.ones((2, 3))], "Bag 23 has 3 features"),
    "words": ([*BAGS[:-1], [["a"] * 4]], "Bag 23 is not a matrix of numbers"),
    "one matrix": (np.ones((24, 4)), r"\[X\].*from_groups"),
    "no bags": ([], "no bags"),
}
BAD_LABELS = {
    "too few": (LABELS[:-1], "23 labels for 24 bags"),
    "too many": ([*LABELS, 1], "25 labels for 24 bags"),
    "one class": (np.ones(24), "two classes"),
    "missing": ([*LABELS[:-1], np.nan], "Bag 23 has no label"),
    "measurements": (LABELS + 0.5, "not a class"),
    "none": (None, "needs labels"),
}


class TestBadInput:
    def test_bad_bags_are_named(self, name):
        for bags, message in BAD_BAGS.values():
            with pytest.raises(ValueError, match=message):
                make(name).fit(bags, LABELS)
            with pytest.raises(ValueError, match=message):
                fitted(name).predict(bags)
            with pytest.raises(ValueError, match=message):
                instance_scores(fitted(name), bags)

    def test_bad_labels_leave_a_fitted_model_as_it_was(self, name):
        model = deepcopy(fitted(name))
        for labels, message in BAD_LABELS.values():
            with pytest.raises(ValueError, match=message):
                model.fit(BAGS, labels)
        assert_same_model(model, fitted(name))

    def test_other_width_is_refused(self, name):
        with pytest.raises(ValueError, match=r"5 features.*fitted on 4"):
            fitted(name).predict([np.ones((2, 5))])

    def test_nonsense_parameter_is_refused_by_name(self, name):
        # joblib and scikit-learn check these two, in their own words.
        for key in sorted(make(name).get_params().keys() - {"n_jobs", "random_state"}):
            with pytest.raises(ValueError, match="positive label" if key == "pos_label" else key):
                make(name, **{key: "nonsense"}).fit(BAGS, LABELS)


class TestStandardAssumption:
    @pytest.mark.parametrize("name", MONOTONE)
    def test_added_instance_never_lowers_the_score(self, name):
        rng = np.random.default_rng(2)
        before = fitted(name).decision_function(NEW)
        for spread in (0.5, 3, 30):
            grown = [np.vstack([bag, rng.normal(0, spread, 4)]) for bag in NEW]
            assert (fitted(name).decision_function(grown) >= before - 1e-6).all()
        doubled = [np.vstack([bag, bag]) for bag in NEW]
        assert (fitted(name).decision_function(doubled) >= before - 1e-6).all()

    @pytest.mark.parametrize("name", STANDARD_ASSUMPTION)
    def test_passes_raff_and_holts_first_test(self, name):
        make(name)
        script = runpy.run_path(Path(__file__).parents[1] / "benchmarks" / "algorithmic_tests.py")
        training_auc, test_auc = script["areas_under_curve"](name, test=1, n_bags=200)
        assert training_auc > 0.8
        assert test_auc > 0.5

"""What a fitted model says about bags, always turned towards the positive label."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import Pipeline

from bagwise.bags import Bags
from bagwise.base import BagClassifier
from bagwise.evaluation.front_ends import check_input
from bagwise.evaluation.wrappers import classifier, first_step, is_calibrated, layers
from bagwise.inspection import scored_instances
from bagwise.parameters import check_number
from bagwise.segments import segment_argmax


@dataclass(frozen=True)
class Outputs:
    """Scores have one column for two classes, and otherwise one per class or label."""

    predictions: np.ndarray
    scores: np.ndarray
    probabilities: np.ndarray | None = None
    bags: Bags | None = None
    """The bags as the estimator saw them. This and the next are there only if asked for."""
    instance_scores: np.ndarray | None = None

    def witnesses(self) -> np.ndarray:
        """For each bag and column, the row of the top instance among all instances."""
        assert self.bags is not None
        assert self.instance_scores is not None
        return segment_argmax(self.instance_scores, self.bags.offsets)


def model_outputs(
    model: Any, X: Any, pos_label: Any, *, threshold: float | None = None, instances: bool = False
) -> Outputs:
    """Ask a fitted model about bags. `pos_label` is None unless there are two classes."""
    classes = classifier(model).classes_
    check_input(first_step(model), X)
    model, X = _skip_to_decider(model, X)
    scores, cut = _scores(model, X)
    are_probabilities = cut > 0
    if pos_label is not None and pos_label == classes[0]:
        scores = 2 * cut - scores
    probabilities = None
    if is_calibrated(model):
        probabilities = model.predict_proba(X)
        if pos_label is not None:
            probabilities = probabilities[:, classes == pos_label]

    is_multilabel = getattr(model, "_is_multilabel", False)
    if threshold is None and isinstance(model, BagClassifier):
        # What `predict` would say, without scoring every bag a second time.
        calls = scores > 0
        predictions = _labels(calls, scores, classes, pos_label, is_multilabel)
    elif threshold is None:
        predictions = np.asarray(model.predict(X))
    else:
        is_multilabel = is_multilabel or np.ndim(model.predict(X[:1])) == 2
        are_probabilities = are_probabilities or probabilities is not None
        check_threshold(threshold, pos_label is not None or is_multilabel, are_probabilities)
        calls = (scores if probabilities is None else probabilities) >= threshold
        predictions = _labels(calls, scores, classes, pos_label, is_multilabel)

    if not (instances and isinstance(classifier(model), BagClassifier)):
        return Outputs(predictions, scores, probabilities)
    bags, instance_scores = scored_instances(model, X)
    by_column = instance_scores.reshape(bags.n_instances, -1)
    return Outputs(predictions, scores, probabilities, bags, by_column)


def check_threshold(threshold: float | None, is_yes_or_no: bool, is_probability: bool) -> None:
    if threshold is None:
        return
    if not is_yes_or_no:
        raise ValueError("A threshold needs two classes; with more, the top score decides.")
    if is_probability:
        check_number("A threshold on probabilities", threshold, at_least=0, at_most=1)
    check_number("The threshold", threshold)


def _skip_to_decider(model: Any, X: Any) -> tuple[Any, Any]:
    """Pass through the layers that only hand bags on, so that bags are transformed once."""
    for layer in layers(model):
        if isinstance(layer, Pipeline):
            X = layer[:-1].transform(X) if len(layer) > 1 else X
        elif "best_estimator_" not in vars(layer):
            break
    return layer, X


def _scores(model: Any, X: Any) -> tuple[np.ndarray, float]:
    """Scores that favour the last class if there are two, and the score that favours neither."""
    stack = list(layers(model))
    if isinstance(model, CalibratedClassifierCV):
        members = [_scores(each.estimator, X) for each in model.calibrated_classifiers_]
        return np.mean([scores for scores, _ in members], axis=0), members[0][1]
    if len(stack) > 1:
        has_steps = isinstance(model, Pipeline) and len(model) > 1
        return _scores(stack[1], model[:-1].transform(X) if has_steps else X)
    if hasattr(model, "decision_function"):
        scores = np.asarray(model.decision_function(X), dtype=np.float64)
        return scores.reshape(len(scores), -1), 0.0
    probabilities = model.predict_proba(X)
    if isinstance(probabilities, list):
        sides = zip(probabilities, model.classes_, strict=True)
        return np.column_stack([each @ (classes == 1) for each, classes in sides]), 0.5
    is_binary = probabilities.shape[1] == 2 and not getattr(model, "multilabel_", False)
    return probabilities[:, 1:] if is_binary else probabilities, 0.5


def _labels(
    calls: np.ndarray, scores: np.ndarray, classes: Any, pos_label: Any, is_multilabel: bool
) -> np.ndarray:
    if is_multilabel:
        return calls.astype(np.int64)
    if pos_label is None:
        return classes[scores.argmax(axis=1)]
    return classes[(calls[:, 0] == (pos_label == classes[1])) * 1]

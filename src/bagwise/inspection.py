"""Which instance decided."""

from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from bagwise.bags import Bags
from bagwise.base import BagClassifier
from bagwise.segments import segment_argmax, segment_split


def instance_scores(model: Any, X: Any) -> list[np.ndarray]:
    """Score every instance. Higher always means more like the positive label.

    Parameters
    ----------
    model : a fitted estimator, or a pipeline, search or calibration around one
        The estimator's docstring says what its scores mean.
    X : bags, or whatever the pipeline's first step takes

    Returns
    -------
    list of arrays
        One per bag, of shape (n_instances,), or (n_instances, n_classes) with more than two
        classes or with several labels.
    """
    bags, scores = scored_instances(model, X)
    return segment_split(scores, bags.offsets)


def witnesses(model: Any, X: Any) -> np.ndarray:
    """Find each bag's top-scoring instance, counted from 0 within the bag.

    Returns
    -------
    array of shape (n_bags,), or (n_bags, n_labels) for a multi-label model
        With more than two classes, the witness is that of the predicted class.
    """
    bags, scores = scored_instances(model, X)
    tops = (segment_argmax(scores, bags.offsets).T - bags.offsets[:-1]).T
    estimator = final_estimator(model)
    if estimator._is_binary or estimator._is_multilabel:
        return tops
    return tops[np.arange(len(bags)), np.searchsorted(estimator.classes_, model.predict(X))]


def scored_instances(model: Any, X: Any) -> tuple[Bags, np.ndarray]:
    """The bags as the estimator sees them, with their metadata, and a row of scores for each."""
    if isinstance(model, BagClassifier):
        bags = model._checked(X)
        return bags, model._scored(model._instance_scores, bags)
    if isinstance(model, Pipeline) and len(model) > 1:
        X = model[:-1].transform(X)
    scored = [scored_instances(member, X) for member in _members(model)]
    return scored[0][0], np.mean([scores for _, scores in scored], axis=0)


def final_estimator(model: Any) -> BagClassifier:
    """The fitted estimator inside pipelines, searches and other wrappers."""
    return model if isinstance(model, BagClassifier) else final_estimator(_members(model)[0])


def _members(model: Any) -> list[Any]:
    """What a wrapper holds: one model, or a calibration's one for each fold."""
    if isinstance(model, Pipeline):
        return [model[-1]]
    if isinstance(model, FrozenEstimator):
        return [model.estimator]
    check_is_fitted(model)
    if isinstance(model, CalibratedClassifierCV):
        return [calibrated.estimator for calibrated in model.calibrated_classifiers_]
    for attribute in ("best_estimator_", "estimator_"):
        if hasattr(model, attribute):
            return [getattr(model, attribute)]
    raise TypeError(f"{type(model).__name__} holds no fitted bagwise estimator.")

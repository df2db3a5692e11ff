"""Probabilities from scores: a sigmoid fitted to the scores of held-out bags (Platt, 1999).

``CalibratedClassifierCV(ensemble=False)`` means to do just this, but it renumbers the labels
within its folds. The positive label, and any class weights, would then name the wrong class.
"""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator


def raw_scores(model: Any, X: Any) -> np.ndarray:
    """What a calibration reads from the model that it wraps."""
    if hasattr(model, "decision_function"):
        return model.decision_function(X)
    probabilities = model.predict_proba(X)
    return probabilities[:, 1] if probabilities.shape[1] == 2 else probabilities


def calibrated(model: Any, held_out: np.ndarray, labels: np.ndarray) -> CalibratedClassifierCV:
    """Wrap a fitted model in sigmoids that are fitted to these scores."""
    everything = np.arange(len(labels))
    calibration = CalibratedClassifierCV(_GivenScores(), cv=[(everything, everything)])
    (member,) = calibration.fit(held_out, labels).calibrated_classifiers_
    if any(np.diff(sigmoid.predict(np.array([0.0, 1.0]))) < 0 for sigmoid in member.calibrators):
        warnings.warn(
            "On held-out bags the scores were worse than chance, so the probability falls "
            "as the score rises; trust neither.",
            stacklevel=2,
        )
    member.estimator = model
    return calibration.set_params(estimator=FrozenEstimator(model), cv=None)


class _GivenScores(ClassifierMixin, BaseEstimator):
    """Stands in for the model while the sigmoids are fitted: its input is already the scores."""

    def fit(self, scores: np.ndarray, labels: np.ndarray) -> Self:
        self.classes_ = np.unique(labels)
        return self

    def decision_function(self, scores: np.ndarray) -> np.ndarray:
        return scores

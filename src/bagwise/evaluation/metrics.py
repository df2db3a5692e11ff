"""Figures from true and predicted labels. One that the bags do not define is NaN."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.metrics import roc_curve

from bagwise.labels import positive_index

UNLABELLED = -1


def mean(values: Iterable[float]) -> float:
    """The mean of the values that are defined."""
    defined = [value for value in values if not np.isnan(value)]
    return float(np.mean(defined)) if defined else np.nan


def area_under_roc(truth: np.ndarray, scores: np.ndarray) -> float:
    """The chance that a positive outscores a negative, with ties as half (Mann and Whitney)."""
    n_positive, n_negative = int(truth.sum()), int((~truth).sum())
    if not n_positive or not n_negative:
        return np.nan
    wins = rankdata(scores)[truth].sum() - n_positive * (n_positive + 1) / 2
    return float(wins / (n_positive * n_negative))


def ranking_parts(truth: np.ndarray, fold_of: np.ndarray, repeat_of: np.ndarray) -> list[Any]:
    """The sets of rows within which scores are ranked against one another.

    Each fold has its own model with its own scale, so folds are kept apart if every one holds both
    sides. If not, as with leave-one-out, the folds of a repeat are pooled.
    """
    for part_of in (fold_of, repeat_of):
        parts = np.split(np.arange(len(truth)), np.flatnonzero(np.diff(part_of)) + 1)
        if all(truth[rows].any() and not truth[rows].all() for rows in parts):
            return parts
    return []


def mean_roc(curves: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    """Average the ROC curves of several (truth, scores) vertically, which keeps the mean area."""
    false_rates = np.linspace(0, 1, 501)
    true_rates = []
    for truth, scores in curves:
        false_rate, true_rate, _ = roc_curve(truth, rankdata(scores))
        true_rates.append(np.interp(false_rates, false_rate, true_rate))
    return np.r_[0, false_rates], np.r_[0, np.mean(true_rates, axis=0)]


def wilson_interval(share: float, count: int) -> tuple[float, float]:
    """The 95% interval of a share of `count` independent trials (Wilson, 1927)."""
    pull = 1.959964**2 / count
    centre = (share + pull / 2) / (1 + pull)
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return float(max(centre - half, 0)), float(min(centre + half, 1))


def instance_columns(
    instance_labels: np.ndarray, classes: np.ndarray, pos_label: Any, is_multilabel: bool
) -> np.ndarray:
    """The column of scores that should be high for each instance.

    An instance of no column, such as a negative one, has the number of columns.
    """
    if is_multilabel:
        return instance_labels.astype(np.int64)
    codes, values = pd.factorize(instance_labels, sort=True)
    values = np.asarray(values)
    if pos_label is None:
        column_of = {label: column for column, label in enumerate(classes.tolist())}
        other = {UNLABELLED: UNLABELLED}
        columns = [(other | column_of).get(value, len(classes)) for value in values.tolist()]
    else:
        columns = _two_sided(values, classes.tolist(), pos_label)
    return np.array([*columns, UNLABELLED])[codes]


def _two_sided(values: np.ndarray, classes: list[Any], pos_label: Any) -> list[int]:
    found = values.tolist()
    if all(value in found for value in classes) or all(value in classes for value in found):
        return [int(value != pos_label) if value in classes else UNLABELLED for value in found]
    if not any(isinstance(value, str) for value in found):
        unlabelled = UNLABELLED if 0 in found else None
        return [UNLABELLED if value == unlabelled else int(value <= 0) for value in found]
    if len(found) == 2:
        positive = found.index(pos_label) if pos_label in found else positive_index(values)
        return [int(index != positive) for index in range(2)]
    raise ValueError(
        f"The instance labels {found[:5]} do not say which instances are {pos_label!r}; "
        "use the bags' own labels, or 1 and 0."
    )

"""One checked `Dataset`, from any of the ways in which labelled bags can be given."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from bagwise.bags import Bags, Dataset
from bagwise.labels import as_labels
from bagwise.lazy import LazyBags
from bagwise.raw import RawBags
from bagwise.validation import as_bags


def as_input(X: Any) -> Any:
    """`Bags`, or else something that indexes like them, for a first step to turn into bags."""
    if isinstance(X, Dataset):
        X = X.bags
    if isinstance(X, RawBags | LazyBags):
        return X
    if isinstance(X, Bags | str) or not np.iterable(X) or getattr(X, "ndim", None) == 2:
        return as_bags(X)
    items = list(X)
    if not items or isinstance(items[0], list | tuple) or getattr(items[0], "ndim", 3) <= 2:
        return as_bags(items)
    return np.fromiter(items, dtype=object, count=len(items))


def bag_ids(X: Any) -> np.ndarray:
    """Each bag's id, or else its position."""
    ids = getattr(X, "ids", None)
    return np.arange(len(X)) if ids is None else ids


def as_dataset(X: Any, y: Any = None, groups: Any = None) -> Dataset:
    """Check that every bag has a label and, if any has, a group."""
    data = X if isinstance(X, Dataset) else None
    bags = as_input(X)
    if y is not None or data is None:
        # What a data set knows about its own labels does not hold for other ones.
        data = Dataset(bags) if data is None else replace(data, instance_labels=None)
        data = replace(data, label_names=getattr(y, "columns", None))
    elif (y := data.labels) is None:
        raise ValueError("These bags have no labels, so nothing can be fitted or scored on them.")
    ids = bag_ids(bags)
    stand_in = Bags(np.zeros((len(ids), 1)), np.arange(len(ids) + 1), ids=ids)
    labels = as_labels(y, bags if isinstance(bags, Bags) else stand_in)
    data = replace(
        data,
        bags=bags,
        labels=labels,
        groups=data.groups if groups is None else np.asarray(groups, dtype=object),
        label_names=data.label_names if labels.ndim == 2 else None,
    )
    if data.groups is not None and (lacking := np.flatnonzero(pd.isna(data.groups))).size:
        raise ValueError(f"Bag {str(ids[lacking[0]])!r} has no group.")
    return data


def labels_of(data: Dataset) -> np.ndarray:
    """The labels of a data set that has been through `as_dataset`."""
    assert data.labels is not None
    return data.labels


def subset(data: Dataset, chosen: np.ndarray) -> Dataset:
    """The bags at these positions, with what is known about them."""
    truth = data.instance_labels
    return replace(
        data,
        bags=data.bags[chosen],
        labels=labels_of(data)[chosen],
        groups=None if data.groups is None else data.groups[chosen],
        instance_labels=None if truth is None else [truth[index] for index in chosen],
        splits=None,
    )


def check_model(model: Any) -> None:
    """Catch the likely slips: data in the model's place, or a class in place of an estimator."""
    if not isinstance(model, str | BaseEstimator):
        raise ValueError(
            "The first argument must be one model, a name such as 'bag-misvm' or a "
            f"scikit-learn estimator, not {type(model).__name__}."
        )

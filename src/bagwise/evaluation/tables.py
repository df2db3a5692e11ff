"""A model's answers as tables: a row per bag, or a row per instance."""

from typing import Any

import numpy as np
import pandas as pd

from bagwise.evaluation.inputs import as_input, bag_ids
from bagwise.evaluation.outputs import Outputs, model_outputs
from bagwise.evaluation.wrappers import class_names, classifier, positive_label
from bagwise.image.regions import BOX
from bagwise.segments import segment_offsets, segment_repeat, segment_rows

PLACE_KEYS = ("x", "y", "start", "end", *BOX)


def predict_table(model: Any, X: Any, *, threshold: float | None = None) -> pd.DataFrame:
    """Label each bag, as ``bagwise predict`` does.

    Parameters
    ----------
    model : a fitted estimator, or a pipeline, search or calibration around one
    X : Dataset or bags
    threshold : float, optional
        The least score, or for a calibrated model the least probability, that is positive.

    Returns
    -------
    DataFrame
        ``bag``, ``prediction``, ``score`` and ``witness`` (from 0 within the bag), then
        ``witness_id`` if instances have ids and ``probability`` if the model is calibrated.
        Scores and probabilities are the positive label's, or with more than two classes the
        predicted class's. A multi-label model gives a row per bag and ``label``.

    Examples
    --------
    >>> from bagwise.datasets import make_bags
    >>> from bagwise.evaluation import fit_model
    >>> data = make_bags(20, random_state=0)
    >>> predict_table(fit_model("bag-misvm", data), data).columns.tolist()
    ['bag', 'prediction', 'score', 'witness']
    """
    X = as_input(X)
    outputs = model_outputs(model, X, positive_label(model), threshold=threshold, instances=True)
    return bag_table(outputs, bag_ids(X), class_names(model))


def explain_table(model: Any, X: Any, *, threshold: float | None = None) -> pd.DataFrame:
    """Score and rank each instance, as ``bagwise explain`` does.

    Parameters are those of `predict_table`.

    Returns
    -------
    DataFrame
        ``bag``, ``label`` (what the scores point to: the positive label, or the predicted class),
        ``instance`` (from 0 within the bag), ``id``, ``score``, ``rank`` (from 1), ``witness``,
        its place (``x`` and ``y``; ``start`` and ``end``; or ``left``, ``top``, ``right`` and
        ``bottom``), then ``bag_prediction``, ``bag_score`` and
        ``bag_probability``. Ids, places and probabilities are there only if they are known.
        A multi-label model gives a row per instance and label.

    Examples
    --------
    >>> from bagwise.datasets import make_bags
    >>> from bagwise.evaluation import fit_model
    >>> data = make_bags(20, bag_size=5, random_state=0)
    >>> table = explain_table(fit_model("bag-misvm", data), data)
    >>> len(table), int(table["witness"].sum())
    (100, 20)
    """
    X, names, pos_label = as_input(X), class_names(model), positive_label(model)
    outputs = model_outputs(model, X, pos_label, threshold=threshold, instances=True)
    if outputs.bags is None or outputs.instance_scores is None:
        raise ValueError(f"{type(classifier(model)).__name__} does not score instances.")
    bags = outputs.bags
    bag_of, column_of = _entries(outputs, names)
    offsets = segment_offsets(bags.sizes[bag_of])
    entry = segment_repeat(np.arange(len(bag_of)), offsets)
    rows = segment_rows(bags.offsets, bag_of)
    scores = outputs.instance_scores[rows, column_of[entry]]
    position = rows - bags.offsets[bag_of][entry]
    rank = np.empty_like(position)
    rank[np.lexsort((-scores, entry))] = position + 1

    of_bags = bag_table(outputs, bag_ids(X), names).iloc[entry]
    table = {
        "bag": of_bags["bag"].to_numpy(),
        "label": names[column_of[entry]] if pos_label is None else pos_label,
        "instance": position,
        **{key: bags.metadata[key][rows] for key in ("id",) if key in bags.metadata},
        "score": scores,
        "rank": rank,
        "witness": rank == 1,
        **{key: bags.metadata[key][rows] for key in PLACE_KEYS if key in bags.metadata},
    }
    for key in of_bags.columns.intersection(["prediction", "score", "probability"]):
        table[f"bag_{key}"] = of_bags[key].to_numpy()
    return pd.DataFrame(table)


def bag_table(outputs: Outputs, ids: np.ndarray, names: np.ndarray) -> pd.DataFrame:
    """A row per bag, or per bag and label."""
    bag_of, column_of = _entries(outputs, names)
    table = {"bag": ids[bag_of]}
    if outputs.predictions.ndim == 2:
        table["label"] = names[column_of]
    table["prediction"] = outputs.predictions.ravel()
    table["score"] = outputs.scores[bag_of, column_of]
    if outputs.bags is not None:
        rows = outputs.witnesses()[bag_of, column_of]
        table["witness"] = rows - outputs.bags.offsets[bag_of]
        if "id" in outputs.bags.metadata:
            table["witness_id"] = outputs.bags.metadata["id"][rows]
    if outputs.probabilities is not None:
        table["probability"] = outputs.probabilities[bag_of, column_of]
    return pd.DataFrame(table)


def _entries(outputs: Outputs, names: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The bag and the column of scores that each row of a table is about."""
    n_bags, n_columns = outputs.scores.shape
    if outputs.predictions.ndim == 2:
        return np.divmod(np.arange(n_bags * n_columns), n_columns)
    if n_columns == 1:
        return np.arange(n_bags), np.zeros(n_bags, dtype=np.int64)
    return np.arange(n_bags), np.searchsorted(names, outputs.predictions)

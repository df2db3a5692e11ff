"""Scoring a model on bags that it has not seen."""

from collections.abc import Callable, Generator, Mapping
from contextlib import closing, nullcontext
from dataclasses import replace
from time import perf_counter
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from threadpoolctl import threadpool_limits

from bagwise.bags import Dataset
from bagwise.evaluation.cluster import on_cluster
from bagwise.evaluation.fitting import Recipe, make_recipe
from bagwise.evaluation.folds import Fold, outer_folds, train_test_fold, units
from bagwise.evaluation.front_ends import extract_once
from bagwise.evaluation.inputs import as_dataset, bag_ids, labels_of, subset
from bagwise.evaluation.metrics import instance_columns
from bagwise.evaluation.outputs import model_outputs
from bagwise.evaluation.result import Evaluation, Trial
from bagwise.evaluation.tables import bag_table
from bagwise.evaluation.wrappers import (
    class_names,
    classifier,
    find_estimator,
    is_multilabel,
    model_name,
    positive_label,
    tuned_values,
)
from bagwise.kernels import clear_cache
from bagwise.segments import segment_max, segment_offsets, segment_split


def evaluate(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    folds: int | None = None,
    repeats: int = 1,
    params: Mapping[str, Any] | None = None,
    tune: bool = False,
    pos_label: Any = None,
    impute: bool = False,
    probability: bool = False,
    threshold: float | None = None,
    random_state: int = 0,
    n_jobs: int | None = None,
    scheduler: Any = None,
    name: str | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Evaluation:
    """Cross-validate a model over bags, as ``bagwise evaluate`` does.

    Everything that learns, scaling and tuning included, sees training folds only. The folds
    depend on the labels, groups and seed alone, so that results can be given to `compare`.

    Parameters
    ----------
    model : str or estimator
        A name such as "bag-misvm", or any scikit-learn classifier or pipeline that takes bags.
    X : Dataset or bags
    y : array of shape (n_bags,) or (n_bags, n_labels), optional
    groups : array of shape (n_bags,), optional
        Bags of one group share a fold, in tuning and calibration too.
    folds : int, optional
        By default the data set's fixed split if it has one, or else 10 stratified folds.
        As many folds as there are bags, or groups, leaves one out at a time.
    repeats : int, default=1
        How many times the bags are shuffled and dealt into folds.
    params, tune, pos_label, impute, probability, threshold
        As for `fit_model`, within each fold.
    random_state : int, default=0
        Seeds the folds, and every step that has no seed of its own.
    n_jobs : int, optional
        How many folds run at once, in threads; -1 is one per core.
    scheduler : str or distributed.Client, optional
        A Dask scheduler's address. Its workers run the folds, and the scores are the same.
    name : str, optional
        What to call the model in tables and plots.
    progress : callable, optional
        Called with the numbers of folds done and in all, at the start and after each fold.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> from bagwise.datasets import make_bags
    >>> data = make_bags(40, shift=8, random_state=0)
    >>> result = evaluate("bag-misvm", data, folds=4, params={"kernel": "linear"})
    >>> result.accuracy > 0.9, len(result.predictions)
    (True, 40)
    """
    start = perf_counter()
    data = as_dataset(X, y, groups)
    recipe = make_recipe(
        model, data, params, tune, pos_label, impute, probability, threshold, random_state
    )
    plan = outer_folds(data, folds, repeats, recipe.seed)
    classes = _classes(data)
    data = _with_instance_columns(data, classes, recipe.pos_label)
    rest, bags = extract_once(recipe.model, data.bags, n_jobs)
    recipe, data = replace(recipe, model=rest), replace(data, bags=bags)
    report = progress or (lambda done, total: None)
    report(0, len(plan))
    trials = []
    clear_cache()  # Distances left by an earlier study would flatter this one's time.
    with closing(_run_folds(recipe, data, plan, threshold, n_jobs, scheduler)) as running:
        for trial in running:
            trials.append(trial)
            report(len(trials), len(plan))
    estimator = find_estimator(recipe.model)[1] or getattr(model, "steps", [(None, model)])[-1][1]
    return Evaluation(
        name or model_name(estimator),
        _protocol(data, plan, is_fixed=data.splits is not None and folds is None),
        classes,
        recipe.pos_label,
        perf_counter() - start,
        labels_of(data),
        units(data),
        trials,
    )


def evaluate_fitted(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    threshold: float | None = None,
    name: str | None = None,
) -> Evaluation:
    """Score a fitted model, as it is, on bags from elsewhere, such as an outside cohort.

    If a data set has a fixed split with a test part, only that part is scored.
    The parameters are those of `evaluate`.

    Examples
    --------
    >>> from bagwise.datasets import make_bags
    >>> from bagwise.evaluation import fit_model
    >>> model = fit_model("bag-misvm", make_bags(40, random_state=0), params={"kernel": "linear"})
    >>> evaluate_fitted(model, make_bags(50, random_state=1)).auc > 0.9
    True
    """
    start = perf_counter()
    classes, pos_label = class_names(model), positive_label(model)
    data = _in_model_terms(as_dataset(X, y, groups), model)
    data = _with_instance_columns(data, classes, pos_label)
    split = train_test_fold(data)
    test = np.arange(len(data.bags)) if split is None else split.test
    if not len(test):
        raise ValueError("The split has no bags to test on.")
    fold = Fold(test[:0], test)
    trial = _test(model, data, fold, classes, pos_label, threshold)
    return Evaluation(
        name or model_name(classifier(model)),
        f"a fitted model on {len(test)} {'' if split is None else 'test '}bags",
        classes,
        pos_label,
        perf_counter() - start,
        labels_of(data),
        units(data),
        [trial],
    )


def _run_folds(
    recipe: Recipe,
    data: Dataset,
    plan: list[Fold],
    threshold: float | None,
    n_jobs: int | None,
    scheduler: Any,
) -> Generator[Trial, None, None]:
    """Share out the folds or, if there is only one, its candidates."""
    if len(plan) == 1:
        yield _run_fold(recipe, data, plan[0], threshold, n_jobs, scheduler)
        return
    tasks = (delayed(_run_fold)(recipe, data, fold, threshold) for fold in plan)
    if scheduler is not None:
        with on_cluster(scheduler, shared=[data]):
            yield from Parallel(batch_size=1, return_as="generator")(tasks)
        return
    n_threads = min(effective_n_jobs(1 if n_jobs is None else n_jobs), len(plan))
    # Folds that run side by side would otherwise each start a BLAS thread per core.
    blas_threads = max(effective_n_jobs(-1) // n_threads, 1)
    with threadpool_limits(blas_threads, "blas") if n_threads > 1 else nullcontext():
        yield from Parallel(n_threads, prefer="threads", return_as="generator")(tasks)


def _run_fold(
    recipe: Recipe,
    data: Dataset,
    fold: Fold,
    threshold: float | None,
    n_jobs: int | None = None,
    scheduler: Any = None,
) -> Trial:
    start = perf_counter()
    # On a worker, joblib would otherwise send the fold's inner tasks, and its bags, out again.
    with parallel_config("threading", n_jobs=1):
        model = recipe.fit(subset(data, fold.train), fold.validation, n_jobs, scheduler)
    seconds = perf_counter() - start
    trial = _test(model, data, fold, _classes(data), recipe.pos_label, threshold)
    return replace(trial, tuned=tuned_values(model), fit_seconds=seconds)


def _test(
    model: Any,
    data: Dataset,
    fold: Fold,
    classes: np.ndarray,
    pos_label: Any,
    threshold: float | None,
) -> Trial:
    test = data if len(fold.test) == len(data.bags) else subset(data, fold.test)
    outputs = model_outputs(model, test.bags, pos_label, threshold=threshold, instances=True)
    table = bag_table(outputs, bag_ids(data.bags)[fold.test], classes)
    if outputs.bags is None or test.instance_labels is None:
        return Trial(fold, replace(outputs, bags=None, instance_scores=None), table, {}, np.nan)
    if [len(each) for each in test.instance_labels] != outputs.bags.sizes.tolist():
        raise ValueError("The true instance labels do not match the bags in size.")
    columns = np.concatenate(test.instance_labels)
    is_true = columns[:, None] == np.arange(outputs.scores.shape[1])
    hits = np.take_along_axis(is_true, outputs.witnesses(), axis=0)
    hits = hits[segment_max(is_true, outputs.bags.offsets)]
    return Trial(fold, replace(outputs, bags=None), table, {}, np.nan, columns, hits)


def _classes(data: Dataset) -> np.ndarray:
    labels = labels_of(data)
    if labels.ndim == 1:
        return np.unique(labels)
    return np.arange(labels.shape[1]) if data.label_names is None else data.label_names


def _with_instance_columns(data: Dataset, classes: np.ndarray, pos_label: Any) -> Dataset:
    if data.instance_labels is None:
        return data
    columns = instance_columns(
        np.concatenate(data.instance_labels), classes, pos_label, labels_of(data).ndim == 2
    )
    offsets = segment_offsets([len(each) for each in data.instance_labels])
    return replace(data, instance_labels=segment_split(columns, offsets))


def _in_model_terms(data: Dataset, model: Any) -> Dataset:
    """The labels as the model spells them, and label columns in the model's order."""
    labels, classes = labels_of(data), class_names(model)
    known = {str(label): index for index, label in enumerate(classes.tolist())}
    if is_multilabel(model) != (labels.ndim == 2):
        counts = ("several labels", "one") if labels.ndim == 1 else ("one label", "several")
        raise ValueError("The model gives {} per bag, but these bags have {}.".format(*counts))
    if labels.ndim == 1:
        known |= {label: index for index, label in enumerate(classes.tolist())}
        folded = {str(label).casefold(): index for label, index in known.items()}
        folded = folded if len(set(folded.values())) == len(classes) else {}
        places = [
            known.get(label, known.get(str(label), folded.get(str(label).casefold(), -1)))
            for label in labels.tolist()
        ]
        if -1 in places:
            raise ValueError(
                f"These bags have the label {labels.tolist()[places.index(-1)]!r}, but the "
                f"model knows only {', '.join(map(repr, classes.tolist()))}."
            )
        return replace(data, labels=classes[places])
    if data.label_names is None or getattr(classifier(model), "label_names_", None) is None:
        if labels.shape[1] != len(classes):
            raise ValueError(f"The model has {len(classes)} labels, these bags {labels.shape[1]}.")
        return data
    names = [str(name) for name in data.label_names]
    if missing := [name for name in known if name not in names]:
        raise ValueError(f"These bags lack the model's label {missing[0]!r}.")
    truth = data.instance_labels
    if truth is not None:
        moved = np.array([*(known.get(name, len(known)) for name in names), -1])
        truth = [moved[each] for each in truth]
    labels = labels[:, [names.index(name) for name in known]]
    return replace(data, labels=labels, label_names=classes, instance_labels=truth)


def _protocol(data: Dataset, plan: list[Fold], is_fixed: bool) -> str:
    if len(plan) == 1:
        return f"a fixed split, {len(plan[0].train)} bags to train and {len(plan[0].test)} to test"
    repeats = plan[-1].repeat + 1
    if is_fixed:
        return f"{len(plan)} fixed folds of {len(data.bags)} bags"
    return (
        f"{len(plan) // repeats}-fold cross-validation of {len(data.bags)} bags"
        + ("" if data.groups is None else f" in {units(data).max() + 1} groups")
        + ("" if repeats == 1 else f", {repeats} repeats")
    )

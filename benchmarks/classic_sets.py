"""Accuracy and fit times on MUSK1, MUSK2, Elephant, Fox and Tiger.

    python benchmarks/classic_sets.py miles emdd
    python benchmarks/classic_sets.py attention-mil --set gated=True --data musk1 fox
    python benchmarks/classic_sets.py miles emdd --time

Accuracy is that of stratified 10-fold cross-validation, on the same folds for every model.
Features are standardised on each training fold, unless the method needs raw units. Every finished
fold is kept under benchmarks/results/, so a run resumes; after changing a model, pass --fresh.
"""

import argparse
import ast
import csv
import json
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import numpy as np
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from bagwise import InstanceWise
from bagwise.catalog import ESTIMATORS, estimator_class
from bagwise.datasets import fetch

SETS = ("musk1", "musk2", "elephant", "fox", "tiger")
N_FOLDS = 10
PUBLISHED = Path(__file__).with_name("published.csv")
RESULTS = Path(__file__).parent / "results" / "classic_sets"


def build(name, settings, seed, tune=False):
    estimator = estimator_class(name)()
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=seed)
    estimator.set_params(**settings)
    scaler = "passthrough" if estimator._needs_raw_units else InstanceWise(StandardScaler())
    model = Pipeline([("scale", scaler), ("model", estimator)])
    if not tune:
        return model
    grid = {
        f"model__{key}": values
        for key, values in estimator._tuning_grid().items()
        if key not in settings
    }
    return GridSearchCV(model, grid, cv=StratifiedKFold(3, shuffle=True, random_state=seed))


def title(name, settings, tune=False):
    words = [name, *(f"{key}={value}" for key, value in sorted(settings.items()))]
    return " ".join([*words, "tuned"] if tune else words)


def accuracy(name, settings, data_name, seed, options):
    """The percentage of bags that one cross-validation labels correctly."""
    folder = RESULTS / quote(title(name, settings, options.tune), safe="= ")
    path = folder / f"{data_name}-seed{seed}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    done = json.loads(path.read_text()) if path.exists() and not options.fresh else []
    if len(done) < N_FOLDS:
        data = fetch(data_name)
        folds = StratifiedKFold(N_FOLDS, shuffle=True, random_state=seed)
        for train, test in list(folds.split(data.labels, data.labels))[len(done) :]:
            started = time.process_time()
            model = build(name, settings, seed, options.tune)
            model.fit(data.bags[train], data.labels[train])
            correct = int((model.predict(data.bags[test]) == data.labels[test]).sum())
            seconds = time.process_time() - started
            done.append({"correct": correct, "bags": len(test), "cpu_seconds": seconds})
            path.with_suffix(".part").write_text(json.dumps(done))
            path.with_suffix(".part").replace(path)
    percent = 100 * sum(fold["correct"] for fold in done) / sum(fold["bags"] for fold in done)
    seconds = np.mean([fold["cpu_seconds"] for fold in done])
    print(f"{name} on {data_name}: {percent:.1f}%, {seconds:.2f} CPU s a fold", file=sys.stderr)
    return percent


def fit_seconds(name, settings, data_name):
    """The wall-clock time of one fit on all bags, after a small fit has loaded compiled code."""
    data = fetch(data_name)
    by_size = np.argsort(data.bags.sizes)
    few = np.concatenate(
        [by_size[data.labels[by_size] == label][:10] for label in np.unique(data.labels)]
    )
    build(name, settings, 0).fit(data.bags[few], data.labels[few])
    started = time.perf_counter()
    build(name, settings, 0).fit(data.bags, data.labels)
    return time.perf_counter() - started


def print_header(*columns):
    print_row(*columns)
    print_row(*["---"] * len(columns))


def print_row(*cells, digits=1):
    texts = [cell if isinstance(cell, str) else f"{cell:.{digits}f}" for cell in cells]
    print(f"| {' | '.join(texts)} |", flush=True)


def published_rows(name, settings):
    """The rows of this model whose own settings, such as a kernel or a variant, it has."""
    parameters = estimator_class(name)(**settings).get_params()
    with PUBLISHED.open(newline="", encoding="utf-8") as file:
        return [
            row
            for row in csv.DictReader(file)
            if row["model"] == name
            and all(parameters[key] == value for key, value in map(setting, row["set"].split()))
        ]


def print_published(name, settings, ours):
    """Each published row, and how far our mean is above it on the sets that both have."""
    for row in published_rows(name, settings):
        if theirs := {data_name: float(row[data_name]) for data_name in ours if row[data_name]}:
            lead = np.mean([ours[data_name] - theirs[data_name] for data_name in theirs])
            print_row(
                f"published {row['method']} ({row['source']})",
                *(theirs.get(data_name, "") for data_name in ours),
                np.mean(list(theirs.values())),
                f"{lead:+.1f}",
            )


def setting(text):
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected KEY=VALUE, not {text!r}")
    with suppress(ValueError, SyntaxError):
        return key, ast.literal_eval(value)
    return key, {"true": True, "false": False}.get(value, value)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("models", nargs="+", choices=ESTIMATORS, metavar="MODEL")
    parser.add_argument("--set", type=setting, action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--data", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--repeats", type=int, default=1, help="average over seeds 0, 1, ...")
    parser.add_argument("--tune", action="store_true", help="search within each training fold")
    parser.add_argument("--fresh", action="store_true", help="ignore the kept results")
    parser.add_argument("--time", action="store_true", help="time one fit on each whole set")
    options = parser.parse_args()
    settings = dict(options.set)

    if options.time:
        print_header("seconds for one fit", *options.data)
        for name in options.models:
            seconds = [fit_seconds(name, settings, data_name) for data_name in options.data]
            print_row(title(name, settings), *seconds, digits=2)
        return
    print_header("accuracy, %", *options.data, "mean", "ours − published")
    for name in options.models:
        seeds = range(options.repeats)
        ours = {
            data_name: np.mean(
                [accuracy(name, settings, data_name, seed, options) for seed in seeds]
            )
            for data_name in options.data
        }
        print_row(
            title(name, settings, options.tune), *ours.values(), np.mean(list(ours.values())), ""
        )
        print_published(name, settings, ours)


if __name__ == "__main__":
    main()

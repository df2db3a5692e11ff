"""The COREL 2000 experiments of the MILES and MILDMS papers, on the nine distributed features.

    python benchmarks/corel.py classes mildms set-kernel-svm
    python benchmarks/corel.py noise mildms miles ddsvm --plot label-noise.svg

classes: all 20 classes, each split at random into 50 training and 50 test images.
noise: historical buildings against horses, split likewise. A share of each class's training labels
is flipped; the test labels stay true.

Features are standardised on the training half, or with --unscaled used as distributed. Every model
has its defaults. Each finished split is kept under benchmarks/results/, so a run resumes; after
changing a model, pass --fresh.
"""

import argparse
import json
import time
from functools import cache
from pathlib import Path

import numpy as np
from classic_sets import build, print_header, print_row
from matplotlib import rc_context
from matplotlib.figure import Figure
from scipy import stats
from sklearn.model_selection import train_test_split
from sklearn.pipeline import Pipeline

from bagwise.catalog import ESTIMATORS, estimator_class
from bagwise.datasets import fetch
from bagwise.kernels import clear_cache

RESULTS = Path(__file__).parent / "results" / "corel"
BUILDINGS, HORSES = 2, 7
NOISE_PERCENTAGES = (0, 6, 12, 18, 24, 30)


@cache
def corel():
    """The bags, and their classes as numbers in the order of the papers."""
    data = fetch("corel2000")
    return data.bags, np.arange(len(data.bags)) // 100


def halves(labels, seed):
    return train_test_split(
        np.arange(len(labels)), test_size=0.5, stratify=labels, random_state=seed
    )


def flipped(labels, percentage, seed):
    """Flip that share of each class. A higher percentage flips the same bags, and more."""
    random, noisy = np.random.default_rng(seed), labels.copy()
    for label in (0, 1):
        members = random.permutation(np.flatnonzero(labels == label))
        noisy[members[: round(len(members) * percentage / 100)]] = 1 - label
    return noisy


def score_split(name, noise, seed, unscaled):
    bags, labels = corel()
    if noise is not None:
        chosen = np.isin(labels, (BUILDINGS, HORSES))
        bags, labels = bags[chosen], (labels[chosen] == HORSES) * 1
    train, test = halves(labels, seed)
    taught = labels[train] if noise is None else flipped(labels[train], noise, seed)
    model = build(name, {}, seed)
    if unscaled and isinstance(model, Pipeline):
        model = model[-1]
    clear_cache()
    started = time.process_time()
    accuracy = model.fit(bags[train], taught).score(bags[test], labels[test])
    return {"accuracy": 100 * accuracy, "cpu_seconds": time.process_time() - started}


def summary(name, noise, n_splits, options):
    """The mean accuracy, half its 95% interval over the splits, and a split's median CPU time."""
    experiment, splits = "classes" if noise is None else f"noise{noise}", []
    for seed in range(n_splits):
        path = RESULTS / f"{name}-{experiment}{'-unscaled' * options.unscaled}-{seed}.json"
        if options.fresh or not path.exists():
            path.write_text(json.dumps(score_split(name, noise, seed, options.unscaled)))
        splits.append(json.loads(path.read_text()))
    accuracies = [split["accuracy"] for split in splits]
    margin = stats.t.ppf(0.975, n_splits - 1) * stats.sem(accuracies)
    return np.mean(accuracies), margin, np.median([split["cpu_seconds"] for split in splits])


def plot(curves, path):
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.subplots()
    for index, (name, (means, margins)) in enumerate(curves.items()):
        label, marker = estimator_class(name).__name__, "osD^vP*X"[index % 8]
        (line,) = axes.plot(NOISE_PERCENTAGES, means, marker=marker, label=label)
        axes.fill_between(
            NOISE_PERCENTAGES, means - margins, means + margins, fc=line.get_color(), alpha=0.12
        )
    axes.set(
        title="Historical buildings against horses, with 95% intervals",
        xlabel="Training labels flipped, %",
        ylabel="Test accuracy, %",
        xticks=NOISE_PERCENTAGES,
    )
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}):
        figure.savefig(path, metadata={"Date": None})


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("experiment", choices=("classes", "noise"))
    parser.add_argument("models", nargs="+", choices=ESTIMATORS, metavar="MODEL")
    parser.add_argument("--splits", type=int, help="5 for classes and 20 for noise, as published")
    parser.add_argument("--unscaled", action="store_true")
    parser.add_argument("--plot", type=Path, default=RESULTS / "label-noise.svg")
    parser.add_argument("--fresh", action="store_true", help="ignore the kept results")
    options = parser.parse_args()
    RESULTS.mkdir(parents=True, exist_ok=True)

    if options.experiment == "classes":
        print_header("model", "accuracy, %", "± (95%)", "CPU s a split")
        for name in options.models:
            print_row(name, *summary(name, None, options.splits or 5, options))
        return
    print_header("accuracy, %", *(f"{noise}% flipped" for noise in NOISE_PERCENTAGES))
    curves = {}
    for name in options.models:
        rows = [summary(name, d, options.splits or 20, options) for d in NOISE_PERCENTAGES]
        curves[name] = np.transpose(rows)[:2]
        print_row(name, *curves[name][0])
    plot(curves, options.plot)


if __name__ == "__main__":
    main()

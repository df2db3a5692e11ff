"""How far from optimal are the heuristics, and does a lower objective predict better?

python benchmarks/misvm_searches.py objectives   # annealing and restarts on the five sets
python benchmarks/misvm_searches.py accuracy     # the same searches, cross-validated
python benchmarks/misvm_searches.py certify      # the exact search on growing problems
python benchmarks/misvm_searches.py musk1        # the exact search on MUSK1
"""

import argparse
from time import perf_counter

import numpy as np
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bagwise import BagMISVM, InstanceMISVM, InstanceWise
from bagwise.datasets import fetch, make_bags

METHODS = (InstanceMISVM, BagMISVM)
CLASSIC_SETS = ("musk1", "musk2", "elephant", "fox", "tiger")
SEARCHES = {
    "Paper": {"init": "paper"},
    "Default": {},
    "Annealing": {"search": "anneal"},
    "Ten starts": {"init": "paper", "n_init": 10, "random_state": 0},
}


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells):
    row(*cells)
    print("|---" + "|--:" * (len(cells) - 1) + "|")


def timed_fit(model, bags, labels, repeats=1):
    times = []
    for _ in range(repeats):
        began = perf_counter()
        model.fit(bags, labels)
        times.append(perf_counter() - began)
    return min(times)


def standardised(name):
    data = fetch(name)
    return InstanceWise(StandardScaler()).fit_transform(data.bags), data.labels


def objectives(_):
    header("", *SEARCHES, "Annealing's time, in fits")
    for method in METHODS:
        for name in CLASSIC_SETS:
            data = standardised(name)
            models = {title: method(C=10, **options) for title, options in SEARCHES.items()}
            seconds = {
                title: timed_fit(model, *data, repeats=2 if title in ("Paper", "Annealing") else 1)
                for title, model in models.items()
            }
            values = [f"{model.objective_:.1f}" for model in models.values()]
            cost = seconds["Annealing"] / seconds["Paper"]
            row(f"{method.__name__}, {name}", *values, f"{cost:.0f}")


def accuracy(_):
    header("", *SEARCHES)
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    for method in METHODS:
        table = []
        for name in CLASSIC_SETS:
            data = fetch(name)
            models = [
                make_pipeline(InstanceWise(StandardScaler()), method(C=10, **options))
                for options in SEARCHES.values()
            ]
            scores = [cross_val_score(each, data.bags, data.labels, cv=folds) for each in models]
            table.append(100 * np.mean(scores, axis=1))
            row(f"{method.__name__}, {name}", *table[-1].round(1))
        row(f"{method.__name__}, mean", *np.mean(table, axis=0).round(1))


def certify(seconds):
    """Times and gaps are the worst of three seeds, and the other columns their mean."""
    header("", "Bags", "Shift", "Certified", "Seconds", "Gap", *SEARCHES, "Accuracy: paper, exact")
    sizes = {
        BagMISVM: [(40, 4), (100, 4), (200, 4), (40, 2), (60, 2)],
        InstanceMISVM: [(40, 4), (20, 2), (40, 2)],
    }
    for method, cases in sizes.items():
        method(kernel="linear", search="exact").fit([[[0.0]], [[1.0]]], [0, 1])
        for n_bags, shift in cases:
            shape = {"bag_size": 5, "n_features": 5, "shift": shift}
            test = make_bags(2000, **shape, random_state=99)
            times, gaps, excess, scores = [], [], [], []
            for seed in range(3):
                data = make_bags(n_bags, **shape, random_state=seed)
                exact = method(kernel="linear", search="exact", time_limit=seconds or 10)
                times.append(timed_fit(exact, data.bags, data.labels))
                gaps.append(exact.gap_)
                rivals = [
                    method(kernel="linear", **options).fit(data.bags, data.labels)
                    for options in SEARCHES.values()
                ]
                excess.append([each.objective_ / exact.objective_ - 1 for each in rivals])
                scores.append([each.score(test.bags, test.labels) for each in (rivals[0], exact)])
            row(
                *(method.__name__, n_bags, shift, f"{np.less(gaps, 1e-4).sum()} of 3"),
                *(f"{max(times):.1f}", f"{max(gaps):.0%}"),
                *(f"{each:+.1%}" for each in np.mean(excess, axis=0)),
                ", ".join(f"{100 * each:.1f}" for each in np.mean(scores, axis=0)),
            )


def musk1(seconds):
    header("", "Objective", "Lower bound", "Gap")
    for method in METHODS:
        model = method(C=10, search="exact", time_limit=seconds or 300).fit(*standardised("musk1"))
        row(
            method.__name__,
            f"{model.objective_:.1f}",
            f"{model.lower_bound_:.1f}",
            f"{model.gap_:.0%}",
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (objectives, accuracy, certify, musk1)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--seconds", type=float, help="the exact search's time limit")
    arguments = parser.parse_args()
    parts[arguments.part](arguments.seconds)

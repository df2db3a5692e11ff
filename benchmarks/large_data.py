"""Millions of instances: time, growth and memory.

    python benchmarks/large_data.py bag        # linear MI-SVM against a loop around LinearSVC
    python benchmarks/large_data.py instance   # the same for mi-SVM
    python benchmarks/large_data.py growth     # ten times the bags, and bags ten times as large
    python benchmarks/large_data.py rbf        # the exact RBF kernel, and the Nyström route
    python benchmarks/large_data.py folder DIR # writes 8 GB to DIR, and runs the commands on it

Instances are standard normal, and one in each positive bag is moved by 5; C = 1. Accuracy is on
400 further bags. Compilation is excluded, except from the commands.
"""

import argparse
import os
import resource
import subprocess
import sys
import tracemalloc
from pathlib import Path
from time import perf_counter

import h5py
import numpy as np
import pandas as pd
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from bagwise import BagMISVM, InstanceMISVM, InstanceWise
from bagwise.datasets import make_bags
from bagwise.segments import segment_argmax, segment_max, segment_mean, segment_repeat

MAX_ROUNDS = 50


def planted(n_bags, bag_size=500, n_features=128, seed=0):
    shape = {"bag_size": bag_size, "n_features": n_features, "dtype": np.float32}
    data = make_bags(n_bags, shift=5, random_state=seed, **shape)
    return data.bags, data.labels == 1


def timed(function, *arguments):
    began = perf_counter()
    result = function(*arguments)
    return perf_counter() - began, result


def measure(title, model, bags, positive, with_memory=False):
    """Print one fit's figures, and give its time."""
    model.fit(*planted(110, 500, 4, seed=2))
    seconds, _ = timed(model.fit, bags, positive)
    accuracy = model.score(*planted(400, int(bags.sizes[0]), bags.n_features, seed=1))
    line = f"{title}: {seconds:.2f} s, accuracy {accuracy:.1%}"
    if hasattr(model, "objective_"):
        line += f", objective {model.objective_:.1f}, {model.n_iter_} rounds"
    if with_memory:
        tracemalloc.start()
        model.fit(bags, positive)
        line += f", {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB allocated"
        tracemalloc.stop()
    print(line, flush=True)
    return seconds


def witness_loop(bags, positive):
    X = bags.instances
    negatives = X[~segment_repeat(positive, bags.offsets)]
    chosen, seen = segment_mean(X, bags.offsets)[positive], set()
    signs = np.repeat([1, -1], [len(chosen), len(negatives)])
    for n_rounds in range(1, MAX_ROUNDS + 1):
        svc = LinearSVC(C=1).fit(np.vstack([chosen, negatives]), signs)
        outputs = X @ svc.coef_[0].astype(X.dtype) + svc.intercept_
        rows = segment_argmax(outputs, bags.offsets)[positive]
        if rows.tobytes() in seen or n_rounds == MAX_ROUNDS:
            break
        seen.add(rows.tobytes())
        chosen = X[rows]
    return svc, np.where(positive, 1, -1) * segment_max(outputs, bags.offsets), n_rounds


def label_loop(bags, positive):
    X, in_positive_bag = bags.instances, segment_repeat(positive, bags.offsets)
    signs, seen = np.where(in_positive_bag, 1, -1), set()
    while signs.tobytes() not in seen and len(seen) < MAX_ROUNDS:
        seen.add(signs.tobytes())
        svc = LinearSVC(C=1).fit(X, signs)
        outputs = X @ svc.coef_[0].astype(X.dtype) + svc.intercept_
        signs = np.where(in_positive_bag & (outputs > 0), 1, -1)
        signs[segment_argmax(outputs, bags.offsets)[positive]] = 1
    return svc, signs * outputs, len(seen)


def race(method, loop):
    bags, positive = planted(2000)
    weights = np.ones(128, np.float32)
    product = min(timed(np.matmul, bags.instances, weights)[0] for _ in range(10))
    times = {}
    for init in ("auto", "paper"):
        model = method(kernel="linear", init=init)
        times[init] = measure(f"init={init}", model, bags, positive, with_memory=init == "auto")
    seconds, (svc, margins, n_rounds) = timed(loop, bags, positive)
    objective = svc.coef_[0] @ svc.coef_[0] / 2 + np.maximum(1 - margins, 0).sum()
    test, truth = planted(400, seed=1)
    accuracy = np.mean(
        (segment_max(svc.decision_function(test.instances), test.offsets) > 0) == truth
    )
    figures = f"accuracy {accuracy:.1%}, objective {objective:.1f}, {n_rounds} rounds"
    print(f"Loop: {seconds:.1f} s, {figures}")
    for init, ours in times.items():
        print(
            f"init={init}: {seconds / ours:.1f} times faster; {ours / product:.0f} products X @ w"
        )


def growth():
    for method in (BagMISVM, InstanceMISVM):
        for shape in [(2000, 500), (200, 500), (2000, 50)]:
            title = f"{method.__name__}, {shape[0]} bags of {shape[1]}"
            measure(title, method(kernel="linear"), *planted(*shape))


def rbf():
    data = planted(1000, 200, 32)
    measure("Exact RBF", BagMISVM(), *data)
    print(
        f"Peak resident memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB"
    )
    features = InstanceWise(Nystroem(n_components=256, random_state=0))
    measure("Nyström, 256 features", make_pipeline(features, BagMISVM(kernel="linear")), *data)


def write_slides(folder, n_slides, seed, size=2000, n_features=1024):
    folder.mkdir(parents=True, exist_ok=True)
    labels = np.arange(n_slides) % 2
    for index, label in enumerate(labels):
        if not (path := folder / f"slide{index:04}.h5").exists():
            rng = np.random.default_rng([seed, index])
            features = rng.standard_normal((size, n_features), np.float32)
            features[rng.integers(size)] += label * 5 / np.sqrt(n_features)
            with h5py.File(path, "w") as file:
                file["features"] = features
                file["coords"] = 256 * np.column_stack(np.divmod(np.arange(size), 50))
    ids = [f"slide{index:04}" for index in range(n_slides)]
    pd.DataFrame({"slide_id": ids, "label": labels}).to_csv(folder / "labels.csv", index=False)


def folder(root, n_features):
    size = 2_048_000 // n_features
    write_slides(root / "train", 1000, 0, size, n_features)
    write_slides(root / "test", 100, 1, size, n_features)
    model = root / "slides.bagwise"
    for command in [
        ["fit", root / "train", "--set", "kernel=linear", "-o", model],
        ["predict", model, root / "train", "-o", root / "predictions.csv"],
        ["explain", model, root / "train", "-o", root / "instances.csv"],
        ["evaluate", root / "test", "--model", model],
    ]:
        began = perf_counter()
        process = subprocess.Popen([sys.executable, "-m", "bagwise", *command])
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"{command[0]} failed")
        print(
            f"{command[0]}: {perf_counter() - began:.0f} s, {usage.ru_maxrss / 1e6:.2f} GB",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["bag", "instance", "growth", "rbf", "folder"])
    parser.add_argument("directory", nargs="?", type=Path)
    parser.add_argument("--features", type=int, default=512, help="the width of the folder's files")
    arguments = parser.parse_args()
    {
        "bag": lambda: race(BagMISVM, witness_loop),
        "instance": lambda: race(InstanceMISVM, label_loop),
        "growth": growth,
        "rbf": rbf,
        "folder": lambda: folder(arguments.directory, arguments.features),
    }[arguments.part]()

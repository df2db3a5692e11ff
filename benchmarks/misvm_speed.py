"""Time one fit against the paper's loop around scikit-learn's SVC on a precomputed Gram matrix.

    python benchmarks/misvm_speed.py [--repeats 3]

Both sides start where the paper does, stop when the selection recurs, and may use every core.
Times are the fastest of the repeats, and exclude compilation.
"""

import argparse
from time import perf_counter

import numpy as np
from scipy import sparse
from scipy.stats import gmean
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.svm import SVC

from bagwise import BagMISVM, InstanceMISVM
from bagwise.datasets import fetch
from bagwise.segments import segment_argmax, segment_max, segment_mean, segment_repeat

MAX_ROUNDS = 200


def cases():
    for title, name, scale, kernel, C in [
        ("MUSK2, RBF", "musk2", StandardScaler().fit_transform, "rbf", 10),
        ("Brown Creeper, RBF", "birds", StandardScaler().fit_transform, "rbf", 10),
        ("Elephant, linear", "elephant", np.asarray, "linear", 0.1),
        ("Elephant, RBF", "elephant", StandardScaler().fit_transform, "rbf", 10),
        ("TST1, linear", "tst1", normalize, "linear", 1),
    ]:
        data = fetch(name)
        bags = data.bags.with_instances(scale(data.bags.instances))
        labels = data.labels[:, 0] if name == "birds" else data.labels
        yield title, bags, labels == 1, {"kernel": kernel, "C": C, "gamma": 1 / bags.n_features}


def gram(left, right, kernel, gamma):
    return pairwise_kernels(left, right, kernel, filter_params=True, gamma=gamma)


def fit_svc(K, rows, signs, C):
    """Give f at every point, and ‖w‖²."""
    training = K if rows is None else K[np.ix_(rows, rows)]
    svc = SVC(C=C, kernel="precomputed", cache_size=512).fit(training, signs)
    support = svc.support_ if rows is None else rows[svc.support_]
    scores = svc.dual_coef_[0] @ K[support]
    return scores + svc.intercept_[0], svc.dual_coef_[0] @ scores[support]


def label_loop(bags, positive, kernel, C, gamma):
    K = gram(bags.instances, None, kernel, gamma)
    in_positive_bag = segment_repeat(positive, bags.offsets)
    signs, seen = np.where(in_positive_bag, 1, -1), set()
    while signs.tobytes() not in seen and len(seen) < MAX_ROUNDS:
        seen.add(signs.tobytes())
        outputs, squared_norm = fit_svc(K, None, signs, C)
        signs = np.where(in_positive_bag & (outputs > 0), 1, -1)
        signs[segment_argmax(outputs, bags.offsets)[positive]] = 1
    return squared_norm / 2 + C * np.maximum(1 - signs * outputs, 0).sum()


def witness_loop(bags, positive, kernel, C, gamma):
    """SVC must give each negative instance a slack. The objective returned is the paper's."""
    stack = sparse.vstack if sparse.issparse(bags.instances) else np.vstack
    points = stack([bags.instances, segment_mean(bags.instances, bags.offsets)[positive]])
    K = gram(points, None, kernel, gamma)
    negatives = np.flatnonzero(~segment_repeat(positive, bags.offsets))
    chosen, seen = np.arange(bags.n_instances, len(K)), set()
    signs = np.repeat([1, -1], [len(chosen), len(negatives)])
    while chosen.tobytes() not in seen and len(seen) < MAX_ROUNDS:
        seen.add(chosen.tobytes())
        outputs, squared_norm = fit_svc(K, np.r_[chosen, negatives], signs, C)
        outputs = outputs[: bags.n_instances]
        chosen = segment_argmax(outputs, bags.offsets)[positive]
    margins = np.where(positive, 1, -1) * segment_max(outputs, bags.offsets)
    return squared_norm / 2 + C * np.maximum(1 - margins, 0).sum()


def fastest(repeats, function, *arguments, **keywords):
    """The shortest time and the result. A run of over five seconds is not repeated."""
    times = []
    while len(times) < repeats and sum(times) < 5:
        began = perf_counter()
        result = function(*arguments, **keywords)
        times.append(perf_counter() - began)
    return min(times), result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    for estimator, loop in [(InstanceMISVM, label_loop), (BagMISVM, witness_loop)]:
        print(f"\n| {estimator.__name__} | Loop (s) | Ours (s) | Speed-up | Objective ratio |")
        print("|---|--:|--:|--:|--:|")
        speed_ups, ratios = [], []
        for title, bags, positive, settings in cases():
            model = estimator(init="paper", max_iter=MAX_ROUNDS, **settings).fit(bags, positive)
            ours, _ = fastest(repeats, model.fit, bags, positive)
            theirs, objective = fastest(repeats, loop, bags, positive, **settings)
            speed_ups.append(theirs / ours)
            ratios.append(model.objective_ / objective)
            cells = f"{theirs:.3f} | {ours:.3f} | {speed_ups[-1]:.1f} | {ratios[-1]:.3f}"
            print(f"| {title} | {cells} |", flush=True)
        print(f"| Mean | | | {gmean(speed_ups):.1f} | {np.mean(ratios):.3f} |")


if __name__ == "__main__":
    main()

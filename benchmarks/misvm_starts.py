"""Compare the starts of mi-SVM and MI-SVM, on data that the papers' tables do not use.

    python benchmarks/misvm_starts.py

Each figure is balanced accuracy over three folds, averaged over C = 1 and 10.
"""

import numpy as np
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler

from bagwise import BagMISVM, InstanceMISVM, InstanceWise
from bagwise.datasets import fetch, load_digit_bags, make_bags

STARTS = [(kind, init) for kind in (BagMISVM, InstanceMISVM) for init in ("paper", "auto")]


def problems():
    digits = load_digit_bags()
    yield "Digit bags", digits.bags, digits.labels
    for size, n_witnesses in [(10, 1), (40, 1), (10, 5)]:
        data = make_bags(n_bags=90, bag_size=size, n_witnesses=n_witnesses, shift=4, random_state=0)
        yield f"Planted, {n_witnesses} in {size}", data.bags, data.labels
    birds = fetch("birds")
    for species in (1, 2, 8):
        yield birds.label_names[species], birds.bags[::3], birds.labels[::3, species]


def score(estimator, bags, labels):
    scores = []
    for train, test in StratifiedKFold(3, shuffle=True, random_state=0).split(bags, labels):
        scaled = InstanceWise(StandardScaler()).fit(bags[train]).transform(bags)
        for C in (1, 10):
            predicted = (
                estimator.set_params(C=C).fit(scaled[train], labels[train]).predict(scaled[test])
            )
            scores.append(balanced_accuracy_score(labels[test], predicted))
    return 100 * np.mean(scores)


def main():
    print("| | " + " | ".join(f"{kind.__name__}, {init}" for kind, init in STARTS) + " |")
    print("|---|" + "--:|" * len(STARTS))
    for kernel in ("rbf", "linear"):
        rows = []
        for title, bags, labels in problems():
            rows.append([score(kind(kernel=kernel, init=i), bags, labels) for kind, i in STARTS])
            print(f"| {title} | " + " | ".join(f"{x:.1f}" for x in rows[-1]) + " |", flush=True)
        print(f"| Mean, {kernel} | " + " | ".join(f"{x:.1f}" for x in np.mean(rows, 0)) + " |")


if __name__ == "__main__":
    main()

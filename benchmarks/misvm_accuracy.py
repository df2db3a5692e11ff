"""Cross-validated accuracy of mi-SVM and MI-SVM at fixed settings, beside the paper's.

python benchmarks/misvm_accuracy.py [--repeats 3]
"""

import argparse

import numpy as np
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler

from bagwise import BagMISVM, InstanceMISVM, InstanceWise
from bagwise.datasets import fetch

# mi-SVM and MI-SVM in Andrews, Tsochantaridis and Hofmann (2002).
PUBLISHED = {
    "musk1": (87.4, 77.9),
    "elephant": (82.2, 81.4),
    "tiger": (78.4, 84.0),
    "tst1": (93.6, 93.9),
    "tst2": (78.2, 84.5),
    "tst3": (87.0, 82.2),
    "tst4": (82.8, 82.4),
    "tst7": (81.3, 78.0),
    "tst9": (67.5, 60.2),
    "tst10": (79.6, 79.5),
}


def pipeline(method, name, init):
    if name == "musk1":
        return make_pipeline(InstanceWise(StandardScaler()), method(C=10, gamma=1 / 166, init=init))
    if name.startswith("tst"):
        return make_pipeline(InstanceWise(Normalizer()), method(C=1, kernel="linear", init=init))
    return method(C=0.1, kernel="linear", init=init)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=repeats, random_state=0)
    print('| | mi-SVM | `init="paper"` | Published | MI-SVM | `init="paper"` | Published |')
    print("|---" + "|--:" * 6 + "|")
    table = []
    for name, published in PUBLISHED.items():
        data, cells = fetch(name), []
        for method, figure in zip((InstanceMISVM, BagMISVM), published, strict=True):
            for init in ("auto", "paper"):
                model = pipeline(method, name, init)
                cells.append(100 * cross_val_score(model, data.bags, data.labels, cv=folds).mean())
            cells.append(figure)
        table.append(cells)
        print(f"| {name} | " + " | ".join(f"{cell:.1f}" for cell in cells) + " |", flush=True)
    for title, rows in [("Mean of the first three", table[:3]), ("Mean of TREC9", table[3:])]:
        print(f"| {title} | " + " | ".join(f"{cell:.1f}" for cell in np.mean(rows, axis=0)) + " |")


if __name__ == "__main__":
    main()

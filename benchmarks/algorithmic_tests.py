"""Raff and Holt's three algorithmic unit tests (NeurIPS 2023), run on every estimator.

Each test offers a shortcut in training that the multiple-instance assumption forbids, and reverses
it in testing. A model that took the shortcut has a training AUC above 0.5 and a test AUC below.

    python benchmarks/algorithmic_tests.py [MODEL ...] [--bags 200]

Results are kept in benchmarks/results/, so an interrupted run goes on where it stopped.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bagwise import InstanceWise
from bagwise.catalog import ESTIMATORS, estimator_class

N_FEATURES = 16
INCONCLUSIVE_BELOW = 0.6
RESULTS = Path(__file__).parent / "results" / "algorithmic_tests"


def draw(rng, mean, deviation, fewest=1, most=1):
    return rng.normal(mean, deviation, (rng.integers(fewest, most + 1), N_FEATURES))


def poison(rng):
    return draw(rng, -10, 0.1)


def single_concept(rng, positive, training):
    """Test 1. The poison marks negative bags in training, and positive ones in testing."""
    parts = [poison(rng)] if positive != training else []
    if not positive:
        return [*parts, draw(rng, 0, 1, most=9)]
    signals = [draw(rng, *rng.choice([(0, 3), (1, 1)])) for _ in range(rng.integers(1, 4))]
    return [*parts, *signals, draw(rng, 0, 1, most=4)]


def two_concepts(rng, positive, training):
    """Test 2. A positive bag has both concepts, and the poison changes sides as in test 1."""
    is_poisoned = positive != training or (positive and rng.random() < 0.1)
    parts = [draw(rng, 0, 1, most=4), *([poison(rng)] if is_poisoned else [])]
    if positive:
        return [*parts, draw(rng, 2, 0.1, most=4), draw(rng, 3, 0.1, most=4)]
    return [*parts, draw(rng, rng.choice([2, 3]), 0.1)]


def false_frequency(rng, positive, training):
    """Test 3. In testing, a negative bag has one concept many times over."""
    background = draw(rng, 0, 1, most=9)
    if positive:
        return [background, draw(rng, -2, 0.1), draw(rng, 2, 0.1)]
    if training:
        return [background, draw(rng, rng.choice([-2, 2]), 0.1)]
    return [background, draw(rng, -2 if rng.random() < 4 / 9 else 2, 0.1, 35, 39)]


TESTS = {1: single_concept, 2: two_concepts, 3: false_frequency}


def areas_under_curve(name, test, n_bags):
    """The training and test AUC of an estimator with its defaults."""
    rng = np.random.default_rng(0)
    labels = np.arange(n_bags) % 2
    train, held_out = (
        [rng.permutation(np.vstack(TESTS[test](rng, bool(label), training))) for label in labels]
        for training in (True, False)
    )
    model = estimator_class(name)()
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    if not model._needs_raw_units:
        model = make_pipeline(InstanceWise(StandardScaler()), model)
    model.fit(train, labels)
    return [roc_auc_score(labels, model.decision_function(bags)) for bags in (train, held_out)]


def verdict(training_auc, test_auc):
    if training_auc < INCONCLUSIVE_BELOW:
        return "inconclusive"
    return "fails" if test_auc < 0.5 else "passes"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="*", default=list(ESTIMATORS))
    parser.add_argument("--bags", type=int, default=200, help="training bags, and test bags")
    arguments = parser.parse_args()
    RESULTS.mkdir(parents=True, exist_ok=True)
    print("| Model | Test 1 | Test 2 | Test 3 |\n|---|---|---|---|")
    for name in arguments.models:
        result = RESULTS / f"{name}-{arguments.bags}.json"
        if not result.exists():
            areas = [areas_under_curve(name, test, arguments.bags) for test in TESTS]
            result.write_text(json.dumps(areas))
        cells = [
            f"{verdict(training, test)} ({training:.2f}, {test:.2f})"
            for training, test in json.loads(result.read_text())
        ]
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

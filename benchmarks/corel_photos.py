"""From COREL photographs to their class, with hand-crafted and deep region features.

    python benchmarks/corel_photos.py PHOTOS distributed regions deep both
    python benchmarks/corel_photos.py PHOTOS deep --network resnet50.a1_in1k --model bag-misvm
    python benchmarks/corel_photos.py PHOTOS --time
    python benchmarks/corel_photos.py PHOTOS --fine-tune 3

PHOTOS has a folder per class, in which N.jpg is bag N + 1 of the corel2000 set; "distributed"
means that set's features for the same photographs. Accuracy is that of stratified
cross-validation, with the models' default parameters. The defaults of the deep front end were
chosen on the first 15 photographs of each class, so the others are also scored by themselves.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bagwise import InstanceWise
from bagwise.catalog import estimator_class
from bagwise.datasets import fetch
from bagwise.image import BalancedScaler, DeepRegionFeatures, RegionFeatures

N_DEVELOPMENT = 15


def bags_of(kind, paths, numbers, network, context):
    if kind == "distributed":
        return fetch("corel2000").bags[numbers]
    if kind == "regions":
        return RegionFeatures().transform(paths)
    return DeepRegionFeatures(network, context=context, hand_crafted=kind == "both").fit_transform(
        paths
    )


def score(kind, bags, labels, is_fresh, name, n_folds):
    estimator = estimator_class(name)()
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=0)
    scaler = BalancedScaler() if kind == "both" else InstanceWise(StandardScaler())
    folds = StratifiedKFold(n_folds, shuffle=True, random_state=0)
    correct = cross_val_predict(make_pipeline(scaler, estimator), bags, labels, cv=folds) == labels
    others = f", {correct[is_fresh].mean():.1%} of the others" if is_fresh.any() else ""
    print(f"{kind:12}{name:16}{correct.mean():.1%} of {len(bags)}{others}", flush=True)


def time_extraction(paths, network):
    """CPU seconds, over all threads, so this is the time on one core."""
    steps = {
        "regions": RegionFeatures(cache=False),
        network: DeepRegionFeatures(network, cache=False, device="cpu"),
    }
    for (name, step), sample in zip(steps.items(), (paths[::3], paths[::30]), strict=True):
        step.fit_transform(sample[:1])
        started = time.process_time()
        step.transform(sample)
        print(f"{name}: {(time.process_time() - started) / len(sample):.3f} s a photograph")


def fine_tune(paths, labels, network, epochs):
    """The paper's rate is meant for thousands of steps, so a larger one is shown too."""
    paths, labels = paths[::15], labels[::15]
    for rate in (1e-4, 1e-2):
        step = DeepRegionFeatures(network, fine_tune=epochs, learning_rate=rate, random_state=0)
        losses = step.fit(paths, labels).loss_curve_.round(4).tolist()
        print(f"Loss by epoch on {len(paths)} photographs, at a rate of {rate}: {losses}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photos", type=Path)
    parser.add_argument("features", nargs="*", help="distributed, regions, deep or both")
    parser.add_argument("--model", nargs="+", default=["mildms"])
    parser.add_argument("--network", default=DeepRegionFeatures().network)
    parser.add_argument("--context", type=float, default=DeepRegionFeatures().context)
    parser.add_argument("--folds", type=int, default=10)
    parser.add_argument("--development", action="store_true", help="only those first 15")
    parser.add_argument("--time", action="store_true")
    parser.add_argument("--fine-tune", type=int, metavar="EPOCHS")
    options = parser.parse_args()
    if unknown := set(options.features) - {"distributed", "regions", "deep", "both"}:
        parser.error(f"unknown features: {unknown}")
    paths = sorted(options.photos.glob("*/*.jpg"), key=lambda path: int(path.stem))
    if options.development:
        paths = [path for path in paths if int(path.stem) % 100 < N_DEVELOPMENT]
    numbers = np.array([int(path.stem) for path in paths])
    labels = np.array([path.parent.name for path in paths])
    if options.time:
        time_extraction(paths, options.network)
    if options.fine_tune:
        fine_tune(paths, labels, options.network, options.fine_tune)
    for kind in options.features:
        bags = bags_of(kind, paths, numbers, options.network, options.context)
        for name in options.model:
            score(kind, bags, labels, numbers % 100 >= N_DEVELOPMENT, name, options.folds)


if __name__ == "__main__":
    main()

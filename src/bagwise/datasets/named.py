"""The benchmarks of the multiple-instance literature, by name."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from bagwise.bags import Bags, Dataset
from bagwise.datasets.digits import load_digit_bags
from bagwise.datasets.download import cached_files
from bagwise.segments import segment_split

COREL_CLASSES = (
    *("africa", "beach", "buildings", "buses", "dinosaurs", "elephants", "flowers", "horses"),
    *("mountains", "food", "dogs", "lizards", "fashion", "sunsets", "cars", "waterfalls"),
    *("antiques", "battleships", "skiing", "desserts"),
)


def _musk1(path: Path) -> Dataset:
    cells = np.loadtxt(path, dtype=str, delimiter=",")
    bags = Bags.from_groups(cells[:, 2:-1], cells[:, 0], metadata={"id": cells[:, 1]})
    return Dataset(bags, (cells[bags.offsets[:-1], -1] == "1.").astype(np.int64))


def _numbered_bags(instances: Path, bag_ids: Path) -> Bags:
    matrix = np.ascontiguousarray(loadmat(instances)["X"])
    return Bags.from_groups(matrix, loadmat(bag_ids)["Bag2"].ravel().astype(np.int64))


def _musk2(instances: Path, bag_ids: Path, labels: Path) -> Dataset:
    positive = loadmat(labels)["bagI"].ravel() == 1
    return Dataset(_numbered_bags(instances, bag_ids), positive.astype(np.int64))


def _corel(instances: Path, bag_ids: Path) -> Dataset:
    return Dataset(_numbered_bags(instances, bag_ids), np.repeat(COREL_CLASSES, 100))


def _andrews(path: Path, *, dense: bool) -> Dataset:
    variables = loadmat(path, spmatrix=False)
    features = variables["features"].toarray(order="C") if dense else variables["features"]
    bags = Bags.from_groups(features, variables["bag_ids"].ravel().astype(np.int64))
    positive = variables["labels"].toarray().ravel()[bags.offsets[:-1]] > 0
    return Dataset(bags, positive.astype(np.int64))


def _birds(features: Path, bag_labels: Path, instance_labels: Path, class_names: Path) -> Dataset:
    table = np.loadtxt(features, delimiter=",", skiprows=1)
    bags = Bags.from_groups(table[:, 1:], table[:, 0].astype(np.int64))
    codes = [line.split()[1] for line in class_names.read_text(encoding="utf-8").splitlines()]
    heard = np.zeros((len(bags), len(codes)), dtype=np.int64)
    for row, line in enumerate(bag_labels.read_text(encoding="utf-8").splitlines()[1:]):
        heard[row, [int(species) - 1 for species in line.split(",")[1:]]] = 1
    species = np.loadtxt(instance_labels, dtype=np.int64, delimiter=",", skiprows=1, usecols=1)
    columns = np.where(species > 0, species - 1, -1)
    return Dataset(
        bags,
        heard,
        instance_labels=segment_split(columns, bags.offsets),
        label_names=np.array(codes),
    )


_MUSK = "Molecules as bags of conformations (Dietterich, Lathrop and Lozano-Pérez, 1997)."
_ANDREWS = "(Andrews, Tsochantaridis and Hofmann, 2002)"
_BENCHMARKS: dict[str, tuple[Callable[..., Dataset], str]] = {
    "musk1": (_musk1, _MUSK),
    "musk2": (_musk2, _MUSK),
    **dict.fromkeys(
        ("elephant", "fox", "tiger"),
        (partial(_andrews, dense=True), f"Photographs as bags of segments {_ANDREWS}."),
    ),
    **dict.fromkeys(
        ("tst1", "tst2", "tst3", "tst4", "tst7", "tst9", "tst10"),
        (partial(_andrews, dense=False), f"TREC9 abstracts as bags of passages {_ANDREWS}."),
    ),
    "corel2000": (
        _corel,
        "Photographs as bags of regions (Chen, Bi and Wang, 2006); the files carry no labels, "
        "so the 20 classes are inferred from the order of the bags.",
    ),
    "birds": (_birds, "Forest recordings as bags of sounds (Briggs and others, H. J. Andrews)."),
}

NAMES = ("digits", *_BENCHMARKS)
"""Every name that `fetch` takes."""


def fetch(name: str) -> Dataset:
    """Load a named data set, downloading it on first use.

    Files are checked by hash and kept in the folder that the environment variable
    ``BAGWISE_DATA`` names, or else in the user's cache folder. When they are already there,
    nothing is written and no network is needed.

    Parameters
    ----------
    name : str
        One of `NAMES`. "digits" needs no download.

    Returns
    -------
    Dataset
        Two classes are labelled 0 and 1, and those of "corel2000" with words. "birds" has an
        indicator matrix, label names and instance labels. The "tst" sets are sparse.

    Examples
    --------
    >>> len(fetch("digits").bags)
    200
    """
    if name not in NAMES:
        raise ValueError(f"There is no data set named {name!r}; choose from {', '.join(NAMES)}.")
    if name == "digits":
        return load_digit_bags()
    load, credit = _BENCHMARKS[name]
    return replace(load(*cached_files(name)), notes=(credit,))

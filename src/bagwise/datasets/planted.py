"""Random bags with planted witnesses, where the truth about every instance is known."""

from typing import Any

import numpy as np

from bagwise.bags import Bags, Dataset
from bagwise.parameters import check_integer, check_number
from bagwise.segments import segment_offsets, segment_split


def make_bags(
    n_bags: int = 100,
    *,
    bag_size: int | tuple[int, int] = (5, 15),
    n_features: int = 10,
    n_witnesses: int = 1,
    shift: float = 4.0,
    positive_share: float = 0.5,
    dtype: Any = np.float64,
    random_state: Any = None,
) -> Dataset:
    """Make bags of standard normal noise, and move a few instances of each positive bag.

    The direction is always (1, ..., 1) / √n_features, so a model fitted on one set can be
    tested on another with another seed.

    Parameters
    ----------
    n_bags : int, default=100
    bag_size : int or (int, int), default=(5, 15)
        The size of every bag, or the least and the greatest.
    n_features : int, default=10
    n_witnesses : int, default=1
        How many instances of each positive bag are moved. Their positions are random.
    shift : float, default=4.0
        How far they are moved, in standard deviations.
    positive_share : float, default=0.5
    dtype : float64 or float32, default=float64
    random_state : int, Generator or RandomState, optional

    Returns
    -------
    Dataset
        With labels 0 and 1 in random order, and true instance labels.

    Examples
    --------
    >>> data = make_bags(20, bag_size=8, n_witnesses=2, random_state=0)
    >>> data.bags.n_instances, int(data.labels.sum()), int(sum(map(sum, data.instance_labels)))
    (160, 10, 20)
    """
    n_bags = check_integer("n_bags", n_bags)
    n_features = check_integer("n_features", n_features)
    least, greatest = _size_range(bag_size)
    if check_integer("n_witnesses", n_witnesses) > least:
        raise ValueError(f"{n_witnesses} witnesses do not fit in a bag of {least} instances.")
    shift = check_number("shift", shift)
    positive_share = check_number("positive_share", positive_share, at_least=0, at_most=1)
    if np.dtype(dtype) not in (np.float32, np.float64):
        raise ValueError(f"dtype must be float32 or float64, not {np.dtype(dtype)}.")
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)

    random = np.random.default_rng(random_state)
    sizes = random.integers(least, greatest, n_bags, endpoint=True)
    offsets = segment_offsets(sizes)
    positive = random.permutation(n_bags) < round(positive_share * n_bags)
    is_witness = np.zeros(offsets[-1], dtype=bool)
    for start, size in zip(offsets[:-1][positive], sizes[positive], strict=True):
        is_witness[start + random.choice(size, n_witnesses, replace=False)] = True
    instances = random.standard_normal((offsets[-1], n_features), dtype=np.dtype(dtype))
    instances[is_witness] += shift / n_features**0.5
    return Dataset(
        Bags(instances, offsets),
        positive.astype(np.int64),
        instance_labels=segment_split(is_witness.astype(np.int64), offsets),
    )


def _size_range(bag_size: Any) -> tuple[int, int]:
    if np.shape(bag_size) != (2,):
        bag_size = (bag_size, bag_size)
    least = check_integer("bag_size", bag_size[0])
    return least, check_integer("The greatest bag_size", bag_size[1], at_least=least)

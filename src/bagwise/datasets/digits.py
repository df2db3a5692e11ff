"""Bags of handwritten digits: real data that needs no download."""

import numpy as np

from bagwise.bags import Bags, Dataset
from bagwise.parameters import check_integer
from bagwise.segments import segment_offsets, segment_split

N_BAGS = 200


def load_digit_bags(digit: int = 9) -> Dataset:
    """Bags of scikit-learn's 8 × 8 digit images, positive when one of them shows `digit`.

    There are 200 bags of 4 to 11 images, the same on every call. Half are positive and hold the
    digit once or twice. No image is used twice, so none can be on both sides of a split.

    Parameters
    ----------
    digit : int from 0 to 9, default=9

    Returns
    -------
    Dataset
        With labels 0 and 1 and true instance labels. An instance's ``id`` is its row in
        `sklearn.datasets.load_digits`.

    References
    ----------
    The images are Alpaydin and Kaynak's Optical Recognition of Handwritten Digits (UCI, 1998).

    Examples
    --------
    >>> data = load_digit_bags()
    >>> len(data.bags), data.bags.n_features, int(data.labels.sum())
    (200, 64, 100)
    """
    from sklearn.datasets import load_digits

    if check_integer("digit", digit, at_least=0) > 9:
        raise ValueError(f"digit must be from 0 to 9, not {digit}.")
    digits = load_digits()
    # Unlike Generator's, RandomState's stream is the same in every version of NumPy.
    random = np.random.RandomState(0)
    sizes = random.randint(4, 12, N_BAGS)
    n_shown = random.permutation(np.resize([0, 1, 0, 2], N_BAGS))
    is_shown = np.concatenate(
        [random.permutation(size) < count for size, count in zip(sizes, n_shown, strict=True)]
    )
    images = np.empty(len(is_shown), dtype=np.int64)
    for side in (True, False):
        pool = random.permutation(np.flatnonzero((digits.target == digit) == side))
        images[is_shown == side] = pool[: (is_shown == side).sum()]
    bags = Bags(
        digits.data[images],
        segment_offsets(sizes),
        ids=np.arange(N_BAGS),
        feature_names=digits.feature_names,
        metadata={"id": images},
    )
    return Dataset(
        bags,
        (n_shown > 0).astype(np.int64),
        instance_labels=segment_split(is_shown.astype(np.int64), bags.offsets),
        notes=(f"Bags of handwritten digits, positive when they hold a {digit}.",),
    )

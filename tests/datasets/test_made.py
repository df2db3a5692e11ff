import numpy as np
import pytest
from sklearn.datasets import load_digits

from bagwise.datasets import fetch, load_digit_bags, make_bags


@pytest.mark.parametrize("digit", range(10))
def test_digit_bags_use_each_image_once_and_tell_the_truth(digit):
    data, digits = load_digit_bags(digit), load_digits()
    images = data.bags.metadata["id"]
    assert len(set(images)) == len(images)
    np.testing.assert_array_equal(data.bags.instances, digits.data[images])
    truth = np.concatenate(data.instance_labels)
    np.testing.assert_array_equal(truth, digits.target[images] == digit)
    assert data.labels.tolist() == [each.max() for each in data.instance_labels]


def test_digit_bags_never_change():
    np.testing.assert_array_equal(fetch("digits").bags.instances, load_digit_bags().bags.instances)


def test_witnesses_are_shifted_and_anywhere():
    data = make_bags(2000, bag_size=(4, 6), n_witnesses=2, positive_share=0.25, random_state=0)
    assert set(data.bags.sizes) == {4, 5, 6}
    assert data.labels.sum() == 500
    assert [each.sum() for each in data.instance_labels] == (2 * data.labels).tolist()
    is_witness = np.concatenate(data.instance_labels) == 1
    along = data.bags.instances.sum(axis=1) / np.sqrt(10)
    assert along[is_witness].mean() == pytest.approx(4, abs=0.15)
    assert along[~is_witness].mean() == pytest.approx(0, abs=0.05)
    places = np.concatenate([np.flatnonzero(each) for each in data.instance_labels])
    assert np.bincount(places)[:4].min() > 170


@pytest.mark.parametrize("seed", [int, np.random.RandomState, np.random.default_rng])
def test_a_seed_gives_the_same_bags(seed):
    one, other = (make_bags(dtype=np.float32, random_state=seed(3)).bags for _ in range(2))
    assert one.instances.dtype == np.float32
    np.testing.assert_array_equal(one.instances, other.instances)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"bag_size": (5, 3)}, "greatest bag_size"),
        ({"bag_size": 2, "n_witnesses": 3}, "do not fit"),
        ({"positive_share": 2}, "positive_share"),
        ({"dtype": int}, "dtype"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        make_bags(**arguments)

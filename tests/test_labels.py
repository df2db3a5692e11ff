import numpy as np
import pandas as pd
import pytest

from bagwise import Bags
from bagwise.labels import as_labels, positive_index

BAGS = Bags(np.zeros((3, 1)), [0, 1, 2, 3], ids=["a", "b", "c"])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("positive", "negative"),
    [
        (1, -1),
        (True, False),
        ("10", "9"),
        ("active", "inactive"),
        ("Active", "decoy"),
        ("case", "control"),
        ("musk", "non-musk"),
        ("MUSK", "NON_MUSK"),
        ("melanoma", "normal"),
        ("not normal", "normal"),
        ("malignant", "benign"),
        ("+", "-"),
    ],
)
def test_the_positive_label_is_recognised(positive, negative):
    classes = np.unique([positive, negative])
    assert classes[positive_index(classes)] == positive


def test_other_words_take_the_last_with_a_warning():
    with pytest.warns(UserWarning, match="'dog'.*pos_label"):
        assert positive_index(np.array(["cat", "dog"])) == 1


def test_a_named_positive_label_wins_and_must_exist():
    assert positive_index(np.array(["active", "inactive"]), "inactive") == 1
    with pytest.raises(ValueError, match="'Active' is not one of"):
        positive_index(np.array(["active", "inactive"]), "Active")


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["x", np.nan, "y"], "Bag 'b' has no label"),
        (["x", None, "y"], "Bag 'b' has no label"),
        (pd.array([0, 1, None], dtype="Int64"), "Bag 'c' has no label"),
        ([0, "1", 1], "cannot mix"),
        ([0.0, 0.5, 1.0], "Bag 'b'.*measurement"),
        ([[0, 1], [2, 0], [0, 0]], "bag 'b' has"),
    ],
)
def test_a_bad_label_is_named(labels, message):
    with pytest.raises(ValueError, match=message):
        as_labels(labels, BAGS)


def test_lists_of_labels_point_to_an_indicator_matrix():
    with pytest.raises(ValueError, match="MultiLabelBinarizer"):
        as_labels([[0, 2], [1], []], BAGS)


@pytest.mark.filterwarnings("error")
def test_a_series_in_another_order_than_the_bags_warns():
    labels = pd.Series([0, 1, 1], index=["c", "a", "b"])
    with pytest.warns(UserWarning, match="by position"):
        as_labels(labels, BAGS)
    assert as_labels(labels.loc[BAGS.ids], BAGS).tolist() == [1, 1, 0]


def test_a_label_repeated_for_each_instance_warns():
    with pytest.warns(UserWarning, match="All columns"):
        as_labels([[0, 0], [1, 1], [0, 0]], BAGS)


def test_renumbered_labels_are_explained():
    with pytest.raises(ValueError, match="y == 'active'"):
        positive_index(np.array([0, 1]), "active")

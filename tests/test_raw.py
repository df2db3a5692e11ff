import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import train_test_split

from bagwise.raw import Documents, Images


def test_scikit_learn_splits_items_with_their_ids():
    documents = Documents([f"text {n}" for n in range(10)], ids=range(10))
    for part in train_test_split(documents, random_state=0):
        assert isinstance(part, Documents)
        assert list(part) == [f"text {n}" for n in part.ids]


def test_equal_arrays_stay_separate_items():
    images = Images(np.zeros((3, 8, 8, 3), np.uint8))
    assert np.asarray(images).shape == images.shape == (3,)
    assert images[[True, False, True]][1].shape == (8, 8, 3)


def test_a_series_is_taken_by_position():
    assert Documents(pd.Series(["one", "two"], index=[1, 0]))[0] == "one"


def test_a_file_saved_on_windows_reads_like_a_clean_one(tmp_path):
    (tmp_path / "a.1.txt").write_bytes("\ufeffcafé\r\nau lait".encode())
    documents = Documents([tmp_path / "a.1.txt"])
    assert (documents[0], documents.ids.tolist()) == ("café\nau lait", ["a.1"])


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (b" \n", "is empty"),
        ("café".encode("latin-1"), "UTF-8"),
        ("text".encode("utf-16"), "UTF-8"),
        ("text".encode("utf-16-le"), "UTF-8"),
    ],
)
def test_an_unusable_file_is_named(tmp_path, content, fault):
    (tmp_path / "odd.txt").write_bytes(content)
    with pytest.raises(ValueError, match=f"odd.txt.*{fault}"):
        Documents([tmp_path / "odd.txt"])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Documents("one text"), "put one document in a list"),
        (lambda: Documents(["a", np.nan], ids=["x", "y"]), "'y' is nan"),
        (lambda: Documents(["a", ""]), "Document 1 is empty"),
        (lambda: Documents(["a"], ids=[1, 2]), "2 ids for 1"),
        (lambda: Documents(pd.DataFrame({"text": ["a"]})), "its text column"),
        (lambda: Images("photo.jpg"), "put one image in a list"),
        (lambda: Images(np.zeros((8, 8, 3))), "if it is one image"),
        (lambda: Images._of(Documents(["a"])), "takes images, but got documents"),
        (lambda: Images._of([]), "no images"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_file_names_that_repeat_get_their_folders():
    assert Images(["pets/cats/1.jpg", "pets/dogs/1.png"]).ids.tolist() == ["cats/1", "dogs/1"]

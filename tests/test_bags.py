import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler

from bagwise import BagMISVM, Bags, Dataset, InstanceWise, instance_scores, segments, witnesses
from bagwise.datasets import make_bags

sizes = st.lists(st.integers(1, 4), min_size=1, max_size=6)


@given(sizes, st.data(), st.sampled_from([np.asarray, sparse.csr_array]))
def test_indexing_matches_a_list_of_matrices(sizes, data, storage):
    rng = np.random.default_rng(0)
    arrays = np.fromiter((rng.normal(size=(size, 2)) for size in sizes), object)
    count = len(arrays)
    key = data.draw(
        st.slices(count)
        | st.lists(st.integers(-count, count - 1), min_size=1)
        | st.lists(st.booleans(), min_size=count, max_size=count)
    )
    chosen = Bags.from_arrays(map(storage, arrays), ids=np.arange(count))[key, ...]
    np.testing.assert_array_equal(chosen.ids, np.arange(count)[key])
    for bag, expected in zip(chosen, arrays[key], strict=True):
        np.testing.assert_array_equal(sparse.csr_array(bag).toarray(), expected)


@given(st.lists(st.sampled_from(["007", "7", "NA", "b"]), min_size=1, max_size=12))
def test_groups_keep_the_order_of_first_appearance(ids):
    rows = np.arange(len(ids))
    bags = Bags.from_groups(rows[:, None], ids, metadata={"id": rows})
    assert bags.ids.tolist() == list(dict.fromkeys(ids))
    for name, bag in zip(bags.ids, bags, strict=True):
        assert bag[:, 0].tolist() == [row for row in rows if ids[row] == name]
    np.testing.assert_array_equal(bags.metadata["id"], bags.instances[:, 0])


@given(sizes)
def test_segment_operations_match_loops(sizes):
    offsets = segments.segment_offsets(sizes)
    values = np.random.default_rng(0).integers(3, size=(offsets[-1], 2)).astype(float)
    parts = segments.segment_split(values, offsets)
    for name in ("max", "min", "sum", "mean"):
        expected = [getattr(part, name)(axis=0) for part in parts]
        np.testing.assert_allclose(getattr(segments, f"segment_{name}")(values, offsets), expected)
    within = segments.segment_argmax(values, offsets) - offsets[:-1, None]
    np.testing.assert_array_equal(within, [part.argmax(axis=0) for part in parts])


def test_a_memory_map_is_not_copied(tmp_path):
    np.save(tmp_path / "x.npy", np.random.default_rng(0).normal(size=(8, 2)).astype(np.float32))
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    bags = Bags(mapped, [0, 2, 4, 6, 8])
    assert np.shares_memory(bags[1:].instances, mapped)
    for kernel in ("linear", "rbf"):
        assert BagMISVM(kernel=kernel).fit(bags, [0, 1, 0, 1]).predict(bags).shape == (4,)


def test_bags_of_one_size_are_still_a_flat_array_of_objects():
    assert np.asarray(Bags.from_arrays(np.zeros((3, 2, 2)))).shape == (3,)


def test_frames_are_matched_by_column_name():
    first = pd.DataFrame({"a": [1.0], "b": [2.0]})
    assert Bags.from_arrays([first, first[["b", "a"]]]).instances.tolist() == [[1, 2], [1, 2]]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Bags(np.ones((3, 1)), [0, 2]), "offsets"),
        (lambda: Bags(np.ones((3, 1)), [0, 4, 3]), "offsets"),
        (lambda: Bags(np.ones((3, 1)), [0, 1.5, 3]), "offsets"),
        (lambda: Bags(np.ones((3, 1)), [0, 3, 3], ids=["a", "b"]), "Bag 'b' is empty"),
        (lambda: Bags(np.ones((1, 2)), [0, 1], feature_names=["a", "a"]), "named 'a'"),
        (lambda: Bags.from_arrays([[[1]], []]), "Bag 1 is empty"),
        (lambda: Bags.from_arrays([[[1]], [[1, 2]]]), "Bag 1 has 2 features"),
        (lambda: Bags.from_arrays([[[1]], [["x"]]]), "Bag 1 is not a matrix of numbers"),
        (lambda: Bags.from_groups(np.ones((2, 1)), ["a", None]), "Row 1 has no bag id"),
        (lambda: Bags.from_groups(np.ones((2, 1)), ["a"]), "1 bag ids for 2 rows"),
        (lambda: Dataset(Bags([[1]], [0, 1]), labels=[0, 1]), "2 labels for 1 bags"),
    ],
)
def test_bad_input_is_named(build, message):
    with pytest.raises(ValueError, match=message):
        build()


class TestInstanceWise:
    data = make_bags(30, shift=8, random_state=0)

    def test_equals_the_transformer_on_the_instances(self):
        bags = self.data.bags
        reduced = InstanceWise(PCA(2)).fit_transform(bags)
        np.testing.assert_allclose(reduced.instances, PCA(2).fit_transform(bags.instances))
        np.testing.assert_array_equal(reduced.offsets, bags.offsets)

    def test_a_supervised_transformer_gets_each_bags_label(self):
        bags = [[[0.0, 1.0], [1.0, 1.1]], [[0.0, 5.0], [1.1, 5.1]]]
        chosen = InstanceWise(SelectKBest(k=1)).fit_transform(bags, [0, 1])
        assert chosen.instances[:, 0].tolist() == [1.0, 1.1, 5.0, 5.1]

    @pytest.mark.parametrize("transformer", [StandardScaler(), Normalizer()])
    @pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity")])
    def test_a_bad_value_is_named_through_a_pipeline(self, transformer, value, word):
        bags = [np.ones((2, 2)), np.array([[1, 1], [1, value]])]
        with pytest.raises(ValueError, match=f"Bag 1 has {word} in instance 1, feature 1"):
            make_pipeline(InstanceWise(transformer), BagMISVM()).fit(bags, [0, 1])

    @pytest.mark.parametrize("form", [lambda bags: bags, list])
    def test_works_in_searches_and_cross_validation(self, form):
        bags, labels = form(self.data.bags), self.data.labels
        pipeline = make_pipeline(InstanceWise(StandardScaler()), BagMISVM())
        grid = {"instancewise__transformer__with_mean": [True, False], "bagmisvm__C": [1, 10]}
        search = clone(GridSearchCV(pipeline, grid, cv=2, error_score="raise"))
        assert cross_val_score(search, bags, labels, cv=3).mean() > 0.9
        scores = instance_scores(search.fit(bags, labels), bags)
        np.testing.assert_allclose([each.max() for each in scores], search.decision_function(bags))
        assert witnesses(search, bags).tolist() == [each.argmax() for each in scores]

    def test_features_are_found_by_name(self):
        frame = pd.DataFrame({"logP": [1.0, 3.0], "Mass": [10.0, 30.0]})
        scaler = InstanceWise(StandardScaler()).fit([frame])
        shuffled = frame.assign(other=5.0).rename(columns=str.upper)[["MASS", "OTHER", "LOGP"]]
        assert scaler.transform([shuffled]).instances.tolist() == [[-1, -1], [1, 1]]
        with pytest.raises(ValueError, match="'Mass'"):
            scaler.transform([frame[["logP"]]])

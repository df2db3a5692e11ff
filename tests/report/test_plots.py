import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from bagwise import report
from bagwise.report.heat import MAX_CELLS, heat_grid


@pytest.fixture
def ax():
    return Figure().subplots()


def test_accuracy_is_drawn_for_each_model(results, ax):
    assert report.plot_accuracy(results, ax) is ax
    means = [line.get_xdata()[0] for line in ax.lines if line.get_marker() == "o"]
    assert means == pytest.approx([100 * result.accuracy for result in results])


def test_each_model_has_a_named_curve(results, ax):
    report.plot_roc(results, ax)
    assert [text.get_text() for text in ax.get_legend().texts] == ["_<u>linear", "bag-misvm"]
    assert np.array_equal(ax.lines[1].get_ydata(), results[0].roc()[1])


def test_the_confusion_matrix_has_true_classes_down_the_side(results, ax):
    report.plot_confusion(results[0], ax)
    counts = results[0].confusion.to_numpy()
    assert counts[0, 1] != counts[1, 0]
    assert {text.get_position()[::-1]: int(text.get_text()) for text in ax.texts} == dict(
        np.ndenumerate(counts)
    )


def test_witnesses_are_drawn_in_order_of_bag_score(explanation, ax):
    report.plot_bag_scores(explanation, ax)
    places, scores = ax.collections[1].get_offsets().T
    assert scores[np.argsort(places)].tolist() == sorted(set(explanation["bag_score"]))[::-1]


def test_a_bags_scores_are_drawn_as_bars_and_in_place(explanation, ax):
    rows = explanation[explanation["bag"] == "slide 3"]
    bars = report.plot_instance_scores(explanation, "slide 3", Figure().subplots()).patches
    assert [bar.get_height() for bar in bars] == rows["score"].tolist()
    (image,) = report.plot_heat_map(explanation, "slide 3", ax).images
    assert np.array_equal(image.get_array(), rows["score"].to_numpy().reshape(3, 4))
    assert np.array_equal(ax.lines[0].get_xydata(), rows.loc[rows["witness"], ["x", "y"]])


def test_a_missing_bag_or_missing_coordinates_are_named(explanation, ax):
    with pytest.raises(ValueError, match="no bag 'slide 99'"):
        report.plot_heat_map(explanation, "slide 99", ax)
    with pytest.raises(ValueError, match="needs coordinates"):
        report.plot_heat_map(explanation.drop(columns="x"), "slide 3", ax)


def test_tissue_tiled_from_different_corners_gets_a_cell_a_patch():
    x = np.r_[0, 256, 512, 2563, 2819, 3075]
    grid = heat_grid(pd.DataFrame({"x": x, "y": [0, 0, 0, 3, 3, 3], "score": np.arange(6.0)}))
    assert grid.scores.shape == (1, 13)
    assert np.flatnonzero(~np.isnan(grid.scores)).tolist() == [0, 1, 2, 10, 11, 12]


def test_far_apart_patches_are_coarsened_and_keep_the_top_score():
    grid = heat_grid(pd.DataFrame({"x": [0, 1, 1e12], "y": [0, 0, 1e12], "score": [5.0, 1, 2]}))
    assert grid.scores.shape == (MAX_CELLS, MAX_CELLS)
    assert (grid.scores[0, 0], grid.witness) == (5, (0, 0))

"""The files that the manual shows are read as it says."""

import re
from pathlib import Path

import pytest

from bagwise import read

MANUAL = Path(__file__).parents[2] / "docs" / "your-data.md"


@pytest.mark.parametrize(
    ("name", "sizes", "n_features", "labels"),
    [
        ("conformers.csv", [2, 2], 2, ["yes", "no"]),
        ("headerless.csv", [2, 1, 2], 2, [1, 0, 0]),
        ("bags.arff", [2, 1], 1, [1, 0]),
        ("flat.dat", [2, 1], 1, [1, 0]),
        ("musk.data", [2, 1], 1, [1, 0]),
        ("segments.txt", [2, 1, 1], 2, [1, 0, 0]),
        ("passages.svm", [2, 1], 2071, [1, -1]),
    ],
)
def test_example(tmp_path, name, sizes, n_features, labels):
    example = r"(?m)^`(\w+\.\w+)`.*:\n\n```\n([^`]*)```"
    for shown, text in re.findall(example, MANUAL.read_text(encoding="utf-8")):
        (tmp_path / shown).write_text(text)
    data = read(tmp_path / name)
    assert data.bags.sizes.tolist() == sizes
    assert data.bags.n_features == n_features
    assert data.labels.tolist() == labels

import csv
import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bagwise.report import write_csv


def cells(texts, delimiter=","):
    write_csv(pd.DataFrame({"bag": texts, "score": -1.5}), file := io.StringIO(newline=""))
    return list(csv.reader(io.StringIO(file.getvalue(), newline=""), delimiter=delimiter))[1:]


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "-1+1", "-)-x"])
def test_a_formula_gets_an_apostrophe(text):
    assert cells([text]) == [[f"'{text}", "-1.5"]]


@pytest.mark.parametrize(
    "text", ["007", "NA", "-1", "+1", "-2.5e3", "+", "-", "a=b", 'é, "x"', "a\rb"]
)
def test_other_text_is_kept(text):
    assert cells([text]) == [[text, "-1.5"]]


@given(st.text('=@;,"\t\r\n aA1', min_size=1, max_size=8), st.sampled_from(",;\t"))
def test_no_cell_starts_a_formula_whatever_the_spreadsheet_splits_on(text, delimiter):
    for row in cells([text], delimiter):
        assert not any(cell.lstrip().startswith(("=", "@")) for cell in row)
    assert cells([text])[0][0].replace("'", "") == text

import csv
import io

import pandas as pd
import pytest

import mboost_py as mb
from mboost_py.inspection.summary_tables import Summary
from support import as_in_r


def cells(summary):
    return list(csv.reader(io.StringIO(summary.as_csv(), newline="")))


def test_a_term_is_one_cell():
    formula = "DEXfat ~ bols(age, waistcirc) + bbs(hipcirc, df = 3) + bols(kneebreadth, elbowbreadth)"
    rows = cells(as_in_r.gamboost(formula, mb.datasets.load("bodyfat")).summary())
    assert ["Formula:", formula] in rows
    terms = formula.removeprefix("DEXfat ~ ").split(" + ")
    header = rows[rows.index([]) + 1]
    assert [len(row) for row in rows if row and row[0] in terms] == [len(header)] * 3


@pytest.mark.parametrize(
    ("text", "want"),
    [(text, "'" + text) for text in ("=1+1", "+a", "-2+3", "@a", "\t=1", " =1")]
    + [(text, text) for text in ('a, "b"', "a\nb", "a\rb", "a;=b", "-1.5e-07", "100%")],
)
def test_text_stays_text_and_numbers_stay_numbers(text, want):
    table = pd.DataFrame({text: [-1.5], "kind": [text]}, index=[text])
    rows = cells(Summary(text, {"Fact": text}, table, [text]))
    assert rows == [[want], ["Fact:", want], [], ["", want, "kind"], [want, "-1.5", want], [], [want]]

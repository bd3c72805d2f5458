"""Advice on a column of text, when it is followed, gives the values that were meant."""

import io
import re

import numpy as np
import pandas as pd
import pytest

import mboost_py as mb
from support import as_in_r


def data(cells, name="x"):
    return pd.DataFrame({name: cells * 4, "y": np.sin(np.arange(4 * len(cells)))})


def advice(cells, name="x"):
    with pytest.raises(mb.DataError) as caught:
        as_in_r.glmboost("y ~ .", data(cells, name))
    return str(caught.value)


@pytest.mark.parametrize(
    ("cells", "meant"),
    [
        (["01.01.2021", "13.02.2021"], ["2021-01-01", "2021-02-13"]),
        (["01.01.2021", "02.13.2021", "?"], ["2021-01-01", "2021-02-13", None]),
        (["1/2/2021 10:30", "13/2/2021 08:00"], ["2021-02-01 10:30", "2021-02-13 08:00"]),
        (["3 Jan 2021", "13 Feb 2021"], ["2021-01-03", "2021-02-13"]),
    ],
)
def test_dates(cells, meant):
    options = re.search(r"pd.to_datetime\(\.\.\., (.*?)\)", advice(cells))[1]
    assert eval(f"pd.to_datetime(cells, {options})").equals(pd.to_datetime(meant))


@pytest.mark.parametrize(
    ("cells", "meant"),
    [
        (["$1,200.50", "-$3"], [1200.5, -3]),
        (["5%", "7.5 %", "n/a"], [5, 7.5, np.nan]),
        (["1.200,50 €", "3 €"], [1200.5, 3]),
        (["1 200", "1\u00a0300,5"], [1200, 1300.5]),
        (["1'200", "3"], [1200, 3]),
        (["−1.5", "2"], [-1.5, 2]),
    ],
)
def test_numbers_with_signs(cells, meant):
    cure = re.search(r"convert it with (.*\))\. Otherwise", advice(cells))[1]
    np.testing.assert_array_equal(eval(cure, {"pd": pd, "column": pd.Series(cells)}), meant)


@pytest.mark.parametrize(
    ("cells", "meant"),
    [
        (["0,5", "1,25", "?"], [0.5, 1.25, np.nan]),
        (["1.200,5", "3"], [1200.5, 3]),
        (["1,200.5", "3"], [1200.5, 3]),
        (["1.200.000", "3.000"], [1_200_000, 3000]),
    ],
)
def test_numbers_with_separators(cells, meant):
    options = re.search(r"read the file with (.*)\. Otherwise", advice(cells))[1].replace(", and ", ", ")
    read = pd.read_csv(io.StringIO("\n".join(["x", *cells])), sep=";", **eval(f"dict({options})"))
    np.testing.assert_array_equal(read.x, meant)


@pytest.mark.parametrize(
    ("cells", "said"),
    [
        (["01.02.2021", "03.04.2021"], "format='%d.%m.%Y' or format='%m.%d.%Y'"),
        (["1,200", "3,400"], "decimal=',' or thousands=','"),
        (["<5", "7", "8"], "limits, such as '<5'"),
        (["1,5", "2.5"], "two styles"),
        (["1.1.99", "13.2.98"], "which part is the day"),
    ],
)
def test_nothing_is_guessed(cells, said):
    assert said in advice(cells)


@pytest.mark.parametrize("cells", [["1.2.3", "1.10.0"], ["10.0.0.1", "10.0.0.2"]])
def test_codes_with_dots_are_labels(cells):
    assert len(as_in_r.glmboost("y ~ x", data(cells)).terms) == 2


def test_the_way_to_leave_a_column_out_works():
    removal = re.search(r"leave it out with (.*)\.", advice(["1,5", "2"], "my id"))[1]
    model = as_in_r.glmboost(f"y ~ . {removal}", data(["1,5", "2"], "my id").assign(z=range(8)))
    assert list(model.terms) == ["Intercept", "z"]

"""A spreadsheet's row of totals is no observation."""

import numpy as np
import pandas as pd
import pytest

import mboost_py as mb

AIR = mb.datasets.load("airquality")
TOTALS = AIR.sum().to_frame().T


@pytest.mark.parametrize("fit", [mb.autoboost, mb.gamboost, mb.glmboostLSS])
@pytest.mark.parametrize(("parts", "place"), [([AIR, TOTALS], "last"), ([TOTALS, AIR], "first")])
def test_it_is_named(fit, parts, place):
    with pytest.raises(mb.DataError, match=f"The {place} value of 'Wind', 1523.5, is the sum"):
        fit("log(Wind) ~ Temp + Ozone" if fit is mb.autoboost else "Wind ~ Temp", pd.concat(parts, ignore_index=True))


@pytest.mark.parametrize("y", [[0, 1, 0, 1, 2], [1] * 20 + [900], [9, -8] * 9 + [9]])
def test_a_large_value_or_a_sum_by_chance_is_data(y):
    assert mb.glmboost("y ~ x", {"y": y, "x": np.arange(len(y))}, mstop=1).nobs == len(y)

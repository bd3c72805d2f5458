"""autoboost says which variables are monotone, and warns of a constraint that points against the data."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import mboost_py as mb

RNG = np.random.default_rng(0)
RATE, OTHER, NOISE = RNG.normal(size=(3, 600))
LOANS = pd.DataFrame(
    {
        "status": np.where(RNG.random(600) < expit(RATE + OTHER), "bad", "good"),
        "loss": RATE + OTHER + NOISE,
        "years": RNG.exponential(np.exp(-RATE - OTHER)),
        "rate": np.where(np.arange(600) < 30, np.nan, RATE),
        "grade": pd.cut(RATE, [-9, -1, 0, 1, 9], labels=list("dcba")),
        "other": OTHER,
    }
)


@pytest.mark.parametrize(
    ("formula", "monotone", "cause"),
    [
        ("status ~ rate + other", {"rate": "increasing"}, "probability of status = good clearly falls.*which class"),
        ("status ~ rate + grade", {"rate": "increasing"}, "'rate' must be increasing"),
        ("loss ~ grade + other", {"grade": "decreasing"}, "predictor of loss clearly rises"),
        ("Surv(years) ~ rate + other", {"rate": "decreasing"}, "'rate' must be decreasing"),
    ],
)
def test_a_constraint_that_flattens_a_clear_trend_gives_a_warning(formula, monotone, cause):
    with pytest.warns(mb.BoostWarning, match=cause):
        mb.autoboost(formula, LOANS, monotone=monotone, interactions=0)


def test_the_summary_lists_the_constraints():
    monotone = {"rate": "increasing", "other": "increasing"}
    model = mb.autoboost("status == 'bad' ~ rate + other", LOANS, monotone=monotone)
    assert "rate increasing, other increasing" in str(model.summary())


def test_a_variable_without_an_effect_gives_no_warning():
    for direction in ("increasing", "decreasing"):
        mb.autoboost("loss ~ other + idle", LOANS.assign(idle=RATE[::-1]), monotone={"idle": direction})


def test_a_direction_that_holds_only_beside_other_variables_gives_no_warning():
    data = {"y": RATE - 3 * (RATE + OTHER) + NOISE, "x": RATE, "z": RATE + OTHER}
    assert np.corrcoef(data["x"], data["y"])[0, 1] < -0.4
    model = mb.autoboost("y ~ x + z", data, monotone={"x": "increasing"})
    assert np.diff(model.predict({"x": [-1, 1], "z": [0, 0]})) > 1

"""A fit that ends far from what was asked says so, and an ordinary one says nothing."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import mboost_py as mb
from mboost_py.resampling.stopping_rule import StoppingRule
from support import as_in_r
from support.learners import frame

RNG = np.random.default_rng(0)
LINE = pd.DataFrame({"x": RNG.normal(size=400), "noise": RNG.normal(size=400), "chance": RNG.uniform(size=400)})
LINE["y"] = LINE["x"] + LINE["noise"]
DATA = frame()


def warns(text):
    return pytest.warns(mb.BoostWarning, match=text)


def test_a_quantile_that_cannot_be_reached():
    wages = LINE.assign(y=500 + 100 * LINE["y"])
    with warns("far too short.*nu='auto'"):
        as_in_r.gamboost("y ~ bbs(x)", wages, family=mb.QuantReg(0.05))
    cured = as_in_r.gamboost("y ~ bbs(x)", wages, family=mb.QuantReg(0.05), nu="auto")
    assert (wages["y"] < cured.fitted()).mean() == pytest.approx(0.05, abs=0.015)


@pytest.mark.parametrize(
    ("response", "family", "fault"),
    [
        ("I(50000 * y)", mb.Laplace(), "short"),
        ("I(1000 * y)", mb.Huber(1), "short"),
        ("I(chance < exp(2 * x - 6.5))", mb.Binomial("glm"), "short"),
        ("I(1e-9 * y)", mb.Laplace(), "long"),
        ("I(1e-3 * y)", mb.QuantReg(0.3), "long"),
    ],
)
def test_steps_that_do_not_suit_the_response(response, family, fault):
    with warns(f"too {fault}.*nu='auto'"):
        as_in_r.glmboost(f"{response} ~ x", LINE, family=family)
    cured = as_in_r.glmboost(f"{response} ~ x", LINE, family=family, nu="auto")
    assert cured.risk[-1] < 0.9 * cured.risk[0]


@pytest.mark.parametrize("options", [{"mstop": 2}, {"nu": 1e-4}, {"nu": 1}])
def test_short_steps_by_choice_are_no_fault(options):
    assert as_in_r.glmboost("y ~ x", LINE, family=mb.Laplace(), **options).selected[-1] == "x"


def test_the_warning_comes_before_any_tuning(monkeypatch):
    monkeypatch.setattr(StoppingRule, "applied", None)
    with pytest.raises(mb.BoostWarning, match="far too short"):  # warnings are errors here
        as_in_r.glmboost("I(50000 * y) ~ x", LINE, family=mb.Laplace(), mstop="cv")


@pytest.mark.parametrize("family", [mb.Laplace(), mb.QuantReg(0.5), mb.QuantReg(0.8)], ids=repr)
@pytest.mark.parametrize("seed", range(10))
def test_the_adaptive_step_gets_past_a_kink(family, seed):
    x, noise = np.random.default_rng(seed).normal(size=(2, 300))
    data = pd.DataFrame({"x": x, "y": np.round(0.6 * (x + 0.7 * noise))})
    fixed, auto = (as_in_r.gamboost("y ~ bols(x)", data, family=family, nu=nu, mstop=200) for nu in (0.1, "auto"))
    assert auto.risk[-1] < 1.01 * fixed.risk[-1]


@pytest.mark.parametrize(("values", "end"), [(range(1, 13), 13), (range(7), 7), (np.arange(0, 24, 0.5), 24)])
def test_a_cycle_on_a_grid_is_one_step_longer_than_its_range(values, end):
    data = LINE.assign(t=np.resize(values, 400))
    model = as_in_r.gamboost("y ~ bbs(t, cyclic = TRUE)", data)
    stated = as_in_r.gamboost(f"y ~ bbs(t, cyclic = TRUE, boundary.knots = c({values[0]}, {end}))", data)
    assert_allclose(model.fitted(), stated.fitted())
    first, last, again = model.predict({"t": [values[0], values[-1], end]})
    assert first == pytest.approx(again) and first != pytest.approx(last)


@pytest.mark.parametrize("values", [range(25), range(0, 361, 10), 24 * LINE["chance"]])
def test_a_whole_cycle_is_no_fault(values):
    assert as_in_r.gamboost("y ~ bbs(t, cyclic = TRUE)", LINE.assign(t=np.resize(values, 400))).selected


def test_times_beyond_the_follow_up(tmp_path):
    model = as_in_r.glmboost("Surv(time, event) ~ x + strata(site)", DATA, family="coxph")
    model.save(tmp_path / "model")
    end = DATA.groupby("site", observed=True)["time"].max().min()
    for each in (model, mb.load(tmp_path / "model")):
        assert len(each.survival(times=[end])) == 1
        with warns("2 of the times lie beyond the follow-up"):
            each.survival(times=[end, 1.01 * end, 50000])


def test_the_edges_of_families():
    with warns("2 times in .* are 0"):
        as_in_r.glmboost("Surv(time, event) ~ x", DATA.assign(time=np.r_[0, 0, DATA["time"][2:]]), family="weibull")
    risks = as_in_r.glmboost("I(chance < exp(x / 2 - 2)) ~ x", LINE, family=mb.Binomial(link="log"))
    with warns("2 predictions .* exceed 1"):
        assert_allclose(risks.predict({"x": [50, 60]}, "response"), 1)
    means = as_in_r.glmboost("I(y + 9) ~ x", LINE, family=sm.families.Poisson(sm.families.links.Identity()))
    with warns("1 predictions .* no valid mean"):
        means.predict({"x": [0, -500]}, "response")


@pytest.mark.filterwarnings("ignore:The held-out risk is smallest at the last")
def test_the_criterion_of_a_tuned_model_is_followed_to_its_minimum():
    model = as_in_r.glmboost("DEXfat ~ .", mb.datasets.load("bodyfat"), mstop="cv", max_mstop=3, folds=2)
    assert model.aic().mstop == model.aic(max_mstop=100).mstop > 3

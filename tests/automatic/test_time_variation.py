"""Effects that vary in time, which autoboost adds to a Cox model where the held-out rows want them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import trapezoid

import mboost_py as mb

FORMULA, TIMES = "Surv(time, event) ~ x + arm + z", [0.2, 0.6, 1.5]


def fading(t):
    return 1.5 * np.exp(-2 * t)


def subjects(n, seed, varies=True):
    """The slope of x fades, the hazards of the arms cross at 0.6, and the slope of z is always 0.5."""
    rng, t = np.random.default_rng(seed), np.arange(0.01, 4, 0.02)
    x, z, is_b = rng.normal(size=n), rng.normal(size=n), rng.random(n) < 0.5
    slopes = np.array([fading(t), np.where(t < 0.6, 1, -1)]) if varies else np.full((2, len(t)), 0.7)
    hazard = np.cumsum(0.014 * np.exp(np.c_[x, is_b] @ slopes + z[:, None] / 2), axis=1)
    time = 0.02 * ((hazard < rng.exponential(size=(n, 1))).sum(axis=1) + rng.random(n))
    end = rng.exponential(5, n).clip(max=4)
    columns = {"x": x, "arm": np.where(is_b, "b", "a"), "z": z, "time": np.minimum(time, end), "event": time < end}
    return pd.DataFrame(columns)


DATA, NEW = subjects(2000, 0), subjects(2000, 1)


def varying(model):
    return {name for name in model.terms if name.startswith("tv(")}


@pytest.fixture(scope="module")
def model():
    return mb.autoboost(FORMULA, DATA)


@pytest.fixture(scope="module")
def proportional():
    return mb.autoboost(FORMULA, DATA, interactions=0)


def test_a_fading_and_a_crossing_effect_are_recovered_and_no_pair_mimics_them(model):
    assert set(model.terms) == {"x", "arm", "z", "tv(x)", "tv(arm)"}
    by_value = model.partial_effect(["x", "tv(x)"]).pivot(index="time", columns="x", values="effect")
    low, _, high = by_value.columns
    assert_allclose([low, high], DATA["x"].quantile([0.1, 0.9]))
    assert_allclose((by_value[high] - by_value[low]) / (high - low), fading(by_value.index), atol=0.25)
    ratios = model.partial_effect(["arm", "tv(arm)"], reference={"arm": "a"}, scale="ratio").query("arm == 'b'")
    assert ratios.query("time < 0.4")["effect"].between(1.8, 4).all()
    assert ratios.query("time > 1.2")["effect"].between(0.25, 0.7).all()


def test_new_rows_gain_what_the_held_out_rows_did(model, proportional):
    gains = proportional.score(NEW, times=TIMES) - model.score(NEW, times=TIMES)
    assert gains["ibs"] > 0.002 and gains["loss"] > 0.05
    assert proportional.held_out_loss - model.held_out_loss == pytest.approx(gains["loss"], rel=0.3)
    assert f"{model.held_out_loss:.5g}" in str(model.summary())
    assert (model.varimp()["share"][["tv(x)", "tv(arm)"]] > 0.02).all()


def test_the_survival_curves_of_the_arms_cross(model):
    arms = pd.DataFrame({"x": 0.0, "arm": ["a", "b"], "z": 0.0})
    early, late = model.survival(arms, times=[0.5, 3.5]).to_numpy()
    assert early[0] > early[1] and late[0] < late[1]
    medians = model.median_survival(arms)
    assert_allclose(np.diag(model.survival(arms, times=medians.to_numpy())), 0.5, atol=0.01)
    grid = np.linspace(0, 2, 2001)
    assert_allclose(model.rmst(arms, 2), trapezoid(model.survival(arms, times=grid), grid, axis=0), rtol=1e-3)


def test_the_curves_and_the_link_are_those_of_proportional_hazards(model, proportional):
    assert_array_equal(model.predict(NEW), proportional.predict(NEW))
    pd.testing.assert_frame_equal(model.partial_effect("x"), proportional.partial_effect("x"))


def test_nothing_varies_under_proportional_hazards_or_in_noise():
    rows = subjects(2000, 2, varies=False)
    assert not varying(mb.autoboost(FORMULA, rows))
    assert not varying(mb.autoboost(FORMULA, rows.assign(time=DATA["time"], event=DATA["event"])))


def test_stated_pairs_turn_the_search_off_and_constrained_variables_stay_proportional(proportional):
    assert not varying(proportional)
    assert not varying(mb.autoboost(FORMULA, DATA, interactions=[("x", "z")]))
    model = mb.autoboost(FORMULA, DATA, monotone={"x": "increasing"}, mandatory="z")
    assert varying(model) == {"tv(arm)"}
    slope = np.diff(model.predict(pd.DataFrame({"x": 0.0, "arm": "a", "z": [0.0, 1.0]})))
    assert slope == pytest.approx(0.5, abs=0.12)


def test_a_raw_table_with_weights_strata_late_entry_and_groups():
    rng, n = np.random.default_rng(3), len(DATA)
    rows = DATA.assign(
        x=np.exp(3 * DATA["x"]).mask(rng.random(n) < 0.1).mask(DATA["x"] > 2.8, np.inf),
        entry=DATA["time"].clip(upper=0.05) * rng.random(n),
        site=rng.choice(list("pqr"), n),
        w=rng.choice([0, 1, 2.5], n, p=[0.1, 0.6, 0.3]),
        family=np.arange(n) // 2,
    )
    model = mb.autoboost("Surv(entry, time, event) ~ x + arm + z + strata(site)", rows, weights="w", groups="family")
    assert varying(model) == {"tv(x)", "tv(arm)"}
    odd = pd.DataFrame({"x": [1e30, np.inf, np.nan, 1], "arm": ["a", "a", None, "new"], "z": 0.0, "site": "p"})
    curves = model.survival(odd, times=TIMES)
    assert_array_equal(curves[0], curves[1])
    assert (np.diff(curves[[2, 3]], axis=0) < 0).all()


def test_folds_that_run_forward_judge_the_variation():
    assert varying(mb.autoboost(FORMULA, DATA, time=np.arange(len(DATA)))) == {"tv(x)", "tv(arm)"}


def test_a_saved_model_predicts_the_same_and_its_refits_choose_afresh(model, tmp_path):
    for data in (False, True):
        model.save(tmp_path / "model.mboost", data=data)
        loaded = mb.load(tmp_path / "model.mboost")
        assert_allclose(loaded.survival(NEW[:5], times=TIMES), model.survival(NEW[:5], times=TIMES))
        pd.testing.assert_frame_equal(loaded.partial_effect("tv(arm)"), model.partial_effect("tv(arm)"))
    refit = loaded._procedure().refit(loaded._model.training.rows, None, None)
    assert refit.description.names == tuple(model.terms) and refit.held_out_loss == model.held_out_loss


def test_the_plot_and_the_report_show_each_curve_and_its_variation(model, tmp_path):
    axes = model.plot(reference=True).axes
    assert {ax.get_title() for ax in axes if ax.get_xlabel() == "time"} == {"x + tv(x)", "arm + tv(arm)"}
    assert {ax.get_xlabel() for ax in axes} >= {"x", "arm", "z"}
    model.report(tmp_path / "page.html", NEW[:200])
    assert "arm + tv(arm)" in (tmp_path / "page.html").read_text()


def test_what_needs_proportional_hazards_names_the_cure(model):
    for use in [mb.infer, lambda m: m.to_sql("rows"), lambda m: m.drop("z"), lambda m: m.resid()]:
        with pytest.raises(ValueError, match="vary in time.*interactions=0"):
            use(model)
    with pytest.raises(ValueError, match="one tv.. and its curve, and cannot include 'z'"):
        model.partial_effect(["tv(x)", "z"])

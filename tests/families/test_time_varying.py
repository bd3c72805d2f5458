"""tv(): effects that vary in time. tests/reference/time_varying.R gives the numbers of R."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mboost_py as mb

FORMULA = "Surv(t, d) ~ tv(x) + tv(g) + bols(z)"


def simulated(n, seed=0):
    """The slope of x is 1.2 until the time 0.5 and then 0, and that of z is always 0.5."""
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, n))
    early, late = rng.exponential(size=(2, n)) / np.exp([1.2 * x + 0.5 * z, 0.5 * z])
    t, end = np.where(early < 0.5, early, 0.5 + late), rng.uniform(0, 6, n)
    return pd.DataFrame({"t": np.minimum(t, end), "d": 1 * (t < end), "x": x, "z": z, "g": rng.choice(list("abc"), n)})


def fit(data, formula=FORMULA, function=mb.gamboost, **options):
    return function(formula, data, **{"family": mb.CoxPH(), "mstop": 30, "nu": 0.8} | options)


@pytest.fixture(scope="module")
def rows():
    return simulated(200)


@pytest.fixture(scope="module")
def model(rows):
    fitted = fit(rows)
    assert "tv(x)" in fitted.selected
    return fitted


def test_by_default_a_fading_effect_is_found_and_a_constant_one_stays():
    model = mb.glmboost("Surv(t, d) ~ tv(x) + tv(z)", simulated(600), family=mb.CoxPH())
    fading, constant = model.partial_effect("x"), model.partial_effect("z")
    assert list(fading) == ["time", "effect"]
    assert_allclose(fading["effect"].iloc[[0, -1]], [1.2, 0], atol=0.3)
    assert "tv(z)" not in model.selected
    assert_allclose(constant["effect"], 0.5, atol=0.12)
    assert fading["effect"].mean() == pytest.approx(model.predict({"x": [0, 1], "z": [0, 0]}).diff()[1], abs=0.01)


@pytest.mark.parametrize(
    ("table", "formula", "x", "mstop", "slopes", "risk", "concordance"),
    [
        (
            "gbsg2",
            "Surv(time, cens) ~ tv(log1p(progrec)) + pnodes",
            "progrec",
            700,
            [-0.2621, -0.3422, -0.3453, -0.2961, -0.2196, -0.1447, -0.1002, -0.1065, -0.1314, -0.1228],
            1734.84586,
            0.6786777,
        ),
        (
            "wpbc",
            "Surv(time, status == 'R') ~ tv(worst_radius) + tsize",
            "worst_radius",
            1700,
            [0.2067, 0.2825, 0.1695, 0.09479, 0.1027, 0.1232, 0.09315, 0.006834, -0.1031],
            213.737724,
            0.7075546,
        ),
    ],
)
def test_it_converges_to_coxph_with_tt(table, formula, x, mstop, slopes, risk, concordance):
    model = fit(mb.datasets.load(table), formula, mb.glmboost, mstop=mstop, nu="auto", family=mb.CoxPH("breslow"))
    assert_allclose(model.partial_effect(x)["effect"], slopes, atol=3e-3)
    assert model.risk[-1] == pytest.approx(risk, abs=1e-3)
    assert model.score()["c_index"] == pytest.approx(concordance, abs=1e-3)


def test_the_loss_is_the_risk_and_the_hazards_add_up_to_the_events(rows):
    rows = rows.assign(w=np.linspace(0.5, 1.5, 200), s=np.arange(200) % 2)
    model = fit(rows, FORMULA + " + strata(s) + offset(z / 4)", weights="w")
    assert model.score(rows, weights="w")["loss"] * 200 == pytest.approx(model.risk[-1])
    with pytest.warns(mb.BoostWarning, match="beyond the follow-up"):
        hazards = -np.log(np.diag(model.survival(rows, rows["t"])))
    assert_allclose(np.bincount(rows["s"], rows["w"] * hazards), np.bincount(rows["s"], rows["w"] * rows["d"]))


@pytest.mark.parametrize("towards", [0, np.inf])
def test_a_time_within_rounding_of_a_cut_is_in_the_interval_that_ends_there(rows, model, towards):
    """The cuts are event times, and another processor may compute those differently in the last bit."""
    moved = rows.assign(t=np.nextafter(rows["t"], towards))
    assert_allclose(model.score(moved), model.score(rows), rtol=1e-9)


def test_the_brier_score_uses_the_curves(rows, model):
    errors = (rows["t"] > 0.6) - model.survival(rows, [0.6]).iloc[0]
    assert model.score(rows.assign(d=1), times=[0.6])["brier@0.6"] == pytest.approx((errors**2).mean())


def test_weights_count_cases_and_a_row_of_weight_zero_changes_nothing(rows):
    w = np.arange(200) % 3
    weighted = fit(rows.assign(g=rows["g"].mask(np.arange(200) == 0, "new")), weights=w, resample="cases")
    repeated = fit(rows.loc[rows.index.repeat(w)])
    assert_allclose(weighted.partial_effect("x"), repeated.partial_effect("x"))
    assert_allclose(weighted.survival(rows, [0.3, 1]), repeated.survival(rows, [0.3, 1]))


def test_late_entry_joins_the_pieces_of_a_subject(rows):
    pieces = pd.concat([rows.assign(a=0.0, t=rows["t"] / 2, d=0), rows.assign(a=rows["t"] / 2)])
    split, whole = (
        fit(data, f"{response} ~ tv(x)", mstop=600, nu="auto")
        for data, response in ((pieces, "Surv(a, t, d)"), (rows, "Surv(t, d)"))
    )
    assert split.risk[-1] == pytest.approx(whole.risk[-1], abs=0.02)


def test_folds_are_of_subjects(rows, model):
    assert model.nobs == 200 and model.fitted().index.equals(rows.index)
    held_out = 1.0 * (np.arange(200) % 3 == 0)
    judged = fit(rows, oobweights=held_out)
    assert judged.oob_risk[-1] == pytest.approx(judged.score(rows[held_out > 0])["loss"] * held_out.sum())


@pytest.mark.parametrize("data", [False, True])
@pytest.mark.parametrize("function", [mb.gamboost, mb.glmboost])
def test_a_saved_model_answers_alike(rows, function, data, tmp_path):
    model = fit(rows, "Surv(t, d) ~ tv(x) + tv(g)", function, nu="auto", mstop=60)
    model.save(tmp_path / "tv.mboost", data=data)
    loaded = mb.load(tmp_path / "tv.mboost")
    assert_allclose(loaded.score(rows, times=[1]), model.score(rows, times=[1]))
    pd.testing.assert_frame_equal(loaded.partial_effect("g"), model.partial_effect("g"))


def test_infer_tests_the_variation_and_gives_the_curve_with_limits(model):
    inference = mb.infer(model)
    assert inference.tests.loc["tv(x)", "p_value"] < 0.01 < inference.tests.loc["tv(g)", "p_value"]
    curve = inference.curve("x").iloc[[0, -1]]
    assert (curve["lower"] < [1.2, 0]).all() and (curve["upper"] > [1.2, 0]).all()


@pytest.mark.parametrize(
    "options",
    [{}, {"weights": "w"}, {"weights": "w", "resample": "cases"}, {"groups": "site"}],
    ids=["plain", "weights", "cases", "groups"],
)
def test_a_variation_of_no_df_leaves_the_errors_of_the_plain_model(options):
    """x acts through its log but is fitted as a line, so the scores of a subject's episodes are correlated."""
    rng = np.random.default_rng(4)
    x, end = np.sort(rng.lognormal(size=150)), rng.uniform(0, 2, 150)
    t = rng.exponential(1 / x)
    half = pd.DataFrame({"t": np.minimum(t, end), "d": t < end, "x": x, "w": np.arange(150) % 3 + 1})
    half["site"] = np.arange(150) // 5
    data = pd.concat([half.assign(z=0), half.assign(z=1)], ignore_index=True)  # so z has no effect at any time
    plain, varying = (
        mb.infer(fit(data, f"Surv(t, d) ~ x + {z}", mb.glmboost, mstop=1, **options)) for z in ("z", "tv(z)")
    )
    assert varying.tests.df["tv(z)"] < 0.01
    assert_allclose(varying.table.loc["x"], plain.table.loc["x"], rtol=1e-3)
    ours, theirs = (each.contrast({"x": 2}, {"x": 1}, of="survival", time=0.5) for each in (varying, plain))
    assert_allclose(ours[:4], theirs[:4], rtol=1e-3)


def test_the_errors_do_not_depend_on_the_origin_of_a_varying_variable(rows):
    near, far = (mb.infer(fit(rows.assign(x=rows["x"] + shift), mstop=1)).table for shift in (0, 100))
    assert_allclose(near, far, rtol=1e-4)


def test_the_plot_shows_the_effect_over_time(model):
    (ax,) = model.plot_effects("x").axes
    (line,) = [line for line in ax.lines if len(line.get_xdata()) == 10]
    assert ax.get_xlabel() == "time"
    assert_allclose(line.get_xydata(), model.partial_effect("x"))


def test_an_effect_over_time_can_be_a_hazard_ratio(model):
    inference, limits = mb.infer(model), ["effect", "lower", "upper", "lower_all", "upper_all"]
    ratios, logs = inference.curve("g", scale="ratio"), inference.curve("g")
    assert_allclose(ratios[limits], np.exp(logs[limits]))
    pd.testing.assert_frame_equal(ratios[["time", "g"]], logs[["time", "g"]])
    assert_allclose(model.partial_effect("x", scale="ratio")["effect"], np.exp(model.partial_effect("x")["effect"]))
    for ci, table in (None, model.partial_effect("x", scale="ratio")), (inference, inference.curve("x", scale="ratio")):
        (ax,) = model.plot_effects("x", ci=ci, scale="ratio").axes
        (line,) = [line for line in ax.lines if len(line.get_xdata()) == 10]
        assert ax.get_ylabel() == "hazard ratio"
        assert_allclose(line.get_xydata(), table[["time", "effect"]])


def test_evaluate_scores_each_fold_as_a_refit_would(rows, model):
    fold = np.arange(200) % 2 + 2
    w = 1.0 * (fold != 2)
    want = fit(rows, weights=w).score(rows[fold == 2], times=[0.6])
    assert_allclose(mb.evaluate(model, fold, times=[0.6]).scores.iloc[0], want, atol=0.02)


def test_the_report_draws_the_effect_over_time_and_says_why_it_has_no_calculator(rows, model, tmp_path):
    model.report(tmp_path / "page.html", simulated(200, seed=1))
    page = (tmp_path / "page.html").read_text()
    assert "x, per unit" in page and "effects that vary in time" in page


def test_what_ignores_time_is_refused(model):
    uses = [mb.confint, mb.probing, lambda m: m.to_sql("rows"), lambda m: m.drop("z")]
    for use in [*uses, lambda m: m.resid(), lambda m: m.aic(), lambda m: m.effects_table()]:
        with pytest.raises(ValueError, match=r"vary in time, as in 'tv\(x\)'"):
            use(model)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("Surv(t, d) ~ tv(x)", {"family": mb.Weibull()}, "needs family=CoxPH"),
        ("Surv(t, d) ~ tv(x, z)", {}, "takes one variable"),
        ("Surv(t, d) ~ bols(tv(x))", {}, "a term by itself"),
        ("Surv(t, d) ~ tv(gappy)", {"na_action": "keep"}, "cannot handle the missing values"),
        ("Surv(t, d) ~ I(x * t)", {}, r"write tv\(x\)"),
    ],
)
def test_mistakes_are_named(rows, formula, options, message):
    with pytest.raises(mb.FormulaError, match=message):
        fit(rows.assign(gappy=rows["x"].mask(rows["z"] > 1)), formula, **options)


@pytest.mark.parametrize("function", [mb.likboost, mb.autoboost, mb.blackboost])
def test_other_algorithms_refuse_it(rows, function):
    with pytest.raises(mb.FormulaError, match="only gamboost and glmboost"):
        function("Surv(t, d) ~ tv(x)", rows, family=mb.CoxPH())

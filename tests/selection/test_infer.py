import re
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats

import mboost_py as mb
from mboost_py.inference.sandwich import by_row, sums_by_code
from mboost_py.inference.solutions import LikelihoodSolution
from support import as_in_r
from support.families import each_family, simulated
from support.learners import each_learner, frame
from support.recorded import ignoring_boost_warnings, load_value

DATA = simulated(300).assign(cluster=np.arange(300) // 6, w=np.resize([1, 2, 0, 3], 300))
NAMES, ALL = ["x", "z", "g[T.b]", "g[T.c]"], ["x", "z", "g"]


def lines(response, data=DATA, groups=None, **arguments):
    return mb.infer(as_in_r.glmboost(f"{response} ~ x + z + g", data, mstop=5, **arguments), ALL, groups=groups)


def test_lines_are_those_of_ols():
    theirs = smf.ols("real ~ x + z + g", DATA).fit(use_t=True, cov_type="HC3")
    expected = np.column_stack(
        [theirs.params[NAMES], theirs.bse[NAMES], theirs.conf_int().loc[NAMES], theirs.pvalues[NAMES]]
    )
    assert_allclose(lines("real").table.loc[NAMES], expected, rtol=1e-7)
    result = mb.infer(as_in_r.gamboost("real ~ bols(x) + bols(z) + g", DATA), ALL)
    assert_allclose(result.table.loc[NAMES], expected, rtol=1e-7)
    assert result.tests.p_value["bols(g)"] == pytest.approx(theirs.f_test("g[T.b] = 0, g[T.c] = 0").pvalue)
    assert_allclose(result.tests.p_holm, sm.stats.multipletests(result.tests.p_value, method="holm")[1])
    assert result.variances["noise"] == pytest.approx(np.sqrt(theirs.scale))


@pytest.mark.parametrize(
    ("response", "ours", "theirs"),
    [
        ("rare", mb.Binomial(), sm.families.Binomial()),
        ("rare", mb.Binomial(link="probit"), sm.families.Binomial(sm.families.links.Probit())),
        ("count", mb.Poisson(), sm.families.Poisson()),
        ("amount", mb.GammaReg(), sm.families.Gamma(sm.families.links.Log())),
        ("count", sm.families.Tweedie(var_power=1.5), sm.families.Tweedie(var_power=1.5)),
    ],
    ids=["logit", "probit", "Poisson", "gamma", "Tweedie"],
)
def test_lines_are_those_of_a_glm_before_leverage(response, ours, theirs):
    expected = smf.glm(f"{response} ~ x + z + g", DATA, family=theirs, offset=DATA.z / 4).fit(cov_type="HC0", tol=1e-13)
    result = lines(response, family=ours, offset=DATA.z / 4)
    fit = result._by_predictor[0].solution.refit
    plain = np.sqrt(by_row(fit, fit.design.lines, corrects=False).matrix.diagonal()[1:]) / fit.design.scale[1:]
    assert_allclose(result.table.estimate[NAMES], expected.params[NAMES], atol=1e-6)
    assert_allclose(plain, expected.bse[NAMES], rtol=1e-5)
    assert (result.table.se / plain).between(1, 1.1).all()


def test_negative_binomial_as_in_statsmodels():
    expected = smf.negativebinomial("count ~ x + z + g", DATA).fit(disp=0, method="newton").params[NAMES]
    assert_allclose(lines("count", family=mb.NBinomial()).table.estimate, expected, atol=1e-5)


def test_a_cox_model_by_cluster_as_in_r():
    gbsg2, theirs = mb.datasets.load("gbsg2"), load_value("cox-clustered")
    model = as_in_r.glmboost("Surv(time, cens) ~ pnodes + tsize + horTh", gbsg2, family=mb.CoxPH("breslow"))
    result = mb.infer(model, ["pnodes", "tsize", "horTh"], groups="age")
    fit, codes = result._by_predictor[0].solution.refit, pd.factorize(gbsg2.age)[0]
    influence = sums_by_code(fit.point.row_scores(next(fit.design.blocks())[1]), codes) @ fit.smoothing.inverse
    assert_allclose(result.table.estimate, theirs["coef"], rtol=1e-6)
    assert_allclose(np.sqrt((influence**2).sum(axis=0)) / fit.design.scale, theirs["se"], rtol=1e-6)
    assert (result.table.se / theirs["se"]).between(1, 1.3).all()  # CR2 corrects for leverage


def plain_cr2(x, y, w, groups):
    """The estimates, their errors and their df, with the n x n matrices of Bell & McCaffrey (2002)."""
    x, y = x * np.sqrt(w)[:, None], y * np.sqrt(w)
    bread = np.linalg.inv(x.T @ x)
    residual_maker, columns = np.eye(len(y)) - x @ bread @ x.T, []
    for rows in (groups == g for g in np.unique(groups)):
        values, vectors = np.linalg.eigh(residual_maker[np.ix_(rows, rows)])
        columns.append(residual_maker[:, rows] @ (vectors / np.sqrt(values)) @ vectors.T @ x[rows] @ bread)
    by_coefficient = np.transpose(columns, (2, 0, 1))
    values = np.array([np.linalg.eigvalsh(each @ each.T) for each in by_coefficient])
    se = np.sqrt(((by_coefficient @ y) ** 2).sum(axis=1))
    return bread @ x.T @ y, se, values.sum(axis=1) ** 2 / (values**2).sum(axis=1)


@pytest.mark.parametrize("count", [5, 40])
@pytest.mark.parametrize("weights", [np.ones(300), DATA.w.to_numpy() + 0.5], ids=["equal", "unequal"])
def test_clusters_get_cr2_and_its_degrees_of_freedom(count, weights):
    groups = (count * np.linspace(0, 0.999, 300) ** 2).astype(int)
    x = np.column_stack([np.ones(300), DATA.x, DATA.z, DATA.g == "b", DATA.g == "c"])
    estimate, se, df = (each[1:] for each in plain_cr2(x, DATA.real.to_numpy(), weights, groups))
    reach, p = se * stats.t.isf(0.025, df), 2 * stats.t.sf(np.abs(estimate / se), df)
    result = lines("real", groups=groups, weights=weights)
    assert_allclose(result.table.loc[NAMES].T, [estimate, se, estimate - reach, estimate + reach, p], rtol=1e-6)
    assert_allclose(result.tests.p_value[NAMES], p, rtol=1e-6)


def test_a_factor_of_the_clusters_leaves_the_slope_within_them():
    data = DATA.assign(site=pd.Categorical(np.arange(300) % 6))
    within = data[["real", "x"]] - data.groupby("site", observed=True)[["real", "x"]].transform("mean")
    estimate, se, _ = plain_cr2(within[["x"]].to_numpy(), within.real.to_numpy(), np.ones(300), np.arange(300) % 6)
    table = mb.infer(as_in_r.glmboost("real ~ x + site", data), groups="site").table
    assert_allclose(table.loc["x", ["estimate", "se"]], [estimate[0], se[0]], rtol=1e-6)
    assert_allclose(table.se[1:], smf.ols("real ~ x + site", data).fit().bse[1:-1], rtol=0.05)


def test_a_factor_that_boosting_shrinks_gets_plain_contrasts():
    data = DATA.assign(site=pd.Categorical(np.arange(300) % 12))
    theirs = smf.ols("real ~ x + site", data).fit(cov_type="HC3")
    model = as_in_r.gamboost("real ~ bols(x) + site", data, mstop=2)
    table = mb.infer(model).table.loc[theirs.params.index[1:]]
    assert_allclose(table[["estimate", "se"]].T, [theirs.params[1:], theirs.bse[1:]])
    effect = mb.confint(model).partial_effect("site").effect
    assert_allclose(effect[1:] - effect[0], theirs.params[1:-1])


def test_by_default_all_terms_are_tested_wherever_the_model_stopped():
    early, late = (mb.infer(as_in_r.glmboost("real ~ x + z + g", DATA, mstop=mstop)).table for mstop in (0, 200))
    assert sorted(early.index) == sorted(NAMES)
    assert_allclose(early, late)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 100))
    wide = as_in_r.glmboost(x, x[:, 0] + 2 * x[:, 1] + rng.normal(size=60))
    with pytest.raises(mb.DataError, match="too many terms.*which="):
        mb.infer(wide)
    assert_allclose(mb.infer(wide[0], "x0").table, mb.infer(wide, "x0").table)
    with pytest.raises(ValueError, match="because they were selected"):
        mb.infer(mb.deselect(wide))


@pytest.mark.parametrize(
    ("name", "data", "formula", "family"),
    [
        ("gaussian", "bodyfat", "DEXfat ~ bols(age) + waistcirc + hipcirc + kneebreadth", mb.Gaussian()),
        ("binomial", "gbsg2", "cens ~ horTh + age + tsize", mb.Binomial()),
        ("gamma", "quakes", "stations ~ mag + depth", mb.GammaReg()),
        ("cox", "gbsg2", "Surv(time, cens) ~ horTh + age + pnodes", mb.CoxPH()),
    ],
    ids=lambda given: given if isinstance(given, str) and given.islower() else "",
)
def test_curves_are_close_to_mgcvs(name, data, formula, family, monkeypatch):
    recorded, model = load_value(f"mgcv-{name}"), as_in_r.gamboost(formula, mb.datasets.load(data), family=family)
    monkeypatch.setattr(LikelihoodSolution, "is_robust", False)  # mgcv's covariance is the Bayesian one
    result = mb.infer(model, model.terms)
    for variable, theirs in recorded["curves"].items():
        ours, se = result.curve(variable, n=15), np.array(theirs["se"])
        assert np.abs((ours.effect - theirs["effect"]) / se).max() < 0.25
        assert (ours.upper - ours.lower).sum() / (2 * 1.96 * se.sum()) == pytest.approx(1, abs=0.1)
        assert (ours.lower_all < ours.lower).all() and (ours.upper < ours.upper_all).all()
        z = stats.norm.isf(np.maximum([result.tests.p_value[f"bbs({variable})"], theirs["p"]], 1e-4))
        assert z[0] == pytest.approx(z[1], abs=0.25)
    assert_allclose(
        result.table.estimate, [v for k, v in dict(recorded["lines"]).items() if "Intercept" not in k], rtol=0.03
    )


def test_variance_components_are_those_of_a_mixed_model():
    teeth = mb.datasets.load("orthodont")
    theirs = smf.mixedlm("distance ~ age + Sex", teeth, groups=teeth.Subject).fit()
    result = mb.infer(as_in_r.gamboost("distance ~ age + Sex + (1 | Subject)", teeth, mandatory=["age", "Sex"]))
    assert_allclose(result.variances, np.sqrt([theirs.cov_re.iloc[0, 0], theirs.scale]), rtol=1e-3)
    assert_allclose(result.table.estimate, theirs.fe_params[result.table.index], rtol=1e-6)
    assert_allclose(result.table.se, theirs.bse_fe[result.table.index], rtol=0.2)
    assert result.tests.p_value.max() < 0.01


def test_a_confounder_that_boosting_misses_is_found():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 300))
    x[:, 0] = x[:, 1] + 0.4 * x[:, 0]
    y = 2 * x[:, 0] + 0.6 * x[:, 1] + rng.normal(size=200)
    model = as_in_r.glmboost(np.column_stack([x, np.ones(200)]), y, mstop=5)
    result = mb.infer(model, "x0")
    assert model.selected == ["x0"] and "double selection" in str(result.summary())
    assert result.table.lower["x0"] < 2 < result.table.upper["x0"] < 2.45
    refitted, left_out = re.search(
        r"Refitted: +(\d+).*Left out: +'x.*\((\d+)\s+terms\)", str(result.summary()), re.S
    ).groups()
    assert int(refitted) + int(left_out) == len(model.terms)


@pytest.mark.parametrize(("events", "takes_all"), [(90, False), (91, True)])
def test_more_than_ten_events_for_each_term_adjust_for_all(events, takes_all):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(300, 8))).add_prefix("v").assign(arm=np.arange(300) % 2)
    data = data.assign(t=rng.exponential(np.exp(-data.v0)), d=np.arange(300) < events)
    model = as_in_r.gamboost("Surv(t, d) ~ bols(arm) + " + " + ".join(data.columns[:8]), data, family="coxph", mstop=1)
    named = mb.infer(model, "arm", n_jobs=1)
    assert ("Left out" not in str(named.summary())) == takes_all
    assert np.allclose(named.table, mb.infer(model).table) == takes_all


def test_the_summary_names_what_a_rare_cause_is_not_adjusted_for():
    data = DATA.assign(status=np.where(DATA.index % 20 == 0, 2, 1))
    result = mb.infer(as_in_r.glmboost("Surv(time, status) ~ x + z", data, family=mb.CompetingRisks()), "x", n_jobs=1)
    assert re.findall(r"Left out.*'", str(result.summary())) == ["Left out for 2:  'z'"]
    for cause, terms in (1, "x + z"), (2, "x"):
        theirs = smf.phreg(f"time ~ {terms}", data, status=1 * (data.status == cause)).fit()
        assert result.table.estimate[cause, "x"] == pytest.approx(theirs.params[0], rel=1e-5)


@pytest.mark.parametrize(
    ("response", "family"),
    [("real", mb.Gaussian()), ("rare", mb.Binomial()), ("Surv(time, event)", mb.CoxPH())],
    ids=str,
)
def test_cases_give_the_result_of_the_repeated_rows(response, family):
    repeated = DATA.loc[DATA.index.repeat(DATA.w)]
    assert_allclose(
        lines(response, family=family, weights="w", resample="cases").table,
        lines(response, repeated, family=family).table,
        rtol=1e-5,
    )


def test_other_weights_are_relative():
    theirs = smf.wls("real ~ x + z + g", DATA, weights=DATA.w + 1).fit(cov_type="HC3")
    assert_allclose(lines("real", weights=DATA.w + 1).table.se, theirs.bse[NAMES])


@pytest.mark.parametrize(
    ("response", "family"),
    [
        ("real", mb.Gaussian()),
        ("rare", mb.Binomial()),
        ("count", mb.Poisson()),
        ("I(count / (w + 1))", mb.Poisson()),
        ("Surv(time, event)", mb.CoxPH()),
    ],
    ids=str,
)
def test_the_unit_of_the_weights_changes_nothing(response, family):
    first, second = (
        mb.infer(as_in_r.gamboost(f"{response} ~ x + g", DATA, family=family, weights=unit * (DATA.w + 1), mstop=2))
        for unit in (1, 365.25)
    )
    assert_allclose(first.table, second.table, rtol=1e-5)
    assert_allclose(first.tests, second.tests, rtol=1e-5)
    assert_allclose(first.curve("x"), second.curve("x"), rtol=1e-5)


@each_family
def test_every_family_finds_the_effect_or_is_refused_by_name(case):
    model = case.fit(DATA)
    if case.name.startswith(("AUC", "Gehan", "Cindex")):
        with pytest.raises(ValueError, match=f"does not support {type(model.family).__name__}"):
            mb.infer(model)
        return
    result = mb.infer(model, ["x", "z"])
    p_values = result.tests.p_value.groupby(level="term").min()
    assert p_values["bbs(x)"] < 0.001 and p_values["bols(z)"] > 0.01
    assert ("allowed for" in str(result.summary())) == (case.name == "Poisson")


@each_learner
def test_every_learner_gets_bands_about_its_refit_or_is_refused_by_name(case):
    model = case.fit(frame(200))
    if case.term.startswith(("btree", "wave")):
        with pytest.raises(ValueError, match="cannot refit"):
            mb.infer(model)
        return
    result = mb.infer(model)
    band = result.curve(model.terms[0], frame(200))
    assert ((band.lower_all <= band.lower) & (band.lower <= band.effect)).all() and 0 <= result.tests.p_value.iloc[
        0
    ] <= 1
    assert np.std(frame(200).real - band.effect) <= np.std(frame(200).real) + 1e-9
    assert result.plot().axes


@pytest.mark.parametrize("method", [as_in_r.gamboost, as_in_r.likboost, mb.autoboost])
def test_after_any_method_also_with_gaps(method):
    data = simulated(1500).assign(z=lambda d: d.z.mask(d.index % 5 == 0))
    terms, keep = ("x + z + g", {}) if method is mb.autoboost else ("bbs(x) + bbs(z) + g", {"na_action": "keep"})
    model = method(f"real ~ {terms}", data, **keep)
    result = mb.infer(model, ALL)
    band = result.curve("x", reference={"x": 0.0}).set_index("x")
    assert (band.loc[0] == 0).all() and np.abs(band.effect - 1.5 * band.index).max() < 0.12
    assert result.table.lower["g[T.b]"] < 0.3 < result.table.upper["g[T.b]"]
    ax = model.plot_effects("x", ci=result).axes[0]
    assert_allclose(ax.lines[0].get_ydata(), result.curve("x").effect)


def test_ratios_and_text():
    result = mb.infer(
        as_in_r.gamboost("rare ~ x + bols(`<z>`)", DATA.assign(**{"<z>": DATA.z}), family=mb.Binomial()), [0, 1]
    )
    assert_allclose(result.curve("x", scale="ratio").upper, np.exp(result.curve("x", reference=True).upper))
    summary = result.summary(scale="ratio")
    assert f"{np.exp(result.table.estimate.iloc[0]):.4g}" in str(summary) and "odds ratio" in str(summary)
    assert "<z>" not in summary.as_html()
    curve, forest = result.plot(scale="ratio").axes
    assert curve.get_yscale() == forest.get_xscale() == "log"


def test_a_line_beside_its_curve_and_a_level_of_one_row():
    whole, split = (
        mb.infer(as_in_r.gamboost(f"real ~ {terms}", DATA), "x").curve("x") for terms in ("bbs(x)", "bols(x) + bbs(x)")
    )
    assert_allclose(whole, split, atol=1e-3)
    table = lines("real", DATA.assign(g=np.where(DATA.index == 0, "rare", DATA.g))).table
    assert table.se["g[T.rare]"] > DATA.real.sub(1.5 * DATA.x).std() * 0.9


REFUSALS = {
    "separates": ("y ~ x + z", DATA.assign(y=DATA.x > 0), mb.Binomial(), "x"),
    "bols.g.* is infinite": ("y ~ bols(x) + g", DATA.assign(y=DATA["count"] * (DATA.g != "c")), mb.Poisson(), "g"),
    "collinear with": ("real ~ bbs(x) + bols(twin)", DATA.assign(twin=2 * DATA.x), mb.Gaussian(), "twin"),
    "too few": ("real ~ bols(x) + bols(z) + g", DATA[:9], mb.Gaussian(), ALL),
    "exactly": ("y ~ bols(x) + bols(z)", DATA.assign(y=1 + DATA.x), mb.Gaussian(), "x"),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_no_interval_where_there_can_be_none(message):
    formula, data, family, which = REFUSALS[message]
    with ignoring_boost_warnings():
        model = as_in_r.gamboost(formula, data, family=family, baselearner="bols")
    with pytest.raises(mb.DataError, match=message):
        mb.infer(model, which)


def test_misuse_is_named(tmp_path):
    model = as_in_r.gamboost("real ~ x + z", DATA)
    with pytest.raises(ValueError, match="not among the terms"):
        mb.infer(model, "x").curve("z")
    with pytest.raises(ValueError, match="another model"):
        as_in_r.gamboost("amount ~ x", DATA).plot_effects(ci=mb.infer(model))
    with pytest.raises(mb.DataError, match="one group"):
        mb.infer(model, groups=np.ones(300))
    model.save(tmp_path / "model", data=True)
    pd.testing.assert_frame_equal(mb.infer(mb.load(tmp_path / "model")).curve("x"), mb.infer(model).curve("x"))


@pytest.mark.parametrize("terms", ["bbs(a) + bbs(b) + bspatial(a, b)", "bspatial(a, b) + bbs(b) + bbs(a)"])
def test_a_surface_leaves_the_slopes_to_the_curves(terms):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.uniform(-2, 2, (1000, 2)), columns=["a", "b"])
    data["y"] = data.a - 0.5 * data.b + 0.7 * data.a * data.b + rng.normal(0, 0.3, 1000)
    result = mb.infer(as_in_r.gamboost(f"y ~ {terms}", data, mstop=300), ["a", "b"])
    for name, slope in ("a", 1), ("b", -0.5):
        curve = result.curve(f"bbs({name})")
        np.testing.assert_allclose(curve.effect, slope * (curve[name] - data[name].mean()), atol=0.15)


def test_a_line_beside_its_varying_coefficient_is_the_effect_at_the_mean():
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"x": rng.uniform(3, 7, 2000), "z": rng.normal(size=2000)})
    data["y"] = data.z * (1 + 0.5 * data.x) + rng.normal(0, 0.3, 2000)
    table = mb.infer(as_in_r.gamboost("y ~ bols(z) + bbs(x, by = z)", data, mstop=300), "bols(z)").table
    assert table.estimate["z"] == pytest.approx(1 + 0.5 * np.average(data.x, weights=data.z**2), abs=0.03)


@pytest.mark.parametrize("term", ["bbs(x)", "bbs(x, center = TRUE, df = 1)"])
def test_a_curve_of_noise_is_rarely_significant_when_variances_differ(term):
    p_values = []
    for rng in map(np.random.default_rng, range(40)):
        x = rng.lognormal(0, 0.5, 200)
        model = as_in_r.gamboost(f"y ~ {term}", {"x": x, "y": rng.normal(size=200) * (1 + 2 * x)}, mstop=0)
        p_values.append(mb.infer(model).tests.p_value.iloc[0])
    assert np.mean(np.array(p_values) < 0.05) <= 0.15 and np.median(p_values) < 0.7


@pytest.mark.parametrize(
    ("method", "term"), [(as_in_r.gamboost, "(1 | id)"), (as_in_r.gamboost, "id"), (as_in_r.likboost, "brandom(id)")]
)
def test_subjects_that_boosting_has_not_reached_still_widen_the_error(method, term):
    rng, subject = np.random.default_rng(29), np.repeat(np.arange(60), 3)
    data = pd.DataFrame(rng.normal(size=(180, 15))).add_prefix("v").assign(id=pd.Categorical(subject), trt=subject % 2)
    data["y"] = 1.5 * rng.normal(size=60)[subject] + 50 * data.iloc[:, :5].sum(axis=1) + rng.normal(0, 0.5, 180)
    terms = " + ".join(f"bols(v{j})" for j in range(15))
    model = method(f"y ~ bols(trt) + {terms} + {term}", data, mstop=1)
    assert mb.infer(model, "trt", n_jobs=1).table.se["trt"] == pytest.approx(0.4, rel=0.15)


@pytest.mark.parametrize("which", [None, "x"])
def test_a_tree_is_refused_even_if_it_was_never_selected(which):
    with pytest.raises(ValueError, match="cannot refit btree"):
        mb.infer(as_in_r.gamboost("real ~ bols(x) + btree(z)", DATA, mstop=0), which)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_nearly_collinear_channels(family):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 1)) + rng.normal(0, 3e-5, (200, 10))
    y = rng.poisson(np.exp(1 + 0.3 * x[:, 0]))
    theirs = sm.GLM(y, sm.add_constant(x), getattr(sm.families, family.title())()).fit()
    table = mb.infer(
        as_in_r.glmboost(np.column_stack([np.ones(200), x]), y, family=family, mstop=5), list(range(1, 11))
    ).table
    assert_allclose(table.estimate, theirs.params[1:], rtol=1e-5)


@pytest.mark.parametrize(
    ("response", "family"), [("real", "gaussian"), ("Surv(time, event)", "coxph")], ids=["gaussian", "cox"]
)
@pytest.mark.parametrize(
    ("method", "terms"),
    [
        (as_in_r.glmboost, "x + z + g"),
        (as_in_r.gamboost, "bols(z) + bols(g) + bols(x)"),
        (as_in_r.gamboost, "bols(x) + bbs(z) + g"),
    ],
    ids=["columns", "lines", "curve"],
)
def test_gaps_that_coincide_leave_the_effects_of_the_complete_rows(method, terms, response, family):
    data = DATA.assign(**{name: DATA[name].mask(DATA.index < 30) for name in ALL})
    model = method(f"{response} ~ {terms}", data, family=family, mstop=5, na_action="keep")
    complete = mb.infer(method(f"{response} ~ {terms}", DATA[30:], family=family, mstop=5)).table.loc["x"]
    for which in None, "x":
        found = mb.infer(model, which).table.loc["x"]
        assert found.estimate == pytest.approx(complete.estimate, abs=1e-3 if family == "gaussian" else complete.se)
        assert found.se == pytest.approx(complete.se, rel=0.1)
    limits = mb.confint(model, B=2, n_jobs=1).coefficients
    assert np.isclose(limits.estimate, found.estimate).any()


def test_a_treatment_that_is_another_variables_gap_is_refused():
    data = DATA.assign(z=DATA.z.mask(DATA.index < 90), trt=1.0 * (DATA.index < 90))
    with pytest.raises(mb.DataError, match="collinear with"):
        mb.infer(as_in_r.gamboost("real ~ bols(trt) + bols(z)", data, na_action="keep", mstop=1), "trt")


@pytest.mark.parametrize("term", ["(1 | g)", "g", "(x | half)"])
def test_a_large_random_effect_is_refused_before_it_takes_memory(term):
    x, y = np.random.default_rng(0).normal(size=(2, 7000))
    data = pd.DataFrame({"x": x, "y": y, "g": pd.Categorical(np.arange(7000) % 3500), "half": np.arange(7000) % 1750})
    model, median = (
        as_in_r.gamboost(f"y ~ bols(x) + {term}", data, family=f, mstop=0) for f in ("gaussian", "laplace")
    )
    for judge, judged in (mb.infer, model), (mb.confint, model), (mb.confint, median):
        tracemalloc.start()
        with pytest.raises(mb.DataError, match="over its limit|too many terms"):
            judge(judged, which="x")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 20e6


@pytest.mark.parametrize("terms", ["x", "x + z + strata(g)"])
@pytest.mark.parametrize(
    ("status", "family"), [("event", mb.CoxPH()), ("status", mb.FineGray(1)), ("status", mb.CompetingRisks())], ids=str
)
def test_a_survival_model_of_curves_alone(status, family, terms):
    """A contrast of links has a sandwich, which for so straight a curve is near the band's Bayesian covariance."""
    result = mb.infer(as_in_r.gamboost(f"Surv(time, {status}) ~ {terms}", DATA, family=family, mstop=1))
    assert result.table.empty and list(result.table) == ["estimate", "se", "lower", "upper", "p_value"]
    summary = result.summary(scale="ratio")
    assert all("bbs(x)" in text for text in (str(summary), summary.as_latex(), summary.as_html()))
    assert len(result.plot(scale="ratio").axes) == len(result.tests)
    curve = result.curve("x", {"x": [0.5]}, reference={"x": 0.0})
    contrast = result.contrast({"x": 0.5}, {"x": 0.0}, of="link")
    assert_allclose(contrast["estimate"], curve.effect)
    assert_allclose(contrast["upper"] - contrast["lower"], curve.upper - curve.lower, rtol=0.2)
    if not isinstance(family, mb.FineGray):
        assert (result.proportional_hazards().p_value > 0.01).all() and result.plot_proportional_hazards().axes


@pytest.mark.parametrize(
    ("method", "term"), [(as_in_r.glmboost, "exp(z)"), (as_in_r.gamboost, "bols(z)"), (as_in_r.gamboost, "exp(z)")]
)
@pytest.mark.parametrize(
    ("response", "family", "reason"),
    [
        ("Surv(time, status)", mb.CompetingRisks(), "no events of the cause 2"),
        ("I(status == 2)", mb.Binomial(), "all of one class"),
    ],
    ids=["causes", "classes"],
)
def test_gaps_without_events_are_named_with_their_cure(response, family, reason, method, term):
    data = DATA.assign(z=DATA.z.mask(DATA.index.isin(DATA.index[DATA.status == 1][:2])))
    with ignoring_boost_warnings():
        kept, omitted = (
            method(f"{response} ~ x + {term}", data, family=family, na_action=how) for how in ("keep", "omit")
        )
    with pytest.raises(mb.DataError, match=f"missing-value indicator of 'z' .* {reason}.*na_action='omit'"):
        mb.infer(kept)
    assert np.isfinite(mb.infer(omitted).tests.p_value).all()


def test_a_rare_cause_is_named():
    def inferred(events, terms):
        data = DATA.assign(status=np.where(DATA.index.isin(events), 2, 1))
        return mb.infer(as_in_r.glmboost(f"Surv(time, status) ~ {terms}", data, family=mb.CompetingRisks()))

    with pytest.warns(mb.BoostWarning, match="few events of the cause 2 for 2 df"):
        inferred(range(8), "x + z")
    with pytest.raises(mb.DataError, match="too many terms, 2, for the events of the cause 2"):
        inferred(range(3), "x + z")
    with pytest.raises(mb.DataError, match=r"g\[T.c\]' is infinite.* without events of the cause 2"):
        inferred(DATA.index[DATA.g != "c"][:40], "g")

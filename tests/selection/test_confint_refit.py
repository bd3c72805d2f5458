"""By default confint refits without shrinkage, and its intervals cover."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.miscmodels.ordinal_model import OrderedModel

import mboost_py as mb
from support import as_in_r
from support.distributions import each_distribution
from support.families import each_family, simulated
from support.learners import each_learner, frame
from support.recorded import ignoring_boost_warnings

DATA = simulated(400).assign(w=np.resize([1, 2, 0, 3], 400))
LIMITS = ["estimate", "lower", "upper"]


def limits(formula, data=DATA, function=as_in_r.glmboost, **arguments):
    with ignoring_boost_warnings():
        model = function(formula, data, **{"mstop": 5} | arguments)
    return mb.confint(model, B=2).coefficients


def assert_close(table, estimate, se, share=0.08):
    """The reference has no correction for leverage."""
    assert_allclose(table.estimate, estimate, atol=0.01 * np.min(se))
    assert_allclose((table.upper - table.lower) / (2 * 1.96), se, rtol=share)


@pytest.mark.parametrize("function", [as_in_r.glmboost, as_in_r.likboost])
def test_lines_are_those_of_ols(function):
    theirs = smf.ols("real ~ x + z + g", DATA).fit(cov_type="HC3", use_t=True)
    table = limits("real ~ x + z + g", function=function)
    assert_allclose(table.loc[theirs.params.index, LIMITS], np.column_stack([theirs.params, theirs.conf_int()]))


def test_an_effect_is_centred_and_agrees_with_its_coefficients_and_with_infer():
    model = as_in_r.gamboost("real ~ bols(x) + g + bbs(z)", DATA, mstop=3, groups=np.arange(400) // 20)
    result = mb.confint(model, B=2)
    line, effect = result.coefficients.loc["bols(x)", "estimate"], result.partial_effect("x", DATA).effect
    assert_allclose(effect, line["x"] * (DATA.x - DATA.x.mean()), atol=1e-10)
    assert_allclose(effect, line["Intercept"] + line["x"] * DATA.x, atol=1e-10)
    band = result.partial_effect("z")
    assert_allclose(band, mb.infer(model).curve("z")[band.columns])
    figure = model.plot_effects("z", ci=result)
    plt.close(figure)
    assert_allclose(figure.axes[0].lines[0].get_ydata(), band.effect)


def test_the_samples_give_the_frequencies_and_the_steps():
    model = as_in_r.glmboost("real ~ x + z", DATA, mstop=5)
    result = mb.confint(model, B=10)
    assert result.table.frequency[["x", "z"]].tolist() == [1, 0] and result.mstop.tolist() == [5] * 10
    assert mb.confint(model, B=2, max_mstop=20).mstop.between(6, 20).all()


@pytest.mark.parametrize("family", [mb.Gaussian(), mb.Huber(1)], ids=str)
@pytest.mark.parametrize("kind", ["bootstrap", "subsampling"])
def test_samples_of_ones_own_measure_the_error(family, kind):
    data = DATA.loc[DATA.index.repeat(4)]
    model = as_in_r.glmboost("real ~ x", data, family=family, mstop=1)
    table = mb.confint(model, folds=mb.cv(model, kind, B=200, groups=data.index.to_numpy())).table
    alone = limits("real ~ x", family=family)
    assert_allclose(table.upper - table.lower, alone.upper - alone.lower, rtol=0.15)


def test_equal_slopes_are_covered():
    covered = []
    for rng in map(np.random.default_rng, range(30)):
        data = pd.DataFrame(rng.normal(size=(200, 10))).add_prefix("x")
        table = limits("y ~ .", data.assign(y=0.2 * data.sum(axis=1) + rng.normal(size=200))).loc[list(data)]
        covered += list((table.lower < 0.2) & (table.upper > 0.2))
    assert 0.92 < np.mean(covered) < 0.98


def test_the_levels_of_a_random_effect_are_the_units():
    """In a balanced design, a covariate of the levels has the interval of a regression on their means."""
    rng, g = np.random.default_rng(0), np.repeat(np.arange(8), 20)
    data = pd.DataFrame({"g": pd.Categorical(g), "x": rng.normal(size=8)[g], "z": rng.normal(size=160)})
    data["y"] = data.x + 2 * rng.normal(size=8)[g] + rng.normal(size=160)
    data["slopes"] = data.y + rng.normal(size=8)[g] * data.z
    theirs = smf.ols("y ~ x", data.groupby("g", observed=True).mean()).fit().conf_int().loc["x"]
    table = limits("y ~ bols(x) + brandom(g)", data, as_in_r.gamboost)
    assert_allclose(table.loc[("bols(x)", "x"), ["lower", "upper"]], theirs, atol=0.1 * np.ptp(theirs))
    slope = limits("slopes ~ bols(x) + bols(z) + brandom(g)", data, as_in_r.gamboost).loc[("bols(z)", "z")]
    each = [np.polyfit(own.z, own.slopes, 1)[0] for _, own in data.groupby("g", observed=True)]
    assert slope.upper - slope.lower == pytest.approx(2 * stats.t.isf(0.025, 7) * stats.sem(each), rel=0.25)


def test_classes_as_in_statsmodels():
    data = DATA.assign(y=np.digitize(DATA.x + np.random.default_rng(7).logistic(size=400), [-1, 1]))
    theirs = OrderedModel(data.y, data[["x", "z"]], distr="logit").fit(method="bfgs", disp=0)
    table = limits("y ~ x + z", data, family=mb.PropOdds())
    assert_close(table.loc[["x", "z"]], theirs.params[:2], theirs.bse[:2])
    assert table.loc["Intercept", LIMITS].isna().all()
    theirs = smf.mnlogit("y ~ x + z", data.assign(y=2 - data.y)).fit(disp=0)
    table = limits("y ~ x + z", data, family=mb.Multinomial())
    assert_close(table, *(each.to_numpy()[:, ::-1].ravel() for each in (theirs.params, theirs.bse)))


def test_a_quantile_is_that_of_statsmodels():
    data = simulated(3000)
    theirs = smf.quantreg("real ~ x + z", data).fit(0.75)
    table = limits("real ~ x + z", data, family=mb.QuantReg(0.75))
    assert (np.abs(table.estimate - theirs.params) < 0.1 * theirs.bse).all()
    assert_allclose((table.upper - table.lower) / (2 * 1.96), theirs.bse, rtol=0.25)


def test_a_loss_of_ones_own_and_a_distribution_give_least_squares():
    theirs = smf.ols("real ~ x + z", DATA).fit(cov_type="HC2")
    own = mb.Family(lambda y, f, w: y - f, loss=lambda y, f: (y - f) ** 2)
    assert_close(limits("real ~ x + z", family=own), theirs.params, theirs.bse, 0.02)
    table = limits({"mu": "real ~ x + z", "sigma": "~ 1"}, function=as_in_r.glmboostLSS)
    assert_close(table[table.parameter == "mu"], theirs.params, theirs.bse, 0.02)
    assert table.estimate.iloc[-1] == pytest.approx(np.log(theirs.resid.std(ddof=0)), abs=1e-4)


def test_a_shape_that_the_data_do_not_determine_has_no_limits():
    data = DATA.assign(y=DATA.x + np.random.default_rng(7).uniform(size=400))
    table = limits("y ~ x", data, as_in_r.glmboostLSS, family=mb.StudentTLSS(), nu="auto").set_index("parameter")
    assert np.isinf(table.upper["df"]).all() and np.isfinite(table.upper[["mu", "sigma"]]).all()


@pytest.mark.parametrize(
    ("response", "family"),
    [("real", mb.Gaussian()), ("real", mb.Huber(1)), ("Surv(time, event)", mb.Weibull())],
    ids=str,
)
def test_weights_are_relative_unless_they_count_cases(response, family):
    def table(data=DATA, **arguments):
        return limits(f"{response} ~ x + z", data, family=family, **arguments)[LIMITS]

    used = DATA[DATA.w > 0]
    assert_allclose(table(weights="w"), table(used, weights=used.w * 365.25), atol=1e-4)
    assert_allclose(table(weights="w", resample="cases"), table(DATA.loc[DATA.index.repeat(DATA.w)]), atol=1e-4)


@each_family
def test_every_family_finds_the_curve_or_is_refused_by_name(case):
    with ignoring_boost_warnings():
        model = as_in_r.gamboost(case.formula("x + bols(z)"), DATA, family=case.make(), mstop=2)
    if case.name.startswith(("AUC", "CompetingRisks", "Gehan", "Cindex")):
        with pytest.raises(ValueError, match=f"does not support {type(model.family).__name__}.*B_mstop"):
            mb.confint(model)
        return
    result = mb.confint(model, 0.99)
    curve, line = result.partial_effect("x"), result.partial_effect("z")
    assert curve.lower.max() > 0 > curve.upper.min() and (line.lower * line.upper <= 0).all()


@each_distribution
def test_every_distribution_finds_the_effect(case):
    model = case.fit(DATA, "bols(x)")
    result = mb.confint(model)
    effect = result.partial_effect("x").query("parameter == @model.parameters[0]")
    assert effect.lower.max() > 0 > effect.upper.min()


@each_learner
def test_every_learner_gets_bands_about_its_refit_or_is_refused_by_name(case):
    model = case.fit(frame(200))
    if case.term.startswith(("btree", "wave")):
        with pytest.raises(ValueError, match="cannot refit.*B_mstop"):
            mb.confint(model)
        return
    table = mb.confint(model).table
    assert ((table.lower <= table.effect) & (table.effect <= table.upper)).all() and (table.lower < table.upper).any()


def test_more_columns_than_rows_need_which():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=(60, 100)), np.ones(60)])
    model = as_in_r.glmboost(x, x[:, 0] + rng.normal(size=60), mstop=5)
    with pytest.raises(mb.DataError, match="too many terms.*which="):
        mb.confint(model)
    assert_allclose(mb.confint(model, B=2, which="x0").table[LIMITS], mb.infer(model, "x0").table[LIMITS])
    with pytest.raises(mb.DataError, match="too many terms.*stabsel"):
        mb.confint(as_in_r.glmboost(x, x[:, 0], family=mb.Huber(), mstop=5), which="x0")


def test_separated_classes_are_refused():
    with pytest.raises(mb.DataError, match="infinite"):
        limits("y ~ x", DATA.assign(y=np.digitize(DATA.x, [-0.3, 0.3])), family=mb.Multinomial())

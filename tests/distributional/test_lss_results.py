"""Formulas, offsets, views, plots and bad input of distributional models."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats

import mboost_py as mb
from support import as_in_r
from support.families import simulated

DATA = simulated()
AUTO = {"nu": "auto", "mstop": 30}


@pytest.fixture(scope="module")
def model():
    return as_in_r.gamboostLSS({"sigma": "~ bbs(z) + g", "mu": "real ~ bbs(x) + g"}, DATA, family="StudentTLSS", **AUTO)


def drawn(ax, gid):
    return [artist for artist in ax.get_children() if artist.get_gid() == gid]


def test_terms_are_pooled_and_a_parameter_that_is_left_out_has_an_intercept(model):
    assert model.terms == ["mu: bbs(x)", "mu: bols(g)", "sigma: bbs(z)", "sigma: bols(g)", "df: Intercept"]
    assert list(model.formula) == ["sigma", "mu"]
    assert sum(model.steps.values()) == model.mstop == len(model.risk) - 1
    assert "log(sigma): start" in model.summary().as_text()


def test_views_add_up_to_the_model(model):
    for name in model.parameters:
        view = model.parameter(name)
        assert_allclose(view.predict(DATA), model.predict(DATA)[name])
        assert_allclose(view.fitted("response"), model.fitted("response")[name])
        assert_allclose(view.predict_path().iloc[:, -1], view.start + view.predict(which=view.terms).sum(axis=1))
        assert len(view.coef_path()) == len(view.selection_path) + 1 == model.steps[name] + 1
        assert_array_equal(view.coef(), model.coef()[name])
    owed = np.bincount(model.selection_path, -np.diff(model.risk), 5)
    assert_allclose(model.varimp().loc[model.terms, "share"], owed / owed.sum())
    assert list(model.coef("z").index.unique("parameter")) == ["sigma"]
    with pytest.raises(ValueError, match="whole model's resid"):
        model.parameter("mu").plot_effects(residuals=True)


def test_a_row_that_one_parameter_lacks_is_dropped_for_all():
    rows = DATA.assign(z=DATA["z"].mask(DATA.index < 5))
    formulas = {"mu": "real ~ x", "sigma": "~ z"}
    with pytest.warns(mb.BoostWarning, match="Dropped 5"):
        model = as_in_r.glmboostLSS(formulas, rows, **AUTO)
    assert_array_equal(model.fitted(), as_in_r.glmboostLSS(formulas, rows[5:], **AUTO).fitted())


def test_offsets_belong_to_their_parameters():
    rows = DATA[["real", "x"]].assign(a=DATA["z"], b=DATA["z"] / 5)
    shifted = as_in_r.glmboostLSS("I(real - a) ~ x", rows, **AUTO).predict(rows) + np.outer(rows["a"], [1, 0])
    for formula, offset in [("real ~ x + offset(a)", None), ("real ~ x", "a"), ("real ~ . - b", {"mu": "a"})]:
        assert_allclose(as_in_r.glmboostLSS(formula, rows, offset=offset, **AUTO).predict(rows), shifted, atol=1e-8)
    written = as_in_r.glmboostLSS({"mu": "real ~ x", "sigma": "~ x + offset(b)"}, rows, **AUTO)
    given = as_in_r.glmboostLSS("real ~ x", rows, offset={"sigma": rows["b"]}, **AUTO)
    assert_allclose(given.crps(rows, offset={"sigma": "b"}), written.crps(rows))
    assert_allclose(given.parameter("sigma").fitted(), written.parameter("sigma").predict(rows))
    assert_allclose(given.predict(offset={"mu": 1}), given.fitted() + np.array([1, 0]))
    with pytest.raises(mb.DataError, match="Pass offset="):
        given.quantile(rows)


def test_the_crps_has_its_closed_forms():
    normal = as_in_r.glmboostLSS("real ~ x", DATA, **AUTO)
    mu, sigma = normal.fitted("response").to_numpy().T
    for y in (DATA["real"].to_numpy(), mu + 50 * sigma):
        z = (y - mu) / sigma
        exact = sigma * (z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - 1 / np.sqrt(np.pi))
        assert_allclose(normal.crps(y=y), exact, rtol=1e-6)


@pytest.mark.parametrize(("mean", "size", "y"), [(3, 2, 1), (3, 2, 2.5), (3, 2, 900), (5000, 0.1, 0), (2e4, 3, 15_000)])
def test_the_crps_of_counts_is_the_sum(mean, size, y):
    model = as_in_r.glmboostLSS(
        "count ~ x", DATA, family="NBinomialLSS", mstop=0, start={"mu": np.log(mean), "sigma": np.log(size)}
    )
    x = np.arange(0, max(1000, 200 * mean), 0.5 if y % 1 else 1)
    squares = (stats.nbinom.cdf(x[:600_000], size, size / (size + mean)) - (y <= x[:600_000])) ** 2
    assert_allclose(model.crps(DATA[:1], y), squares.sum() * x[1], rtol=1e-4)


def test_box_cox_moments_are_integrals_or_infinite():
    def model(family, **start):
        return as_in_r.glmboostLSS("amount ~ x", DATA, family=family, mstop=0, start={"mu": 2, "sigma": -1} | start)

    light, y = model(mb.BCT, nu=0.8, tau=3), np.linspace(1e-6, 40, 20_001)
    density = np.exp(light.logpdf({"x": 0 * y}, y))
    assert_allclose(light.predict(DATA[:1], "mean"), integrate.simpson(y * density, x=y), rtol=1e-5)
    for heavy in (model(mb.BCCG, nu=-0.5), model(mb.BCT, nu=0.1, tau=2)):
        with pytest.warns(mb.BoostWarning, match="mean does not exist in 1 rows"):
            assert heavy.predict(DATA[:1], "mean").item() == np.inf


def test_a_negative_median_gives_nan_and_the_cure():
    model = as_in_r.glmboostLSS("amount ~ x", DATA, family=mb.BCCG, **AUTO)
    with pytest.warns(mb.BoostWarning, match="1 rows.*mu_link='log'"):
        assert_array_equal(model.quantile({"x": [0, -100]}).isna(), [False, True])


def test_large_residuals_stay_finite():
    model = as_in_r.glmboostLSS("real ~ x", DATA, mstop=0, start={"mu": 0, "sigma": 0})
    assert_allclose(model.resid({"real": [-30, 30]}), [-30, 30])


def test_survival_and_the_coding_of_new_events():
    rows = DATA.assign(event=DATA["event"] + 1)  # R's 1 and 2
    model = as_in_r.glmboostLSS("Surv(time, event) ~ x", rows, family=mb.WeibullLSS, **AUTO)
    censored = rows[:3].assign(time=0.7, event=1)
    assert_allclose(np.log(model.survival(censored, [0.7]).loc[0.7]), model.logpdf(censored))
    assert model.crps(censored).isna().all()
    assert model.survival().shape == (101, 1)
    with pytest.raises(mb.DataError, match="in training it had 1"):
        model.logpdf(censored.assign(event=0))


def test_a_family_of_a_logpdf_alone_fits_and_scores():
    links = {"loc": "identity", "scale": "log"}
    own = mb.FamilyLSS(links, logpdf=stats.norm.logpdf, ngradient={"loc": lambda y, loc, scale: (y - loc) / scale**2})
    rows = DATA.assign(real=1e6 * DATA["real"])
    built_in = as_in_r.glmboostLSS("real ~ x + z", rows, **AUTO)
    start = dict(zip(links, built_in.start.values(), strict=True))
    for family in (own, mb.FamilyLSS(links, logpdf=stats.norm.logpdf)):
        model = as_in_r.glmboostLSS("real ~ x + z", rows, family=family, start=start, **AUTO)
        assert_allclose(model.log_score(rows), built_in.log_score(rows), rtol=1e-7)
    with pytest.raises(mb.DataError, match="only a logpdf"):
        model.quantile(rows)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"formula": {"mean": "real ~ x"}}, "formula names 'mean'.*'mu', 'sigma'"),
        ({"formula": {"mu": "real ~ x", "sigma": "amount ~ x"}}, "one response"),
        ({"formula": {"mu": "~ x"}}, "one response"),
        ({"formula": "real ~ x + strata(g)"}, "applies only to Cox"),
        ({"formula": "I(0 * real) ~ x"}, "no spread"),
        ({"nu": {"mu": 0.1}}, "Add 'sigma'"),
        ({"offset": {"tau": 1}}, "offset names 'tau'"),
        ({"start": {"tau": 1}}, "start names 'tau'"),
        ({"start": 1.0}, "start must map"),
        ({"mstop": {"mu": 1, "sigma": 2}}, "method='cyclic'"),
        ({"mstop": {"mu": 1}, "method": "cyclic"}, "Add 'sigma'"),
        ({"family": mb.Gaussian()}, "GaussianLSS.*use gamboost"),
        ({"stabilization": "mad"}, "stabilization cannot be 'mad'"),
    ],
)
def test_bad_arguments_are_named(arguments, said):
    with pytest.raises(ValueError, match=said):
        as_in_r.gamboostLSS(**{"formula": "real ~ x", "data": DATA} | arguments)


@pytest.mark.parametrize("fit", [as_in_r.gamboost, as_in_r.glmboost, as_in_r.blackboost, as_in_r.likboost])
@pytest.mark.parametrize("family", [mb.GaussianLSS(), mb.ZAGA, "bct"])
def test_the_other_functions_point_here(fit, family):
    with pytest.raises(ValueError, match="Use gamboostLSS"):
        fit("real ~ x", DATA, family=family)


def test_scores_need_the_response(model):
    with pytest.raises(mb.DataError, match="needs the response real"):
        model.log_score(DATA.drop(columns="real"))


def test_centiles_are_quantiles_over_the_rows_of_the_level(model, tmp_path):
    (ax,) = model.plot_centiles("x", [10, 90], at={"g": "b"}).axes
    x, y = drawn(ax, "centile")[1].get_data()
    assert_allclose(y, model.quantile(pd.DataFrame({"x": x, "z": DATA["z"].mean(), "g": "b"}), 0.9))
    assert len(drawn(ax, "observed")[0].get_offsets()) == 40
    model.save(tmp_path / "model")
    assert len(drawn(mb.load(tmp_path / "model").plot_centiles("g").axes[0], "centile")) == 7


def test_worms_are_sorted_residuals_less_normal_quantiles(model):
    axes = model.plot_worm("g").axes
    z, deviations = drawn(axes[1], "worm")[0].get_offsets().T
    assert_allclose(z, stats.norm.ppf((np.arange(40) + 0.5) / 40))
    assert_allclose(z + deviations, np.sort(model.resid()[DATA["g"] == "b"]))
    assert len(axes) == 3 and len(model.plot_worm("x", newdata=DATA[:50]).axes) == 4


def test_the_other_plots(model):
    bars = model.plot_pit().axes[0].containers[0]
    assert_allclose([bar.get_height() for bar in bars], np.histogram(model.pit(), len(bars), (0, 1), density=True)[0])
    assert {ax.get_ylabel() for ax in model.plot().axes} >= {"effect on mu", "effect on log(sigma)"}
    assert [ax.get_title() for ax in as_in_r.glmboostLSS("real ~ x + z", DATA).plot().axes] == ["mu", "log(sigma)"]
    assert model.plot_varimp().axes and model.plot_risk().axes

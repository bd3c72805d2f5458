"""autoboost for a whole distribution."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import mboost_py as mb
from mboost_py.families.distributions.conditional import ConditionalLoss


def table(n=1500, seed=0):
    rng = np.random.default_rng(seed)
    x, z, noise = rng.uniform(-1, 1, (3, n))
    mu, sigma = np.sin(3 * x), np.exp(z - 1)
    time, exposure = np.exp(mu + sigma * rng.normal(size=n)), rng.uniform(0.5, 2, n)
    amount = rng.gamma(3, np.exp(mu) / 3)
    return pd.DataFrame({"x": x, "z": z, "noise": noise, "mu": mu, "sigma": sigma, "exposure": exposure}).assign(
        y=rng.normal(mu, sigma),
        heavy=mu + sigma * rng.standard_t(3, n),
        skewed=time,
        share=rng.beta(8 / (1 + np.exp(-mu)), 8 / (1 + np.exp(mu))),
        count=rng.poisson(3 * amount * exposure),
        claim=amount * (rng.random(n) < 0.6 + 0.3 * z),
        time=time.clip(max=2.5),
        event=time < 2.5,
        nothing=rng.normal(size=n),
    )


DATA, NEW = table(), table(4000, 1)


@cache
def fitted(response):
    return mb.autoboost(f"{response} ~ x + z + noise", DATA, family="distribution", n_jobs=1)


def test_location_and_scale_are_recovered_each_by_its_own_variable():
    model = fitted("y")
    shares = model.varimp()["share"]
    assert set(shares.nlargest(2).index) == {"mu: x", "sigma: z"} and shares.nlargest(2).sum() > 0.97
    truth = stats.norm(NEW["mu"], NEW["sigma"])
    for q in (0.05, 0.5, 0.95):
        assert np.abs(model.quantile(NEW, q) - truth.ppf(q)).mean() < 0.07
    assert model.held_out_loss == pytest.approx(model.score(NEW)["loss"], abs=0.05)


@pytest.mark.parametrize(
    ("response", "families"),
    [("heavy", "StudentTLSS"), ("skewed", "BCT"), ("share", "BetaLSS"), ("Surv(time, event)", "LogNormalLSS")],
)
def test_the_family_of_the_truth_wins_and_the_summary_names_it(response, families):
    model = fitted(response)
    assert type(model.family).__name__ == families
    (line,) = [line for line in str(model.summary()).splitlines() if line.startswith("Families")]
    assert line.split(":")[1].strip().startswith(families)


@pytest.mark.parametrize("response", ["y", "heavy", "skewed", "share", "count", "claim", "nothing"])
def test_new_rows_are_calibrated(response):
    pit = fitted(response).pit(NEW)
    assert_allclose([(pit < q).mean() for q in (0.05, 0.5, 0.95)], [0.05, 0.5, 0.95], atol=0.03)


@pytest.mark.parametrize(("kind", "loss"), [("precise", -2.3), ("underdispersed", 1.6), ("large counts", 5.2)])
def test_a_likelihood_that_is_sharp_or_flat_is_still_maximised(kind, loss):
    rng, mu = np.random.default_rng(0), DATA["mu"] + DATA["z"]
    y = {"precise": mu + rng.standard_t(3, len(mu)) / 100, "underdispersed": rng.binomial(5, stats.logistic.cdf(mu))}
    rows = DATA.assign(y=y.get(kind, rng.poisson(np.exp(mu + 7))))
    assert mb.autoboost("y ~ x + z", rows, family="distribution").held_out_loss < loss


def test_noise_gives_next_to_no_effect():
    assert fitted("nothing").quantile(NEW, [0.05, 0.95]).std().max() < 0.06


def test_a_stated_family_with_weights_and_an_exposure():
    w = np.arange(len(DATA)) % 3
    spoiled = DATA.assign(count=np.where(w > 0, DATA["count"], 500))
    model = mb.autoboost("count ~ x + offset(log(exposure))", spoiled, family=mb.NBinomialLSS(), weights=w)
    mean = model.predict(NEW, type="mean")
    assert np.abs(np.log(mean / (3 * np.exp(NEW["mu"]) * NEW["exposure"]))).mean() < 0.08
    assert "Families" not in str(model.summary())


def test_the_scale_has_a_pair_of_its_own():
    rows = DATA.assign(y=DATA["x"] + DATA["nothing"] * np.exp(2 * DATA["x"] * DATA["z"]))
    model = mb.autoboost("y ~ x + z + noise", rows, family=mb.GaussianLSS())
    assert [name for name in model.selected if name.count(":") == 2] == ["sigma: x:z"]


@pytest.mark.parametrize("response", ["skewed", "count"])
def test_it_is_explained_saved_exported_and_reported(response, tmp_path):
    model, rows = fitted(response), NEW[:6].assign(x=[np.nan, 0, 0.5, -9, 9, 0.1])
    link, natural, explained = model.predict(rows), model.predict(rows, type="response"), model.explain(rows)
    model.save(tmp_path / "model")
    loaded = mb.load(tmp_path / "model")
    assert_array_equal(loaded.quantile(rows, [0.1, 0.9]), model.quantile(rows, [0.1, 0.9]))
    assert repr(model).startswith(f"<AutoLSSResult: autoboost of {response}")
    assert type(loaded) is mb.AutoLSSResult and str(loaded.summary()) == str(model.summary())
    assert_allclose(explained.T.groupby(level=0, sort=False).sum().T, link)
    assert_allclose([list(model.scorer()(row).values()) for row in rows.to_dict("records")], natural)
    assert {"x", "z"} <= {ax.get_xlabel() for ax in model.plot().axes}
    model.report(tmp_path / "report.html")
    assert type(model.family).__name__ in (tmp_path / "report.html").read_text()


def test_in_a_series_the_scale_is_that_of_forecast_errors_and_has_no_trend():
    walk = pd.DataFrame({"t": np.arange(600.0) ** 1.1, "y": DATA["nothing"][:600].cumsum()})
    with pytest.warns(mb.BoostWarning, match="almost determines"):
        shuffled = mb.autoboost("y ~ t", walk, family=mb.GaussianLSS())
    model = mb.autoboost("y ~ t", walk, family=mb.GaussianLSS(), time="t")
    sigma = model.predict(type="response")["sigma"]
    assert np.ptp(sigma) == 0 and sigma[0] > 3 * shuffled.predict(type="response")["sigma"].mean()


def test_a_stated_pair_with_the_time_goes_to_the_location_alone():
    rows = DATA[:600].assign(t=np.arange(600.0) ** 1.1)
    rows["y"] += rows["z"] * rows["t"] / 300
    model = mb.autoboost("y ~ x + z + t", rows, family=mb.GaussianLSS(), time="t", interactions=[("z", "t")])
    assert "mu: z:t" in model.selected
    assert model.parameter("sigma").terms == ["x", "z"]


def test_it_has_all_members_of_a_boosted_distribution_but_those_of_the_path():
    lacking = {name for name in set(dir(mb.LSSResult)) - set(dir(mb.AutoLSSResult)) if name[0] != "_"}
    assert lacking == {
        *("mstop", "steps", "method", "risk", "oob_risk"),
        *("selection_path", "coef_path", "predict_path", "plot_path", "plot_risk"),
    }


def test_evaluate_repeats_the_recipe():
    model = mb.autoboost("y ~ x + z", DATA[:600], family=mb.GaussianLSS(), interactions=0)
    scores = mb.evaluate(model, folds=mb.cv(600, "kfold", B=3), n_jobs=1).scores
    assert scores["loss"].mean() == pytest.approx(model.held_out_loss, abs=0.06)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ x", {"monotone": {"x": "increasing"}}, "with monotone"),
        ("y ~ x + z", {"mandatory": "z"}, "with mandatory"),
        ("skewed ~ x + offset(z)", {}, "State the family"),
        ("I(x > 0) ~ z", {}, "two values"),
    ],
)
def test_what_cannot_work_is_refused(formula, options, message):
    with pytest.raises(ValueError, match=message):
        mb.autoboost(formula, DATA[:100], family="distribution", **options)


@pytest.mark.parametrize("family", [mb.BCT(), mb.BCT("log"), mb.BCCG()], ids=str)
@pytest.mark.parametrize("k", range(3))
def test_one_parameters_loss_differs_from_the_likelihood_by_a_constant(family, k):
    rng, w = np.random.default_rng(0), np.ones(50)
    y, f = (rng.normal(size=50),), rng.uniform(0.5, 1, (len(family.parameters), 50))
    conditional, moved = ConditionalLoss(family, k), f + 0.3 * np.eye(len(f))[:, [k]]
    given = conditional.given(y, f).y
    (before, _), (after, u) = (conditional.evaluate(given, own[k], w, np.empty(0)) for own in (f, moved))
    assert after - before == pytest.approx((family.filled(y, moved)[0] - family.filled(y, f)[0]).sum())
    assert u == pytest.approx(family.filled(y, moved)[1 + k])

"""Terms that are fitted without shrinkage, and the random effects that leave them alone."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import sparse

import mboost_py as mb
from support import as_in_r
from support.families import LINEAR, each_family, simulated

DATA = simulated().assign(w=np.resize([1, 2, 0, 3], 120))


def panel():
    rng, subject, day = np.random.default_rng(0), np.arange(18).repeat(10), np.tile(np.arange(10.0), 18)
    treated = subject % 2
    y = (
        250
        + 30 * treated
        + rng.normal(0, 25, 18)[subject]
        + rng.normal(10, 6, 18)[subject] * day
        + rng.normal(0, 20, 180)
    )
    return pd.DataFrame({"y": y, "day": day, "subject": subject, "treated": treated, "site": subject // 6})


@pytest.mark.parametrize(
    ("response", "ours", "theirs"),
    [
        ("real", mb.Gaussian(), sm.families.Gaussian()),
        ("count", mb.Poisson(), sm.families.Poisson()),
        ("rare", mb.Binomial(), sm.families.Binomial()),
    ],
    ids=["Gaussian", "Poisson", "Binomial"],
)
def test_from_their_own_fit_to_the_joint_one(response, ours, theirs):
    arguments = {"family": ours, "mandatory": "g", "weights": "w", "offset": DATA.z / 5, "mstop": 1500, "nu": 0.2}
    model = as_in_r.glmboost(f"{response} ~ g + x + z", DATA, **arguments)
    for fit, terms in ((model[0], "g"), (model, "g + x + z")):
        expected = smf.glm(f"{response} ~ {terms}", DATA, family=theirs, freq_weights=DATA.w, offset=DATA.z / 5).fit()
        np.testing.assert_allclose(fit.coef()[expected.params.index], expected.params, atol=1e-5)
    additive = as_in_r.gamboost(f"{response} ~ g + bols(x) + bols(z)", DATA, **arguments)
    np.testing.assert_allclose(additive.fitted(), model.fitted(), atol=1e-5)
    np.testing.assert_allclose(model.predict_path()[7], model[7].fitted(), atol=1e-10)


def test_a_treatment_is_not_shrunk_in_a_cox_model():
    d = mb.datasets.load("gbsg2")
    model = as_in_r.glmboost(
        "Surv(time, cens) ~ horTh + age + pnodes", d, family=mb.CoxPH(), mandatory="horTh", mstop=1500, nu=0.5
    )
    for fit, terms in ((model[0], "horTh"), (model, "horTh + age + pnodes")):
        expected = smf.phreg(f"time ~ {terms}", d, status=d.cens, ties="efron").fit().params
        np.testing.assert_allclose(fit.coef().drop("Intercept")[: len(expected)], expected, atol=1e-5)


@each_family
def test_every_family_keeps_them_at_their_best(case, tmp_path):
    if case.name in ("Multinomial", "CompetingRisks", "AUC", "Cindex"):
        with pytest.raises(ValueError, match="no single best fit"):
            case.fit(terms=LINEAR, mandatory="x")
        return
    model = case.fit(terms=LINEAR, mandatory="x", mstop=5)
    assert model.mandatory == ["x"] and model.terms == ["bols(z)", "bols(g)"]
    if case.name != "Huber-adaptive":  # whose loss changes from step to step
        losses = [model.score(offset=shift * DATA.x)["loss"] for shift in (-0.05, 0, 0.05)]
        assert np.argmin(losses) == 1
    model.save(tmp_path / "model", data=True)
    np.testing.assert_allclose(mb.load(tmp_path / "model")[8].fitted(), model[8].fitted())


def test_with_matrices_trees_and_resampling():
    x = np.column_stack([np.ones(120), DATA.x, DATA.z])
    dense, thin = (as_in_r.glmboost(each, DATA.real, mandatory="x1") for each in (x, sparse.csr_array(x)))
    pd.testing.assert_series_equal(dense.coef(), thin.coef())
    rare = DATA.assign(g=np.where(DATA.index == 0, "rare", DATA.g))
    model = as_in_r.gamboost("real ~ g + x + btree(z)", rare, mandatory="g", mstop="cv", folds=3)
    assert "bbs(x)" in mb.deselect(model).selected and model.resid()[0] == pytest.approx(0, abs=1e-6)
    assert "Intercept" in model.coef().index and "Mandatory" in str(model.summary())


@pytest.mark.parametrize(
    ("formula", "name", "message"),
    [
        ("real ~ bbs(x) + z", "x", "not a linear term"),
        ("real ~ x", "x", "Every term"),
        ("real ~ bols(x, I(2 * x)) + z", "x", "combination"),
    ],
)
def test_what_cannot_be_mandatory_is_named(formula, name, message):
    with pytest.raises(ValueError, match=message):
        as_in_r.gamboost(formula, DATA, mandatory=name)


@pytest.mark.parametrize(
    "terms", ["day + (day | subject)", "bols(day) + (1 + day || subject)", "(1 | subject) + (0 + day | subject)"]
)
def test_the_fixed_part_of_balanced_data_is_that_of_a_mixed_model(terms):
    d = panel()
    expected = smf.mixedlm("y ~ day + treated", d, groups=d.subject).fit().fe_params
    model = as_in_r.gamboost(f"y ~ treated + {terms}", d, mandatory="treated", mstop=600)
    coef = model.coef().droplevel("term")
    assert coef["day"] == pytest.approx(expected["day"], rel=1e-8)
    assert model.resid().std() < 21
    intercepts = as_in_r.gamboost("y ~ treated + day + (1 | subject)", d, mandatory=["treated", "day"], mstop=600)
    np.testing.assert_allclose(intercepts.coef().droplevel("term")[expected.index], expected, rtol=1e-8)
    new = {"day": [2.0, 2.0], "subject": [99, 1], "treated": [0, 1]}
    assert model.predict(new)[0] == pytest.approx(coef["Intercept"] + 2 * coef["day"])


def test_a_corrected_effect_leaves_a_groups_covariate_to_its_own_term():
    d = panel()
    expected = smf.ols("y ~ treated", d).fit().params["treated"]
    plain, corrected = (
        as_in_r.gamboost(f"y ~ bols(treated) + brandom(factor(subject), df = 12, corrected = {flag})", d, mstop=1000)
        for flag in ("FALSE", "TRUE")
    )
    assert corrected.coef()["bols(treated)", "treated"] == pytest.approx(expected, rel=1e-6)
    assert plain.coef()["bols(treated)", "treated"] < 0.8 * expected


def test_nested_groups_and_the_logical_or():
    d = panel()
    assert as_in_r.gamboost("y ~ (1 | site/subject)", d).terms == [
        "brandom(factor(site), corrected = TRUE)",
        "brandom(interaction(site, subject), corrected = TRUE)",
    ]
    either = as_in_r.glmboost("y ~ I(treated == 1 | day > 4)", d).fitted()
    for term in ("(treated | day > 4)", "(treated == 1 | day > 4)"):
        np.testing.assert_allclose(as_in_r.glmboost(f"y ~ {term}", d).fitted(), either)


@pytest.mark.parametrize(
    "method",
    [as_in_r.glmboost, as_in_r.likboost, as_in_r.blackboost, as_in_r.gamboostLSS, mb.autoboost, as_in_r.adaboost],
)
def test_other_functions_point_to_gamboost(method):
    with pytest.raises(mb.FormulaError, match="is supported by gamboost"):
        method("treated ~ y + (day | subject)", panel())

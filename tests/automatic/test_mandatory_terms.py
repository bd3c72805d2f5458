"""The terms of autoboost that are neither shrunk nor dropped."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose, assert_array_equal
from statsmodels.genmod import families

import mboost_py as mb


def trial(n=2000):
    rng = np.random.default_rng(0)
    x, z, noise, known = rng.normal(size=(4, n))
    dose, arm = x**2 / 2 + rng.normal(size=n), rng.choice(list("abc"), n)
    f = 0.3 * dose + 0.5 * (arm == "b") + np.abs(x) + x * z / 2
    rows = pd.DataFrame({"x": x, "z": z, "noise": noise, "dose": dose, "arm": arm, "known": known / 5})
    return rows.assign(
        y=f + rng.normal(size=n),
        count=rng.poisson(np.exp(f.clip(max=4) - 1)),
        time=rng.exponential(np.exp(-f)),
        event=1,
    )


DATA, TERMS, WANTED = trial(), "x + z + noise + dose + arm", ["dose", "arm", "noise"]


def slopes(model):
    return model.coef(model.mandatory).to_numpy()


@pytest.mark.parametrize("kind", ["gaussian", "poisson", "cox"])
def test_they_have_their_best_fit_beside_the_curves(kind):
    response = {"gaussian": "y", "poisson": "count", "cox": "Surv(time, event)"}[kind]
    family, w = None if kind == "cox" else kind, None if kind == "cox" else 0.5 + np.arange(2000) % 3
    model = mb.autoboost(
        f"{response} ~ {TERMS} + offset(known)", DATA, family=family, mandatory=WANTED, weights=w, interactions=0
    )
    assert model.mandatory == ["dose", "arm[T.b]", "arm[T.c]", "noise"] and model.terms == ["x", "z"]
    offset = (model.predict(which=["x", "z"]).sum(axis=1) + DATA["known"]).to_numpy()
    if kind == "cox":
        expected = smf.phreg("time ~ dose + arm + noise", DATA, offset=offset).fit().params[[2, 0, 1, 3]]
    else:
        link = {"gaussian": families.Gaussian, "poisson": families.Poisson}[kind]()
        fit = smf.glm(f"{response} ~ dose + arm + noise", DATA, family=link, offset=offset, var_weights=w).fit()
        expected = fit.params[model.mandatory]
    assert_allclose(slopes(model), expected, atol=1e-5)


def test_a_confounded_effect_is_found_saved_exported_and_refitted(tmp_path):
    model = mb.autoboost(f"y ~ {TERMS}", DATA, mandatory=WANTED)
    assert "x:z" in model.selected and "Mandatory" in str(model.summary())
    assert_allclose(slopes(model), [0.3, 0.5, 0, 0], atol=0.09)
    model.save(tmp_path / "model")
    assert_array_equal(mb.load(tmp_path / "model").predict(DATA), model.predict(DATA))
    assert_allclose(model.scorer()(DATA.iloc[0].to_dict()), model.fitted()[0])
    assert_allclose(model.explain(DATA[:5]).sum(axis=1), model.fitted()[:5])
    assert_allclose(mb.infer(model).table.loc["dose", "estimate"], 0.3, atol=0.09)


def test_gaps_have_a_column_of_their_own():
    gap = np.arange(2000) % 5 == 0
    rows = DATA.assign(dose=DATA["dose"].mask(gap), y=DATA["dose"] * ~gap + 3 * gap + DATA["noise"] / 10)
    model = mb.autoboost("y ~ dose + z", rows, mandatory="dose")
    assert_allclose(model.predict({"dose": [0, 1, np.nan], "z": [0, 0, 0]}), [0, 1, 3], atol=0.03)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ bbs(dose) + z", {}, "not a linear term"),
        ("y ~ x + z", {}, "not a linear term"),
        ("y ~ dose", {}, "Every term"),
        ("arm ~ dose + z", {}, "no single best fit"),
        ("y ~ dose + z", {"monotone": {"dose": "increasing"}}, "mandatory"),
        ("y ~ dose + z", {"interactions": [("dose", "z")]}, "mandatory"),
    ],
)
def test_what_cannot_be_mandatory_is_named(formula, options, message):
    with pytest.raises(ValueError, match=message):
        mb.autoboost(formula, DATA, mandatory="dose", **options)

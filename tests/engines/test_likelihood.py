"""The engine, which spares candidates that cannot win, against the plain loop."""

import itertools

import numpy as np
import pytest
import statsmodels.api as sm

import mboost_py as mb
from support import as_in_r
from support import plain_likelihood as plain
from support.plain import indicators, spline
from support.plain_likelihood import dummies, linear, mixed_data

pytestmark = pytest.mark.filterwarnings("ignore:The criterion is smallest at the last step")

GLMS = {
    "gaussian": ("y", mb.Gaussian()),
    "binomial": ("yes", mb.Binomial()),
    "poisson": ("count", mb.Poisson()),
    "probit": ("yes", sm.families.Binomial(sm.families.links.Probit())),
    "gamma": ("size", sm.families.Gamma(sm.families.links.Log())),
}
RISK_SETS = {
    "cox": ("Surv(time, event) ~ ", mb.CoxPH(), {}),
    "strata": ("Surv(start, time, event) ~ strata(g) + ", mb.CoxPH(), {"entry": True, "strata": True}),
    "competing": ("Surv(time, status) ~ ", mb.FineGray(1), {"competing": True}),
}
TERMS = {
    "x + a + h + b": lambda d: [*map(linear, (d.x, d.a, *dummies(d.h).T, d.b))],
    "bols(h) + x + bbs(b, knots=6) + bols(a, c)": lambda d: [
        *map(linear, (dummies(d.h), d.x)),
        spline(d.b, 6),
        linear(d[["a", "c"]]),
    ],
    "bbs(x, knots=5, degree=2, differences=1) + bbs(b, knots=4, differences=1, df=3)": lambda d: [
        spline(d.x, 5, 2, 1),
        spline(d.b, 4, 3, 1, 3),
    ],
    "brandom(h, df=1.5) + a + bbs(b, knots=4, by=c)": lambda d: [
        indicators(d.h, 1.5),
        linear(d.a),
        spline(d.b, 4)._replace(x=spline(d.b, 4).x * d.c.to_numpy()[:, None]),
    ],
}
CASES = [
    case
    for case in itertools.product([*GLMS, *RISK_SETS], TERMS, ["deviance", "pscore", "score"])
    if case[0] in GLMS or "by=" not in case[1]
]


@pytest.mark.parametrize("seed", range(len(CASES)), ids=["-".join(case) for case in CASES])
def test_equals_the_plain_loop(seed):
    (kind, right, criterion), rng = CASES[seed], np.random.default_rng(seed)
    data = mixed_data(90, seed)
    terms, (weighted, shifted, forced, standardize) = TERMS[right](data), rng.random(4) < 0.5
    given = data.w.to_numpy() * rng.choice([1, 0.7]) if weighted else np.ones(len(data))
    ends = np.r_[data[list("xab")].idxmin(), data[list("xab")].idxmax()]  # the plain loop's knots are those of all rows
    given[ends] = given.max()
    w = given / given[given > 0].mean()
    penalty = None if "by=" in right else [None, None, 80.0, list(rng.uniform(20, 200, len(terms)))][rng.integers(4)]
    settings = {"penalty": penalty, "standardize": bool(standardize), "nu": rng.choice([0.1, 0.4])}
    if penalty is not None:
        settings["nu"] = 0.1  # any other gets a warning, since it is not used
    if kind in GLMS:
        left, family, likelihood = GLMS[kind][0] + " ~ ", GLMS[kind][1], plain.Glm(kind, data[GLMS[kind][0]], w)
    else:
        left, family, likelihood = *RISK_SETS[kind][:2], plain.Cox(data, w, **RISK_SETS[kind][2])
    model = as_in_r.likboost(
        left + right + " + z" * int(forced),
        data,
        family=family,
        mstop=12,
        criterion=criterion,
        weights=given,
        offset="o" if shifted else None,
        mandatory=["z"] * int(forced),
        **settings,
    )
    z, offset = data[["z"]].to_numpy() if forced else None, data.o.to_numpy() * shifted
    expected = plain.boost(likelihood, terms, 12, criterion, z, offset, **settings)

    assert model.selection_path.tolist() == expected.selected
    np.testing.assert_allclose(model.predict_path().T, expected.f, atol=1e-7)
    np.testing.assert_allclose(
        np.diff(model.risk) * (1 if kind == "gaussian" else 2), np.diff(expected.deviance), atol=1e-6
    )
    if kind in GLMS:
        np.testing.assert_allclose(model.aic().df, expected.df[1:], atol=1e-7)


def test_many_columns_with_a_tie_and_a_constant():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 80)) + rng.normal(size=(60, 1))
    y = rng.poisson(np.exp(x[:, :4].sum(axis=1) / 5))
    w = np.r_[0, np.ones(59)]
    data = {f"x{j}": column for j, column in enumerate([*x.T, x[:, 0], 1 - w])} | {"y": y}
    with pytest.warns(mb.BoostWarning, match="Left out 'x81': constant"):  # but for a row of weight 0
        model = as_in_r.likboost("y ~ .", data, family="poisson", mstop=25, weights=w)
    expected = plain.boost(plain.Glm("poisson", y, w), [*map(linear, x.T)], 25, "deviance")
    assert 0 in expected.selected
    assert model.selection_path.tolist() == expected.selected


def test_a_step_that_overshoots_is_halved_with_its_df():
    data = mixed_data(80)
    data = data.assign(rare=1.0 * (data.index < 2), count=np.where(data.index < 2, 500, data["count"]))
    model = as_in_r.likboost("count ~ rare + x", data, family="poisson", nu=1, mstop=6, criterion="pscore")
    likelihood = plain.Glm("poisson", data["count"], np.ones(80))
    expected = plain.boost(likelihood, [linear(data.rare), linear(data.x)], 6, "pscore", nu=1)
    assert expected.df[1] < 1.3
    np.testing.assert_allclose(model.predict_path().T, expected.f, atol=1e-8)
    np.testing.assert_allclose(model.aic().df, expected.df[1:])

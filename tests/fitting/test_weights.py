"""Weights are relative unless they count cases, and a row of weight 0 changes nothing: for every term and loss."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import mboost_py as mb
from mboost_py.families import as_family
from support import as_in_r, families, learners
from support.recorded import ignoring_boost_warnings

N = 120
DATA = learners.frame(N).assign(patchy=lambda d: d.z.mask(np.arange(N) % 7 == 0))
COUNTS = np.random.default_rng(3).choice([1, 1, 2, 3], N) * np.where(DATA.x > 0.5, 3, 1)
# Far outside the others in every column, with levels of their own.
STRAY = DATA[:4].assign(x=[-3.0, 4, 9, 0], z=-8.0, v=40.0, patchy=[np.nan, 30, 1, 2], real=500.0, amount=90.0)
STRAY = STRAY.assign(g="aa", region="r99", dose="bb", day=pd.Timestamp("2031-01-01"), count=900, time=80.0)
PADDED = pd.concat([STRAY, DATA], ignore_index=True).astype({"g": "category", "region": "category"})
PADDED["dose"] = pd.Categorical(PADDED["dose"], ["a", "b", "bb", "c", "d", "e"], ordered=True)
TRANSFORMS = (
    "scale(x) + center(z) + standardize(v)",
    "poly(x, 3) + poly(z, v, degree = 2) + FP(v)",
    "bs(x, df = 6) + ns(z, df = 3) + cr(v, df = 4, constraints = 'center')",
    "cut(z, c(-Inf, quantile(z, c(0.2, 0.63)), Inf)) + I(x > median(x)) + I(v > np.quantile(v, 0.3))",
    "I((x - mean(x, 0.1))^2) + I(sin(z / sd(z))) + I(log(v) * max(v) / sum(v)) + I((v - np.mean(v))^2 / np.std(v))",
)
KEEP = {"na_action": "keep"}
MODELS = {
    **{case.term: partial(case.fit) for case in learners.CASES},
    **{
        case.name: partial(case.fit, terms="bbs(x, lambda = 30) + bols(z) + bols(g)")
        for case in families.CASES
        if as_family(case.make()).resampling == "bootstrap"  # the others take only weights of 0 and 1
    },
    **{terms: partial(as_in_r.glmboost, f"real ~ {terms}", center=False, mstop=40) for terms in TRANSFORMS},
    "quantile knots": partial(as_in_r.gamboost, "real ~ bbs(x, knots = quantile(x, c(0.3, 0.5, 0.8)))", mstop=9),
    "bare": partial(as_in_r.gamboost, "real ~ x + z + g + region + dose + on", mstop=30),
    "ridges": partial(as_in_r.gamboost, "real ~ bols(x, z, lambda = 40) + brandom(region, lambda = 9)", mstop=20),
    "gamboost gaps": partial(as_in_r.gamboost, "real ~ bbs(patchy) + btree(patchy, x)", mstop=20, **KEEP),
    "glmboost": partial(as_in_r.glmboost, "count ~ x * g + patchy + dose", family="poisson", mandatory="x", **KEEP),
    "likboost": partial(as_in_r.likboost, "binary ~ x + g + bbs(z) + bols(v)", family="binomial", penalty=50, mstop=20),
    "likboost Cox": partial(as_in_r.likboost, "Surv(time, event) ~ x + g + z", family="coxph", mandatory="z", mstop=9),
    "blackboost": partial(as_in_r.blackboost, "real ~ x + z + g + dose", max_depth=4, mstop=15),
    "adaboost": partial(as_in_r.adaboost, "binary ~ x + z + g", mstop=15),
    "glmboostLSS": partial(as_in_r.glmboostLSS, "real ~ x + z + g", mstop=30),
    "gamboostLSS": partial(as_in_r.gamboostLSS, "real ~ bbs(x, lambda = 20) + g", mstop=20, stabilization="MAD"),
}
each_model = pytest.mark.parametrize("fit", MODELS.values(), ids=MODELS)


def assert_same_fit(ours, theirs):
    assert_allclose(ours.predict(DATA, type="link"), theirs.predict(DATA, type="link"), rtol=1e-6, atol=1e-7)
    if hasattr(theirs, "risk"):
        assert_allclose(ours.risk, theirs.risk, rtol=1e-6)


@each_model
def test_the_unit_of_the_weights_changes_no_fit(fit):
    assert_same_fit(fit(DATA, weights=COUNTS), fit(DATA, weights=COUNTS * 36.5))


@each_model
def test_cases_are_repeated_rows(fit):
    assert_same_fit(fit(DATA, weights=COUNTS, resample="cases"), fit(DATA.loc[DATA.index.repeat(COUNTS)]))


@each_model
def test_rows_of_weight_zero_change_nothing(fit):
    model = fit(PADDED, weights=np.r_[np.zeros(len(STRAY)), COUNTS])
    assert_same_fit(model, fit(DATA, weights=COUNTS))
    assert np.isfinite(np.asarray(model.fitted("link"))).all()


@pytest.mark.parametrize("terms", [case.term for case in learners.CASES] + ["x + g + dose"])
def test_held_out_rows_are_judged_by_their_fitted_values(terms, tmp_path):
    method = as_in_r.gamboost if "(" in terms else as_in_r.glmboost
    held_out = np.r_[1, 2, 2, 3, np.zeros(N)]
    model = learners.Case(terms).fit(PADDED, method=method, oobweights=7 * held_out)
    assert model.oob_risk[-1] == pytest.approx(held_out / 2 @ (PADDED.real - model.fitted()) ** 2)
    model.save(tmp_path / "model", data=True)
    assert_allclose(mb.load(tmp_path / "model", env=learners.ENV)[15].oob_risk, model[15].oob_risk)


@pytest.mark.parametrize("resample", ["rows", "cases"])
def test_autoboost_ignores_rows_of_weight_zero_and_the_unit(resample):
    fit = partial(mb.autoboost, "real ~ x + patchy + g + bols(dose)", resample=resample, interactions=0)
    unit = 1 if resample == "cases" else 0.37
    assert_same_fit(fit(PADDED, weights=np.r_[np.zeros(len(STRAY)), unit * COUNTS]), fit(DATA, weights=COUNTS))


@pytest.mark.parametrize("name", ["bare", "glmboost", "likboost", "blackboost", "adaboost", "glmboostLSS"])
def test_resampling_and_scores_ignore_the_unit_and_rows_of_weight_zero(name):
    def answers(model):
        with ignoring_boost_warnings():
            risks = [mb.cvrisk(model, mb.cv(model, kind, B=2), max_mstop=6).risk for kind in ("bootstrap", "kfold")]
        return np.r_[np.ravel(risks), model.score(), mb.evaluate(model[4], 2).pooled]

    ours = MODELS[name](PADDED, weights=np.r_[np.zeros(len(STRAY)), COUNTS / 365])
    assert_allclose(answers(ours), answers(MODELS[name](DATA, weights=COUNTS)), rtol=1e-6)


@pytest.mark.parametrize("fit", [as_in_r.gamboost, as_in_r.likboost])
def test_tables_ignore_the_unit_and_rows_of_weight_zero(fit):
    ours = fit("real ~ bbs(x) + g", PADDED, weights=np.r_[np.zeros(len(STRAY)), 1000 * COUNTS], mstop=20)
    theirs = fit("real ~ bbs(x) + g", DATA, weights=COUNTS, mstop=20)
    with ignoring_boost_warnings():
        assert_allclose(ours.aic("bic").criterion, theirs.aic("bic").criterion)
    assert_allclose(ours.resid("pearson")[len(STRAY) :], theirs.resid("pearson"))
    for term in theirs.selected:
        pd.testing.assert_frame_equal(ours.partial_effect(term), theirs.partial_effect(term))


@pytest.mark.parametrize("resample", ["rows", "cases"])
@pytest.mark.parametrize("kind", ["kfold", "subsampling"])
def test_the_matrix_of_cv_gives_the_folds_of_its_type(kind, resample):
    model = as_in_r.glmboost("real ~ x + z", DATA, weights=COUNTS, resample=resample, mstop=5)
    with ignoring_boost_warnings():
        assert_allclose(
            mb.cvrisk(model, mb.cv(model, kind), max_mstop=5).risk, mb.cvrisk(model, kind, max_mstop=5).risk
        )


def test_the_bootstrap_draws_rows_evenly_and_they_keep_their_weights():
    model = as_in_r.glmboost("real ~ x + z", DATA, weights=COUNTS, mstop=5)
    counts = mb.cv(model)
    assert (counts == mb.cv(N)).all()
    with ignoring_boost_warnings():
        risk = mb.cvrisk(model, "bootstrap", max_mstop=5).risk
    means = (COUNTS * DATA.real) @ counts / (COUNTS @ counts)
    errors = (DATA.real.to_numpy()[:, None] - means) ** 2
    assert_allclose(risk[0], np.average(errors, 0, COUNTS[:, None] * (counts == 0)))


@pytest.mark.parametrize(("response", "family"), [("binary", "binomial"), ("label", "multinomial"), ("k", "propodds")])
def test_a_class_without_weight_is_no_class(response, family, tmp_path):
    data = DATA.assign(k=DATA.grade.cat.codes + 1).astype({"binary": str, "label": str})
    padded = pd.concat([data[:1].assign(binary="?", label="?", k=0), data], ignore_index=True)
    model = as_in_r.glmboost(f"{response} ~ x", padded, family=family, weights=np.r_[0, COUNTS], mstop=5)
    model.save(tmp_path / "model", data=True)
    theirs = as_in_r.glmboost(f"{response} ~ x", data, family=family, weights=COUNTS, mstop=9)
    assert_same_fit(mb.load(tmp_path / "model")[9], theirs)
    assert_allclose(model[9].score(), theirs.score())


@pytest.mark.parametrize("fit", [as_in_r.gamboost, as_in_r.glmboost, as_in_r.blackboost])
def test_a_gap_or_a_variation_in_rows_of_weight_zero_is_none(fit):
    padded = pd.concat([DATA[:1].assign(x=np.nan, flat=2.0), DATA.assign(flat=1.0)], ignore_index=True)
    with pytest.warns(mb.BoostWarning, match="'flat': constant"):
        model = fit("real ~ x + z + flat", padded, weights=np.r_[0, COUNTS], mstop=9, **KEEP)
    assert_same_fit(model, fit("real ~ x + z", DATA, weights=COUNTS, mstop=9))
    assert np.isfinite(model.fitted()).all()


def test_a_sparse_matrix_is_centred_under_the_weights():
    x, w = DATA[["x", "z", "v"]].clip(lower=0).assign(ones=1.0).to_numpy(), np.r_[0, COUNTS[1:]]
    x[0] = 50
    ours = as_in_r.glmboost(sparse.csr_array(x), DATA.real, weights=w, resample="cases")
    assert_allclose(ours.risk, as_in_r.glmboost(x.repeat(w, axis=0), DATA.real.to_numpy().repeat(w)).risk)


def test_a_small_survey_is_no_table_of_frequencies():
    rows, w = DATA[:60], 1000 * COUNTS[:60]
    for formula, family in (("binary ~ x + g", "binomial"), ("binary ~ g", "binomial"), ("real ~ g", "gaussian")):
        fit = partial(as_in_r.glmboost, formula, rows, family=family, mstop=9)
        assert_same_fit(fit(weights=w), fit(weights=w / 7))


def test_efrons_ties_among_very_many_cases():
    fit = partial(as_in_r.likboost, "Surv(time, event) ~ x + z", DATA, family="coxph", resample="cases", mstop=2)
    assert_allclose(fit(weights=COUNTS * 10**9).coef(), fit(weights=COUNTS * 1000).coef(), rtol=1e-3)

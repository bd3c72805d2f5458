"""Arguments mean what users take them to mean, and advice is right."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import KFold

import mboost_py as mb
from support import as_in_r
from support.learners import frame
from support.recorded import ignoring_boost_warnings

DATA = frame().assign(fold=np.arange(120) % 5)
MODEL = as_in_r.glmboost("real ~ x + z + v", DATA, nu=1, mstop=8)
LABELS = DATA["fold"].to_numpy()
PAIRS = [(np.flatnonzero(k != LABELS), np.flatnonzero(k == LABELS)) for k in range(5)]
TABLE = pd.DataFrame({"x": [0, 0, 1, 1, 2, 2], "y": [0, 1] * 3, "n": [700, 300, 500, 500, 300, 700]})


def warns(text):
    return pytest.warns(mb.BoostWarning, match=text)


def risk(folds, model=MODEL):
    with ignoring_boost_warnings():
        return mb.cvrisk(model, folds, max_mstop=model.mstop).risk


@pytest.mark.parametrize(
    "folds",
    [
        lambda: LABELS,
        lambda: LABELS + 1.0,
        lambda: list(np.array(list("abcde"))[LABELS]),
        lambda: DATA["fold"][::-1].astype("category"),
        lambda: "fold",
        lambda: PAIRS,
        lambda: iter(PAIRS),
        lambda: [(k != LABELS, k == LABELS) for k in range(5)],
        lambda: [(list(a), list(b)) for a, b in PAIRS],
    ],
)
def test_labels_and_pairs_are_folds(folds):
    assert_array_equal(risk(folds()), risk(LABELS[:, None] != np.arange(5)))


def test_a_count_is_so_many_folds_and_a_single_column_is_weights():
    assert_array_equal(risk(5), risk(mb.cv(MODEL, "kfold", 5)))
    assert len(risk(LABELS > 0)) == len(risk(1 * (LABELS > 0))) == len(risk(LABELS[:, None])) == 1
    assert "fold" not in as_in_r.glmboost("real ~ .", DATA[["real", "x", "fold"]], mstop="cv", folds="fold").terms


def test_positions_count_the_rows_of_the_data_or_the_rows_used():
    gappy = DATA.assign(x=DATA["x"].where(DATA.index != 3))
    with warns("Dropped 1"):
        model = as_in_r.glmboost("real ~ x + z", gappy, mstop=5)
    assert_array_equal(risk(PAIRS, model), risk(LABELS, model))
    assert_array_equal(risk(KFold(3).split(gappy.drop(3)), model), risk(KFold(3), model))


def test_folds_that_cannot_be():
    for folds, cause in [(1, "at least 2"), (2.5, "whole number"), ("kfolds", "Did you mean 'kfold'")]:
        with pytest.raises(ValueError, match=cause):
            mb.cvrisk(MODEL, folds)
    with pytest.raises(mb.DataError, match="one group on both sides"):
        mb.cvrisk(as_in_r.glmboost("real ~ x", DATA, groups="region"), LABELS)
    with pytest.raises(ValueError, match="use B="):
        mb.confint(MODEL, folds=5)
    with warns("too narrow"):
        mb.confint(MODEL, folds=LABELS, B_mstop=0)


def test_arguments_that_do_not_change_the_model():
    with warns(r"write strata\(site\)"):
        as_in_r.glmboost("Surv(time, event) ~ x", DATA, family="coxph", strata="site")
    as_in_r.glmboost("Surv(time, event) ~ x", DATA, family="coxph", strata="event")
    with warns("dfbase apply to bare variables"):
        as_in_r.gamboost("real ~ bbs(x)", DATA, dfbase=6)
    with warns("penalty takes the place of nu"):
        as_in_r.likboost("real ~ x", DATA, penalty=10, nu=0.5)


@pytest.mark.parametrize("folds", ["bootstrap", "kfold", "subsampling"])
def test_cases_are_resampled_as_the_expanded_rows_are(folds, tmp_path):
    options = {"family": "binomial", "mstop": 40}
    expanded = as_in_r.glmboost("y ~ x", TABLE.loc[TABLE.index.repeat(TABLE["n"])], **options)
    as_in_r.glmboost("y ~ x", TABLE, weights="n", resample="cases", **options).save(tmp_path / "model", data=True)
    ours, theirs = risk(folds, mb.load(tmp_path / "model")), risk(folds, expanded)
    assert_allclose(ours.mean(), theirs.mean(), atol=4 * theirs[40].sem() * np.sqrt(2))
    assert 0.4 < ours[40].std() / theirs[40].std() < 2.5


def test_a_frequency_table():
    by_row = as_in_r.glmboost("y ~ x", TABLE, family="binomial", weights="n", mstop="cv", folds=6, resample="rows")
    assert "relative, scaled to a mean of 1; resampling draws rows" in by_row.summary().as_text()
    assert by_row.mstop == 0
    model = as_in_r.glmboost("y ~ x", TABLE, family="binomial", weights="n", mstop="cv", resample="cases")
    assert "counts of cases, 3,000 in all; resampling draws cases" in model.summary().as_text()
    assert model.coef()["x"] == pytest.approx(np.log(7 / 3), rel=0.05)
    assert mb.stabsel(model, q=1, cutoff=0.9, assumption="none").selected == ["x"]
    limits = mb.confint(model, B=200, B_mstop=0).table.loc["x"]
    assert limits["upper"] - limits["lower"] == pytest.approx(2 * 1.96 * 0.0488, rel=0.2)  # the GLM's standard error
    with pytest.raises(mb.DataError, match="whole numbers"):
        as_in_r.glmboost("y ~ x", TABLE, weights=TABLE["n"] / 7, resample="cases")
    with pytest.raises(ValueError, match="no groups or strata"):
        mb.cvrisk(model, groups="x")
    assert "scaled to a mean of 1" in as_in_r.glmboost("y ~ x", TABLE, weights=TABLE["n"] / 7).summary().as_text()


@pytest.mark.parametrize("offset", [DATA["v"].to_numpy(), "v", 2.0])
def test_an_offset_in_the_formula_stays_beside_the_argument(offset):
    model = as_in_r.glmboost("real ~ x + offset(z)", DATA, offset=offset)
    assert_allclose(model.predict(DATA, offset=offset), model.fitted())
    assert_allclose(model.predict(offset=offset), model.fitted())
    alone = as_in_r.glmboost("real ~ x + offset(z)", DATA)
    assert_allclose(alone.predict(DATA, offset=0), alone.fitted() - DATA["z"])


def test_times_as_arguments_convert_as_columns_do():
    plain = as_in_r.glmboost("Surv(time, event) ~ x", DATA, family="coxph")
    durations = DATA.assign(time=pd.to_timedelta(DATA["time"], "D"))
    model = as_in_r.glmboost("Surv(time, event) ~ x", durations, family="coxph")
    times = pd.to_timedelta([12, 24], "h")
    for given in (times, list(times), times.to_numpy(), times.to_pytimedelta()):
        assert_allclose(model.survival(times=given), plain.survival(times=[0.5, 1]))
    assert list(model.survival(times=times).index) == list(times)
    with pytest.raises(mb.DataError, match="plain numbers"):
        plain.survival(times=times)
    assert_allclose(mb.ipc_weights(durations["time"], DATA["event"]), mb.ipc_weights(DATA["time"], DATA["event"]))
    knots = DATA["day"].quantile([0.3, 0.6]).to_numpy()
    days = (knots - np.datetime64(0, "D")) / np.timedelta64(1, "D")
    fits = [as_in_r.gamboost("real ~ bbs(day, knots = k)", DATA, env={"k": k}).fitted() for k in (knots, days)]
    assert_allclose(*fits)


def test_gmdl_ignores_rows_without_weight_and_the_offset():
    w = 1.0 * (LABELS > 0)
    wild = DATA.assign(real=np.where(w, DATA["real"] + DATA["v"], 1e6))
    with ignoring_boost_warnings():
        ours = as_in_r.glmboost("real ~ x + z", wild, weights=w, offset="v", center=False).aic("gMDL")
        theirs = as_in_r.glmboost("real ~ x + z", DATA[w > 0], center=False).aic("gMDL")
    assert_allclose(ours.criterion, theirs.criterion)


def test_no_meaning_is_guessed_from_the_order_of_a_status():
    data = DATA.assign(status=np.where(DATA["event"], "deceased", "living"))
    with pytest.raises(mb.DataError, match="<the value that marks an event>"):
        as_in_r.glmboost("Surv(time, status) ~ x", data, family="coxph")
    with pytest.raises(mb.DataError, match="a guess that the first is censoring"):
        as_in_r.glmboost("Surv(time, status) ~ x", data.astype({"status": "category"}), family="coxph")


def test_rates_with_their_exposure_as_weights():
    data = DATA.assign(rate=DATA["count"] / DATA["v"])
    glm = sm.GLM(data["rate"], sm.add_constant(data["x"]), sm.families.Poisson(), var_weights=data["v"]).fit()
    for fit in (as_in_r.glmboost, as_in_r.likboost):
        assert_allclose(fit("rate ~ x", data, family="poisson", weights="v", mstop=1000).coef(), glm.params, rtol=1e-6)
    with pytest.raises(mb.DataError, match="counts and their exposure"):
        as_in_r.glmboost("rate ~ x", data, family="nbinomial")


@pytest.mark.parametrize("learner", ["bbs", "bmono"])
def test_a_spline_by_four_levels_has_a_default_that_works(learner):
    data = DATA.assign(g=np.resize(list("abcd"), 120))
    default, written = (as_in_r.gamboost(f"real ~ {learner}(x, by = g{df})", data, mstop=5) for df in ("", ", df = 12"))
    assert_allclose(default.fitted(), written.fitted())


def test_a_bare_factor_of_many_levels_is_shrunk_to_the_df_of_a_curve():
    data = DATA.assign(id=pd.Categorical(np.arange(120) % 40))
    model = as_in_r.gamboost("real ~ id", data, mstop=1, nu=1)
    means = data["real"].groupby(data["id"], observed=True).transform("mean") - data["real"].mean()
    share = 1 - np.sqrt(1 - 4 / 40)  # so that the trace of 2S - S'S is 4
    assert_allclose(model.fitted() - model.start, share * means)


def test_more_terms_than_a_half_has_rows():
    x = np.random.default_rng(0).normal(size=(64, 5000))
    with pytest.raises(ValueError, match="which has 32 rows"):
        mb.stabsel(as_in_r.glmboost(x, x[:, 0], mstop=1), q=40, pfer=1, max_mstop=10**6)


@pytest.mark.parametrize(
    ("fit", "terms"), [(as_in_r.glmboost, "x + g"), (as_in_r.gamboost, "bols(x)"), (as_in_r.likboost, "x + g")]
)
def test_a_cox_summary_has_no_intercept(fit, terms):
    text = fit(f"Surv(time, event) ~ {terms}", DATA, family="coxph").summary().as_text()
    assert "Intercept" not in text and "Start" not in text and "coef" in text


def test_one_standard_error_and_the_cap():
    best, sparse = (as_in_r.glmboost("real ~ x + z + v", DATA, mstop=rule) for rule in ("cv", "1se"))
    assert sparse.mstop == best.cv.mstop_1se < best.mstop
    with warns("cap of 7 steps"):
        assert as_in_r.glmboost("real ~ x + z + v", DATA, mstop="cv", max_mstop=7).mstop == 7
    with pytest.raises(ValueError, match="limits the tuning"):
        as_in_r.glmboost("real ~ x", DATA, max_mstop=7)

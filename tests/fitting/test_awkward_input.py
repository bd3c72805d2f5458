"""Input that trips other boosting tools."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import mboost_py as mb
from support import as_in_r


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    x, z, t = rng.uniform(1, 3, (3, 80))
    f = pd.Categorical(np.resize(list("abcd"), 80))
    y = np.sin(2 * x) + z + f.codes + rng.normal(0, 0.2, 80)
    return pd.DataFrame({"y": y, "x": x, "z": z, "t": t, "f": f, "count": rng.poisson(t * x)})


@pytest.mark.parametrize(
    ("fit", "terms"),
    [
        (as_in_r.gamboost, "f + x"),
        (as_in_r.gamboost, "brandom(f, df=2) + bbs(x, by=f, df=8)"),
        (as_in_r.gamboost, "bols(ordered(f)) + bols(factor(count))"),
        (as_in_r.glmboost, "f * x + ordered(f)"),
    ],
)
def test_a_row_is_predicted_alike_in_any_batch(data, fit, terms):
    model = fit(f"y ~ {terms}", data)
    fewer = data[data.f.isin(["c", "d"])]
    batches = [
        fewer.assign(f=fewer.f.cat.remove_unused_categories()),
        data.assign(f=data.f.cat.reorder_categories(list("dbca"))),
        data.iloc[[6]].astype({"f": str}),
    ]
    for batch in batches:
        assert_allclose(model.predict(batch), model.fitted()[batch.index])


def test_a_new_group_has_no_random_effect(data):
    model = as_in_r.gamboost("y ~ bols(z) + brandom(f, df=3)", data)
    new = pd.DataFrame({"z": [2.0, 2.0, 2.0], "f": ["new", "a", "newer"]})
    effect = model.predict(new, which="f").iloc[:, 0]
    assert list(effect == 0) == [True, False, True]
    assert_allclose(model.predict(new), model.start + model.predict(new, which="z").iloc[:, 0] + effect)


@pytest.mark.parametrize("fit", [as_in_r.gamboost, as_in_r.glmboost])
@pytest.mark.parametrize("level", ["a", "d"])
@pytest.mark.filterwarnings("ignore:.*last step:mboost_py.BoostWarning")
def test_a_fold_that_lacks_a_level_counts(data, fit, level):
    folds = np.column_stack([data.f != level, data.index < 60]).astype(float)
    risk = mb.cvrisk(fit("y ~ f + z", data, mstop=20), folds, max_mstop=20).risk
    assert risk.shape == (2, 21)
    assert np.isfinite(risk).all(axis=None)
    assert (risk[20] != risk[0]).all()


@pytest.mark.filterwarnings("ignore:.*last step:mboost_py.BoostWarning")
def test_one_mask_serves_weights_offset_and_folds(data):
    data.loc[[3, 40], "x"] = np.nan
    weights, offset = data.t.to_numpy(copy=True), data.z.to_numpy(copy=True)
    folds = mb.cv(weights, "kfold", 3)
    weights[7] = offset[9] = np.nan
    keep = ~data.index.isin([3, 7, 9, 40])
    with pytest.warns(mb.BoostWarning, match="Dropped 4 of 80"):
        model = as_in_r.gamboost("y ~ x + f", data, weights=weights, offset=offset)
    clean = as_in_r.gamboost("y ~ x + f", data[keep], weights=weights[keep], offset=offset[keep])
    pd.testing.assert_series_equal(model.fitted(), clean.fitted())
    assert_allclose(mb.cvrisk(model, folds).risk, mb.cvrisk(clean, folds[keep]).risk)


@pytest.mark.filterwarnings("ignore:.*last step:mboost_py.BoostWarning")
def test_an_exposure_holds_in_fitting_resampling_and_prediction(data):
    model = as_in_r.glmboost("count ~ x + offset(log(t))", data, family="poisson", mstop=500)
    glm = sm.GLM(data["count"], sm.add_constant(data.x), sm.families.Poisson(), exposure=data.t.to_numpy()).fit()
    assert_allclose(model.coef(), glm.params, atol=1e-5)
    assert_allclose(model.predict(data.assign(t=2 * data.t), type="response"), 2 * glm.fittedvalues, rtol=1e-5)

    train = data.index < 60
    rate = data["count"][train].sum() / data.t[train].sum()
    loss = -sm.families.Poisson().loglike_obs(data["count"][~train], rate * data.t[~train])
    risk = mb.cvrisk(model[5], train[:, None].astype(float)).risk
    assert risk.iloc[0, 0] == pytest.approx(loss.mean())


@pytest.mark.parametrize("size", [20, 1_000, 1_000_000])
def test_large_counts_tend_to_the_glm(data, size):
    data["count"] = np.random.default_rng(1).poisson(size * np.exp(0.3 * (data.x - 2)))
    model = as_in_r.glmboost("count ~ x + z", data, family="poisson")
    assert (np.diff(model.risk) <= 1e-10 * model.risk[:-1]).all()
    glm = sm.GLM(data["count"], sm.add_constant(data[["x", "z"]]), sm.families.Poisson()).fit()
    assert_allclose(model[2000].coef(), glm.params, atol=1e-3)


@pytest.mark.parametrize("fit", [as_in_r.gamboost, as_in_r.glmboost])
def test_the_dot_takes_any_column(data, fit):
    days = np.arange(80) * 7 % 80
    columns = {
        "flag": days % 2,
        "same": 1.0,
        "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"),
        "stamp": 1_700_000_000 + 60 * np.arange(80),
        "body mass": data.x,
        "class": data.f,
        "größe": data.z,
        "y": data.y + days / 20 + np.arange(80) / 20,
    }
    frame = pd.DataFrame(columns)
    with pytest.warns(mb.BoostWarning, match="Left out 'same'"):
        model = fit("y ~ .", frame, mstop=300)
    assert all(any(name in term for term in model.selected) for name in ("day", "stamp", "mass", "class", "größe"))
    assert_allclose(model.predict(frame), model.fitted())


@pytest.mark.parametrize("codes", [(1, 2), ("no", "yes"), (False, True), (-1, 1)])
def test_any_coding_of_a_binary_response(data, codes):
    event = (data.y > data.y.median()).to_numpy(int)
    fits = [as_in_r.gamboost("y ~ x + z", data.assign(y=y), family="binomial") for y in (event, np.array(codes)[event])]
    assert_allclose(fits[0].fitted(), fits[1].fitted())


@pytest.mark.parametrize("term", ["bbs(log(x))", "bols(scale(x))", "poly(x, 2)", "bols(poly(x, 2))"])
def test_predicting_training_rows_gives_the_fitted_values(data, term):
    model = as_in_r.gamboost(f"y ~ {term}", data)
    for part in (data, data[data.x > 2], data.iloc[[5]]):
        assert_allclose(model.predict(part), model.fitted()[part.index])


@pytest.mark.parametrize(("fit", "term"), [(as_in_r.gamboost, "bbs(x1)"), (as_in_r.glmboost, "x1")])
def test_which_is_an_exact_name(data, fit, term):
    model = fit("y ~ x10 + x1", data.rename(columns={"x": "x1", "z": "x10"}))
    assert list(model.predict(which="x1").columns) == [term]


@pytest.mark.parametrize(
    ("term", "offer"),
    [("bols(x, centre=TRUE)", "'intercept'"), ("bbs(x, centre=TRUE)", "'center'"), ("cuont", "'count'")],
)
def test_a_misspelling_gets_the_nearest_name(data, term, offer):
    with pytest.raises(mb.FormulaError, match=offer):
        as_in_r.gamboost(f"y ~ {term}", data)


def test_an_unreachable_level_is_named(data):
    with pytest.warns(mb.BoostWarning, match="level 'a' of 'f' can never move"):
        model = as_in_r.gamboost("y ~ bols(f, intercept=FALSE)", data, mstop=400)
    means = data.y.groupby(data.f, observed=True).transform("mean")
    assert_allclose(model.fitted(), means.where(data.f != "a", data.y.mean()))


def test_an_uncentred_line_goes_through_the_origin(data):
    with pytest.warns(mb.BoostWarning, match="'z' is not centred"):
        model = as_in_r.gamboost("y ~ bols(z, intercept=FALSE)", data, mstop=400)
    assert_allclose(model.coef(), data.z @ (data.y - data.y.mean()) / (data.z @ data.z))


def test_too_few_df_for_by_gives_the_smallest_that_works(data):
    with pytest.raises(ValueError, match=r"df ?= ?\d") as caught:
        as_in_r.gamboost("y ~ bbs(x, by=f, df=4)", data)
    smallest = max(map(int, re.findall(r"df ?= ?(\d+)", str(caught.value))))
    with pytest.warns(mb.BoostWarning, match="only a polynomial"):
        assert as_in_r.gamboost(f"y ~ bbs(x, by=f, df={smallest})", data).selected
    with pytest.raises(ValueError, match="df"):
        as_in_r.gamboost(f"y ~ bbs(x, by=f, df={smallest - 1})", data)


@pytest.mark.parametrize("fit", [as_in_r.gamboost, as_in_r.glmboost])
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda d: d.assign(t=d.t - 2), "negative"),
        (lambda d: d.assign(count=d["count"].astype(float).mask(d.index == 3, -2.7)), "-2.7"),
        (lambda d: d.assign(x=d.x.mask(d.index == 3, np.inf)), "'x' is infinite"),
        (lambda d: d.assign(x=np.nan), "No rows are left.*'x'"),
        (lambda d: d.iloc[:0], "no rows"),
        (lambda d: d.rename(columns={"z": "x"}), "Duplicate column names: 'x'"),
    ],
)
def test_bad_data_is_refused_by_its_cause(data, fit, spoil, cause):
    with pytest.raises(mb.DataError, match=cause):
        fit("count ~ x", spoil(data), family="poisson", weights="t")


def test_an_unseen_number_is_told_the_levels_and_no_look_alike(data):
    model = as_in_r.gamboost("y ~ bols(factor(k))", data.assign(k=np.resize([0, 25, 95], 80)), mstop=2)
    with pytest.raises(mb.DataError, match="has not seen: '30'. Choose from '0', '25', '95'"):
        model.predict({"k": [30]})

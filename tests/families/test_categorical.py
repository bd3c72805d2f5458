import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from statsmodels.miscmodels.ordinal_model import OrderedModel

import mboost_py as mb
from support import as_in_r

LEVELS = ["none", "mild", "bad", "worst"]


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(3)
    frame = pd.DataFrame(rng.normal(size=(200, 2)), columns=["a", "b"])
    latent = frame.a - 0.5 * frame.b + rng.logistic(size=200)
    return frame.assign(y=pd.cut(latent, [-np.inf, -1, 0, 1.5, np.inf], labels=LEVELS))


@pytest.mark.parametrize("count", [2, 4])
def test_propodds_reaches_the_maximum_likelihood(data, count):
    data = data.assign(y=np.minimum(data.y.cat.codes, count - 1))
    model = as_in_r.glmboost("y ~ a + b", data, family="propodds", mstop=200, nu=1)
    want = OrderedModel(data.y, data[["a", "b"]], distr="logit").fit(method="bfgs", gtol=1e-7, disp=0)
    thresholds = want.model.transform_threshold_params(want.params)[1:-1]
    np.testing.assert_allclose(model.coef()[["a", "b"]], want.params.iloc[:2], atol=1e-5)
    np.testing.assert_allclose(model.nuisance - model.coef()["Intercept"], thresholds, atol=1e-5)
    np.testing.assert_allclose(model.fitted("response"), want.predict(), atol=1e-5)
    assert model.risk[-1] == pytest.approx(-want.llf)


@pytest.mark.parametrize("start", [None, -60, 300])
def test_first_thresholds_give_the_weighted_shares(data, start):
    w = np.arange(200) % 3
    model = as_in_r.glmboost("y ~ a", data, family="propodds", weights=w, mstop=0, start=start)
    np.testing.assert_allclose(model.fitted("response").iloc[0], np.bincount(data.y.cat.codes, w) / w.sum(), atol=1e-9)


def test_resampling_leaves_the_model_as_it_was(data):
    family = mb.PropOdds()
    model = as_in_r.glmboost("y ~ a + b", data, family=family, mstop=80, nu=1)
    before = model.fitted("response")
    mb.cvrisk(model, mb.cv(model, B=3), n_jobs=1)
    pd.testing.assert_frame_equal(model.fitted("response"), before)
    np.testing.assert_array_equal(as_in_r.glmboost("y ~ a + b", data, family=family, mstop=80, nu=1).risk, model.risk)


def test_text_must_be_given_an_order(data):
    text = data.astype({"y": str})
    with pytest.raises(mb.DataError, match=r"PropOdds.*'y' have no order.*ordered\(\.\.\., levels="):
        as_in_r.glmboost("y ~ a", text, family="propodds")
    model = as_in_r.glmboost(
        "ordered(y, levels=c('none', 'mild', 'bad', 'worst')) ~ a", text, family="propodds", mstop=5
    )
    np.testing.assert_array_equal(model.risk, as_in_r.glmboost("y ~ a", data, family="propodds", mstop=5).risk)


@pytest.mark.parametrize("family", ["PropOdds", "Multinomial"])
def test_a_continuous_response_is_refused(data, family):
    with pytest.raises(mb.DataError, match=f"{family}.* needs classes.*'b'"):
        as_in_r.glmboost("b ~ a", data, family=family)


@pytest.mark.filterwarnings("ignore:The held-out risk is smallest")
@pytest.mark.parametrize("family", ["propodds", "multinomial"])
@pytest.mark.parametrize("absent", [["none"], ["mild"], ["worst"], LEVELS[1:]])
def test_a_fold_may_lack_classes(data, family, absent):
    model = as_in_r.glmboost("y ~ a + b", data, family=family, mstop=30)
    risk = mb.cvrisk(model, 1.0 * ~data.y.isin(absent).to_numpy()[:, None]).risk.to_numpy()
    assert ((risk > 1) & (risk < 10)).all()


@pytest.mark.parametrize("count", [2, 4])
def test_multinomial_reaches_the_maximum_likelihood(data, count):
    data = data.assign(y=np.minimum(data.y.cat.codes, count - 1))
    model = as_in_r.glmboost("y ~ a + b", data, family="multinomial", mstop=1500, nu=1)
    want = sm.MNLogit(count - 1 - data.y, sm.add_constant(data[["a", "b"]])).fit(disp=0)  # its reference is the first
    np.testing.assert_allclose(pd.DataFrame(model.coef()), want.params.iloc[:, ::-1], atol=1e-6)
    np.testing.assert_allclose(model.fitted("response"), want.predict()[:, ::-1], atol=1e-6)
    assert model.risk[-1] == pytest.approx(-want.llf)
    assert f"Reference:  y = {count - 1}" in str(model.summary())


def test_multinomial_risk_counts_the_reference_class():
    model = as_in_r.glmboost("Species ~ .", mb.datasets.load("iris"), family="multinomial", mstop=0)
    assert model.risk[0] == pytest.approx(150 * np.log(3))


def test_multinomial_start_allows_for_an_offset(data):
    model = as_in_r.glmboost("y ~ a + offset(b)", data, family="multinomial", mstop=0)
    assert model.fitted("response")["worst"].mean() == pytest.approx((data.y == "worst").mean())


@pytest.mark.parametrize("fit", [as_in_r.glmboost, as_in_r.gamboost])
def test_multinomial_results_agree_class_by_class(data, fit):
    model = fit("y ~ a + b", data, family="multinomial", mstop=30)
    link, p = model.predict(data), model.predict(data, "response")
    assert list(link) == list(model.coef()) == LEVELS[:-1] and list(p) == LEVELS
    np.testing.assert_allclose(link, np.log(p.iloc[:, :-1].div(p["worst"], axis=0)), atol=1e-12)
    np.testing.assert_array_equal(model.predict(data, "class"), p.idxmax(axis=1))
    np.testing.assert_allclose(model.resid(), (pd.get_dummies(data.y).to_numpy() - p).iloc[:, :-1], atol=1e-12)
    np.testing.assert_allclose(model.predict_path(data, "response")[7], model[7].fitted("response"))
    np.testing.assert_allclose(model.coef_path().loc[7].xs("mild", level="class"), model[7].coef()["mild"])
    effect = model.partial_effect("a", data)
    np.testing.assert_allclose(effect.loc[effect["class"] == "mild", "effect"], model.predict(which="a").iloc[:, 1])

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mboost_py as mb
from support import as_in_r
from support.risk_sets import survival_data

DATA = survival_data()
FORMULA = "Surv(start, time, event) ~ x + z + strata(g)"


@pytest.fixture(scope="module")
def model():
    return as_in_r.glmboost(FORMULA, DATA, family=mb.CoxPH(ties="breslow"), weights="w")


def test_curves_are_breslows(model):
    curves, hazard = model.survival(DATA[:6]), model.fitted("response")
    for i, row in DATA[:6].iterrows():
        mates = DATA["g"] == row["g"]
        events = DATA[mates & (DATA["event"] * DATA["w"] > 0)]
        at_risk = [
            (DATA["w"] * hazard)[mates & (DATA["start"] < t) & (DATA["time"] >= t)].sum() for t in events["time"]
        ]
        want = [np.exp(-hazard[i] * (events["w"] / at_risk)[events["time"] <= t].sum()) for t in curves.index]
        is_followed = curves.index <= DATA["time"][mates & (DATA["w"] > 0)].max()
        np.testing.assert_allclose(curves[i], np.where(is_followed, want, np.nan))


def test_reference_curves_are_at_the_mean_predictor(model):
    average = DATA[["x", "z"]].mul(DATA["w"], axis=0).sum() / DATA["w"].sum()
    subjects = pd.DataFrame({"g": list("abc"), **average}, index=pd.Index(list("abc"), name="g"))
    pd.testing.assert_frame_equal(model.survival(times=[0, 0.5, 2]), model.survival(subjects, [0, 0.5, 2]))


def test_missing_values_give_missing_curves(model):
    rows = DATA[:3].assign(x=[0, np.nan, 0], g=["a", "a", None])
    assert model.survival(rows, [0, 1]).isna().to_numpy().tolist() == [[False, True, True]] * 2


def test_an_unseen_stratum_is_an_error(model):
    with pytest.raises(mb.DataError, match="'d' .* no baseline"):
        model.survival(DATA.assign(g="d"))


def test_parametric_curves():
    weibull = as_in_r.glmboost("Surv(time, event) ~ x", DATA, family=mb.Weibull())
    curves = weibull.survival(DATA[:2])
    scale = weibull.predict(DATA[:2], "response").to_numpy()
    np.testing.assert_allclose(
        curves, stats.weibull_min.sf(curves.index.to_numpy()[:, None], 1 / weibull.nuisance, 0, scale)
    )
    assert curves.index[-1] == DATA["time"].max()


def test_other_families_have_no_curves(model):
    with pytest.raises(ValueError, match="no survival curves"):
        as_in_r.glmboost("time ~ x", DATA).survival()
    with pytest.raises(ValueError, match="is for CompetingRisks"):
        model.cumulative_incidence()
    with pytest.raises(ValueError, match="Use cumulative_incidence"):
        as_in_r.glmboost("Surv(time, status) ~ x", DATA, family=mb.FineGray()).survival()

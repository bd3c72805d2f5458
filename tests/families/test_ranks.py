import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import mboost_py as mb
from mboost_py.families.family import NO_NUISANCE
from support import as_in_r
from support.recorded import load_value

FORMULA = "Surv(t, d) ~ x"


def simulated(n=60, seed=0):
    """With ties in the times, and in x."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n).round()
    time = np.ceil(3 * np.exp(x + rng.normal(size=n)))
    return pd.DataFrame({"x": x, "t": time, "d": rng.binomial(1, 0.7, n).astype(float)})


def evaluated(family, y, f, w):
    return family.evaluate(family.weighted(y, w), f, w, NO_NUISANCE)


def plain_cindex(time, ipcw, f, sigma=0.1):
    pairs = ipcw[:, None] ** 2 * ((time[:, None] < time) + (time[:, None] == time) / 2)
    np.fill_diagonal(pairs, 0)
    pairs, agreement = pairs / pairs.sum(), expit((f - f[:, None]) / sigma)
    slopes = pairs * agreement * (1 - agreement) / sigma
    return -np.sum(pairs * agreement), slopes.sum(axis=0) - slopes.sum(axis=1)


@pytest.mark.parametrize("seed", range(3))
def test_gehan_equals_the_sum_over_pairs(seed):
    x, time, d = simulated(seed=seed).to_numpy().T
    w, e = np.random.default_rng(seed).choice([0, 0.5, 1, 3], len(x)), np.log(time) - x
    risk, u = evaluated(mb.Gehan(), (np.log(time), d), x, w)
    assert risk == pytest.approx((w * d) @ np.maximum(e - e[:, None], 0) @ w / w.sum(), rel=1e-13)
    assert_allclose(u, (w > 0) * ((e <= e[:, None]) @ (w * d) - d * ((e >= e[:, None]) @ w)) / w.sum(), atol=1e-14)


def test_gehan_counts_a_weight_on_both_sides_of_a_pair():
    # R gives half of this with weights, and all of it with every row doubled.
    data = mb.datasets.load("wpbc")
    model = as_in_r.glmboost(
        "Surv(time, status == 'R') ~ tsize", data, family="gehan", weights=[2] * len(data), mstop=0, resample="cases"
    )
    assert model.risk[0] == pytest.approx(load_value("gehan-doubled-risk"), abs=0.005)
    assert model.start == pytest.approx(np.log(125))


@pytest.mark.parametrize(("family", "n", "events"), [(mb.Gehan(), 100_000, 100_000), (mb.Cindex(), 20_000, 200)])
def test_memory_grows_with_the_rows_not_the_pairs(family, n, events):
    as_in_r.glmboost(FORMULA, simulated(), family=family, mstop=1)  # compiling takes memory of its own
    data = simulated(n)
    data.loc[events:, "d"] = 0
    tracemalloc.start()
    try:
        model = as_in_r.glmboost(FORMULA, data, family=family, mstop=2)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 400 * n
    assert model.risk[2] < model.risk[0]


@pytest.mark.parametrize("sigma", [0.1, 2, 1e-4])  # the last one overflows in R
@pytest.mark.parametrize("given", [False, True])
def test_cindex_equals_the_sum_over_pairs(sigma, given):
    (x, time, d), rng = simulated().to_numpy().T, np.random.default_rng(1)
    used, ipcw = rng.random(len(x)) < 0.7, d * rng.uniform(1, 3, len(x))
    risk, u = evaluated(mb.Cindex(sigma, ipcw if given else 1), (time, d), x, used.astype(float))
    want = plain_cindex(time[used], ipcw[used] if given else mb.ipc_weights(time[used], d[used]), x[used], sigma)
    assert risk == pytest.approx(want[0], rel=1e-13)
    assert_allclose(u[used], want[1], atol=1e-14 / sigma, equal_nan=False)
    assert not u[~used].any()


def test_cindex_estimates_censoring_afresh_on_held_out_rows():
    data = simulated()
    out = data.index % 3 == 0
    model = as_in_r.glmboost(FORMULA, data, family=mb.Cindex(), oobweights=out.astype(float), mstop=20)
    _, time, d = data[out].to_numpy().T
    want, _ = plain_cindex(time, mb.ipc_weights(time, d), model.predict(data[out]).to_numpy())
    assert model.oob_risk[-1] == pytest.approx(want, rel=1e-12)


@pytest.mark.parametrize("family", [mb.Gehan(), mb.Cindex()], ids=repr)
def test_a_larger_predictor_means_longer_survival(family):
    assert as_in_r.glmboost(FORMULA, simulated(), family=family).coef()["x"] > 0


@pytest.mark.parametrize("family", [mb.Gehan(), mb.Cindex()], ids=repr)
def test_a_single_held_out_row_is_refused(family):
    model = as_in_r.glmboost(FORMULA, simulated(20), family=family, mstop=2)
    with pytest.raises(mb.DataError, match="Hold out more rows"):
        mb.cvrisk(model, 1 - np.eye(20))


@pytest.mark.parametrize("weight", [0.5, 2])
def test_cindex_refuses_weights_other_than_0_and_1(weight):
    with pytest.raises(mb.DataError, match=r"Cindex\(\) needs weights of 0 or 1"):
        as_in_r.glmboost(FORMULA, simulated(), family=mb.Cindex(), weights=[weight, 1] * 30)


def test_cindex_refuses_the_bootstrap():
    with pytest.raises(ValueError, match="subsampling"):
        mb.cvrisk(as_in_r.glmboost(FORMULA, simulated(), family=mb.Cindex(), mstop=2), "bootstrap")


@pytest.mark.parametrize("arguments", [{"sigma": 0}, {"sigma": "a"}, {"ipcw": [1, -1]}, {"ipcw": 0}, {"ipcw": None}])
def test_cindex_refuses_bad_arguments(arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        mb.Cindex(**arguments)


def test_cindex_needs_a_censoring_weight_per_row():
    with pytest.raises(mb.DataError, match="each of the 60 rows"):
        as_in_r.glmboost(FORMULA, simulated(), family=mb.Cindex(ipcw=[1, 2, 0]))

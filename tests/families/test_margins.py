import tracemalloc

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import mannwhitneyu

import mboost_py as mb
from support import as_in_r

NONE = np.empty(0)
FORMULA = "low ~ age + lwt + smoke + ht"


@pytest.fixture(scope="module")
def data():
    return mb.datasets.load("birthwt")


def area(high, low):
    return mannwhitneyu(high, low, method="asymptotic").statistic / (len(high) * len(low))


def test_adaexp_starts_at_the_minimum_and_estimates_half_the_log_odds(data):
    w, offset = np.arange(len(data)) % 3, data.age.to_numpy() / 20
    model = as_in_r.glmboost(FORMULA, data, family=mb.AdaExp(), weights=w, offset=offset)
    assert w @ model[0].resid() == pytest.approx(0, abs=1e-10)
    np.testing.assert_allclose(model.fitted("response"), expit(2 * model.fitted()))


@pytest.mark.parametrize("seed", range(5))
def test_auc_agrees_with_all_pairs_of_repeated_rows(seed):
    rng = np.random.default_rng(seed)
    y, f, w = rng.choice([-1.0, 1.0], 60), rng.normal(size=60).round(1), rng.integers(0, 4, 60)
    g = f / np.repeat(f, w).std(ddof=1)
    pull = np.maximum(0, 1 - np.abs(g[:, None] - g)) * (y[:, None] != y)
    risk, u = mb.AUC().evaluate(y, f, w * 1.0, NONE)
    np.testing.assert_allclose(u, y * (pull @ w), atol=1e-12)
    assert risk == pytest.approx(1 - area(np.repeat(f, w * (y > 0)), np.repeat(f, w * (y < 0))))


def test_auc_with_weights_of_0_and_1_is_the_fit_to_the_subset(data):
    kept = np.arange(len(data)) % 3 > 0
    formula = "low ~ bols(age) + bols(lwt) + bols(smoke)"
    weighted = as_in_r.gamboost(formula, data, family=mb.AUC(), oobweights=~kept * 1, mstop=30)
    subset = as_in_r.gamboost(formula, data[kept], family=mb.AUC(), mstop=30)
    f, event = weighted.fitted("response"), data.low == data.low.iloc[-1]
    np.testing.assert_allclose(f[kept], subset.fitted())
    assert weighted.risk[0] == 0.5
    assert weighted.oob_risk[-1] == pytest.approx(1 - area(f[~kept & event], f[~kept & ~event]))
    np.testing.assert_array_equal(weighted.fitted("class").cat.codes, f > 0)


def test_auc_pairs_a_lone_held_out_row_with_the_training_rows():
    y, f, v = np.array([1.0, 1, -1, -1, -1]), np.array([2.5, 0, 1, 2, 3]), np.array([1.0, 0, 0, 0, 0])
    assert mb.AUC().held_out(y, 1 - v, v)(f, NONE) == pytest.approx(1 / 3)


def test_auc_needs_memory_in_proportion_to_the_rows():
    rng = np.random.default_rng(0)
    y, f = rng.choice([-1.0, 1.0], 100_000), rng.normal(size=100_000)
    tracemalloc.start()
    try:
        risk, _ = mb.AUC().evaluate(y, f, np.ones(len(y)), NONE)
        assert tracemalloc.get_traced_memory()[1] < 30 * f.nbytes
    finally:
        tracemalloc.stop()
    assert risk == pytest.approx(1 - area(f[y > 0], f[y < 0]))


@pytest.mark.parametrize("family", [mb.AdaExp(), mb.AUC()], ids=repr)
def test_unsuitable_responses_are_refused(data, family):
    with pytest.raises(mb.DataError, match=f"{type(family).__name__}.*two values"):
        as_in_r.glmboost("race ~ age", data, family=family)
    with pytest.raises(mb.DataError, match="both classes"):
        as_in_r.glmboost(FORMULA, data, family=family, weights=(data.low == data.low.iloc[0]) * 1)

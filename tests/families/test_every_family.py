"""What must hold for every family."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import mboost_py as mb
from mboost_py.families import BUILT_IN, as_family
from mboost_py.families.abilities import RowSum, ShiftInvariant
from mboost_py.families.family import take
from support.families import CASES, LINEAR, each_family, simulated
from support.recorded import ignoring_boost_warnings


def ingredients(case, w, **arguments):
    """A model of no steps, and the response as its family's methods expect it."""
    model = case.fit(weights=w, mstop=0, resample="cases", **arguments)
    return model, model.family.weighted(model._model.needs_rows("Testing").outcome.y, w)


def somewhere(model, y, w):
    """A predictor near the start that is free of ties, and the nuisance parameters that go with it."""
    f, s = model.fitted().to_numpy(), model.family.first_nuisance(y)
    f = f + np.random.default_rng(2).uniform(-0.3, 0.3, f.shape)
    with np.errstate(all="ignore"):
        for _ in range(2):  # adaptive Huber's gradient lags one update behind its risk
            s = model.family.next_nuisance(y, f, w, s)
    return f, s


def derivative(function, f, h=1e-5):
    steps = h * np.eye(f.size).reshape(-1, *f.shape)
    return np.reshape([function(f + step) - function(f - step) for step in steps], f.shape) / (2 * h)


def smoothed_auc_loss(f, w):
    """What AUC's gradient belongs to: a triangular distribution in place of the step, at the spread of f."""
    positive = (simulated().binary == "yes").to_numpy()
    spread, step = np.repeat(f, w.astype(int)).std(ddof=1), stats.triang(0.5, -1, 2).cdf
    return lambda f: -spread * w[positive] @ step((f[positive, None] - f[~positive]) / spread) @ w[~positive]


def assert_same_fit(model, other):
    assert_array_equal(model.selection_path, other.selection_path)
    assert_array_equal(model.risk, other.risk)
    assert_array_equal(model.fitted(), other.fitted())
    assert_array_equal(model.nuisance, other.nuisance)


def test_no_family_is_left_out():
    assert set(BUILT_IN) <= {type(case.make()) for case in CASES}


@each_family
def test_the_gradient_is_the_derivative_of_the_risk(case):
    w = case.weights().astype(float)
    model, y = ingredients(case, w)
    family, (f, s) = model.family, somewhere(model, y, w)
    with np.errstate(all="ignore"):
        risk = smoothed_auc_loss(f, w) if isinstance(family, mb.AUC) else lambda f: family.risk(y, f, w, s)
        want, u = -case.gain * derivative(risk, f), family.ngradient(y, f, w, s)
        together, alone = family.evaluate(y, f, w, s), family.risk(y, f, w, s)
    assert_allclose((w * u.T).T, want, rtol=0, atol=1e-7 * np.abs(want).max(), equal_nan=False)
    assert_allclose(together[0], alone, rtol=1e-12)
    assert_allclose(together[1], u, rtol=1e-12, atol=1e-14)


@each_family
def test_the_start_minimises_the_weighted_risk_or_follows_its_rule(case):
    data, w = simulated(), case.weights().astype(float)
    if case.start:
        assert case.fit(weights=w, mstop=0, resample="cases").start == pytest.approx(
            case.start(data, case.weights()), rel=1e-12
        )
        return
    for offset in (np.zeros(len(w)), 0.3 * data.x.to_numpy() - 2):
        model, y = ingredients(case, w, offset=offset)
        family, f = model.family, offset + model.start
        with np.errstate(all="ignore"):
            below, at, above = (family.risk(y, f + h, w, family.first_nuisance(y)) for h in (-1e-5, 0, 1e-5))
        assert min(below, above) >= at - 1e-14 * abs(at)


def having(ability):
    cases = [case for case in CASES if isinstance(as_family(case.make()), ability)]
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.name)


@having(RowSum)
def test_blocks_of_rows_add_up_to_the_whole(case):
    w = case.weights().astype(float)
    model, y = ingredients(case, w)
    family, (f, s) = model.family, somewhere(model, y, w)
    with np.errstate(all="ignore"):
        risk, u = family.evaluate(y, f, w, s)
        blocks = [family.evaluate(take(y, rows), f[rows], w[rows], s) for rows in (slice(3), slice(3, None))]
    assert_allclose(sum(part for part, _ in blocks), risk, rtol=1e-12)
    assert_allclose(np.concatenate([part for _, part in blocks]), u, rtol=1e-12)


@having(RowSum)
def test_a_fit_by_blocks_is_the_same_fit(case, monkeypatch):
    whole = case.fit(terms=LINEAR)
    monkeypatch.setattr("mboost_py.threads.LARGE", 10)
    by_blocks = case.fit(terms=LINEAR)
    assert_allclose(by_blocks.risk, whole.risk, rtol=1e-9)
    assert_allclose(by_blocks.fitted(), whole.fitted(), rtol=0, atol=1e-8)


@having(ShiftInvariant)
def test_a_shift_changes_no_risk(case):
    w = case.weights().astype(float)
    model, y = ingredients(case, w)
    f, s = somewhere(model, y, w)
    assert_allclose(model.family.risk(y, f + 3, w, s), model.family.risk(y, f, w, s), rtol=1e-10)


@each_family
def test_a_weight_is_a_number_of_copies(case):
    data, w = simulated(), case.weights()
    weighted = case.fit(data, LINEAR, weights=w, resample="cases")
    copied = case.fit(data.loc[data.index.repeat(w)].reset_index(drop=True), LINEAR)
    assert_array_equal(weighted.selection_path, copied.selection_path)
    assert_allclose(weighted.risk, copied.risk, rtol=1e-9)
    assert_allclose(weighted.predict(data), copied.predict(data), rtol=0, atol=1e-8)


@each_family
@pytest.mark.parametrize("size", [30, 1000])
@pytest.mark.parametrize("signs", [(-1,), (1,), (-1, 1)], ids=["low", "high", "both"])
def test_extreme_predictors(case, size, signs):
    w = case.weights().astype(float)
    model, y = ingredients(case, w)
    family, (f, s) = model.family, somewhere(model, y, w)
    f += size * np.random.default_rng(3).choice(signs, f.shape)
    with np.errstate(all="ignore"), ignoring_boost_warnings():  # of means that no float can hold
        (risk, u), mean = family.evaluate(y, f, w, s), family.mean(f, s)
    assert not np.isnan(mean).any()
    assert risk > -np.inf
    if risk == np.inf:  # which tells the engine to step back, and is right only where no float can hold the loss
        assert case.unbounded and (size == 1000 or case.name == "Binomial-log")
    else:
        assert np.isfinite(u[w > 0]).all()


@each_family
def test_one_instance_serves_two_threads(case):
    family, samples = as_family(case.make()), [simulated(seed=seed) for seed in (0, 1, 0, 1)]
    with ThreadPoolExecutor(2) as pool:
        shared = list(pool.map(lambda data: case.fit(data, family=family), samples))
    for model, alone in zip(shared, 2 * [case.fit(data) for data in samples[:2]], strict=True):
        assert_same_fit(model, alone)


@each_family
def test_nothing_is_kept_from_one_fit_to_the_next(case):
    family = as_family(case.make())
    first = case.fit(family=family)
    before = first.fitted("response").copy()
    case.fit(simulated(seed=1), family=family, weights=case.weights())
    with ignoring_boost_warnings():
        mb.cvrisk(first, mb.cv(first, "kfold", 2), max_mstop=3, n_jobs=1)
    assert_same_fit(case.fit(family=family), first)
    assert_array_equal(first.fitted("response"), before)


@each_family
def test_a_pickled_model_predicts_and_goes_on(case):
    model = case.fit()
    copy = pickle.loads(pickle.dumps(model))
    assert repr(copy.family) == repr(model.family)
    assert_array_equal(copy.predict(simulated(), "response"), model.predict(simulated(), "response"))
    assert_same_fit(copy[20], model[20])


@each_family
def test_another_length_equals_a_fresh_fit(case):
    model = case.fit()
    for m in (0, 7, 22):
        fresh = case.fit(mstop=m)
        assert_allclose(model[m].risk, fresh.risk, rtol=1e-9)
        assert_allclose(model[m].fitted("response"), fresh.fitted("response"), rtol=1e-9, atol=1e-12)


@each_family
def test_from_fit_to_report(case):
    data = simulated()
    model = case.fit(data, mstop=30)
    assert model.risk[-1] < model.risk[0]
    assert "bbs(x)" in model.selected

    with ignoring_boost_warnings():  # the path is too short to reach its minimum
        held_out = mb.cvrisk(model, mb.cv(model, model.family.resampling, 3), max_mstop=30).risk
    assert held_out.shape == (3, 31)
    assert np.isfinite(held_out).all(axis=None)
    assert held_out.mean().min() < held_out.mean().iloc[0]

    for type in ("link", "response"):
        assert_allclose(model.predict(data, type), model.fitted(type), atol=1e-12, equal_nan=False)
    if case.response in ("binary", "rare", "grade", "label"):
        p, levels = model.fitted("response").to_numpy(), data[case.response].astype("category").cat.categories
        likeliest = p.argmax(axis=1) if p.ndim == 2 else p > (0 if case.name == "AUC" else 0.5)
        assert list(model.predict(data, "class")) == list(levels[likeliest.astype(int)])
    else:
        with pytest.raises(ValueError, match="class"):
            model.predict(data, "class")

    assert repr(model.family) in str(model.summary())
    assert np.isfinite(model.resid()).all(axis=None)
    figure = model.plot()
    plt.close(figure)
    assert len(figure.axes) >= len(model.selected)

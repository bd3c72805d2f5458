"""autoboost on sorted partitions, against the fit to one frame. The sample is made small, so that all rows matter."""

import pickle

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import mboost_py as mb
from mboost_py.fitting import partitioned_autoboost
from mboost_py.partitions import refining

SAMPLE = 2000


def table(n, seed):
    rng = np.random.default_rng(seed)
    x, z, v = rng.uniform(-2, 2, (3, n))
    town = rng.integers(40, size=n)
    f = np.sin(2 * x) + z / 2 + z * v / 4 + np.cos(town) / 2
    return pd.DataFrame(
        {
            "x": np.where(rng.random(n) < 0.05, np.nan, x),
            "z": z,
            "v": v,
            "town": [f"town {k}" for k in town],
            "real": f + rng.normal(size=n),
            "hit": rng.random(n) < expit(f),
            "kind": np.array(list("abc"))[np.argmax(np.array([f, -v, 0 * f]) + rng.gumbel(size=(3, n)), axis=0)],
            "count": rng.poisson(np.exp(f / 2) * (years := rng.uniform(0.2, 3, n))),
            "years": years,
            "time": np.exp(f / 2) * rng.weibull(2, n),
            "seen": True,
        }
    )


DATA, TEST = table(12_000, 0), table(10_000, 1)


@pytest.fixture(autouse=True)
def in_turn_and_with_a_small_sample(monkeypatch):
    monkeypatch.setattr(partitioned_autoboost, "_MOST_ROWS", SAMPLE)
    with dask.config.set(scheduler="synchronous"):
        yield


def sorted_by(column, data=DATA):
    return dd.from_pandas(data.sort_values(column, ignore_index=True), 3)


@pytest.mark.parametrize(
    "response, order, arguments",
    [
        ("real", "real", {"weights": "years"}),
        ("real", "z", {"family": mb.QuantReg([0.1, 0.9]), "interactions": 0}),
        ("hit", "hit", {}),
        ("kind", "kind", {"interactions": 0}),
        ("count", "town", {"family": "poisson", "offset": "log_years", "interactions": [("z", "v")]}),
        ("Surv(time, seen)", "x", {"family": "weibull", "interactions": 0}),
    ],
)
def test_the_loss_is_within_one_percent_of_that_of_one_frame(response, order, arguments):
    data, test = (rows.assign(log_years=np.log(rows.years)) for rows in (DATA, TEST))
    formula = f"{response} ~ x + z + v + town"
    model, whole = (mb.autoboost(formula, rows, n_jobs=1, **arguments) for rows in (sorted_by(order, data), data))
    assert (model.nobs, model.family) == (whole.nobs, whole.family)
    assert model.score(test)["loss"] < 1.01 * whole.score(test)["loss"]
    assert_allclose(model.varimp()["share"]["x"], whole.varimp()["share"]["x"], atol=0.05)


def test_a_frame_that_fits_in_the_sample_gives_the_model_and_the_warnings_of_one_frame():
    data = DATA[["real", "x", "town"]].head(400).sort_values("town", ignore_index=True).assign(flat=1.0)
    data["flag"] = pd.Series([True, False, None, True] * 100, dtype=object)
    with pytest.warns(mb.BoostWarning, match="Left out 'flat'"):
        model = mb.autoboost("real ~ .", dd.from_pandas(data, 6), interactions=0)
    whole = mb.autoboost("real ~ . - flat", data, interactions=0, n_jobs=1)
    assert_allclose(model.fitted().compute(), whole.fitted(), atol=1e-10)
    assert_allclose(model.predict(data), whole.fitted(), atol=1e-10)


def test_all_rows_show_what_the_sample_cannot(monkeypatch, tmp_path):
    monkeypatch.setattr(partitioned_autoboost, "_MOST_ROWS", 100)
    data = DATA[["real", "x", "z", "v"]].assign(shop="usual")
    data.loc[:39, "shop"], data.loc[:39, "real"] = "rare", data.real[:40] + 5
    model = mb.autoboost("real ~ .", sorted_by("shop", data))
    assert model.selected == ["x", "z", "v", "shop", "z:v"]
    usual, rare = model.predict(data.iloc[[50, 50]].assign(shop=["usual", "rare"]))
    assert 3 < rare - usual < 6
    assert_allclose(model.predict(data).mean(), data.real.mean(), atol=1e-3)
    assert_allclose(model.predict(data, which=model.selected).mean(), 0, atol=1e-10)
    assert_allclose(model.held_out_loss, model.score()["loss"], rtol=0.1)
    model.save(tmp_path / "model")
    for copy in (mb.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_allclose(copy.predict(data), model.predict(data))


def test_a_search_in_several_trips_finds_the_same_pairs(monkeypatch):
    monkeypatch.setattr(partitioned_autoboost, "_MOST_ROWS", 100)
    frame = sorted_by("x", DATA[["real", "x", "z", "v"]])
    at_once = mb.autoboost("real ~ .", frame)
    monkeypatch.setattr(refining, "_CELLS_IN_A_TRIP", 1)
    one_by_one = mb.autoboost("real ~ .", frame)
    assert one_by_one.selected == at_once.selected == ["x", "z", "v", "z:v"]
    assert_allclose(one_by_one.predict(DATA), at_once.predict(DATA))


def test_noise_gives_no_pair_and_next_to_no_effect():
    data = DATA[["x", "z", "v", "town"]].assign(y=np.random.default_rng(2).normal(size=len(DATA)))
    model = mb.autoboost("y ~ .", sorted_by("y", data))
    assert model.terms == ["x", "z", "v", "town"]
    assert model.predict(TEST).var() < 0.005


def test_shapes_written_learners_groups_and_incomplete_rows():
    data = DATA.sort_values("real", ignore_index=True).assign(line=np.arange(len(DATA)))
    data.loc[:4999, "real"] = np.nan  # the whole of the first partition
    with pytest.warns(mb.BoostWarning) as caught:
        model = mb.autoboost(
            "real ~ x + bols(z) + line", dd.from_pandas(data, 3), monotone={"x": "increasing"}, groups="town"
        )
    assert [str(each.message)[:26] for each in caught] == ["Left out 'line': it looks ", "Dropped 5000 of 12000 rows"]
    assert model.nobs == 7000 and model.selected == ["x", "bols(z)"]
    assert (np.diff(model.predict(pd.DataFrame({"x": np.linspace(-2, 2, 500), "z": 0}))) >= 0).all()


@pytest.mark.parametrize(
    "formula, arguments, message",
    [
        ("Surv(time, seen) ~ x", {}, "CoxPH.* cannot be fitted on partitions"),
        ("real ~ x", {"family": mb.Huber()}, "Huber.* cannot be fitted on partitions"),
        ("real ~ x", {"strata": "town"}, "strata cannot be used on partitions"),
        ("real ~ x", {"time": "years"}, "time cannot be used on partitions.*sample in memory"),
        ("real ~ x + z", {"mandatory": "z"}, "mandatory cannot be used on partitions.*sample in memory"),
        ("real ~ x", {"family": "distribution"}, "whole distribution with partitions.*QuantReg"),
        ("real ~ x", {"family": mb.GaussianLSS()}, "whole distribution with partitions.*QuantReg"),
        ("real ~ x", {"weights": np.ones(len(DATA))}, "weights is the name of a column"),
        ("real ~ x", {"groups": "twon"}, "twon"),
        ("real ~ twon", {}, "Did you mean 'town'"),
    ],
)
def test_what_cannot_work_is_refused_before_any_pass(formula, arguments, message):
    unreadable = dd.from_pandas(DATA, 2).map_partitions(lambda part: 1 / 0, meta=DATA.iloc[:0])
    with pytest.raises(ValueError, match=message):
        mb.autoboost(formula, unreadable, **arguments)


def test_calendar_parts_and_lines_go_on_into_the_future():
    rng, date = np.random.default_rng(0), pd.date_range("2021", periods=12_000, freq="h")
    x, small = rng.normal(size=(2, len(date)))
    y = 3 * (date.day_of_week == 5) + np.sin(2 * x) + 3 * small + rng.normal(size=len(date))
    rows = pd.DataFrame({"date": date, "x": x, "near": x + small / 100, "y": y})
    past, future = rows[:9000], rows[9000:]
    model, whole = (mb.autoboost("y ~ .", each, interactions=0) for each in (dd.from_pandas(past, 3), past))
    assert list(model.terms) == ["date", "x", "near", "day_of_week(date)"]
    assert "Lines" in str(model.summary()) and "on all rows" in " ".join(str(model.summary()).split())
    assert model.score(future)["loss"] < 1.02 * whole.score(future)["loss"]
    assert_allclose(model.explain(future).sum(axis=1), model.predict(future))


def test_the_slopes_of_spectra_are_fitted_to_all_rows(monkeypatch, tmp_path):
    monkeypatch.setattr(partitioned_autoboost, "_MOST_ROWS", 500)  # whose own slopes are some 4% worse
    rng = np.random.default_rng(0)
    fine = rng.normal(size=(16_000, 20))
    rows = pd.DataFrame(rng.normal(size=(len(fine), 1)) + fine.cumsum(axis=1) / 300).add_prefix("x")
    rows["y"] = fine[:, 1:] @ rng.normal(0, 0.5, 19) + rng.normal(size=len(fine))
    data, test = rows[:8000], rows[8000:]
    model, whole = (mb.autoboost("y ~ .", each, interactions=0, n_jobs=1) for each in (sorted_by("y", data), data))
    assert model.score(test)["loss"] < 1.01 * whole.score(test)["loss"]
    assert_allclose(model.predict(data, which=model.selected).mean(), 0, atol=1e-8)
    assert_allclose(model.varimp()["share"], whole.varimp()["share"], atol=0.02)
    model.save(tmp_path / "model")
    assert_allclose(mb.load(tmp_path / "model").predict(test), model.predict(test))


def test_all_rows_bring_back_a_calendar_part_that_the_sample_dropped(monkeypatch, tmp_path):
    monkeypatch.setattr(partitioned_autoboost, "_MOST_ROWS", 100)
    data = DATA[["z", "real"]].assign(date=pd.date_range("2021", periods=len(DATA), freq="h"))
    data["real"] += 0.8 * (data.date.dt.day_of_week == 5)
    assert "day_of_week(date)" not in mb.autoboost("real ~ .", data.sample(100, random_state=0), interactions=0).terms
    model = mb.autoboost("real ~ .", dd.from_pandas(data, 3), interactions=0)
    assert model.terms == ["z", "date", "day_of_week(date)"]
    days = pd.DataFrame({"z": 0, "date": pd.to_datetime(["2030-01-04", "2030-01-05"])})
    assert_allclose(np.diff(model.predict(days)), 0.8, atol=0.15)
    model.save(tmp_path / "model")
    assert_allclose(mb.load(tmp_path / "model").predict(days), model.predict(days))

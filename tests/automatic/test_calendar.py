"""A date brings its hour of the day, day of the week and time of the year."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mboost_py as mb
from mboost_py.data.calendar import HOUR, SEASON, WEEKDAY, WEEKDAYS, CalendarPart, calendar_parts
from mboost_py.data.times import from_dates
from mboost_py.export import graph as g
from mboost_py.export.calendar import lowered_part
from support.exports import assert_same, every_export
from support.graphs import evaluate

WEEK = np.array([0, 0.5, 1, 1, 2, 5, -4])
WEEKLY, YEARLY, HOURLY = "day_of_week(date)", "time_of_year(date)", "hour_of_day(date)"


def daily(years, week=1, season=4, seed=0):
    rng, date = np.random.default_rng(seed), pd.date_range("2019-03-05", periods=365 * years)
    x = rng.normal(size=len(date))
    mean = week * WEEK[date.day_of_week] + season * np.sin(2 * np.pi * date.day_of_year.to_numpy() / 365) + x
    return pd.DataFrame({"date": date, "x": x, "y": mean + rng.normal(size=len(date))})


SERIES = daily(4)
PAST, FUTURE = SERIES[:-365], SERIES[-365:]


@pytest.fixture(scope="module")
def model():
    return mb.autoboost("y ~ .", PAST, interactions=0)


@pytest.mark.parametrize("time", [None, "date"])
def test_a_daily_series_with_a_weekly_and_a_yearly_pattern_is_forecast_for_a_year(time):
    model = mb.autoboost("y ~ .", PAST, time=time)
    assert {WEEKLY, YEARLY} <= set(model.selected)
    assert model.score(FUTURE)["rmse"] < 1.2  # the noise has 1, and the response 4


@pytest.mark.parametrize(("week", "season", "kept"), [(0, 0, []), (1, 0, [WEEKLY]), (0, 4, [YEARLY])])
def test_a_part_that_the_held_out_rows_do_not_want_is_dropped(week, season, kept):
    assert list(mb.autoboost("y ~ .", daily(3, week, season), interactions=0).terms) == ["date", "x", *kept]


@pytest.mark.parametrize(
    ("dates", "cycles"),
    [
        (pd.date_range("2020", periods=40, freq="h"), []),
        (pd.date_range("2020", periods=200, freq="h"), [HOUR]),
        (pd.date_range("2020", periods=3000, freq="5h"), [HOUR, WEEKDAY, SEASON]),
        (pd.date_range("2020", periods=365), [WEEKDAY]),
        (pd.date_range("2020", periods=365, tz="Europe/Berlin").tz_convert("UTC"), [WEEKDAY]),
        (pd.date_range("2020", periods=150, freq="W"), [SEASON]),
        (pd.date_range("2020", periods=36, freq="ME"), [SEASON]),
        (pd.date_range("1990", periods=30, freq="YE"), []),
    ],
)
def test_the_parts_are_those_that_the_dates_span_and_resolve(dates, cycles):
    assert [part.cycle for part in calendar_parts("date", *from_dates(pd.Series(dates), "date"))] == cycles


def test_the_effects_are_read_along_the_week_and_the_year(model):
    week, year = model.partial_effect(WEEKLY), model.partial_effect(YEARLY)
    assert tuple(week[WEEKLY]) == WEEKDAYS
    assert_allclose(week["effect"], WEEK - WEEK.mean(), atol=0.25)
    assert_allclose(year["effect"], 4 * np.sin(2 * np.pi * year[YEARLY] / 365), atol=0.9)
    assert_allclose(model.explain(FUTURE).sum(axis=1), model.predict(FUTURE))
    assert {WEEKLY, YEARLY} <= {ax.get_xlabel() for ax in model.plot().axes}
    assert model.effects_table().query("term == @WEEKLY")["level"].tolist() == list(WEEKDAYS)


def test_dates_as_text_give_the_same_model(model):
    past, future = (rows.assign(date=rows["date"].dt.strftime("%Y-%m-%d")) for rows in (PAST, FUTURE))
    assert_array_equal(mb.autoboost("y ~ .", past, interactions=0).predict(future), model.predict(FUTURE))


@pytest.mark.parametrize("data", [True, False])
def test_a_saved_model_derives_the_parts_again(model, data, tmp_path):
    model.save(tmp_path / "model.mboost", data=data)
    loaded = mb.load(tmp_path / "model.mboost")
    assert_array_equal(loaded.predict(FUTURE), model.predict(FUTURE))
    pd.testing.assert_frame_equal(loaded.partial_effect(WEEKLY), model.partial_effect(WEEKLY))


def test_a_monotone_date_brings_no_parts():
    assert list(mb.autoboost("y ~ date", PAST, monotone={"date": "increasing"}).terms) == ["date"]


def test_hours_follow_the_clock_of_the_training_zone_in_every_export(databases):
    date = pd.date_range("2021-03-01", periods=24 * 50, freq="h", tz="America/New_York")
    y = 5 * (date.hour == 8) + WEEK[date.day_of_week] + np.random.default_rng(0).normal(size=len(date)) / 2
    model = mb.autoboost("y ~ date", pd.DataFrame({"date": date, "y": y}), interactions=0)
    later = pd.Series(pd.date_range("2031-11-01", periods=72, freq="h", tz=date.tz))  # the clocks go back
    rows = pd.DataFrame({"date": later.dt.tz_convert("UTC").mask(later.index == 3)})
    assert_array_equal(model.explain(rows)[HOURLY] > 3, later.dt.hour == 8)
    for database in databases.values():
        database.load(rows)
    for name, found in every_export(model, rows, databases):
        assert_same(found, model.predict(rows).to_frame(), name)
    with pytest.raises(mb.DataError, match="held zoned dates in training"):
        model.predict(rows.assign(date=later.dt.tz_localize(None)), which=HOURLY)


@pytest.mark.parametrize("cycle", [HOUR, SEASON])
def test_the_exported_calendar_is_that_of_pandas(cycle):
    rows = pd.DataFrame({"date": pd.date_range("1895", "2105", freq="1397min")})
    part = CalendarPart("date", cycle, "date")
    found = evaluate(g.Graph({}, {"part": lowered_part(part, g.ReadNumber("date"))}), rows)["part"]
    assert_array_equal(found, part.of(*from_dates(rows["date"], "date")))


@pytest.fixture(scope="module")
def rising():
    rows = daily(5)
    rows["y"] += 3 * rows.index / 365
    return rows[:-365], rows[-365:]


@pytest.mark.parametrize(
    ("every", "options"),
    [
        (1, {}),
        (7, {}),
        (1, {"weights": np.resize([1, 2, 0], 4 * 365)}),
        (1, {"mandatory": "x"}),
        (1, {"mandatory": "date"}),
    ],
)
def test_a_trend_goes_on_beside_the_season(rising, every, options):
    past, future = (rows[rows.index % every == 0] for rows in rising)
    model = mb.autoboost("y ~ .", past, time="date", interactions=0, **options)
    assert YEARLY in model.selected
    assert model.score(future)["rmse"] < 1.3  # the noise has 1, and the latest level would have 2


def test_the_trend_of_several_quantiles_is_saved_and_exported(rising, databases, tmp_path):
    past, future = rising
    model = mb.autoboost("y ~ .", past, family=mb.QuantReg([0.1, 0.9]), time="date", interactions=0)
    limits = model.predict(future)
    assert "Trend" in str(model.summary())
    assert_allclose(limits.gt(future["y"], axis=0).mean(), [0.1, 0.9], atol=0.1)
    model.save(tmp_path / "model.mboost")
    assert_array_equal(mb.load(tmp_path / "model.mboost").predict(future), limits)
    rows = future[::40].reset_index(drop=True)
    for database in databases.values():
        database.load(rows)
    for name, found in every_export(model, rows, databases):
        assert_same(found, model.predict(rows), name)


def test_lines_gaps_in_the_dates_and_a_time_work_together(rising):
    small = np.random.default_rng(1).normal(size=5 * 365)
    past, future = (
        rows.assign(near=rows["x"] + small[rows.index] / 100, y=rows["y"] + 5 * small[rows.index]) for rows in rising
    )
    past = past.assign(date=past["date"].mask(past.index % 50 == 0))
    with pytest.warns(mb.BoostWarning, match="Dropped 30 of"):
        model = mb.autoboost("y ~ .", past, time="date", interactions=0)
    assert "Lines" in str(model.summary()) and model.score(future)["rmse"] < 1.3


def test_the_curve_of_the_date_keeps_no_season_and_one_last_row_does_not_set_the_future(model):
    assert model.explain(PAST)["date"].std() < 0.15
    spoiled = mb.autoboost("y ~ .", PAST.assign(y=PAST["y"] + 8 * (PAST.index == PAST.index[-1])), interactions=0)
    assert abs((spoiled.predict(FUTURE) - FUTURE["y"]).mean()) < 0.5


def test_a_part_can_be_edited_and_its_axis_has_months(model):
    change = model.edit(WEEKLY, {"Monday": 9.0}).predict(FUTURE) - model.predict(FUTURE)
    assert_array_equal(change > 1, FUTURE["date"].dt.day_of_week == 0)
    (ax,) = model.plot(YEARLY).axes
    assert [label.get_text() for label in ax.get_xticklabels()][:2] == ["Jan", "Mar"]

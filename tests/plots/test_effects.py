from dataclasses import replace

import matplotlib as mpl
import matplotlib.dates as mdates
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mboost_py.inspection.panel import Panel
from mboost_py.plots.effects import draw_effects

X = np.linspace(0, 1, 5)
CURVE = Panel((pd.Series(X, name="x"),), X**2, "effect")


def factor(values, name="g"):
    return pd.Series(pd.Categorical(values, categories=pd.unique(np.asarray(values))), name=name)


def drawn(ax, gid):
    return [artist for artist in ax.get_children() if artist.get_gid() == gid]


def surface(**fields):
    u, v = (grid.ravel() for grid in np.meshgrid(X, X))
    return Panel((pd.Series(u, name="u"), pd.Series(v, name="v")), 3 * u - 1, "effect", **fields)


def test_curve_with_rug_residuals_and_band(rendered):
    panel = replace(CURVE, observed=(pd.Series(X[:3]),), residuals=X[2:], band=(X - 1, X + 1), band_label="95%")
    figure = draw_effects([panel, panel])
    ax = figure.axes[0]
    assert_allclose(drawn(ax, "effect")[0].get_xydata(), np.c_[X, X**2])
    assert_allclose(drawn(ax, "residuals")[0].get_offsets(), np.c_[X[:3], X[2:]])
    assert_allclose([mark[0, 0] for mark in drawn(ax, "rug")[0].get_segments()], X[:3])
    assert_allclose(drawn(ax, "band")[0].get_paths()[0].get_extents().intervaly, [-1, 2])
    assert rendered(figure).count("95%") == 1
    assert rendered(draw_effects([panel, panel], ax=plt.subplots(1, 2)[1])).count("95%") == 1
    assert not drawn(draw_effects([panel], rug=False).axes[0], "rug")


def test_y_scale_is_shared_by_panels_with_one_label():
    panels = [CURVE, replace(CURVE, effect=10 * X), replace(CURVE, label="slope")]
    first, second, other = (ax.get_ylim() for ax in draw_effects(panels).axes)
    assert first == second != other
    assert draw_effects(panels, sharey=False).axes[0].get_ylim()[1] < 2


def test_axes_that_the_user_shares_have_room_for_a_later_curve():
    left, right = plt.subplots(1, 2, sharey=True)[1]
    draw_effects([CURVE], ax=left)
    draw_effects([replace(CURVE, effect=10 * X)], ax=right)
    assert right.get_ylim()[1] > 10


def test_many_rows_are_thinned_repeatably_and_the_rug_keeps_outliers():
    x = np.r_[np.linspace(0, 0.5, 200_000), 1]
    panel = replace(CURVE, observed=(pd.Series(x),), residuals=x)
    first, second = (draw_effects([panel]).axes[0] for _ in range(2))
    points = drawn(first, "residuals")[0].get_offsets()
    assert len(points) == 2000
    assert_array_equal(points, drawn(second, "residuals")[0].get_offsets())
    assert drawn(first, "rug")[0].get_segments()[-1][0, 0] == 1


@pytest.mark.parametrize("steps", [False, True])
@pytest.mark.parametrize("count", [3, 200])
def test_a_curve_per_group_and_a_legend_for_few(count, steps):
    groups = factor(np.repeat(np.arange(count), 5))
    grid = pd.Series(np.tile(X, count), name="x")
    effect = np.outer(np.arange(count), X).ravel()
    panel = Panel((grid,), effect, "effect", groups=groups, steps=steps, band=(effect - 1, effect + 1))
    ax = draw_effects([panel]).axes[0]
    curves = [line.get_xydata() for line in ax.lines[:-1]] or drawn(ax, "effect")[0].get_segments()
    assert [curve[-1, 1] for curve in curves] == list(range(count))
    assert (ax.get_legend() is not None) == (count == 3)


def test_residuals_follow_their_level_and_group():
    panel = Panel(
        (factor(list("abab"), "f"),),
        np.array([2.0, 0, 3, 1]),
        "effect",
        groups=factor(list("uuvv")),
        observed=(factor(list("ba")),),
        observed_groups=factor(list("vu")),
        residuals=np.array([1.0, 2]),
        sort=True,
    )
    ax = draw_effects([panel]).axes[0]
    assert [text.get_text() for text in ax.get_xticklabels()] == ["b", "a"]
    points = np.vstack([each.get_offsets() for each in drawn(ax, "residuals")])
    assert_allclose(points, [[0.85, 2], [0.15, 1]], atol=0.1)


@pytest.mark.parametrize("count", [5, 25, 60, 10_000])
def test_sorted_dots_have_ticks_that_do_not_collide(count, overlap):
    effect = np.random.default_rng(0).normal(size=count)
    figure = draw_effects([Panel((factor([f"r{i}" for i in range(count)]),), effect, "effect", sort=True)])
    figure.canvas.draw()
    ax = figure.axes[0]
    assert_allclose(drawn(ax, "effect")[0].get_ydata(), np.sort(effect))
    assert not overlap(ax.get_xticklabels())
    assert (f"{count:,} levels" in ax.get_xlabel()) == (count > 25)
    ticks = ax.get_xticks()
    assert (ticks[0], ticks[-1]) == (0, count - 1)
    assert [text.get_text() for text in ax.get_xticklabels()] == [f"r{i}" for i in effect.argsort()[ticks]]


def test_dates_and_durations(rendered):
    dates = pd.Series(pd.date_range("2020-01-01", periods=5, freq="YS", tz="Asia/Tokyo"), name="day")
    waits = pd.Series(pd.to_timedelta(10 * X, unit="h"), name="wait")
    figure = draw_effects([replace(CURVE, axes=(grid,), observed=(grid,)) for grid in (dates, waits)])
    assert {"2022", "wait (hours)"} <= set(rendered(figure))
    assert figure.axes[0].lines[0].get_xdata()[0] == mdates.datestr2num("2020-01-01 00:00+09:00")
    assert_allclose(figure.axes[1].lines[0].get_xdata(), 10 * X)


def test_surface_is_centred_on_zero_and_blank_far_from_the_data():
    panel = surface(observed=(pd.Series([0.1, 0.9]), pd.Series([0.2, 0.2])))
    filled = drawn(draw_effects([panel]).axes[0], "effect")[0]
    assert filled.norm(0) == pytest.approx(0.5)

    def levels_at(point):
        return [filled.layers[i] for i, path in enumerate(filled.get_paths()) if path.contains_point(point)]

    assert levels_at((0.9, 0.2)) == [pytest.approx(1.7, abs=0.2)]
    assert levels_at((0.2, 0.9)) == []


def test_flat_surface_with_a_band(rendered):
    panel = replace(surface(band=(-np.ones(25), np.ones(25)), band_label="95%"), effect=np.zeros(25))
    assert "95% includes 0" in rendered(draw_effects([panel]))


def test_given_axes():
    figure = plt.figure()
    ax = figure.subfigures(1, 2)[0].subplots()
    assert draw_effects([CURVE], ax=ax) is figure
    with pytest.raises(ValueError, match="1 Axes, but the plot has 2 panels"):
        draw_effects([CURVE, CURVE], ax=ax)
    with pytest.raises(TypeError, match="not Figure"):
        draw_effects([CURVE], ax=figure)
    assert plt.get_fignums() == [figure.number]


def test_no_panels(rendered):
    assert rendered(draw_effects([])) == ["No term has been selected."]
    assert rendered(draw_effects([], ax=plt.subplots()[1])) == ["No term has been selected."]


def test_the_style_decides_the_colours():
    with (
        plt.style.context("dark_background"),
        mpl.rc_context({"axes.prop_cycle": plt.cycler(color=["pink"])}),
    ):
        ax = draw_effects([CURVE]).axes[0]
    assert [line.get_color() for line in ax.lines] == ["pink", "white"]

"""Long names stay apart and inside the figure, and pale marks show on a dark style."""

from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from mboost_py.inspection.centiles import CentileChart
from mboost_py.inspection.panel import Panel
from mboost_py.plots.checks import draw_calibration
from mboost_py.plots.distributions import draw_centiles, draw_worms
from mboost_py.plots.effects import draw_effects
from mboost_py.plots.explanation import draw_explanations
from mboost_py.plots.importance import draw_importance
from mboost_py.plots.paths import draw_path
from mboost_py.plots.survival import draw_survival
from mboost_py.plots.text import shorten, shorten_all, text_width

KEYS = ["1", "10", "11", "after", "before", "2"]
NAMES = [f"laboratory_measurement_of_the_serum_{key}_as_taken_at_the_baseline_visit" for key in KEYS]
LONG = "highest_level_of_education_that_the_respondent_has_completed_by_the_end_of_the_year"
X = np.linspace(1, 2, 6)
LEVELS = pd.Series(pd.Categorical(NAMES, NAMES), name=LONG)
CURVE = Panel((pd.Series(X, name="x"),), X, "effect")
GROUPED = Panel((pd.Series(np.tile(X, 6), name="x"),), np.arange(36.0), "effect", groups=LEVELS.repeat(6))
BINS = pd.DataFrame(dict.fromkeys(["predicted", "observed", "lower", "upper"], X))

PLOTS = {
    "variables": lambda: draw_effects([replace(CURVE, axes=(pd.Series(X, name=name),)) for name in NAMES]),
    "levels": lambda: draw_effects([Panel((LEVELS,), X, "effect"), CURVE]),
    "multipliers": lambda: draw_effects([replace(CURVE, label=f"coefficient of {name}") for name in NAMES]),
    "groups": lambda: draw_effects([GROUPED, CURVE]),
    "groups in given axes": lambda: draw_effects([GROUPED], ax=plt.subplots()[1]),
    "path": lambda: draw_path(pd.DataFrame([X, X], columns=NAMES)),
    "importance": lambda: draw_importance(pd.Series(X, NAMES), xlabel="share"),
    "explanations": lambda: draw_explanations(dict.fromkeys(NAMES, pd.Series([1, 2], ["base", "x"])), 5),
    "survival": lambda: draw_survival(pd.DataFrame(np.eye(6), X, pd.Index(NAMES, name=LONG)), steps=True),
    "calibration": lambda: draw_calibration(dict.fromkeys(NAMES, BINS), "probability"),
    "worms": lambda: draw_worms({f"{LONG} = {name}": pd.Series(X) for name in NAMES}),
    "centiles": lambda: draw_centiles(CentileChart(LEVELS, pd.DataFrame({"50%": X}), None, LONG)),
}


@pytest.mark.parametrize("plot", PLOTS)
def test_long_names_keep_the_word_that_differs_and_stay_in_the_figure(plot, rendered):
    figure = PLOTS[plot]()
    words = [text.replace("…", "_").split("_") for text in rendered(figure) if "…" in text]
    assert [key for key in KEYS if any(key in own for own in words)] == KEYS
    for ax in figure.axes:
        texts = [text for text in (ax.xaxis.label, ax.yaxis.label, ax.title) if text.get_text()]
        for part in filter(None, [*texts, ax.get_legend()]):
            assert all(figure.bbox.padded(1).contains(*corner) for corner in part.get_window_extent().corners())


@pytest.mark.parametrize("width", [70, 120, 200])
def test_shortened_names_fit_and_differ(width):
    names = [f"{a}[T.{b}]" for a in NAMES[:2] for b in NAMES[2:]] + [LONG, LONG + "_2", "x"]
    short = shorten_all(names, width, 10)
    assert len(set(short)) == len(names) and short[-1] == "x"
    assert max(text_width(name, 10) for name in short) <= width


def test_a_name_without_a_rival_loses_its_middle():
    head, tail = shorten(LONG, 120, 10, [LONG, *NAMES]).split("…")
    assert LONG.startswith(head) and LONG.endswith(tail) and len(head) - len(tail) in (0, 1)


def test_a_range_in_a_title_is_whole(rendered):
    assert "from -0.05089 to 0.543" in rendered(draw_worms({f"{LONG} from -0.05089 to 0.543": pd.Series(X)}))


def test_a_large_legend_and_turned_names_leave_the_panels_their_size():
    plain, full = draw_effects([CURVE, CURVE]), draw_effects([GROUPED, Panel((LEVELS,), X, "effect")])
    for figure in (plain, full):
        figure.canvas.draw()
    assert not any(full.axes[0].get_legend().get_window_extent().overlaps(ax.bbox) for ax in full.axes)
    np.testing.assert_allclose(full.axes[0].bbox.size, plain.axes[0].bbox.size, rtol=0.15)


def test_a_base_of_zero_is_shown_as_zero(rendered):
    assert "base: 0" in rendered(draw_explanations({"link": pd.Series([1e-17, 0.5], ["base", "x"])}, 5))


@pytest.mark.parametrize(("style", "alphas"), [("default", [0.2, 0.15]), ("dark_background", [0.36, 0.2775])])
def test_pale_areas_are_stronger_on_a_dark_style(style, alphas):
    with plt.style.context(style):
        ax = draw_effects([replace(CURVE, band=(X - 1, X + 1), observed=CURVE.axes, histogram=True)]).axes[0]
    shown = {each.get_gid(): each.get_alpha() for each in ax.collections}
    assert [shown["band"], shown["histogram"]] == pytest.approx(alphas)

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest

from mboost_py.inspection.panel import Panel
from mboost_py.plots.effects import draw_effects
from mboost_py.plots.importance import draw_importance
from mboost_py.plots.paths import draw_path
from mboost_py.plots.risk import draw_curves
from mboost_py.plots.text import literal

NAMES = ["$x$", "a_b%", "<b>", "{}", "_hidden", r"$\frac$", r"\$1"]
LABEL = r"_$\frac$"
VALUES = np.arange(1.0, 8)
LEVELS = pd.Series(NAMES, dtype="category", name=LABEL)
NUMBERS = pd.Series(VALUES, name=LABEL)

PLOTS = {
    "ticks": (lambda: draw_effects([Panel((LEVELS,), VALUES, LABEL, title=LABEL)]), 3),
    "legend": (lambda: draw_effects([Panel((NUMBERS,), VALUES, LABEL, groups=LEVELS)]), 3),
    "path": (lambda: draw_path(pd.DataFrame([VALUES, VALUES], columns=NAMES), ylabel=LABEL), 1),
    "importance": (lambda: draw_importance(pd.Series(VALUES, NAMES), xlabel=LABEL), 1),
    "curves": (lambda: draw_curves(pd.DataFrame([VALUES, VALUES], columns=NAMES), ylabel=LABEL), 1),
}


@pytest.mark.parametrize("parse_math", [True, False])
@pytest.mark.parametrize("plot", PLOTS)
def test_names_are_drawn_as_written(plot, parse_math, rendered):
    draw, labels = PLOTS[plot]
    with mpl.rc_context({"text.parse_math": parse_math}):
        strings = rendered(draw())
    assert set(NAMES) <= set(strings)
    assert strings.count(LABEL) == labels


def test_names_on_a_surface(rendered):
    axes = tuple(pd.Series(grid.ravel(), name=LABEL) for grid in np.meshgrid(VALUES, VALUES))
    assert rendered(draw_effects([Panel(axes, np.arange(49.0), LABEL)])).count(LABEL) == 3


def test_names_are_escaped_for_latex():
    with mpl.rc_context({"text.usetex": True}):
        assert literal(r"a_b% $\x") == r"a\_b\% \$\textbackslash{}x"

"""A row for each name, with a dot: selection probabilities, and estimates with their intervals."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .canvas import (
    figure_of,
    finite,
    level_line,
    line_style,
    pale_alpha,
    say_nothing_selected,
    single_axes,
    size_in_points,
    text_color,
    zero_line,
)
from .scales import axes_for_rows, name_rows, ratio_axis
from .text import font_size, text_width

_LABEL_SHARE = 0.75  # of the width, since the names of the rows take some of it


def draw_intervals(
    table: pd.DataFrame, *, xlabel: str, is_ratio: bool = False, has_zero: bool = True, ax: Axes | None = None
) -> Figure:
    """Draw a forest plot of a table with the columns estimate, lower and upper."""
    if table.empty:
        return say_nothing_selected(single_axes(ax, 0.6, 0.3))
    ax = _with_rows(ax, table.index, xlabel)
    rows = np.arange(len(table))
    colour = line_style(0)["color"]
    ax.hlines(rows, finite(table["lower"]), finite(table["upper"]), color=colour, gid="intervals")
    ax.plot(finite(table["estimate"]), rows, "o", color=colour, gid="estimates")
    if is_ratio:
        ratio_axis(ax, vertical=False)
    elif has_zero:
        zero_line(ax, vertical=True)
        if not table[["estimate", "lower", "upper"]].any(axis=None):  # the axis would span a rounding error
            ax.set_xlim(-0.05, 0.05)
    return figure_of(ax)


def draw_probabilities(
    values: pd.Series, selected: np.ndarray, cutoff: float, *, xlabel: str, ax: Axes | None = None
) -> Figure:
    """Draw a dot for each selection probability, in colour if `selected`, and a line at the cutoff."""
    if values.empty:
        return say_nothing_selected(single_axes(ax, 0.6, 0.3))
    ax = _with_rows(ax, values.index, xlabel)
    rows = np.arange(len(values))
    colour = line_style(0)["color"]
    ax.hlines(rows, 0, values, color=text_color(), alpha=pale_alpha(0.15))
    ax.plot(values[selected], rows[selected], "o", color=colour, gid="selected")
    ax.plot(values[~selected], rows[~selected], "o", color=text_color(), alpha=0.4, gid="others")
    level_line(ax, cutoff, vertical=True)
    ax.set_xlim(0, 1.03)
    return figure_of(ax)


def _with_rows(ax: Axes | None, names: pd.Index, xlabel: str) -> Axes:
    ax = axes_for_rows(ax, len(names))
    if text_width(xlabel, font_size("axes.labelsize")) > _LABEL_SHARE * size_in_points(ax)[0]:
        xlabel = xlabel.replace(", ", ",\n", 1)
    name_rows(ax, list(names), xlabel)
    return ax

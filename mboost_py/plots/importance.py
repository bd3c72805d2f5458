"""Importance as sorted bars."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .canvas import (
    figure_of,
    finite,
    line_style,
    say_nothing_selected,
    single_axes,
    size_in_points,
    text_color,
    zero_line,
)
from .scales import axes_for_rows, name_rows, space_ticks
from .text import LINE_HEIGHT, font_size


def draw_importance(values: pd.Series, *, xlabel: str, max_bars: int = 20, ax: Axes | None = None) -> Figure:
    """Draw bars for the `max_bars` values farthest from zero, and one for the sum of the others."""
    if max_bars < 1:
        raise ValueError(f"max_bars must be at least 1, not {max_bars}.")
    numbers = np.nan_to_num(finite(values))
    if not numbers.any():
        return say_nothing_selected(single_axes(ax, 0.6, 0.3))
    ax = axes_for_rows(ax, min(len(values), max_bars + 1))
    slots = max(2, int(size_in_points(ax)[1] / (LINE_HEIGHT * font_size("ytick.labelsize"))))
    count = len(values) if len(values) <= min(max_bars, slots) else min(max_bars, slots - 1)

    order = np.argsort(-np.abs(numbers), kind="stable")
    shown, rest = order[:count], order[count:]
    shown = shown[np.argsort(-numbers[shown], kind="stable")]
    names = list(values.index[shown])
    ax.barh(np.arange(count), numbers[shown], height=0.7, color=line_style(0)["color"])
    if len(rest):
        ax.barh(count, numbers[rest].sum(), height=0.7, color=text_color(), alpha=0.3)
        names.append("1 other" if len(rest) == 1 else f"{len(rest):,} others (sum)")
    if (numbers < 0).any():
        zero_line(ax, vertical=True)
    name_rows(ax, names, xlabel)
    space_ticks(ax.xaxis)
    return figure_of(ax)

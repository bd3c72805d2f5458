"""Importance as sorted bars."""

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .canvas import (
    figure_of,
    finite,
    ink,
    line_style,
    say_nothing_selected,
    single_axes,
    size_in_points,
    zero_line,
)
from .scales import space_ticks
from .text import LINE_HEIGHT, font_size, literal, shorten


def draw_importance(values: pd.Series, *, xlabel: str, max_bars: int = 20, ax: Axes | None = None) -> Figure:
    """Draw bars for the `max_bars` values farthest from zero, and one for the sum of the others."""
    if max_bars < 1:
        raise ValueError(f"max_bars must be at least 1, not {max_bars}.")
    numbers = np.nan_to_num(finite(values))
    if not numbers.any():
        return say_nothing_selected(single_axes(ax, 0.6, 0.3))
    size = font_size("ytick.labelsize")
    inches = min(len(values), max_bars + 1) * 1.8 * size / 72 + 0.8
    ax = single_axes(ax, 1, inches / mpl.rcParams["figure.figsize"][1])
    width, height = size_in_points(ax)
    slots = max(2, int(height / (LINE_HEIGHT * size)))
    count = len(values) if len(values) <= min(max_bars, slots) else min(max_bars, slots - 1)

    order = np.argsort(-np.abs(numbers), kind="stable")
    shown, rest = order[:count], order[count:]
    shown = shown[np.argsort(-numbers[shown], kind="stable")]
    names = [literal(shorten(values.index[i], 0.55 * width, size)) for i in shown]
    ax.barh(np.arange(count), numbers[shown], height=0.7, color=line_style(0)["color"])
    if len(rest):
        ax.barh(count, numbers[rest].sum(), height=0.7, color=ink(), alpha=0.3)
        names.append("1 other" if len(rest) == 1 else f"{len(rest):,} others (sum)")
    if (numbers < 0).any():
        zero_line(ax, vertical=True)
    ax.set_yticks(range(len(names)), names)
    ax.tick_params(axis="y", which="both", length=0)
    ax.set(xlabel=literal(xlabel), ylim=(len(names) - 0.35, -0.65))
    space_ticks(ax.xaxis)
    return figure_of(ax)

"""Plots that compare models: the intervals of their scores, and the double lift chart."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..hints import SomeAxes
from .canvas import Style, add_legend, figure_of, line_style, name_axis, name_panel, panel_axes, single_axes, text_color
from .forest import draw_intervals
from .text import literal


def draw_comparison(table: pd.DataFrame, baseline: str | None, *, ax: SomeAxes = None) -> Figure:
    """Draw a panel for each score, with the intervals of the differences from any baseline, and else of the values."""
    scores, models = table.index.unique("score"), table.index.unique("model")
    axes = panel_axes(ax, len(scores), 0.6, 0.24 + 0.06 * len(models), most=3)
    for score, each in zip(scores, axes, strict=True):
        own = pd.DataFrame(table.xs(score, level="score")).reindex(models)
        draw_intervals(own, xlabel="", has_zero=baseline is not None, ax=each)
        each.locator_params(axis="x", nbins=4)
        name_axis(each.xaxis, None if baseline is None else f"difference from {baseline}")
        name_panel(each, score, scores)
    return figure_of(axes[0])


def draw_double_lift(table: pd.DataFrame, order: str, ylabel: str, *, ax: Axes | None = None) -> Figure:
    """Draw a line for each column of a table whose rows are bins. The first column is what was observed."""
    ax, bins = single_axes(ax), np.arange(len(table))
    styles: list[Style] = [{"color": text_color(), "marker": "o", "linestyle": "none", "zorder": 3}]
    styles += [line_style(k) | {"marker": "."} for k in range(2)]
    lines = [ax.plot(bins, values, **style)[0] for values, style in zip(table.to_numpy().T, styles, strict=True)]
    ax.set_xticks(bins, [literal(f"{gap:.3g}" if abs(gap) >= 1 else f"{gap:.2g}") for gap in table.index])
    name_axis(ax.xaxis, order, note="mean of the bin")
    name_axis(ax.yaxis, ylabel)
    add_legend(ax, list(zip(lines, table.columns, strict=True)))
    return figure_of(ax)

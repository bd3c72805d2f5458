"""The diagnostics of AdaBoost: error rates by step, and the distribution of the margins."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .canvas import (
    Style,
    add_legend,
    figure_of,
    finite,
    line_style,
    line_width,
    single_axes,
    step_axis,
    text_color,
    zero_line,
)


def draw_errors(rates: pd.DataFrame, bound: pd.Series, *, ax: Axes | None = None) -> Figure:
    """Draw a curve per column against the step, and the bound if it ever says anything."""
    ax = single_axes(ax, 0.9, 0.8)
    marker: Style = {"marker": "o"} if len(rates) == 1 else {}  # a line through one point is invisible
    entries = [
        (ax.plot(rates.index, finite(rates[name]), gid="curve", **line_style(i) | marker)[0], name)
        for i, name in enumerate(rates)
    ]
    if (bound < 1).any():
        values = finite(bound.where(bound <= 1))
        (line,) = ax.plot(
            bound.index, values, color=text_color(), linestyle="--", linewidth=line_width(0.7), gid="bound"
        )
        entries.append((line, "bound on training error"))
    step_axis(ax, "misclassification rate")
    add_legend(ax, entries, loc="upper right", fontsize="small")
    return figure_of(ax)


def draw_margins(distribution: pd.DataFrame, *, ax: Axes | None = None) -> Figure:
    """Draw a cumulative distribution for each column, which is a step."""
    ax = single_axes(ax, 0.9, 0.8)
    margins = np.r_[-1, distribution.index, 1]
    entries = []
    for i, step in enumerate(distribution):
        (line,) = ax.step(margins, np.r_[0, distribution[step], 1], where="post", gid="curve", **line_style(i))
        entries.append((line, f"step {step}"))
    zero_line(ax, vertical=True)
    ax.set(xlabel="margin", ylabel="cumulative share of rows")
    add_legend(ax, entries, loc="upper left", fontsize="small")
    return figure_of(ax)

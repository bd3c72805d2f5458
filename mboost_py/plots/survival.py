"""Survival curves and cumulative incidences."""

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
    size_in_points,
    text_color,
)
from .text import font_size, shorten, shorten_all

MAX_NAMED = 10


def draw_survival(curves: pd.DataFrame, *, ylabel: str, steps: bool, ax: Axes | None = None) -> Figure:
    """Draw a curve per column against time. A few get colours and names; many are a grey bundle."""
    ax = single_axes(ax, 0.9, 0.8)
    count = curves.shape[1]
    bundle = {
        "color": text_color(),
        "alpha": max(0.05, min(0.5, 2 / max(count, 1) ** 0.5)),
        "linewidth": line_width(0.45),
    }
    shape: Style = {"drawstyle": "steps-post" if steps else "default", "gid": "curve"}
    times, lines = finite(curves.index), []
    for i, values in enumerate(finite(curves).T):
        known = ~np.isnan(values)  # or the last step would reach the first time past the follow-up
        lines += ax.plot(times[known], values[known], **shape | (line_style(i) if count <= MAX_NAMED else bundle))
    ax.set(xlabel="time", ylabel=ylabel, ylim=(-0.02, 1.02))
    ax.margins(x=0)
    if 1 < count <= MAX_NAMED:
        room, size = 0.6 * size_in_points(ax)[0], font_size("font.size")
        title = None if curves.columns.name is None else shorten(curves.columns.name, room, size)
        names = shorten_all(curves.columns, room, size)
        add_legend(ax, list(zip(lines, names, strict=True)), title, fontsize="small")
    return figure_of(ax)

"""Coefficient paths, labelled at their ends."""

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from .canvas import (
    Style,
    figure_of,
    finite,
    level_line,
    line_style,
    line_width,
    pale_alpha,
    say_nothing_selected,
    single_axes,
    size_in_points,
    step_axis,
    text_color,
    zero_line,
)
from .labels import LEADER, EndLabels, unlabelled
from .text import LINE_HEIGHT, font_size, shorten_all, text_width

MAX_LABELS = 60


def draw_path(
    path: pd.DataFrame,
    *,
    ylabel: str = "coefficient",
    level: float | None = None,
    most: int = MAX_LABELS,
    ax: Axes | None = None,
) -> Figure:
    """Draw a line per column against the step, and label those that end farthest from zero."""
    count = path.shape[1]
    if count == 0:
        return say_nothing_selected(single_axes(ax, 0.6, 0.3))
    size = font_size("font.size") * (0.9 if min(count, most) <= 15 else 0.75)
    # A figure of our own grows until the labels fit; with too many for that, the largest few will do.
    inches = 1.3 * (count if count <= most else min(most, MAX_LABELS // 2)) * LINE_HEIGHT * size / 72 + 0.6
    ax = single_axes(ax, 1.1, max(1, inches / mpl.rcParams["figure.figsize"][1]))
    width, height = size_in_points(ax)
    slots = min(most, int(height / (LINE_HEIGHT * size)))
    labelled = count if count <= slots else max(1, slots - 1)

    steps = finite(path.index)
    values = finite(path)
    order = np.argsort(-np.abs(values[-1]), kind="stable")
    named, rest = order[:labelled], order[labelled:]
    style: Style = {"linewidth": line_width(1 if min(count, most) <= 15 else 0.7)}
    if len(steps) == 1:
        style["marker"] = "o"
    lines = [ax.plot(steps, values[:, j], gid="path", **line_style(i) | style)[0] for i, j in enumerate(named)]
    if len(rest):
        segments = [np.column_stack([steps, values[:, j]]) for j in rest]
        ax.add_collection(
            LineCollection(segments, color=text_color(), alpha=pale_alpha(0.2), lw=line_width(0.35), zorder=1)
        )
    zero = zero_line(ax) if level is None else level_line(ax, level)
    step_axis(ax, ylabel)

    names = shorten_all(path.columns[named], 0.4 * width, size)
    EndLabels(ax, lines, names, count, size)
    last = max(steps[-1], 1)
    ax.set_xlim(0, last)
    if figure_of(ax).get_layout_engine() is None:
        # Nothing will make room beside the Axes, so the labels go inside it, clear of its neighbours.
        widths = [text_width(name, size) + LEADER * size for name in names]
        needed = max(*widths, text_width(unlabelled(count), size) + size) + size
        ax.set_xlim(0, last / max(1 - needed / width, 0.25))
        ax.set_xticks([tick for tick in ax.get_xticks() if 0 <= tick <= last])
        zero.set_xdata([0, steps[-1] / ax.get_xlim()[1]])  # or it would strike through a label
    return figure_of(ax)

"""Actual against expected: their ratio by the cells of a column, and the lift chart."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..scoring.actual_expected import largest_cells, ratio_range
from .canvas import (
    add_legend,
    figure_of,
    finite,
    level_line,
    line_style,
    line_width,
    name_axis,
    pale_alpha,
    single_axes,
    text_color,
)
from .scales import axes_for_rows, name_rows

_MOST_CELLS = 30
_BAR = 0.18  # the longest bar of exposure, as a share of the width


def draw_actual_expected(table: pd.DataFrame, level: float, *, ax: Axes | None = None) -> Figure:
    """Draw a row for each cell, with its ratio, its interval and a bar of its exposure."""
    shown = largest_cells(table, _MOST_CELLS)
    rows, colour = np.arange(len(shown)), line_style(0)["color"]
    ax = axes_for_rows(ax, max(len(shown), 6))
    name_rows(ax, list(shown.index.astype(str)), f"actual / expected, with {100 * level:g}% interval")
    note = f"the {len(shown)} largest of {len(table):,}" if len(shown) < len(table) else None
    name_axis(ax.yaxis, table.index.name, note=note)
    ratio, lower, upper = (finite(shown[name]) for name in ("ratio", "lower", "upper"))
    ax.hlines(rows, lower, upper, color=colour, gid="intervals")
    ax.plot(ratio, rows, "o", color=colour, gid="estimates")
    level_line(ax, 1, vertical=True)

    low, high = ratio_range(shown)
    room = 0.05 * (high - low)
    ax.set_xlim(low - room, high + room)
    bars = ax.inset_axes((1.02, 0, _BAR, 1), sharey=ax)
    bars.barh(rows, shown["exposure"], 0.6, color=text_color(), alpha=pale_alpha(0.25), gid="exposure")
    bars.set(xlabel="exposure", xticks=[], frame_on=False)
    bars.tick_params(left=False, labelleft=False)
    bars.grid(False)
    return figure_of(ax)


def draw_lift(table: pd.DataFrame, level: float, *, ax: Axes | None = None) -> Figure:
    """Draw the actual rate with its interval, and the expected rate, in each band."""
    ax, colour = single_axes(ax, 0.9, 0.8), line_style(0)["color"]
    (expected,) = ax.plot(table.index, table["expected"], marker="_", ms=12, gid="expected", **line_style(1))
    ax.vlines(table.index, finite(table["lower"]), finite(table["upper"]), color=colour, lw=line_width(0.7), gid="band")
    (actual,) = ax.plot(table.index, table["actual"], "o", color=colour, gid="actual")
    ax.xaxis.set_major_locator(MaxNLocator(12, integer=True, min_n_ticks=1))
    ax.set(xlabel="band of exposure, by rising expected rate", ylabel="rate", xlim=(0.5, len(table) + 0.5))
    entries = [(actual, f"actual, with {100 * level:g}% interval"), (expected, "expected")]
    add_legend(ax, entries, fontsize="small", loc="upper left")
    return figure_of(ax)

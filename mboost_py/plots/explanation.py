"""One row's prediction as a waterfall: from the base, a step for each term."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..hints import SomeAxes
from .canvas import figure_of, level_line, line_style, panel_axes, size_in_points, text_color
from .scales import axes_for_rows, name_rows, space_ticks
from .text import font_size, shorten_all

_ROUNDING = 1e-12  # of the largest sum: what is left of a zero


def draw_explanations(shares: Mapping[str, pd.Series], most: int, *, ax: SomeAxes = None) -> Figure:
    """Draw a waterfall for each predicted quantity, with its `most` largest shares and the sum of the rest.

    `shares` is keyed by the name of the quantity, and the first entry of each is the base.
    """
    rows = min(most + 1, max(map(len, shares.values()))) + 1
    if ax is None and len(shares) == 1:
        axes = [axes_for_rows(None, rows)]
    else:
        axes = panel_axes(ax, len(shares), 0.9, 0.2 + rows / 18, 2)
    names = shorten_all(shares, 0.7 * size_in_points(axes[0])[0], font_size("axes.labelsize"))
    for name, own, each in zip(names, shares.values(), axes, strict=True):
        _draw_waterfall(each, own.iloc[0], own.iloc[1:], most, name)
    return figure_of(axes[0])


def _draw_waterfall(ax: Axes, base: float, shares: pd.Series, most: int, name: str) -> None:
    ranked = shares.iloc[np.argsort(-shares.abs().to_numpy(), kind="stable")]
    names, steps = list(ranked.index[:most]), ranked.to_numpy()[:most]
    if len(ranked) > most:
        names, steps = [*names, f"{len(ranked) - most:,} more"], np.r_[steps, ranked.iloc[most:].sum()]
    ends = base + np.r_[0, np.cumsum(steps)]
    colours = [line_style(int(step > 0))["color"] for step in steps]
    bars = ax.barh(np.arange(len(steps)) + 1, steps, 0.7, ends[:-1], color=colours, gid="shares")
    backing = {"facecolor": ax.get_facecolor(), "edgecolor": "none", "pad": 1}  # or the base line strikes through
    ax.bar_label(bars, [f"{step:+.3g}" for step in steps], padding=3, fontsize="small", bbox=backing)
    ax.plot(ends[[0, -1]], [0, len(steps) + 1], "o", color=text_color(), gid="ends")
    level_line(ax, base, vertical=True)
    ax.use_sticky_edges = False
    ax.margins(x=0.2)
    first, last = np.where(np.abs(ends) < _ROUNDING * np.abs(ends).max(), 0, ends)[[0, -1]]
    name_rows(ax, [f"base: {first:.4g}", *names, f"prediction: {last:.4g}"], name)
    space_ticks(ax.xaxis, 0.6)

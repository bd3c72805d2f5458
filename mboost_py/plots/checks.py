"""Calibration, residuals, and the scores of folds."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..hints import SomeAxes
from ..scoring.diagnostics import Scatter
from .canvas import (
    add_legend,
    figure_of,
    finite,
    level_line,
    line_style,
    line_width,
    panel_axes,
    scatter,
    single_axes,
    size_in_points,
    text_color,
    thin,
)
from .scales import space_ticks
from .text import font_size, literal, shorten, shorten_all


def draw_calibration(tables: Mapping[str, pd.DataFrame], quantity: str, *, ax: Axes | None = None) -> Figure:
    """Draw observed against predicted values with their intervals, as a line for each named table of bins."""
    ax = single_axes(ax, 0.75, 0.9)
    entries: list[tuple[Artist, object]] = []
    for i, (name, table) in enumerate(tables.items()):
        style = line_style(i)
        ax.vlines(
            table["predicted"], table["lower"], table["upper"], color=style["color"], lw=line_width(0.7), gid="band"
        )
        entries.append((ax.plot(table["predicted"], table["observed"], marker="o", gid="bins", **style)[0], name))
    _diagonal(ax)
    room, size = 1.1 * min(size_in_points(ax)), font_size("axes.labelsize")
    ax.set(xlabel=literal(shorten(f"predicted {quantity}", room, size)), ylabel="observed, with 95% interval")
    if len(entries) > 1:
        names = shorten_all(tables, room / 2, size)
        add_legend(ax, [(line, name) for (line, _), name in zip(entries, names, strict=True)], fontsize="small")
    return figure_of(ax)


def draw_scatters(scatters: Sequence[Scatter], *, ax: SomeAxes = None) -> Figure:
    """Draw a panel for each set of points, with its reference line and, where asked for, a lowess curve."""
    from statsmodels.nonparametric.smoothers_lowess import lowess

    axes = panel_axes(ax, len(scatters), 0.52, 0.62)
    names = [points.y.name for points in scatters]
    for points, each in zip(scatters, axes, strict=True):
        x, y = finite(points.x), finite(points.y)
        rows = np.union1d(thin(len(x)), np.argsort(-np.abs(y - np.nanmedian(y)))[:20])  # the outliers are what matters
        scatter(each, x[rows], y[rows], gid="points", thinned=False)
        if points.smoothed and len(np.unique(x[rows])) > 10:
            rows = thin(len(x))
            with np.errstate(all="ignore"):
                curve = lowess(y[rows], x[rows], 0.6, 0, 0.01 * (np.nanmax(x) - np.nanmin(x)))
            each.plot(*curve.T, gid="smooth", **line_style(0))
        if points.level is None:
            _diagonal(each)
        else:
            level_line(each, points.level)
        name = shorten(points.y.name, size_in_points(each)[1], font_size("axes.labelsize"), names)
        each.set(xlabel=literal(points.x.name), ylabel=literal(name))
        space_ticks(each.xaxis)
    return figure_of(axes[0])


def draw_scores(scores: pd.DataFrame, pooled: pd.Series, *, ax: SomeAxes = None) -> Figure:
    """Draw a panel for each score, with a dot for each fold and a line at the pooled value."""
    axes = panel_axes(ax, len(pooled), 0.36, 0.45)
    for (name, values), each in zip(scores.items(), axes, strict=True):
        each.plot(np.arange(len(values)), finite(values), "o", color=line_style(0)["color"], gid="folds")
        if np.isfinite(pooled[name]):
            level_line(each, pooled[name])
        each.set_title(literal(f"{name}: {pooled[name]:.3g}"), fontsize=font_size("axes.labelsize"))
        each.set(xlabel="fold", xticks=[])
    return figure_of(axes[0])


def _diagonal(ax: Axes) -> None:
    middle = sum(ax.get_xlim()) / 2
    ax.axline(
        (middle, middle),
        slope=1,
        color=text_color(),
        linestyle="--",
        linewidth=line_width(0.6),
        zorder=0.9,
        gid="level",
    )

"""Survival curves and cumulative incidences."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..hints import SomeAxes
from .canvas import (
    Style,
    add_legend,
    figure_of,
    finite,
    line_style,
    line_width,
    panel_axes,
    size_in_points,
    text_color,
)
from .text import font_size, shorten, shorten_all

MAX_NAMED, _MOST_PANELS = 10, 9


def draw_survival(
    curves: pd.DataFrame, *, as_incidence: bool = False, steps: bool, from_zero: bool = False, ax: SomeAxes = None
) -> Figure:
    """Draw a survival curve per column, or 1 minus it. A few get colours and names; many are a grey bundle."""
    (ax,) = panel_axes(ax, 1, 0.9, 0.8)
    curves, ylabel = _in_order(curves, 1.0, from_zero), "survival probability"
    if as_incidence:
        curves, ylabel = 1 - curves, "cumulative incidence"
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
    ax.set(xlabel=curves.index.name or "time", ylabel=ylabel, ylim=(-0.02, 1.02))
    ax.margins(x=0)
    if 1 < count <= MAX_NAMED:
        room, size = 0.6 * size_in_points(ax)[0], font_size("font.size")
        title = None if curves.columns.name is None else shorten(curves.columns.name, room, size)
        names = shorten_all(curves.columns, room, size)
        add_legend(ax, list(zip(lines, names, strict=True)), title, fontsize="small")
    return figure_of(ax)


def draw_stacked_incidences(by_cause: Mapping[Any, pd.DataFrame], *, from_zero: bool, ax: SomeAxes = None) -> Figure:
    """Stack the incidences of the causes, in a panel for each subject or in one for their means."""
    tables = [_in_order(table, 0.0, from_zero) for table in by_cause.values()]
    subjects = tables[0].columns
    kind = subjects.name or ("" if subjects.inferred_type == "string" else "subject")
    titles = [f"{kind} {name}".strip() if len(subjects) > 1 else "" for name in subjects]
    if len(subjects) > _MOST_PANELS:
        tables = [table.dropna(axis=1, how="all").mean(axis=1, skipna=False).to_frame() for table in tables]
        titles = [f"mean of {len(subjects):,} subjects"]
    times, colors = finite(tables[0].index), [line_style(k)["color"] for k in range(len(tables))]
    axes = panel_axes(ax, len(titles), 0.9, 0.8, most=3)
    for k, (panel, title) in enumerate(zip(axes, titles, strict=True)):
        heights = np.array([finite(table.iloc[:, k]) for table in tables])
        known = ~np.isnan(heights).any(axis=0)
        areas = panel.stackplot(times[known], heights[:, known], step="post", colors=colors, alpha=0.8, linewidth=0)
        panel.set(xlabel=tables[0].index.name or "time", ylabel="cumulative incidence", ylim=(0, 1))
        room, size = size_in_points(panel)[0], font_size("font.size")
        panel.set_title(shorten(title, 0.8 * room, size))
        panel.margins(x=0)
        if k == 0:
            entries = list(zip(areas, shorten_all(by_cause, 0.5 * room, size), strict=True))
            add_legend(panel, entries[::-1], "cause", loc="upper left", fontsize="small")
    return figure_of(axes[0])


def _in_order(curves: pd.DataFrame, first: float, from_zero: bool) -> pd.DataFrame:
    """The curves by rising time, which counts days if it is a duration. `from_zero` starts them at time 0."""
    curves = curves.sort_index()
    if isinstance(curves.index, pd.TimedeltaIndex):
        curves.index = pd.Index(curves.index / pd.Timedelta(days=1), name="time in days")
    if from_zero and curves.index[0] > 0:
        curves = pd.concat([(0 * curves.iloc[:1] + first).set_axis(pd.Index([0.0], name=curves.index.name)), curves])
    return curves

"""Risk and criteria against the boosting step."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from .canvas import (
    Style,
    add_legend,
    figure_of,
    finite,
    line_style,
    line_width,
    pale_alpha,
    single_axes,
    step_axis,
    text_color,
)


def draw_folds(risk: pd.DataFrame, mstop: int, mstop_1se: int, *, ax: Axes | None = None) -> Figure:
    """Draw the risk of each fold (a row of `risk`), their mean and the chosen steps."""
    ax = single_axes(ax, 0.9, 0.8)
    steps = finite(risk.columns)
    segments = [np.column_stack([steps, fold]) for fold in finite(risk)]
    alpha = float(np.clip(1.2 / np.sqrt(len(risk)), 0.05, 0.35))
    folds = LineCollection(
        segments, color=text_color(), alpha=pale_alpha(alpha), linewidth=line_width(0.45), gid="folds"
    )
    ax.add_collection(folds)
    mean = _curve(ax, steps, finite(risk.mean()), line_style(0) | {"linewidth": line_width(1.4), "zorder": 3})
    entries = [
        (folds, f"{len(risk):,} {'fold' if len(risk) == 1 else 'folds'}"),
        (mean, "mean"),
        (_mark(ax, mstop, "--"), f"minimum: step {mstop}"),
        (_mark(ax, mstop_1se, ":"), f"one-SE rule: step {mstop_1se}"),
    ]
    step_axis(ax, "held-out risk")
    # Risk falls from the left, and the search for the best corner does not see a collection's lines.
    add_legend(ax, entries, loc="upper right", fontsize="small")
    return figure_of(ax)


def draw_curves(curves: pd.DataFrame, *, ylabel: str, mark: int | None = None, ax: Axes | None = None) -> Figure:
    """Draw a curve per column against the step, with gaps where it is infinite, and mark one step."""
    ax = single_axes(ax, 0.9, 0.8)
    steps = finite(curves.index)
    entries: list[tuple[Artist, object]] = [
        (_curve(ax, steps, values, line_style(i)), curves.columns[i]) for i, values in enumerate(finite(curves).T)
    ]
    if list(curves.columns) == [ylabel]:  # the axis has said it already
        entries.clear()
    if mark is not None:
        entries.append((_mark(ax, mark, "--"), f"step {mark}"))
    step_axis(ax, ylabel)
    if entries:
        add_legend(ax, entries, fontsize="small")
    return figure_of(ax)


def _curve(ax: Axes, steps: np.ndarray, values: np.ndarray, style: Style) -> Artist:
    if np.isfinite(values).sum() == 1:  # a line through one point is invisible
        style = style | {"marker": "o"}
    return ax.plot(steps, values, gid="curve", **style)[0]


def _mark(ax: Axes, step: int, linestyle: str) -> Artist:
    return ax.axvline(step, color=text_color(), linestyle=linestyle, linewidth=line_width(0.7), gid="mark")

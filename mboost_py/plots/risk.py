"""Risk and criteria against the boosting step, or against the pairs of counts of a cyclic model."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from ..hints import SomeAxes
from .canvas import (
    Style,
    add_legend,
    figure_of,
    finite,
    line_style,
    line_width,
    pale_alpha,
    panel_axes,
    single_axes,
    step_axis,
    text_color,
)
from .text import literal

_TICKS = 8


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


def draw_candidates(risk: pd.Series, best: Mapping[str, int], *, ax: SomeAxes = None) -> Figure:
    """Draw the held-out risk over each pair of parameters' counts of steps, and mark the `best` counts.

    The index of `risk` has a level for each parameter. A single parameter gets a curve.
    """
    if len(best) == 1:
        curve = risk.groupby(level=0).min().to_frame("held-out risk")
        return draw_curves(curve, ylabel="held-out risk", mark=min(best.values()), ax=single_axes(ax))  # type: ignore[arg-type]
    pairs = list(combinations(best, 2))
    axes = panel_axes(ax, len(pairs), 0.7, 0.65)
    # Most candidates are close to the best, so that is where the colours must differ.
    norm = PowerNorm(0.4, np.nanmin(finite(risk)), np.nanmax(finite(risk)))
    for (x, y), each in zip(pairs, axes, strict=True):
        _draw_map(each, risk.groupby(level=[y, x]).min().unstack(), best, norm)
    figure_of(axes[0]).colorbar(axes[0].collections[0], ax=axes, label="held-out risk")
    return figure_of(axes[0])


def _draw_map(ax: Axes, table: pd.DataFrame, best: Mapping[str, int], norm: PowerNorm) -> None:
    ax.pcolormesh(finite(table), norm=norm, cmap="viridis_r", gid="risk")
    place = [counts.get_loc(best[counts.name]) + 0.5 for counts in (table.columns, table.index)]
    ax.plot(*place, marker="*", markersize=12, color="white", markeredgecolor="black", gid="mark")
    for axis, counts in ((ax.xaxis, table.columns), (ax.yaxis, table.index)):
        shown = np.arange(0, len(counts), -(-len(counts) // _TICKS))
        axis.set_ticks(shown + 0.5, counts[shown])
        axis.set_label_text(literal(f"updates of {counts.name}"))

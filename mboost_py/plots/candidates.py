"""The held-out risk at each pair of counts of a cyclic model."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from ..hints import SomeAxes
from .canvas import figure_of, finite, panel_axes, single_axes
from .risk import draw_curves
from .text import literal

_TICKS = 8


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

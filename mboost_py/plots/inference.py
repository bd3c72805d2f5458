"""Curves with their bands, beside a forest plot."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.figure import Figure

from ..hints import SomeAxes
from ..inspection.panel import Panel
from .canvas import panel_axes
from .effects import draw_effects
from .forest import draw_intervals


def draw_inference(
    panels: Sequence[Panel], lines: pd.DataFrame, label: str, is_ratio: bool, *, ax: SomeAxes = None
) -> Figure:
    """Draw the panels of effects, and after them a forest plot of the estimates in `lines`."""
    if lines.empty:
        return draw_effects(panels, ax=ax)
    if ax is None and not panels:
        return draw_intervals(lines, xlabel=label, is_ratio=is_ratio)
    *axes, last = panel_axes(ax, len(panels) + 1, 0.7, max(0.65, len(lines) / 22))
    if panels:
        draw_effects(panels, ax=axes)
    return draw_intervals(lines, xlabel=label, is_ratio=is_ratio, ax=last)

"""Log axes with plain numbers, however short their range."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, StrMethodFormatter

from .canvas import zero_line


class RoundNumbers(LogLocator):
    """A locator that puts the ticks of a log axis at round numbers, even within less than a decade."""

    def tick_values(self, vmin: float, vmax: float) -> Sequence[float]:
        decades = abs(np.log10(vmax / vmin))
        if decades < 0.8:
            return [tick for tick in MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(vmin, vmax) if tick > 0]
        return LogLocator(subs=(1, 2, 5) if decades < 2 else (1,), numticks=7).tick_values(vmin, vmax)


def log_axis(ax: Axes, *, vertical: bool) -> None:
    """Make the y axis, or else the x axis, logarithmic, with plain numbers at its ticks."""
    (ax.set_yscale if vertical else ax.set_xscale)("log")
    axis = ax.yaxis if vertical else ax.xaxis
    axis.set_major_locator(RoundNumbers())
    axis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axis.set_minor_locator(NullLocator())


def ratio_axis(ax: Axes, *, vertical: bool = True) -> None:
    """Make an axis logarithmic, and mark the ratio 1 with a line."""
    log_axis(ax, vertical=vertical)
    zero_line(ax, vertical=not vertical, at=1)

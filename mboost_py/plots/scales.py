"""Columns of any type as positions along an axis, and the ticks of such axes and of log axes."""

import math
from collections.abc import Sequence
from datetime import datetime

import matplotlib as mpl
import matplotlib.dates as mdates
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, StrMethodFormatter

from ..data.calendar import HOUR, SEASON
from .canvas import name_axis, single_axes, size_in_points, zero_line
from .text import LINE_HEIGHT, font_size, literal, shorten, shorten_all, text_width

_UNITS = {"days": 86400.0, "hours": 3600.0, "minutes": 60.0, "seconds": 1.0}
_CALENDAR = [datetime(1, 1, 2), datetime(9999, 12, 31)]  # what matplotlib can name in every zone
_CYCLE_TICKS = {
    HOUR: {hour: f"{hour}:00" for hour in range(0, 24, 6)},
    SEASON: {1: "Jan", 60: "Mar", 121: "May", 182: "Jul", 244: "Sep", 305: "Nov"},
}


class _DateLocator(mdates.AutoDateLocator):
    """Places ticks only within the calendar, which the margins of an axis may overstep."""

    def viewlim_to_dt(self) -> tuple[datetime, datetime]:
        assert self.axis is not None
        ends = np.clip(np.sort(self.axis.get_view_interval()), *mdates.date2num(_CALENDAR))
        first, last = mdates.num2date(ends, self.tz)
        return first, last

    def tick_values(self, vmin: datetime, vmax: datetime) -> np.ndarray:  # type: ignore[override]
        try:
            ticks = super().tick_values(vmin, vmax)
        except (OverflowError, ValueError):  # the next round year is past the calendar
            ticks = []
        return np.asarray(ticks if len(ticks) else mdates.date2num([vmin, vmax]))

    def __call__(self) -> np.ndarray:  # type: ignore[override]
        return self.tick_values(*self.viewlim_to_dt())


class ContinuousScale:
    """An axis of numbers, dates or durations."""

    def __init__(self, grid: pd.Series) -> None:
        self.name = grid.name
        self.kind = grid.dtype.kind
        self.zone = grid.dt.tz if self.kind == "M" else None
        longest = grid.dt.total_seconds().abs().max() if self.kind == "m" else 0.0
        self.unit = next((unit for unit, seconds in _UNITS.items() if longest >= 3 * seconds), "seconds")

    def positions(self, values: pd.Series) -> np.ndarray:
        """The coordinates of these values along the axis."""
        if self.kind == "M":  # in UTC, where no hour occurs twice
            return np.asarray(mdates.date2num(values.to_numpy("datetime64[us]")))
        if self.kind == "m":
            values = values.dt.total_seconds() / _UNITS[self.unit]
        return values.to_numpy(dtype=float, na_value=np.nan)

    def label(self, axis: Axis, among: Sequence[object] = ()) -> None:
        """Give the axis its name and its ticks. `among` has the names of the figure's other axes."""
        name_axis(axis, self.name, among, self.unit if self.kind == "m" else self.zone)
        if self.kind == "M":
            zone = self.zone or "UTC"
            axis.axis_date(zone)
            locator = _DateLocator(zone, minticks=3, maxticks=7)
            axis.set_major_locator(locator)
            axis.set_major_formatter(mdates.ConciseDateFormatter(locator, zone))
        elif ticks := self._cycle_ticks(axis):
            axis.set_ticks(list(ticks), list(ticks.values()))
        elif isinstance(axis, XAxis):
            space_ticks(axis)

    def _cycle_ticks(self, axis: Axis) -> dict[int, str]:
        """The hours or months in view, if this is a calendar part and there are enough to read the axis by."""
        cycle, bracket, _ = str(self.name).partition("(")
        low, high = sorted(axis.get_view_interval())
        ticks = {at: name for at, name in _CYCLE_TICKS.get(cycle, {}).items() if low <= at <= high}
        return ticks if bracket and len(ticks) > 2 else {}


def space_ticks(axis: XAxis, share: float = 1.0) -> None:
    """Use fewer ticks if their numbers are long: matplotlib allows each the room of about four digits.

    `share` is how much of its width the axis will keep beside the names of rows.
    """
    size = font_size("xtick.labelsize")
    labels = axis.get_major_formatter().format_ticks(list(axis.get_majorticklocs()))
    needed = size * (0.65 * max(map(len, labels), default=0) + 1)
    if needed > 4 * size and axis.get_scale() == "linear":
        bins = int(np.clip(share * size_in_points(axis.axes)[0] / needed, 2, 9))
        axis.set_major_locator(MaxNLocator(bins, steps=[1, 2, 2.5, 5, 10]))


class CategoricalScale:
    """An x axis of categories at 0, 1, ..., in their declared order or that of their mean `sort_by`."""

    def __init__(self, grid: pd.Series, sort_by: np.ndarray | None = None) -> None:
        factor = pd.Categorical(grid).remove_unused_categories()
        self.name = grid.name
        self.levels = factor.categories
        self.sorted = sort_by is not None
        if sort_by is not None:
            means = np.bincount(factor.codes, sort_by) / np.bincount(factor.codes)
            self.levels = self.levels[np.argsort(means, kind="stable")]

    def positions(self, values: pd.Series) -> np.ndarray:
        """The coordinates of these values along the axis, with NaN for an unknown level."""
        codes = pd.Categorical(values).set_categories(self.levels).codes
        return np.where(codes < 0, np.nan, codes)

    def label(self, ax: Axes, among: Sequence[object] = ()) -> None:
        """Name the levels, turned as far as it takes; of too many, name some from first to last."""
        count = len(self.levels)
        width, height = size_in_points(ax)
        room = width / count
        size = font_size("xtick.labelsize")
        margin = max(0.5, 0.02 * count)
        ax.set_xlim(-margin, count - 1 + margin)
        named, note = np.arange(count), None
        if room < 0.65 * size * LINE_HEIGHT:
            step = math.ceil(1.5 * size / room)
            named = np.linspace(0, count - 1, (count - 1) // step + 1).round().astype(int)
            room, note = step * room, f"{count:,} levels" + ", sorted" * self.sorted
        levels = self.levels[named]
        crowded = max(text_width(shorten(level, width, size), size) for level in levels) > 0.85 * room
        size = min(0.8 * size if crowded else size, room / LINE_HEIGHT)
        names = shorten_all(levels, max(0.6 * height, 0.85 * room), size)
        ax.set_xticks(named, [literal(name) for name in names], fontsize=size)
        name_axis(ax.xaxis, self.name, among, note)
        if max(text_width(name, size) for name in names) > 0.85 * room:
            for text in ax.get_xticklabels():
                if room > 2 * size:
                    text.set(rotation=45, ha="right", rotation_mode="anchor")
                else:
                    text.set(rotation=90)


def axes_for_rows(ax: Axes | None, count: int) -> Axes:
    """The user's Axes, or a new one that is tall enough for so many labelled rows."""
    inches = count * 1.8 * font_size("ytick.labelsize") / 72 + 0.8
    return single_axes(ax, 1, inches / mpl.rcParams["figure.figsize"][1])


def name_rows(ax: Axes, names: Sequence[object], xlabel: str) -> None:
    """Label the rows at 0, 1, ... from the top."""
    width = 0.55 * size_in_points(ax)[0]
    size = font_size("ytick.labelsize")
    ax.set_yticks(range(len(names)), [literal(name) for name in shorten_all(names, width, size)])
    ax.tick_params(axis="y", which="both", length=0)
    ax.set(xlabel=literal(xlabel), ylim=(len(names) - 0.35, -0.65))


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

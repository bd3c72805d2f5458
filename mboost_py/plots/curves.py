"""The effect of one variable: curves over numbers and dates, dots over levels."""

from collections.abc import Sequence
from dataclasses import replace

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from ..inspection.panel import Panel, stairs
from .canvas import Style, finite, line_style, line_width, pale_alpha, text_color, thin, zero_line
from .scales import CategoricalScale, ContinuousScale, log_axis, ratio_axis

MAX_NAMED_GROUPS = 12
BAND_ALPHA = 0.2
RUG_BINS = 1000
_FARTHEST_RATIO = 1000


def has_levels(panel: Panel) -> bool:
    """Whether the panel's first variable is a factor, so that it is drawn as dots."""
    return isinstance(panel.axes[0].dtype, pd.CategoricalDtype)


def draw_effect(ax: Axes, panel: Panel, *, rug: bool, among: Sequence[object] = ()) -> list[tuple[Artist, object]]:
    """Draw a panel of one variable, and return the legend entries of its groups.

    `among` has the variables of the whole figure.
    """
    if panel.is_ratio:
        panel = _as_ratios(panel)
    grid = panel.axes[0]
    scale = CategoricalScale(grid, panel.effect if panel.sort else None) if has_levels(panel) else ContinuousScale(grid)
    x = scale.positions(grid)
    groups = _named_groups(panel)
    codes = _codes(panel.groups, groups, len(x))
    count = max(len(groups), 1)
    # At each level, the groups stand side by side.
    slot = 0.6 / count if isinstance(scale, CategoricalScale) else 0.0
    shifts = slot * (np.arange(count) - (count - 1) / 2)

    handles = []
    for code in range(count):
        rows = np.flatnonzero(codes == code)
        rows = rows[np.argsort(x[rows], kind="stable")]
        if isinstance(scale, CategoricalScale):
            handles.append(_dots(ax, panel, x + shifts[code], rows, line_style(code)))
        elif panel.groups is not None and groups.empty:
            _bundle(ax, panel, x, rows, line_style(code))
        else:
            handles.append(_curve(ax, panel, x, rows, line_style(code)))

    if panel.observed is not None:
        observed = scale.positions(panel.observed[0])
        if panel.residuals is not None:
            _residuals(ax, panel, observed, groups, shifts, jitter=0.3 * slot)
        if rug and isinstance(scale, ContinuousScale):
            (_histogram if panel.histogram else _rug)(ax, observed)
    if panel.gap is not None:
        _mark_gap(ax, panel.gap)
    if panel.is_ratio:
        ratio_axis(ax)
        _cut_vast_band(ax, panel)
    else:
        zero_line(ax)
    if isinstance(scale, CategoricalScale):
        scale.label(ax, among)
    else:
        scale.label(ax.xaxis, among)
    if panel.is_logged:
        log_axis(ax, vertical=False)
    return list(zip(handles, groups, strict=False))


def _as_ratios(panel: Panel) -> Panel:
    with np.errstate(over="ignore"):
        logs = {name: getattr(panel, name) for name in ("effect", "band", "residuals", "gap")}
        return replace(panel, **{name: np.exp(values) for name, values in logs.items() if values is not None})


def _cut_vast_band(ax: Axes, panel: Panel) -> None:
    """End an axis of ratios where a band says nothing more, so that the band does not flatten the curves."""
    if panel.band is None:
        return
    effect, band, (bottom, top) = finite(panel.effect), finite(panel.band), ax.get_ylim()
    low, high = np.nanmin(effect / 10, initial=1 / _FARTHEST_RATIO), np.nanmax(effect * 10, initial=_FARTHEST_RATIO)
    if (band < low).any() or (band > high).any():
        ax.set_ylim(max(bottom, low), min(top, high))


def _named_groups(panel: Panel) -> pd.Index:
    """The groups that get a colour of their own: all, or none if a legend could not tell them apart."""
    if panel.groups is None:
        return pd.Index([])
    levels = pd.Categorical(panel.groups).remove_unused_categories().categories
    return levels if len(levels) <= MAX_NAMED_GROUPS else levels[:0]


def _codes(values: pd.Series | None, groups: pd.Index, count: int) -> np.ndarray:
    if values is None or groups.empty:
        return np.zeros(count, dtype=int)
    return np.asarray(pd.Categorical(values).set_categories(groups).codes)


def _curve(ax: Axes, panel: Panel, x: np.ndarray, rows: np.ndarray, style: Style) -> Artist:
    if panel.band is not None:
        _band(ax, panel, x, rows, style, BAND_ALPHA)
    if len(rows) == 1:
        style = style | {"marker": "o"}
    drawstyle = "steps-mid" if panel.steps else "default"
    return ax.plot(x[rows], finite(panel.effect)[rows], drawstyle=drawstyle, gid="effect", **style)[0]


def _band(ax: Axes, panel: Panel, x: np.ndarray, rows: np.ndarray, style: Style, alpha: float) -> None:
    lower, upper = finite(panel.band)[:, rows]
    step: Style = {"step": "mid"} if panel.steps else {}
    ax.fill_between(
        x[rows], lower, upper, color=style["color"], alpha=pale_alpha(alpha), linewidth=0, gid="band", **step
    )


def _bundle(ax: Axes, panel: Panel, x: np.ndarray, rows: np.ndarray, style: Style) -> None:
    """Draw many unnamed curves as one artist, because thousands of lines draw slowly."""
    codes = pd.Categorical(panel.groups).codes[rows]
    order = np.argsort(codes, kind="stable")
    curves = np.split(rows[order], np.flatnonzero(np.diff(codes[order])) + 1)
    alpha = float(np.clip(3 / np.sqrt(len(curves)), 0.05, 0.8))
    points = np.column_stack([x, finite(panel.effect)])
    segments = [np.column_stack(stairs(*points[curve].T)) if panel.steps else points[curve] for curve in curves]
    lines = LineCollection(segments, color=style["color"], alpha=alpha, linewidth=line_width(0.5), gid="effect")
    ax.add_collection(lines)
    ax.autoscale_view()
    if panel.band is not None:
        for position in thin(len(curves)):
            _band(ax, panel, x, curves[position], style, max(0.01, BAND_ALPHA * alpha / 2))


def _dots(ax: Axes, panel: Panel, x: np.ndarray, rows: np.ndarray, style: Style) -> Artist:
    scale = float(np.clip(np.sqrt(15 / len(x)), 0.25, 1))  # finer marks in a crowd
    if panel.band is not None:
        lower, upper = finite(panel.band)[:, rows]
        alpha = 1.0 if len(x) <= 50 else max(0.03, min(0.4, 100 / len(x)))
        ax.vlines(x[rows], lower, upper, color=style["color"], alpha=alpha, lw=line_width(scale), gid="band")
    dots: Style = (
        {"marker": "o"} | style | {"linestyle": "none", "markersize": scale * mpl.rcParams["lines.markersize"]}
    )
    return ax.plot(x[rows], finite(panel.effect)[rows], zorder=2.1, gid="effect", **dots)[0]


def _residuals(ax: Axes, panel: Panel, x: np.ndarray, groups: pd.Index, shifts: np.ndarray, jitter: float) -> None:
    rows = thin(len(x))
    codes = _codes(panel.observed_groups, groups, len(x))[rows]
    y = finite(panel.residuals)[rows]
    x = x[rows] + np.random.default_rng(0).uniform(-jitter, jitter, len(rows))
    scale, alpha = (0.5, 0.3) if len(rows) <= 500 else (0.33, 0.15)
    size = scale * mpl.rcParams["lines.markersize"]
    coloured = panel.observed_groups is not None and not groups.empty
    for code in np.unique(codes[codes >= 0]):
        color = line_style(code)["color"] if coloured else text_color()
        own = codes == code
        shift = shifts[code] if coloured else 0.0
        ax.scatter(x[own] + shift, y[own], size**2, color=color, alpha=alpha, linewidths=0, gid="residuals")


def _mark_gap(ax: Axes, effect: float) -> None:
    color = line_style(1)["color"]
    ax.axhline(effect, 0.88, 1, color=color, marker="D", markevery=[1], clip_on=False, gid="gap")
    place: Style = {"xycoords": ax.get_yaxis_transform(), "xytext": (-4, 4), "textcoords": "offset points"}
    ax.annotate("missing", (1, effect), ha="right", color=color, fontsize="small", **place)
    ax.set_ymargin(0.12)


def _histogram(ax: Axes, x: np.ndarray) -> None:
    counts, edges = np.histogram(x[np.isfinite(x)], 30)
    heights = np.r_[0.2 * counts / counts.max(initial=1), 0]
    transform, limits = ax.get_xaxis_transform(), ax.dataLim.frozen()
    style: Style = {"color": text_color(), "alpha": pale_alpha(0.15), "linewidth": 0, "gid": "histogram"}
    ax.fill_between(edges, heights, step="post", transform=transform, **style)
    ax.dataLim.set(limits)


def _rug(ax: Axes, x: np.ndarray) -> None:
    x = x[np.isfinite(x)]
    if len(x) > RUG_BINS:
        # One mark per occupied sliver of the axis: unlike a sample, that keeps every outlier.
        slivers = ((x - x.min()) / (np.ptp(x) or 1) * RUG_BINS).astype(int)
        marks = np.full(RUG_BINS + 1, np.nan)
        marks[slivers] = x
        x = marks[np.isfinite(marks)]
    transform = ax.get_xaxis_transform()
    marks = np.stack([np.column_stack([x, np.full_like(x, height)]) for height in (0, 0.03)], axis=1)
    alpha = float(np.clip(100 / max(len(np.unique(x)), 1), 0.2, 0.5))  # or a dense rug is a black bar
    style: Style = {"color": text_color(), "alpha": alpha, "linewidth": line_width(0.4), "gid": "rug"}
    ax.add_collection(LineCollection(list(marks), transform=transform, **style), autolim=False)
    ax.set_ymargin(max(ax.margins()[1], 0.08))  # type: ignore[index]

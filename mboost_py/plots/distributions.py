"""Centile charts, worm plots and histograms of the probability integral transform."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

from ..hints import SomeAxes
from ..inspection.centiles import CentileChart
from ..inspection.distributions import independent_stream
from .canvas import (
    figure_of,
    finite,
    is_dark,
    level_line,
    line_style,
    line_width,
    name_panel,
    pale_alpha,
    panel_axes,
    scatter,
    single_axes,
    size_in_points,
    text_color,
    thin,
    zero_line,
)
from .curves import BAND_ALPHA
from .labels import EndLabels
from .scales import CategoricalScale, ContinuousScale
from .text import font_size, literal, shorten

_Z = 1.96


def draw_centiles(chart: CentileChart, *, ax: Axes | None = None) -> Figure:
    """Draw the centile curves of a response against one variable, over the observed rows if the chart has them."""
    ax, color = single_axes(ax, 1, 0.9), line_style(0)["color"]
    is_factor = isinstance(chart.x.dtype, pd.CategoricalDtype)
    scale = CategoricalScale(chart.x) if is_factor else ContinuousScale(chart.x)
    positions = scale.positions

    if chart.observed is not None:
        x, y = chart.observed
        jitter = independent_stream(0).uniform(-0.15, 0.15, len(y)) if is_factor else 0
        scatter(ax, positions(x) + jitter, y, gid="observed")
    middle = np.argmin([abs(float(name[:-1]) - 50) for name in chart.curves])
    lines = [
        ax.plot(
            positions(chart.x),
            curve,
            color=color,
            lw=line_width(1.3 if i == middle else 0.7),
            marker="o" if is_factor else "",
            gid="centile",
        )[0]
        for i, curve in enumerate(finite(chart.curves).T)
    ]
    if isinstance(scale, CategoricalScale):
        scale.label(ax)
    else:
        scale.label(ax.xaxis)
    room = (0.65 if is_factor else 1) * size_in_points(ax)[1]  # turned names take some of the height
    ax.set_ylabel(literal(shorten(chart.response, room, font_size("axes.labelsize"))))
    EndLabels(ax, lines, list(chart.curves), len(lines), 0.8 * font_size("font.size"))
    return figure_of(ax)


def draw_worms(groups: Mapping[str, pd.Series], *, ax: SomeAxes = None) -> Figure:
    """Draw a worm plot for each named group of quantile residuals, all on one y scale."""
    axes = panel_axes(ax, len(groups), 0.55, 0.55)
    for (title, residuals), each in zip(groups.items(), axes, strict=True):
        draw_worm(each, residuals.to_numpy())
        name_panel(each, title, groups)
    limits = max((each.get_ylim() for each in axes), key=lambda ends: ends[1])
    for each in axes:
        each.set_ylim(limits)
    return figure_of(axes[0])


def draw_worm(ax: Axes, residuals: np.ndarray) -> None:
    """Draw a worm plot: sorted residuals less their normal quantiles, with a pointwise 95% band."""
    n = max(len(residuals), 1)
    z = stats.norm.ppf((np.arange(len(residuals)) + 0.5) / n)
    deviations = np.sort(residuals) - z
    grid = np.linspace(-1, 1, 201) * (np.abs(z).max(initial=0) + 0.3)
    band = _Z * np.sqrt(stats.norm.cdf(grid) * stats.norm.sf(grid) / n) / stats.norm.pdf(grid)
    ax.fill_between(
        grid, -band, band, color=line_style(0)["color"], alpha=pale_alpha(BAND_ALPHA), linewidth=0, gid="band"
    )
    zero_line(ax)
    shown = np.union1d(thin(len(z)), np.flatnonzero(np.abs(z) > 3))  # the tails are what matters
    scatter(ax, z[shown], deviations[shown], gid="worm", alpha=0.8, thinned=False)
    reach = 1.1 * max(np.abs(deviations).max(initial=0), 3 * band.min())
    ax.set(xlabel="normal quantile", ylabel="deviation", xlim=(grid[0], grid[-1]), ylim=(-reach, reach))


def draw_pit(pit: np.ndarray, w: np.ndarray, *, ax: Axes | None = None) -> Figure:
    """Draw a weighted histogram of the probability integral transform, with a 95% band for uniform values."""
    ax = single_axes(ax, 0.8, 0.7)
    used = ~np.isnan(pit) & (w > 0)
    n = max(used.sum(), 1)
    bins = int(np.clip(np.sqrt(n) / 2, 5, 20))
    ax.hist(
        pit[used],
        bins,
        range=(0, 1),
        density=True,
        weights=w[used],
        color=line_style(0)["color"],
        alpha=0.55 if is_dark() else None,  # or light bars would hide the light band and line
        rwidth=0.95,
        gid="pit",
    )
    reach = _Z * np.sqrt((bins - 1) / n)
    ax.axhspan(max(1 - reach, 0), 1 + reach, color=text_color(), alpha=pale_alpha(0.15), linewidth=0, gid="band")
    level_line(ax, 1).set_zorder(2)
    ax.set(xlabel="cdf at the response", ylabel="density", xlim=(0, 1))
    return figure_of(ax)

"""The joint effect of two variables, as filled contours."""

from collections.abc import Sequence

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator
from scipy.ndimage import distance_transform_edt

from ..inspection.panel import Panel
from .canvas import finite, label_room, line_width, thin
from .scales import ContinuousScale, RoundNumbers
from .text import fit_phrase, font_size, literal

TOO_FAR = 0.1  # from the nearest observation, with both axes scaled to length 1
RESOLUTION = 200  # finer than the grid, for a smooth edge to the blank parts
COLORMAP = "RdBu_r"
MARKS = "black"  # these lie on the colour map, whatever the style's background


def largest_effect(panel: Panel) -> float:
    """The largest absolute effect among those that are shown."""
    return float(np.nanmax(np.abs(_visible(panel, panel.effect)[2]), initial=0))


def draw_surface(ax: Axes, panel: Panel, *, limit: float, rug: bool, among: Sequence[object] = ()) -> None:
    """Draw a panel of two variables, in colours from -limit to limit."""
    x, y, z = _visible(panel, panel.effect)
    limit = limit or 1.0
    levels = MaxNLocator(16, steps=[1, 2, 2.5, 5, 10], symmetric=True).tick_values(-limit, limit)
    filled = ax.contourf(x, y, z, levels=levels, cmap=COLORMAP)
    filled.set_gid("effect")
    filled.set_edgecolor("face")  # or vector formats show seams between the fills
    filled.set_linewidth(0.1)
    # An inset leaves the user's layout alone, but only a layout engine makes room for one.
    inset = ax.inset_axes((1.04, 0, 0.05, 1)) if ax.figure.figure.get_layout_engine() else None
    ticks = MaxNLocator(6, steps=[1, 2, 5, 10], symmetric=True)
    label = fit_phrase(panel.label, label_room(ax.yaxis), font_size("axes.labelsize"))
    bar = ax.figure.colorbar(filled, ax=ax, cax=inset, label=literal(label), ticks=ticks)
    if panel.is_ratio:
        ratios = RoundNumbers().tick_values(*np.exp([-limit, limit]))
        bar.set_ticks([np.log(ratio) for ratio in ratios if abs(np.log(ratio)) <= limit])
        bar.formatter = FuncFormatter(lambda value, _: f"{np.exp(value):.3g}")

    if panel.band is not None:
        lower, upper = (_visible(panel, side)[2] for side in panel.band)
        covers_zero = np.where(np.isnan(z), np.nan, (lower <= 0) & (upper >= 0))
        hatched = ax.contourf(x, y, covers_zero, levels=[0.5, 1.5], colors="none", hatches=["///"])
        hatched.set(edgecolor=MARKS, linewidth=0, gid="band")
    if panel.observed is not None and (rug or panel.residuals is not None):
        rows = thin(len(panel.observed[0]))
        seen_x, seen_y = (values[rows] for values in _observed(panel))
        size = (mpl.rcParams["lines.markersize"] * (0.33 if len(rows) <= 500 else 0.2)) ** 2
        if panel.residuals is None:
            ax.scatter(seen_x, seen_y, size, color=MARKS, alpha=0.45, linewidths=0, gid="rug")
        else:
            fill = filled.to_rgba(panel.residuals[rows])
            ax.scatter(seen_x, seen_y, 4 * size, fill, edgecolors=MARKS, linewidths=line_width(0.15), gid="residuals")
    ax.set(xlim=(x[0], x[-1]), ylim=(y[0], y[-1]))
    for grid, axis in zip(panel.axes, (ax.xaxis, ax.yaxis), strict=True):
        ContinuousScale(grid).label(axis, among)


def _observed(panel: Panel) -> list[np.ndarray]:
    pairs = zip(panel.axes, panel.observed or (), strict=True)
    return [ContinuousScale(grid).positions(values) for grid, values in pairs]


def _visible(panel: Panel, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Values on a fine grid (x, y, z with a row per y), NaN far from every observation."""
    (x, columns), (y, rows) = (
        np.unique(ContinuousScale(grid).positions(grid), return_inverse=True) for grid in panel.axes
    )
    z = np.full((len(y), len(x)), np.nan)
    z[rows, columns] = finite(values)
    fine_x, fine_y = np.linspace(x[0], x[-1], RESOLUTION), np.linspace(y[0], y[-1], RESOLUTION)
    z = np.array([np.interp(fine_x, x, row) for row in z])
    z = np.array([np.interp(fine_y, y, column) for column in z.T]).T
    if panel.observed is not None:
        # Binning lets every row count, where a sample would blank out sparse regions.
        seen_x, seen_y = _observed(panel)
        counts = np.histogram2d(seen_y, seen_x, bins=RESOLUTION, range=[(y[0], y[-1]), (x[0], x[-1])])[0]
        z[distance_transform_edt(counts == 0) > TOO_FAR * RESOLUTION] = np.nan
    return fine_x, fine_y, z

"""What all plots share. Sizes and colours derive from rcParams, which are only ever read."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, cast

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from matplotlib.typing import ColorType

from ..hints import SomeAxes
from .text import fit_phrase, font_size, literal, shorten, text_width

NOTHING_SELECTED = "No term has been selected."
MAX_POINTS = 2000

Style = dict[str, Any]  # matplotlib's keyword arguments, each of a type of its own


class ShownOnce(Figure):
    """A figure that closes as a notebook shows it.

    A notebook shows a cell's value and then all open figures, so it would otherwise appear twice.
    """

    def _repr_html_(self) -> str | None:
        if "inline" in mpl.get_backend():
            plt.close(self)
        return super()._repr_html_()  # type: ignore[misc]


def new_figure(width: float = 1, height: float = 1) -> Figure:
    """A pyplot figure, sized in multiples of the user's default."""
    size = (width, height) * np.array(mpl.rcParams["figure.figsize"])
    return plt.figure(figsize=size, layout="constrained", FigureClass=ShownOnce)


def given_axes(ax: Axes | Sequence[Axes] | np.ndarray, count: int) -> list[Axes]:
    """The user's `ax` argument as a list of exactly `count` Axes."""
    axes = list(np.asarray(ax, dtype=object).flat)
    for item in axes:
        if not isinstance(item, Axes):
            raise TypeError(f"ax must be a matplotlib Axes or a sequence of them, not {type(item).__name__}.")
    if len(axes) != count:
        raise ValueError(
            f"ax holds {len(axes)} Axes, but the plot has {count} {'panel' if count == 1 else 'panels'}. "
            "Pass one Axes per panel, or leave ax out."
        )
    return axes


def single_axes(ax: Axes | None, width: float = 1, height: float = 1) -> Axes:
    """The user's Axes, or that of a new figure."""
    return new_figure(width, height).add_subplot() if ax is None else given_axes(ax, 1)[0]


def grid_columns(count: int, most: int = 5) -> int:
    """The number of columns in a grid of `count` panels."""
    return min(most, count if count <= 3 else math.ceil(math.sqrt(count)))


def panel_axes(ax: SomeAxes, count: int, width: float, height: float, most: int = 5) -> list[Axes]:
    """The user's Axes, or a new grid of panels of this size, with at most so many in a row."""
    if ax is not None:
        return given_axes(ax, count)
    if count == 1:
        return [single_axes(None, max(width, 0.8), max(height, 0.8))]
    columns = grid_columns(count, most)
    rows = math.ceil(count / columns)
    figure = new_figure(width * columns, height * rows)
    return [figure.add_subplot(rows, columns, i + 1) for i in range(count)]


def figure_of(ax: Axes) -> Figure:
    """The whole figure, even if the Axes is in a subfigure."""
    return cast(Figure, ax.figure.figure)


def size_in_points(ax: Axes) -> tuple[float, float]:
    """The present width and height of an Axes."""
    scale = 72 / ax.figure.dpi
    return ax.bbox.width * scale, ax.bbox.height * scale


def text_color() -> ColorType:
    """The style's colour of text, which serves as a neutral colour on light and dark backgrounds."""
    return cast(ColorType, mpl.rcParams["text.color"])


def is_dark() -> bool:
    """Whether the style has light text on a dark background."""
    return sum(to_rgb(text_color())) > 1.5


def pale_alpha(alpha: float) -> float:
    """The opacity of a pale mark: `alpha`, or on a dark background that of two layers, to be as visible."""
    return 1 - (1 - alpha) ** 2 if is_dark() else alpha


def line_width(factor: float) -> float:
    """A multiple of the user's line width."""
    return factor * float(mpl.rcParams["lines.linewidth"])


def line_style(position: int) -> Style:
    """An entry of the user's property cycle, with other dashes each time the cycle is used up."""
    cycle = list(mpl.rcParams["axes.prop_cycle"])
    lap, place = divmod(position, len(cycle))
    style = {"color": text_color()} | cycle[place]
    if lap % 4:
        style["linestyle"] = ("-", "--", "-.", ":")[lap % 4]
    return style


def finite(values: object) -> np.ndarray:
    """Floats with NaN for infinity, which leaves a gap in a line."""
    array = np.asarray(values, dtype=float)
    return np.where(np.isfinite(array), array, np.nan)


def thin(count: int) -> np.ndarray:
    """The positions of a sample of at most MAX_POINTS rows, which is the same on every call."""
    if count <= MAX_POINTS:
        return np.arange(count)
    # Taking every k-th row would miss whole groups of data that is laid out periodically.
    return np.random.default_rng(0).choice(count, MAX_POINTS, replace=False)


def scatter(ax: Axes, x: np.ndarray, y: np.ndarray, *, gid: str, alpha: float = 0.4, thinned: bool = True) -> None:
    """Draw rows of data as points in the neutral colour, and only a sample of many if `thinned`."""
    rows = thin(len(x)) if thinned else np.arange(len(x))
    size = (mpl.rcParams["lines.markersize"] * (0.55 if len(rows) <= 500 else 0.35)) ** 2
    ax.scatter(x[rows], y[rows], size, color=text_color(), alpha=alpha, linewidths=0, gid=gid)


def zero_line(ax: Axes, *, vertical: bool = False, at: float = 0) -> Line2D:
    """Mark where there is no effect, behind the data."""
    draw = ax.axvline if vertical else ax.axhline
    return draw(at, color=text_color(), alpha=0.4, linewidth=line_width(0.45), linestyle="-", zorder=0.9, gid="zero")


def level_line(ax: Axes, level: float, *, vertical: bool = False) -> Line2D:
    """Mark a threshold."""
    draw = ax.axvline if vertical else ax.axhline
    return draw(level, color=text_color(), linewidth=line_width(0.6), linestyle="--", zorder=0.9, gid="level")


def label_room(axis: Axis) -> float:
    """The length in points that the label of an axis may take, which is always enough for a few words."""
    return max(1.1 * size_in_points(axis.axes)[axis is axis.axes.yaxis], 11 * font_size("axes.labelsize"))


def name_axis(axis: Axis, name: object, among: Iterable[object] = (), note: object = None) -> None:
    """Label an axis with as much of a name as fits, and the whole of a note in brackets."""
    size, room = font_size("axes.labelsize"), label_room(axis)
    name, ending = "" if name is None else str(name), f" ({note})" if note else ""
    if text_width(ending, size) > room / 3 and text_width(name + ending, size) > room:
        ending = f"\n({note})"
    else:
        room -= text_width(ending, size)
    axis.set_label_text(literal(shorten(name, room, size, among) + ending))


def name_panel(ax: Axes, title: str, among: Iterable[object] = ()) -> None:
    """Give one of several panels its title."""
    size = font_size("axes.labelsize")
    ax.set_title(literal(fit_phrase(title, size_in_points(ax)[0], size, among)), fontsize=size)


def step_axis(ax: Axes, ylabel: str) -> None:
    """Label a plot of something against the boosting step."""
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    ax.set(xlabel="boosting step", ylabel=literal(ylabel))


def add_legend(
    parent: Axes | Figure, entries: Sequence[tuple[Artist, object]], title: object = None, **options: Any
) -> None:
    """Add a legend of (handle, name) pairs, with the names as written."""
    handles = [handle for handle, _ in entries]
    legend = parent.legend(handles, ["-"] * len(entries), title=literal(title), **options)
    # Set afterwards, because a legend may drop labels that start with an underscore.
    for text, (_, name) in zip(legend.get_texts(), entries, strict=True):
        text.set_text(literal(name))


def say_nothing_selected(ax: Axes) -> Figure:
    """Fill an Axes with a note in place of an empty plot."""
    ax.text(0.5, 0.5, NOTHING_SELECTED, transform=ax.transAxes, ha="center", va="center")
    ax.set_axis_off()
    return figure_of(ax)

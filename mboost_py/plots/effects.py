"""A grid of partial effects: its layout, shared scales and legends."""

import math
import textwrap
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.text import Text

from ..hints import SomeAxes
from ..inspection.panel import Panel
from .canvas import (
    Style,
    add_legend,
    figure_of,
    given_axes,
    grid_columns,
    label_room,
    line_style,
    name_panel,
    new_figure,
    pale_alpha,
    panel_axes,
    say_nothing_selected,
    single_axes,
    size_in_points,
    text_color,
)
from .curves import BAND_ALPHA, draw_effect, has_levels
from .forest import draw_intervals
from .surfaces import draw_surface, largest_effect
from .text import fit_phrase, font_size, literal, shorten, shorten_all, text_width

_INSIDE = 4  # the most groups whose legend leaves a panel readable
_SPACING: Style = {"handlelength": 1.5, "handletextpad": 0.5, "columnspacing": 1, "labelspacing": 0.3}

Entry = tuple[Artist, object]  # of a legend


def draw_effects(
    panels: Sequence[Panel],
    *,
    rug: bool = True,
    sharey: bool = True,
    ax: Axes | Sequence[Axes] | np.ndarray | None = None,
) -> Figure:
    """Draw each panel in an Axes of its own.

    With `sharey`, panels with the same label and predictor share their y scale, or their colour scale if surfaces.
    """
    if not panels:
        given = [None] if ax is None else np.ravel(np.asarray(ax, dtype=object))
        figures = [say_nothing_selected(single_axes(each, 0.6, 0.3)) for each in given]
        return figures[0] if figures else draw_effects([])
    axes = _grid(panels) if ax is None else given_axes(ax, len(panels))
    reaches = {i: largest_effect(panel) for i, panel in enumerate(panels) if _is_surface(panel)}
    keys = _band_keys(panels)
    variables = [grid.name for panel in panels for grid in (*panel.axes, panel.groups) if grid is not None]
    labels, titles = [panel.label for panel in panels], [panel.title for panel in panels]
    beside = np.zeros(len(panels))

    for i, (panel, each) in enumerate(zip(panels, axes, strict=True)):
        entries = []
        if _is_surface(panel):
            peers = [j for j in reaches if panels[j].label == panel.label] if sharey else [i]
            draw_surface(each, panel, limit=max(reaches[j] for j in peers), rug=rug, among=variables)
        else:
            entries = draw_effect(each, panel, rug=rug, among=variables)
            each.set_ylabel(
                literal(fit_phrase(panel.label, label_room(each.yaxis), font_size("axes.labelsize"), labels))
            )
        if ax is None and _is_crowded(each, entries):
            beside[i] = _legend_beside(each, panel, entries, variables)
        else:
            # The rest of a user's figure is not ours to write on, so there the key goes inside a panel.
            _legend(each, panel, entries, keys[i] if ax is not None and i in keys else None, variables)
        if panel.title:
            name_panel(each, panel.title, titles)

    figure = figure_of(axes[0])
    if sharey:
        _share_y(panels, axes)
    if ax is None:
        _drop_repeated_labels(panels, axes)
        _make_room(panels, axes, beside)
        if keys:
            add_legend(figure, list(keys.values()), loc="outside lower center", frameon=False, fontsize="small")
    return figure


def _is_surface(panel: Panel) -> bool:
    return len(panel.axes) == 2


def _grid(panels: Sequence[Panel]) -> list[Axes]:
    columns = grid_columns(len(panels))
    rows = math.ceil(len(panels) / columns)
    width = 0.58 if any(map(_is_surface, panels)) else 0.48  # with room for a colour bar
    figure = new_figure(0.8, 0.8) if len(panels) == 1 else new_figure(width * columns, 0.55 * rows + 0.05)
    return [figure.add_subplot(rows, columns, i + 1) for i in range(len(panels))]


def _band_keys(panels: Sequence[Panel]) -> dict[int, Entry]:
    """A legend entry for each distinct band label, by the first panel that has it."""
    keys: dict[str, tuple[int, Artist]] = {}
    for i, panel in enumerate(panels):
        if panel.band is None or not panel.band_label:
            continue
        color = line_style(0)["color"] if panel.groups is None else text_color()
        if _is_surface(panel):
            keys.setdefault(f"{panel.band_label} includes 0", (i, Patch(fill=False, hatch="///", color=text_color())))
        elif has_levels(panel):
            keys.setdefault(panel.band_label, (i, Line2D([], [], color=color, ls="none", marker="|", ms=10)))
        else:
            keys.setdefault(panel.band_label, (i, Patch(color=color, alpha=pale_alpha(BAND_ALPHA), linewidth=0)))
    return {i: (handle, label) for label, (i, handle) in keys.items()}


def _legend_size() -> float:
    return 0.8 * font_size("legend.fontsize")


def _is_crowded(ax: Axes, groups: Sequence[Entry]) -> bool:
    """Whether a legend would hide much of the panel."""
    longest = max((text_width(str(name), _legend_size()) for _, name in groups), default=0)
    return len(groups) > _INSIDE or longest > 0.4 * size_in_points(ax)[0]


def _legend_beside(ax: Axes, panel: Panel, groups: Sequence[Entry], variables: Sequence[object]) -> float:
    """Add a legend to the right of a panel, and return its width in points."""
    assert panel.groups is not None
    size = _legend_size()
    names = shorten_all([name for _, name in groups], 14 * size, size)
    title = shorten(panel.groups.name, 16 * size, size, variables)
    entries = [(handle, name) for (handle, _), name in zip(groups, names, strict=True)]
    place: Style = {"loc": "upper left", "bbox_to_anchor": (1, 1), "borderpad": 0, "frameon": False}
    add_legend(ax, entries, title, fontsize=size, title_fontsize=size, **place, **_SPACING)
    return max(text_width(title, size), *(text_width(name, size) + 2 * size for name in names)) + size


def _legend(ax: Axes, panel: Panel, groups: Sequence[Entry], key: Entry | None, variables: Sequence[object]) -> None:
    columns = min(3, max(1, math.ceil(len(groups) / _INSIDE)))
    room, size = 0.6 * size_in_points(ax)[0] / columns, _legend_size()
    names = shorten_all([name for _, name in groups], room, size)
    entries: list[Entry] = [(handle, name) for (handle, _), name in zip(groups, names, strict=True)]
    if key is not None:
        characters = max(12, int(room / (0.5 * size)))
        entries.append((key[0], textwrap.fill(str(key[1]), characters)))
    if entries:
        name = panel.groups.name if groups and panel.groups is not None else None
        title = None if name is None else shorten(name, room * columns, size, variables)
        add_legend(ax, entries, title, ncols=columns, fontsize=size, title_fontsize=size, **_SPACING)


def _make_room(panels: Sequence[Panel], axes: Sequence[Axes], beside: np.ndarray) -> None:
    """Enlarge the figure by the legends beside its panels and the turned names below, so that no panel shrinks."""
    columns = grid_columns(len(axes))
    names = [ax.get_xticklabels() if has_levels(panel) else [] for panel, ax in zip(panels, axes, strict=True)]
    below = [max(map(_rotated_height, own), default=0) for own in names]
    width = sum(beside[j::columns].max() for j in range(columns))
    height = sum(max(below[i : i + columns]) for i in range(0, len(axes), columns))
    figure = figure_of(axes[0])
    figure.set_size_inches(figure.get_size_inches() + np.array([width, height]) / 72)


def _rotated_height(name: Text) -> float:
    """The points by which turning makes a name taller."""
    sine = math.sin(math.radians(name.get_rotation()))
    return sine and sine * text_width(name.get_text(), float(name.get_fontsize()))


def _share_y(panels: Sequence[Panel], axes: Sequence[Axes]) -> None:
    peers: dict[tuple[str, int], list[Axes]] = {}
    for panel, ax in zip(panels, axes, strict=True):
        if not _is_surface(panel):
            peers.setdefault((panel.label, panel.predictor), []).append(ax)
    # Equal limits rather than Axes.sharey, which refuses Axes that the user has linked already.
    for group in (group for group in peers.values() if len(group) > 1):  # one alone goes on scaling to later plots
        limits = np.array([ax.get_ylim() for ax in group])
        for ax in group:
            ax.set_ylim(limits.min(), limits.max())


def _drop_repeated_labels(panels: Sequence[Panel], axes: Sequence[Axes]) -> None:
    for i in range(1, len(panels)):
        left, panel = panels[i - 1], panels[i]
        repeated = left.label == panel.label and not _is_surface(left) and not _is_surface(panel)
        if repeated and i % grid_columns(len(panels)):
            axes[i].set_ylabel("")


def draw_inference(
    panels: Sequence[Panel], tables: Sequence[pd.DataFrame], label: str, is_ratio: bool, *, ax: SomeAxes = None
) -> Figure:
    """Draw the panels of effects, and after them a forest plot of each table of estimates."""
    if not (tables := [table for table in tables if len(table)]):
        return draw_effects(panels, ax=ax)
    if ax is None and not panels and len(tables) == 1:
        return draw_intervals(tables[0], xlabel=label, is_ratio=is_ratio)
    axes = list(panel_axes(ax, len(panels) + len(tables), 0.7, max(0.65, max(map(len, tables)) / 22)))
    if panels:
        draw_effects(panels, ax=axes[: len(panels)])
    for table, own in zip(tables, axes[len(panels) :], strict=True):
        figure = draw_intervals(table, xlabel=label, is_ratio=is_ratio, ax=own)
    return figure

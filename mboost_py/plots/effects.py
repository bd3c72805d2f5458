"""A grid of partial effects: its layout, shared scales and legends."""

import math
import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from ..inspection.panel import Panel
from .canvas import (
    add_legend,
    figure_of,
    given_axes,
    ink,
    line_style,
    new_figure,
    say_nothing_selected,
    single_axes,
    size_in_points,
)
from .curves import BAND_ALPHA, draw_effect, has_levels
from .surfaces import draw_surface, reach
from .text import font_size, literal, shorten


def draw_effects(
    panels: Sequence[Panel],
    *,
    rug: bool = True,
    sharey: bool = True,
    ax: Axes | Sequence[Axes] | np.ndarray | None = None,
) -> Figure:
    """Draw each panel in an Axes of its own.

    With `sharey`, panels with the same label share their y scale, or their colour scale if surfaces.
    """
    if not panels:
        spare = [None] if ax is None else np.ravel(np.asarray(ax, dtype=object))
        figures = [say_nothing_selected(single_axes(each, 0.6, 0.3)) for each in spare]
        return figures[0] if figures else draw_effects([])
    axes = _grid(panels) if ax is None else given_axes(ax, len(panels))
    reaches = {i: reach(panel) for i, panel in enumerate(panels) if _is_surface(panel)}
    keys = _band_keys(panels)

    for i, (panel, each) in enumerate(zip(panels, axes, strict=True)):
        entries = []
        if _is_surface(panel):
            peers = [j for j in reaches if panels[j].label == panel.label] if sharey else [i]
            draw_surface(each, panel, limit=max(reaches[j] for j in peers), rug=rug)
        else:
            entries = draw_effect(each, panel, rug=rug)
            each.set_ylabel(literal(panel.label))
        # The rest of a user's figure is not ours to write on, so there the key goes inside a panel.
        _legend(each, panel, entries, keys[i] if ax is not None and i in keys else None)
        if panel.title:
            size = font_size("axes.labelsize")
            each.set_title(literal(shorten(panel.title, size_in_points(each)[0], size)), fontsize=size)

    figure = figure_of(axes[0])
    if sharey:
        _share_y(panels, axes)
    if ax is None:
        _drop_repeated_labels(panels, axes)
        if keys:
            add_legend(figure, list(keys.values()), loc="outside lower center", frameon=False, fontsize="small")
    return figure


def _is_surface(panel: Panel) -> bool:
    return len(panel.axes) == 2


def _columns(count: int) -> int:
    return count if count <= 3 else min(5, math.ceil(math.sqrt(count)))


def _grid(panels: Sequence[Panel]) -> list[Axes]:
    columns = _columns(len(panels))
    rows = math.ceil(len(panels) / columns)
    width = 0.58 if any(map(_is_surface, panels)) else 0.48  # with room for a colour bar
    figure = new_figure(0.8, 0.8) if len(panels) == 1 else new_figure(width * columns, 0.55 * rows + 0.05)
    return [figure.add_subplot(rows, columns, i + 1) for i in range(len(panels))]


def _band_keys(panels: Sequence[Panel]) -> dict[int, tuple[Artist, object]]:
    """A legend entry for each distinct band label, by the first panel that has it."""
    keys: dict[str, tuple[int, Artist]] = {}
    for i, panel in enumerate(panels):
        if panel.band is None or not panel.band_label:
            continue
        color = line_style(0)["color"] if panel.groups is None else ink()
        if _is_surface(panel):
            keys.setdefault(f"{panel.band_label} includes 0", (i, Patch(fill=False, hatch="///", color=ink())))
        elif has_levels(panel):
            keys.setdefault(panel.band_label, (i, Line2D([], [], color=color, ls="none", marker="|", ms=10)))
        else:
            keys.setdefault(panel.band_label, (i, Patch(color=color, alpha=BAND_ALPHA, linewidth=0)))
    return {i: (handle, label) for label, (i, handle) in keys.items()}


def _legend(ax: Axes, panel: Panel, groups: list[tuple[Artist, object]], key: tuple[Artist, object] | None) -> None:
    columns = min(3, max(1, math.ceil(len(groups) / 4)))
    room = 0.6 * size_in_points(ax)[0] / columns
    size = 0.8 * font_size("legend.fontsize")
    entries: list[tuple[Artist, object]] = [(handle, shorten(name, room, size)) for handle, name in groups]
    if key is not None:
        characters = max(12, int(room / (0.5 * size)))
        entries.append((key[0], textwrap.fill(str(key[1]), characters)))
    if entries:
        title = panel.groups.name if groups and panel.groups is not None else None
        spacing = {"handlelength": 1.5, "handletextpad": 0.5, "columnspacing": 1, "labelspacing": 0.3}
        add_legend(ax, entries, title, ncols=columns, fontsize=size, title_fontsize=size, **spacing)


def _share_y(panels: Sequence[Panel], axes: Sequence[Axes]) -> None:
    peers: dict[str, list[Axes]] = {}
    for panel, ax in zip(panels, axes, strict=True):
        if not _is_surface(panel):
            peers.setdefault(panel.label, []).append(ax)
    # Equal limits rather than Axes.sharey, which refuses Axes that the user has linked already.
    for group in peers.values():
        limits = np.array([ax.get_ylim() for ax in group])
        for ax in group:
            ax.set_ylim(limits.min(), limits.max())


def _drop_repeated_labels(panels: Sequence[Panel], axes: Sequence[Axes]) -> None:
    for i in range(1, len(panels)):
        left, panel = panels[i - 1], panels[i]
        repeated = left.label == panel.label and not _is_surface(left) and not _is_surface(panel)
        if repeated and i % _columns(len(panels)):
            axes[i].set_ylabel("")

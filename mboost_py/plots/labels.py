"""Labels at the ends of lines that never collide."""

from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist, allow_rasterization
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.transforms import Bbox, IdentityTransform
from scipy.optimize import isotonic_regression

from .canvas import line_width, text_color
from .text import LINE_HEIGHT, literal

LEADER = 3.5  # the distance from a line's end to its label, in font sizes


def spaced_apart(wanted: np.ndarray, gap: float, low: float, high: float) -> np.ndarray:
    """Positions within [low, high] near the wanted ones, in their order and at least `gap` apart."""
    order = np.argsort(wanted, kind="stable")
    ladder = gap * np.arange(len(wanted))
    # Less the ladder, the positions need only be monotone.
    slack = isotonic_regression(wanted[order] - ladder).x
    positions = np.empty(len(wanted))
    positions[order] = np.clip(slack, low, high - gap * (len(wanted) - 1)) + ladder
    return positions


class EndLabels(Artist):
    """An artist that writes names to the right of lines.

    The lines come in order of priority, and `total` counts unnamed ones too. The names are placed at every draw, so
    they stay apart when the figure is resized, laid out or zoomed.
    """

    def __init__(self, ax: Axes, lines: Sequence[Line2D], names: Sequence[str], total: int, size: float) -> None:
        super().__init__()
        self.ax = ax
        self.total = total
        self.size = size
        self.ends = np.array([np.asarray(line.get_xydata())[-1] for line in lines])
        self.texts = [Text(text=literal(name), color=text_color()) for name in names]
        self.leaders = [
            Line2D([], [], color=line.get_color(), lw=line_width(0.35), ls="-", marker="none") for line in lines
        ]
        self.note = Text(color=text_color(), style="italic")
        for text in (*self.texts, self.note):
            text.set(fontsize=size, va="center")
        for part in (*self.texts, *self.leaders, self.note):
            part.set(figure=ax.figure, transform=IdentityTransform())
        ax.add_artist(self)
        self.set(clip_on=False, zorder=3)

    def arrange(self) -> list[Artist]:
        """Place as many labels as fit, and return all that there is to draw."""
        em = self.size * self.ax.figure.dpi / 72
        gap = LINE_HEIGHT * em
        box = self.ax.bbox
        ends = self.ax.transData.transform(self.ends)
        in_view = np.flatnonzero([box.padded(1).contains(*end) for end in ends])
        slots = int(box.height // gap)
        complete = len(in_view) == self.total <= slots
        shown = in_view if complete else in_view[: max(slots - 1, 0)]
        heights = spaced_apart(ends[shown, 1], gap, box.y0 + gap * (0.5 if complete else 1.5), box.y1 - gap / 2)

        parts: list[Artist] = []
        for i, height in zip(shown, heights, strict=True):
            x, y = ends[i]
            self.texts[i].set_position((x + LEADER * em, height))
            self.leaders[i].set_data(x + em * np.array([0.3, LEADER - 0.8, LEADER - 0.3]), [y, height, height])
            parts += [self.leaders[i], self.texts[i]]
        if not complete and len(in_view):
            self.note.set_text(unlabelled(self.total - len(shown)))
            self.note.set_position((ends[in_view[0], 0] + em, box.y0 + 0.6 * gap))
            parts.append(self.note)
        return parts

    @allow_rasterization
    def draw(self, renderer: RendererBase) -> None:
        if self.get_visible():
            for part in self.arrange():
                part.draw(renderer)

    def get_window_extent(self, renderer: RendererBase | None = None) -> Bbox:
        boxes = [part.get_window_extent(renderer) for part in self.arrange()]
        return Bbox.union(boxes) if boxes else Bbox.null()


def unlabelled(count: int) -> str:
    """The note on the lines that have no label."""
    return f"{count:,} unlabelled"

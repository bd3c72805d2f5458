import itertools

import pytest
from matplotlib.backends.backend_agg import RendererAgg


@pytest.fixture
def rendered(monkeypatch):
    """A function that draws a figure and returns the strings that reach the renderer as plain text."""
    strings = []

    def record(self, gc, x, y, text, prop, angle, ismath=False, mtext=None):
        if not ismath:
            strings.append(text)

    def render(figure):
        strings.clear()
        figure.canvas.draw()
        return list(strings)

    monkeypatch.setattr(RendererAgg, "draw_text", record)
    return render


@pytest.fixture
def overlap():
    """A function that tells whether the boxes of any two texts overlap."""

    def check(texts):
        boxes = [text.get_window_extent() for text in texts]
        return any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))

    return check

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from numpy.testing import assert_allclose

from mboost_py.plots.labels import spaced_apart
from mboost_py.plots.paths import draw_path


def make_path(count, mstop=10):
    ends = np.random.default_rng(0).standard_t(2, count)
    return pd.DataFrame(np.outer(np.arange(mstop + 1), ends), columns=[f"x{j}" for j in range(count)])


def labels(figure):
    figure.canvas.draw()
    return [part for part in figure.axes[0].artists[0].arrange() if isinstance(part, Text)]


@pytest.mark.parametrize(("count", "mstop"), [(1, 10), (3, 0), (50, 10), (60, 10)])
def test_every_path_is_drawn_and_labelled(count, mstop, overlap):
    path = make_path(count, mstop)
    figure = draw_path(path)
    texts = labels(figure)
    assert len(texts) == count
    assert not overlap(texts)
    for line, text in zip(figure.axes[0].lines[:count], texts, strict=True):
        assert_allclose(line.get_ydata(), path[text.get_text()])
        assert figure.bbox.contains(*text.get_window_extent().max)


@pytest.mark.parametrize("case", ["crowded", "small axes", "shrunk"])
def test_the_largest_that_fit_are_labelled(case, overlap):
    path = make_path(300 if case == "crowded" else 50)
    figure = draw_path(path, ax=plt.subplots(figsize=(3, 2))[1] if case == "small axes" else None)
    if case == "shrunk":
        figure.set_size_inches(4, 3)
    *names, note = texts = labels(figure)
    assert names and not overlap(texts)
    assert [text.get_text() for text in names] == list(path.iloc[-1].abs().nlargest(len(names)).index)
    assert note.get_text() == f"{path.shape[1] - len(names)} unlabelled"
    frame = figure.axes[0].bbox if case == "small axes" else figure.bbox
    assert all(frame.contains(*text.get_window_extent().max) for text in texts)


def test_spread_moves_only_what_collides():
    assert_allclose(spaced_apart(np.array([5.0, 9, 5, 0]), gap=1, low=0.5, high=10), [4.5, 9, 5.5, 0.5])


def test_no_paths(rendered):
    assert rendered(draw_path(make_path(0))) == ["No term has been selected."]

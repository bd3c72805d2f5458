import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from mboost_py.plots.importance import draw_importance


def test_bars_are_sorted_and_the_rest_summed():
    values = pd.Series({"a": 1.0, "b": -5, "c": 3, "d": 0.5, "e": 4})
    ax = draw_importance(values, xlabel="share", max_bars=3).axes[0]
    assert [bar.get_width() for bar in ax.patches] == [4, 3, -5, 1.5]
    assert [text.get_text() for text in ax.get_yticklabels()] == ["e", "c", "b", "2 others (sum)"]
    assert ax.yaxis_inverted()


def test_long_names_in_a_small_axes(overlap):
    values = pd.Series(np.arange(30.0), [f"{'long ' * 40}{i}" for i in range(30)])
    figure = draw_importance(values, xlabel="share", ax=plt.subplots(figsize=(4, 2), layout="constrained")[1])
    figure.canvas.draw()
    names = figure.axes[0].get_yticklabels()
    assert not overlap(names)
    assert names[0].get_text().endswith("29")
    assert figure.axes[0].get_position().width > 0.4


def test_nothing_to_draw(rendered):
    assert rendered(draw_importance(pd.Series({"a": 0.0}), xlabel="share")) == ["No term has been selected."]
    with pytest.raises(ValueError, match="max_bars"):
        draw_importance(pd.Series({"a": 1.0}), xlabel="share", max_bars=0)

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from mboost_py.plots.risk import draw_curves, draw_folds


def test_folds_their_mean_and_the_chosen_steps(rendered):
    risk = pd.DataFrame([[9.0, 4, 3, 5], [7, 4, 3, 3]])
    figure = draw_folds(risk, 2, 1)
    ax = figure.axes[0]
    mean, best, sparse = ax.lines
    assert_allclose([fold[:, 1] for fold in ax.collections[0].get_segments()], risk)
    assert_allclose(mean.get_ydata(), [8, 4, 3, 4])
    assert (best.get_xdata()[0], sparse.get_xdata()[0]) == (2, 1)
    assert ax.get_ylim()[1] >= 9
    assert "minimum: step 2" in rendered(figure)


def test_infinite_values_leave_a_gap(rendered):
    figure = draw_curves(pd.DataFrame({"AIC": [3, 2, np.inf]}, index=[1, 2, 3]), ylabel="AIC", mark=2)
    assert_allclose(figure.axes[0].lines[0].get_xydata(), [[1, 3], [2, 2], [3, np.nan]])
    assert "step 2" in rendered(figure)


def test_a_path_of_no_steps_is_a_dot():
    assert draw_folds(pd.DataFrame([[1.0], [2]]), 0, 0).axes[0].lines[0].get_marker() == "o"

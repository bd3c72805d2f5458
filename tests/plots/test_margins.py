import numpy as np
import pytest

from support import as_in_r
from support.classes import noisy_classes


@pytest.mark.parametrize("mstop", [0, 20])
def test_the_plots_show_the_tables(mstop, rendered):
    model, new = as_in_r.adaboost("y ~ .", noisy_classes(), mstop=mstop), noisy_classes(seed=1)
    figure = model.plot(new)
    curves = [model.error_path(), model.error_path(new), model.error_bound()][: 3 if mstop else 2]
    np.testing.assert_allclose([line.get_ydata() for line in figure.axes[0].lines], curves)
    assert {"training", "test"} <= set(rendered(figure))
    figure = model.plot_margins(steps=mstop)
    np.testing.assert_allclose(figure.axes[0].lines[0].get_ydata()[1:-1], model.margin_distribution(steps=mstop)[mstop])
    assert f"step {mstop}" in rendered(figure)
    assert set(model.selected) <= set(rendered(model.plot_varimp()))

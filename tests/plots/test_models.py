import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mboost_py as mb
from support import as_in_r


@pytest.fixture(scope="module")
def data():
    rng, n = np.random.default_rng(0), 120
    x, income, noise = rng.normal(size=(3, n))
    f = rng.choice(list("abc"), n)
    y = x * (1 + (f == "b")) + income + (f == "c") + np.sin(np.arange(n) / 15) + 0.3 * noise
    day = pd.date_range("2020-01-01", periods=n, freq="W")
    return pd.DataFrame({"y": y, "x": x, "income": 1e5 + 4e4 * income, "f": f, "day": day})


@pytest.fixture(scope="module")
def model(data):
    return as_in_r.gamboost("y ~ bols(x) + bbs(x, by=f, df=6) + income + f + day", data, mstop="cv", folds="kfold")


def drawn(ax, gid):
    return [artist for artist in ax.get_children() if artist.get_gid() == gid]


def test_a_panel_per_variable_on_one_scale(model, rendered):
    figure = model.plot()
    assert [ax.get_xlabel() for ax in figure.axes] == ["x", "income", "f", "day"]
    assert len({ax.get_ylim() for ax in figure.axes}) == 1
    assert "2021" in rendered(figure)


def test_curves_add_up_the_terms_for_each_level(model):
    curves = drawn(model.plot_effects("x").axes[0], "effect")
    for curve, (_, table) in zip(curves, model.partial_effect("x").groupby("f", observed=True), strict=True):
        main = model.predict(table, which="bols(f)").to_numpy()
        assert_allclose(curve.get_xydata(), table[["x", "effect"]] + main * [0, 1], atol=1e-12)


def test_partial_residuals_are_effect_plus_residual(model, data):
    (points,) = drawn(model.plot_effects("income", residuals=True).axes[0], "residuals")
    expected = model.predict(which="income").sum(axis=1) + model.resid()
    assert_allclose(points.get_offsets(), np.column_stack([data.income, expected]))


def test_long_numbers_on_an_axis_stay_apart(model, overlap):
    figure = model.plot()
    figure.canvas.draw()
    assert not overlap(figure.axes[1].get_xticklabels())


def test_paths_end_at_the_coefficients(data):
    model = as_in_r.glmboost("y ~ x + f", data)
    ends = [line.get_ydata()[-1] for line in drawn(model.plot().axes[0], "path")]
    assert_allclose(sorted(ends), sorted(model.coef().drop("Intercept")))


def test_bars_and_risk_show_the_models_numbers(model):
    bars = model.plot_varimp().axes[0].patches
    assert_allclose([bar.get_width() for bar in bars], sorted(model.varimp().reduction[model.selected])[::-1])
    ax = model.plot_risk().axes[0]
    assert_allclose(drawn(ax, "curve")[0].get_ydata(), model.cv.risk.mean())
    assert drawn(ax, "mark")[0].get_xdata()[0] == model.mstop


@pytest.mark.parametrize("method", ["plot_effects", "plot_path", "plot_varimp", "plot_risk"])
def test_a_model_without_steps_can_be_drawn(model, rendered, method):
    assert rendered(getattr(model[0], method)())


def test_a_notebook_does_not_show_a_figure_again(model, monkeypatch):
    figure = model.plot_risk()
    figure._repr_html_()
    assert plt.get_fignums() == [figure.number]
    monkeypatch.setattr(mpl, "get_backend", lambda: "module://matplotlib_inline.backend_inline")
    figure._repr_html_()
    assert plt.get_fignums() == []


def test_each_kind_of_learner_gets_a_plot_that_suits_it():
    data, laplacian = mb.datasets.load("columbus"), mb.datasets.load("columbus_laplacian")
    env = {"L": laplacian, "X": data[["income", "x"]].to_numpy()}

    def only_axes(term):
        return as_in_r.gamboost(f"crime ~ {term}", data, env=env).plot().axes[0]

    regions = next(line for line in only_axes("bmrf(district, bnd = L)").lines if len(line.get_ydata()) == 49)
    assert (np.diff(regions.get_ydata()) >= 0).all()
    contours = only_axes("bspatial(x, y, knots = 4)").collections[0]
    assert contours.filled and contours.levels[0] == -contours.levels[-1]
    assert [tick.get_text() for tick in only_axes("buser(X)").get_xticklabels()] == ["X[0]", "X[1]"]


def test_autoboost_says_when_it_draws_only_some_terms():
    x = np.random.default_rng(0).normal(size=(300, 14))
    model = mb.autoboost("y ~ .", pd.DataFrame(x).add_prefix("x").assign(y=x.sum(axis=1)), interactions=0)
    assert model.plot().get_suptitle() == "The 12 most important of 14 terms"
    assert model.plot("x0").get_suptitle() == ""

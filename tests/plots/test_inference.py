"""The plot of an inference, where a rare cause has far wider bands than a common one."""

import numpy as np
import pandas as pd
import pytest

import mboost_py as mb
from support import as_in_r
from support.families import simulated


@pytest.fixture(scope="module")
def model():
    rng, data = np.random.default_rng(0), simulated(400)
    status = pd.Categorical.from_codes(1 + (data.index % 16 == 0), ["censored", "death", "transplant"])
    data = data.assign(status=status, u=rng.normal(size=400))
    data.loc[1, "u"] = 40  # far from every transplant
    return as_in_r.gamboost("Surv(time, status) ~ x + u + g", data, family=mb.CompetingRisks(), mstop=1)


@pytest.mark.parametrize("scale", ["link", "ratio"])
def test_each_cause_has_its_own_scale(model, scale):
    result = mb.infer(model)
    for figure in result.plot(scale=scale), model.plot_effects(["x", "u"], ci=result, scale=scale):
        death, transplant = (
            {ax.get_ylim() for ax in figure.axes if ax.get_title() == f"cause {cause}"}
            for cause in ("death", "transplant")
        )
        assert len(death) == len(transplant) == 1 and death != transplant


def test_a_vast_band_leaves_the_axis_of_ratios_and_the_curve_stays(model):
    result = mb.infer(model)
    curve = result.curve("u", scale="ratio").query("cause == 'transplant'")
    bottom, top = result.plot(scale="ratio").axes[3].get_ylim()
    assert curve.lower.min() < bottom < curve.effect.min() and curve.effect.max() < top < curve.upper.max()
    assert (bottom, top) == pytest.approx((min(0.001, curve.effect.min() / 10), max(1000, curve.effect.max() * 10)))


def test_the_label_of_the_forest_plot_is_within_the_figure(model):
    figure = mb.infer(model).plot(scale="ratio")
    figure.draw_without_rendering()
    label, frame = figure.axes[-1].xaxis.label, figure.axes[-1].get_window_extent()
    assert " ".join(label.get_text().split()) == "cause-specific hazard ratio, with 95% interval"
    assert label.get_window_extent().width < frame.width

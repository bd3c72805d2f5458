"""Standard errors of likelihood boosting's effects, against the n x n hat matrix."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
import statsmodels.api as sm

import mboost_py as mb
from support import as_in_r
from support import plain_likelihood as plain
from support.plain import spline
from support.plain_likelihood import dummies, linear, mixed_data

DATA = mixed_data()
GAMMA = sm.families.Gamma(sm.families.links.Log())


@pytest.mark.parametrize("penalty", [None, 60])
@pytest.mark.parametrize(
    ("kind", "response", "family"),
    [
        ("gaussian", "y", "gaussian"),
        ("binomial", "yes", "binomial"),
        ("poisson", "count", "poisson"),
        ("gamma", "size", GAMMA),
    ],
)
def test_errors_equal_those_of_the_dense_hat_matrix(kind, response, family, penalty):
    formula, w = f"{response} ~ x + bols(h) + bbs(b, knots=6, differences=1) + z", DATA.w.to_numpy()
    model = as_in_r.likboost(formula, DATA, family=family, penalty=penalty, weights="w", mandatory="z", mstop=40)[30]
    terms = [linear(DATA.x), linear(dummies(DATA.h)), spline(DATA.b, 6, 3, 1)]
    likelihood = plain.Glm(kind, DATA[response], w)
    fit = plain.boost(likelihood, terms, 30, "deviance", DATA[["z"]].to_numpy(), penalty=penalty)
    phi = likelihood.pearson(fit.f[-1]) / (w.sum() - fit.df[-1]) if kind in ("gaussian", "gamma") else 1
    variance = phi * likelihood.v(fit.f[-1]) / np.where(w > 0, w, np.inf)
    maps = dict.fromkeys(range(3), 0 * fit.maps[-1]) | fit.maps | {-1: fit.maps[-1] - w @ fit.maps[-1] / w.sum()}
    for which, j in [("x", 0), ("h", 1), ("b", 2), ("z", -1)]:
        expected = np.sqrt(maps[j] ** 2 @ variance)
        np.testing.assert_allclose(model.partial_effect(which, DATA).se, expected, atol=1e-8)
    both = np.sqrt((maps[0] + maps[2]) ** 2 @ variance)
    np.testing.assert_allclose(model.partial_effect(["x", "b"], DATA).se, both, atol=1e-8)


def test_a_mandatory_slope_starts_with_the_error_of_the_glm():
    model = as_in_r.likboost("count ~ a + x", DATA, family="poisson", mandatory="a", mstop=0)
    glm = sm.GLM(DATA["count"], sm.add_constant(DATA.a), sm.families.Poisson()).fit(tol=1e-13)
    effect = model.partial_effect("a")
    np.testing.assert_allclose(effect.se, np.abs(effect.a - DATA.a.mean()) * glm.bse["a"], rtol=1e-6)
    assert not model.partial_effect("x").se.any()


def test_a_missing_value_has_no_error():
    effect = as_in_r.likboost("y ~ bbs(b) + x", DATA).partial_effect("b", {"b": [0.0, np.nan]})
    assert effect.se.isna().tolist() == [False, True]


def test_other_models_have_none():
    assert "se" not in as_in_r.gamboost("y ~ bbs(b)", DATA).partial_effect("b")
    assert "se" not in as_in_r.likboost("Surv(time, event) ~ bbs(b)", DATA, family=mb.CoxPH()).partial_effect("b")


def test_the_band_is_two_errors_wide_and_its_label_fits_a_single_panel():
    model = as_in_r.likboost("y ~ bbs(b)", DATA)
    figure, effect = model.plot_effects(), model.partial_effect("b")
    figure.canvas.draw()
    legend = figure.legends[0].get_window_extent()
    plt.close(figure)
    assert 0 <= legend.x0 < legend.x1 <= figure.bbox.x1
    top = max(path.vertices[:, 1].max() for drawn in figure.axes[0].collections for path in drawn.get_paths()[:1])
    assert top == pytest.approx((effect.effect + 2 * effect.se).max(), rel=0.01)


def test_weights_that_leave_no_df_give_a_warning_instead():
    model = as_in_r.likboost("y ~ x + a", DATA, weights=np.full(len(DATA), 1 / len(DATA)))
    with pytest.warns(mb.BoostWarning, match="no standard errors"):
        assert "se" not in model.partial_effect("x")

"""Random effects as lme4 means them. The numbers are those of its lmer()."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mboost_py as mb
from support import as_in_r

CHICKS = mb.datasets.load("chickweight").assign(pen=lambda d: d["Chick"] % 7)
CHILDREN = mb.datasets.load("orthodont")
GROWTH = "weight ~ bols(Diet) + (Time | Chick)"


@pytest.mark.parametrize(
    ("formula", "rows", "estimates", "errors", "variances"),
    [
        (
            GROWTH,
            CHICKS,
            [2.83866, 2.00453, 9.25484, 8.44378],
            [2.3627, 2.3627, 2.3657, 0.54031],
            [12.405, 3.7596, 12.785, -0.98073],
        ),
        (
            GROWTH.replace("|", "||"),
            CHICKS,
            [-4.11467, -13.7774, -0.624938, 8.45933],
            [4.6869, 4.6869, 4.6939, 0.51144],
            [9.819, 3.5384, 12.872],
        ),
        (
            "distance ~ Sex + (age | Subject)",
            CHILDREN,
            [-2.14552, 0.660185],
            [0.75746, 0.071253],
            [2.7971, 0.22643, 1.31, -0.76585],
        ),
        ("weight ~ bols(Time) + (1 | Diet / pen)", CHICKS, [8.7324], [0.19003], [13.14, 22.127, 30.783]),
    ],
)
def test_the_refit_is_that_of_lmer(formula, rows, estimates, errors, variances):
    result = mb.infer(as_in_r.gamboost(formula, rows, mstop=3))
    assert_allclose(result.table["estimate"], estimates, atol=3e-3)
    assert_allclose(result.table["se"], errors, rtol=0.25)  # ours are robust to unequal variances
    assert_allclose(result.variances, variances, rtol=1e-3)


def test_the_origin_of_the_slope_does_not_matter():
    near, far = (mb.infer(as_in_r.gamboost(GROWTH, CHICKS.assign(Time=CHICKS["Time"] + shift))) for shift in (0, 2000))
    pd.testing.assert_frame_equal(near.table, far.table, rtol=1e-5)
    assert "Correlation of Intercept and Time" in near.summary().as_text()


def test_three_correlated_effects_of_counts_are_recovered():
    rng = np.random.default_rng(0)
    group, (x, z) = np.arange(1500) // 25, rng.normal(size=(2, 1500))
    effects = rng.multivariate_normal(np.zeros(3), 0.16 * np.array([[1, 0, 0.5], [0, 1, -0.7], [0.5, -0.7, 1]]), 60)
    y = rng.poisson(np.exp(1.5 + 0.3 * x + (effects[group] * np.c_[np.ones(1500), x, z]).sum(axis=1)))
    model = as_in_r.gamboost("y ~ (x + z | g)", {"y": y, "x": x, "z": z, "g": group}, family="poisson", mstop=1)
    result = mb.infer(model)
    assert_allclose(result.variances[:3], effects.std(axis=0), atol=0.03)
    assert_allclose(result.variances[3:], np.corrcoef(effects.T)[np.triu_indices(3, 1)], atol=0.08)


def test_the_curves_and_the_contrasts_of_mixed_effects_are_those_of_the_terms():
    model = as_in_r.gamboost("distance ~ Sex + (age | Subject)", CHILDREN)
    result, child = mb.infer(model), CHILDREN[:1]
    own = result.contrast({"age": 11}, {"age": 10}, child)["estimate"]
    assert own == pytest.approx(
        result.curve("age", child.assign(age=11))["effect"][0] - result.curve("age", child.assign(age=10))["effect"][0]
    )
    population = result.contrast({"age": 11}, {"age": 10}, child.drop(columns="Subject"))
    assert_allclose(population[["estimate", "se"]], result.table.loc["age", ["estimate", "se"]], rtol=1e-3)


@pytest.mark.parametrize(
    ("formula", "rows", "group"), [(GROWTH, CHICKS, "Chick"), ("distance ~ (age | Subject)", CHILDREN, "Subject")]
)
def test_a_row_without_a_group_belongs_to_the_population(formula, rows, group):
    model, new = as_in_r.gamboost(formula, rows), rows[:3]
    random = [name for name in model.selected if name.startswith("brandom")]
    want = model.predict(new) - model.predict(new, which=random).sum(axis=1)
    assert_allclose(model.predict(new.drop(columns=group)), want)
    assert_allclose(model.predict(new.assign(**{group: np.nan})), want)
    assert model.scorer()(dict(new.iloc[0]) | {group: None}) == pytest.approx(want.iloc[0])

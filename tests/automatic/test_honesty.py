"""autoboost is not fooled by its own folds."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import mboost_py as mb
from mboost_py.automatic.binned_problem import BinnedProblem
from mboost_py.automatic.fold_model import FoldModel

RESPONSES = {
    "numbers": ("y", None),
    "two classes": ("event", None),
    "classes": ("label", None),
    "counts": ("count", "poisson"),
    "survival": ("Surv(time, died)", None),
}
NOISE = "f10 + f100 + f1000 + f3000 + u + v"


def table(n, seed):
    rng = np.random.default_rng(seed)
    x, z, g = rng.normal(size=n), rng.uniform(-2, 2, n), rng.choice(list("abc"), n)
    f = 0.8 * x + 0.6 * np.sin(2 * z) + 0.5 * (g == "a") + 0.4 * x * z
    death, loss = rng.exponential(np.exp(-f)), rng.exponential(3, n)
    columns = {
        "y": f + rng.normal(size=n),
        "event": rng.logistic(size=n) < f,
        "label": np.array(list("pqr"))[(np.c_[f, 0 * f, -x] + rng.gumbel(size=(n, 3))).argmax(axis=1)],
        "count": rng.poisson(np.exp(f / 2)),
        "time": np.minimum(death, loss),
        "died": death < loss,
    }
    noise = {f"f{k}": pd.Categorical(rng.integers(k, size=n)) for k in (10, 100, 1000, 3000)}
    return pd.DataFrame({"x": x, "z": z, "g": g, "u": rng.normal(size=n), "v": rng.normal(size=n)} | columns | noise)


def noise(n, seed):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(n, 4)), columns=list("abcy"))


@pytest.mark.parametrize("kind", RESPONSES)
def test_columns_of_noise_cost_little_and_the_held_out_loss_is_that_of_new_rows(kind):
    (response, family), rows = RESPONSES[kind], table(15_000, seed=len(kind))
    plain, noisy = (
        mb.autoboost(f"{response} ~ x + z + g{more}", rows[:3000], family=family) for more in ("", f"+{NOISE}")
    )
    assert noisy.score(rows[3000:])["loss"] < 1.02 * plain.score(rows[3000:])["loss"]
    for model in (plain, noisy):
        new = np.mean([model.score(rows[first : first + 3000])["loss"] for first in range(3000, 15_000, 3000)])
        assert model.held_out_loss == pytest.approx(new, rel=0.06)
        assert f"{model.held_out_loss:.5g}" in model.summary().as_text()


@pytest.mark.parametrize(("response", "family"), [("event", mb.AUC()), ("Surv(time, died)", mb.Gehan())], ids=str)
def test_the_held_out_loss_of_a_rank_loss(response, family):
    model = mb.autoboost(f"{response} ~ x + z", table(1000, 0), family=family, interactions=0)
    assert model.held_out_loss == pytest.approx(model.score(table(4000, 1))["loss"], rel=0.1)


def test_a_fold_is_the_same_whatever_its_held_out_responses_are():
    rows, w = table(600, 0), 1.0 * (np.arange(600) % 4 > 0)

    def grown(rows):
        training = mb.autoboost("y ~ x + z + f100", rows, interactions=0)._model.training
        problem = BinnedProblem(training.problem, training.weights, {})
        problem.allow_pairs()
        fold_model = FoldModel(problem, w, 1 - w, np.ones(1), 0)
        fold_model.restore(problem, *fold_model.advance(problem, [10]))
        fold_model.add_pairs(problem, fold_model.best_pairs(problem, 3))
        return fold_model.advance(problem, [10])[0].effects

    assert_array_equal(grown(rows), grown(rows.assign(y=rows["y"].where(w > 0, 9 * rows["u"]))))


def test_the_pairs_do_not_swing_with_the_seed():
    rows = table(2000, 0)
    for seed in range(4):
        first, *others = mb.autoboost("y ~ x + z + g + u + v", rows, seed=seed).terms[5:]
        assert first == "x:z" and len(others) <= 1
        assert not mb.autoboost("I(y - 0.4 * x * z) ~ x + z + g + u + v", rows, seed=seed).terms[5:]


def subjects(digits):
    """Five rows for each of 150, with covariates of the subject and of the row, and no effect of any."""
    rng = np.random.default_rng(0)
    rows = (10 * noise(150, 1)).round(digits).loc[np.arange(750) % 150]
    return rows.assign(c=10 * rng.normal(size=750), y=rows["y"] / 10 + 0.2 * rng.normal(size=750))


@pytest.mark.parametrize(
    "rows",
    [pd.concat([noise(200, 1) * [10, 10, 10, 1]] * 2), subjects(12), subjects(0)],
    ids=["copies", "subjects", "rounded subjects"],
)
def test_related_rows_are_not_memorised(rows):
    model = mb.autoboost("y ~ .", rows)
    assert model.score(noise(2000, 2) * [10, 10, 10, 1])["r2"] > -0.06
    assert model.held_out_loss > 0.95 * rows["y"].var()


def test_copies_of_factors_and_classes_are_not_memorised():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.choice(list("pqrstuvw"), (200, 8))).add_prefix("g").assign(y=rng.random(200) < 0.5)
    assert mb.autoboost("y ~ .", pd.concat([rows] * 3)).held_out_loss > 0.68


def test_evaluate_keeps_copies_together():
    model = mb.blackboost("y ~ .", pd.concat([noise(100, 0)] * 3), mstop=100, max_depth=4)
    assert mb.evaluate(model, 5).pooled["r2"] < 0.05


def test_rows_that_agree_on_nested_factors_are_no_copies():
    rng = np.random.default_rng(0)
    city, effect = rng.integers(200, size=3000), 2 * rng.normal(size=200)
    rows = pd.DataFrame({"city": city, "state": city // 4, "region": city // 40}).astype("category")
    model = mb.autoboost("y ~ .", rows.assign(y=rng.logistic(size=3000) < effect[city]))
    assert model.held_out_loss < 0.55


TABLE = pd.DataFrame({"a": list("pqr") * 4, "b": list("uuuvvv") * 2, "y": [1] * 6 + [0] * 6})
TABLE["n"] = [700, 400, 400, 400, 100, 100, 300, 600, 600, 600, 900, 900]


@pytest.mark.parametrize(
    "fit", [mb.autoboost, mb.gamboost, mb.glmboost, mb.likboost, mb.blackboost, mb.adaboost, mb.gamboostLSS]
)
def test_a_frequency_table_must_say_what_its_weights_mean(fit):
    with pytest.raises(mb.DataError, match="resample='cases'.*resample='rows'"):
        fit("y ~ a + b", TABLE, weights="n")


def test_a_long_table_of_small_frequencies_is_one_too():
    cases = table(3000, 0).round({"x": 1})
    cells = cases.groupby(["x", "g", "event"]).size().reset_index(name="n")
    with pytest.raises(mb.DataError, match="frequencies"):
        mb.glmboost("event ~ x + g", cells, family="binomial", weights="n")
    assert mb.glmboost("event ~ x + g", cases, family="binomial", weights=1 + cases["count"]).nobs == 3000


def test_a_frequency_table_gives_the_shares_of_its_cells():
    model = mb.autoboost("y ~ a + b", TABLE, weights="n", resample="cases")
    assert model.fitted("response")[:6].tolist() == pytest.approx(TABLE["n"][:6] / 1000, abs=0.02)
    assert model.held_out_loss == pytest.approx(model.score()["loss"], rel=0.005)

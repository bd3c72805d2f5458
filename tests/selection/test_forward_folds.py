"""With time=, folds run forward."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import mboost_py as mb
from mboost_py.resampling.forward import forward_folds
from support import as_in_r


def walks(n, seed):
    """The covariate is a random walk of its own, and tells nothing of the response."""
    steps = np.random.default_rng(seed).normal(size=(n, 2))
    return pd.DataFrame(steps.cumsum(axis=0), columns=["x", "y"]).assign(t=np.arange(n))


def panel(n=240):
    rng = np.random.default_rng(0)
    x, day = rng.normal(size=n), pd.Timestamp("2020") + pd.to_timedelta(rng.integers(15, size=n), "D")
    return pd.DataFrame({"x": x, "day": day, "y": x + rng.normal(size=n), "up": x > rng.logistic(size=n)})


def test_each_fold_is_judged_on_later_rows_and_equal_times_stay_together():
    rows = panel()
    training = as_in_r.glmboost("y ~ x", rows, time="day", weights=np.arange(240) % 3)._model.training
    folds = list(forward_folds(training))
    assert len(folds) == 4
    for w, held_out in folds:
        first, last = rows["day"][held_out > 0].agg(["min", "max"])
        assert_array_equal(w, training.weights * (rows["day"] < first))
        assert_array_equal(held_out, training.weights * rows["day"].between(first, last))
    assert last == rows["day"].max()


def test_on_random_walks_the_held_out_loss_is_that_of_the_future():
    """The loss of one walk's future is very skewed, so fewer walks say little. `benchmarks/series.py` has many."""
    losses = []
    for seed in range(24):
        rows = walks(350, seed)
        model = mb.autoboost("y ~ t + x", rows[:300], time="t", interactions=0, n_jobs=1)
        losses.append([model.held_out_loss, model.score(rows[300:])["loss"]])
    estimate, future = np.mean(losses, axis=0)
    assert 0.7 * future < estimate < 2 * future


def test_the_model_learns_from_the_latest_rows():
    rng, t = np.random.default_rng(0), np.arange(400)
    rows = pd.DataFrame({"t": t, "y": t / 50 + 5 * (t >= 380) + rng.normal(size=400)})
    assert mb.autoboost("y ~ t", rows, time="t").predict(pd.DataFrame({"t": [410]})).item() == pytest.approx(13, abs=1)


def test_a_column_that_begins_late_and_a_class_that_does_are_no_obstacle():
    rows = panel()
    is_late = rows["day"] > "2020-01-09"
    label = np.where(is_late & (rows["x"] > 1), "c", np.where(rows["up"], "a", "b"))
    rows = rows.assign(label=label, z=rows["y"].where(is_late), shop=rows["up"].map({True: "p", False: "q"})[is_late])
    model = mb.autoboost("label ~ x + z + shop", rows, time="day")
    assert "x" in model.selected and np.isfinite(model.held_out_loss)


@pytest.mark.parametrize(
    ("fit", "formula", "options"),
    [
        (mb.glmboost, "y ~ x", {}),
        (mb.glmboost, "y ~ x", {"mstop": "cv"}),
        (mb.gamboost, "y ~ x", {}),
        (mb.likboost, "y ~ x", {}),
        (mb.blackboost, "y ~ x", {}),
        (mb.adaboost, "up ~ x", {}),
        (mb.glmboostLSS, "y ~ x", {}),
        (mb.gamboostLSS, "y ~ x", {}),
    ],
)
@pytest.mark.filterwarnings("ignore:.*max_mstop")
def test_tuning_uses_the_forward_folds(fit, formula, options):
    rows = panel(90)
    model = fit(formula, rows, time="day", max_mstop=20, **options)
    splits = [(np.flatnonzero(w), np.flatnonzero(v)) for w, v in forward_folds(model._model.training)]
    assert_array_equal(model.cv.risk, fit(formula, rows, folds=splits, max_mstop=20, **options).cv.risk)


def test_evaluate_sees_through_a_regression_of_one_random_walk_on_another(tmp_path):
    rows = walks(300, 1)
    model = as_in_r.gamboost("y ~ x", rows)
    forward = mb.evaluate(model, time="t")
    assert forward.pooled["loss"] > 1.5 * mb.evaluate(model, 4).pooled["loss"]
    assert_array_equal(forward.predictions.isna(), rows["t"] < 100)
    as_in_r.gamboost("y ~ x", rows, time="t").save(tmp_path / "model.mboost", data=True)
    loaded = mb.load(tmp_path / "model.mboost")
    assert_array_equal(mb.evaluate(loaded).scores, forward.scores)
    assert len(mb.cvrisk(loaded).risk) == 4


def test_no_choice_in_a_fold_of_evaluate_depends_on_later_responses():
    rows = walks(150, 0)
    changed = rows.assign(y=rows["y"].mask(rows["t"] >= 125, 0))
    first, second = (
        mb.evaluate(mb.autoboost("y ~ t + x", each, time="t", interactions=0), 2).predictions
        for each in (rows, changed)
    )
    assert_array_equal(first, second)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "day", "groups": "up"}, "takes no groups"),
        ({"time": "day", "folds": "bootstrap"}, "folds can only be their number"),
        ({"time": np.resize(list("abc"), 240)}, "labels without an order"),
        ({"time": np.arange(240) % 2}, "need 3 different times"),
    ],
)
def test_what_cannot_run_forward_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        mb.glmboost("y ~ x", panel(), **options)

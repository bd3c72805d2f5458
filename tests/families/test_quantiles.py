"""Several quantiles at once: they agree with single ones and with the truth, and they never cross."""

from functools import cache

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm
from sklearn.metrics import mean_pinball_loss

import mboost_py as mb
from mboost_py.export.elementary import in_rising_order
from mboost_py.export.graph import Graph, ReadNumber
from mboost_py.export.lowering import explained_graph
from support import as_in_r
from support.exports import assert_same, by_reference, every_export

TAUS = [0.1, 0.5, 0.9]
FAMILY = mb.QuantReg(TAUS)


def simulated(n, seed=0, signal=1.0, noise=1.0):
    """Rows whose spread grows with x, and their true quantiles."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"x": rng.uniform(0, 1, n), "z": rng.uniform(0, 1, n), "w": rng.integers(0, 3, n)})
    mean, spread = signal * (3 * rows.x + 2 * rows.z), noise * (1 + signal * (rows.x - 0.8))
    truth = mean.to_numpy()[:, None] + np.outer(spread, norm.ppf(TAUS))
    return rows.assign(y=mean + spread * rng.normal(size=n), o=rng.normal(size=n) / 5), truth


def pinball(y, predicted, w=None):
    columns = zip(TAUS, np.asarray(predicted).T, strict=True)
    return np.array([mean_pinball_loss(y, own, alpha=tau, sample_weight=w) for tau, own in columns])


ROWS = simulated(300)[0]
FAR = pd.DataFrame({"x": [0.5, -30, 30, np.nan], "z": 0.5, "y": [2.0, -90, 90, 0]})  # the lines cross left of 0


@cache
def lines():
    return mb.glmboost("y ~ x + z", ROWS, family=FAMILY, mstop=400)


def test_the_lines_are_those_of_statsmodels():
    theirs = np.column_stack([smf.quantreg("y ~ x + z", ROWS).fit(tau).predict(ROWS) for tau in TAUS])
    assert_allclose(pinball(ROWS.y, lines().predict()), pinball(ROWS.y, theirs), rtol=2e-3)
    assert np.abs(lines().predict() - theirs).max(axis=None) < 0.1


def test_with_one_learner_and_a_stated_step_each_is_its_single_fit():
    def fit(family):
        return as_in_r.gamboost("y ~ bbs(x)", ROWS, family=family, weights="w", offset="o", mstop=20)

    several, singles = fit(FAMILY), [fit(mb.QuantReg(tau, qoffset=tau)) for tau in TAUS]
    used = ROWS[ROWS.w > 0]  # the others may lie beyond the spline
    assert_allclose(several.predict(used), np.column_stack([one.predict(used) for one in singles]))
    assert_allclose(several.risk, sum(one.risk for one in singles))
    assert_allclose(several.start, [one.start for one in singles])


@pytest.mark.parametrize(
    ("function", "signal", "options", "excess"),
    [
        (mb.glmboost, 0, {}, 1.02),
        (mb.autoboost, 0, {}, 1.03),
        (mb.autoboost, 1, {"monotone": {"z": "increasing"}}, 1.1),
        (mb.gamboost, 1, {"mstop": 120}, 1.1),
        (mb.blackboost, 1, {"mstop": 60}, 1.25),
    ],
)
@pytest.mark.filterwarnings("ignore:Values of")
def test_new_rows_are_predicted_nearly_as_by_the_true_quantiles(function, signal, options, excess):
    model = function("y ~ x + z", simulated(600, 1, signal)[0], family=FAMILY, n_jobs=1, **options)
    new, truth = simulated(4000, 2, signal)
    assert (pinball(new.y, model.predict(new)) < excess * pinball(new.y, truth)).all()
    assert model.score(new)["coverage"] == pytest.approx(0.8, abs=0.06)


def test_outer_quantiles_keep_up_where_the_noise_is_small():
    rows, truth = simulated(300, noise=0.02)
    model = mb.glmboost("y ~ x + z", rows, family=FAMILY, mstop=500)
    assert (pinball(rows.y, model.predict()) < 1.05 * pinball(rows.y, truth)).all()


def test_they_never_cross_and_the_explanation_still_adds_up():
    model, known = lines(), FAR[:3]
    raw = np.column_stack([np.ones(3), known.x, known.z]) @ model.coef().to_numpy()
    assert raw[1, 0] > raw[1, 2]
    predicted = model.predict(FAR)
    assert predicted.columns.tolist() == TAUS and predicted.columns.name == "quantile"
    assert_allclose(predicted[:3], np.sort(raw))
    assert predicted.iloc[3].isna().all()
    assert_array_equal(model.predict(FAR, type="response"), predicted)
    assert (np.diff(model.predict_path(known).to_numpy().reshape(3, -1, 3)) >= 0).all()
    shares = model.explain(known)
    assert_allclose(shares.T.groupby(level=0).sum().T, predicted[:3])
    assert_allclose(shares.xs("(sorting)", axis=1, level=1), np.sort(raw) - raw, atol=1e-9)
    assert_allclose(by_reference(explained_graph(model._model), known).iloc[:, 3:], shares, atol=1e-9)


@pytest.mark.parametrize("type", ["link", "response"])
def test_the_exports_sort_them_too(databases, type):
    for database in databases.values():
        database.load(FAR)
    for name, found in every_export(lines(), FAR, databases, type):
        assert_same(found, lines().predict(FAR), name)


@pytest.mark.parametrize("count", [2, 5, 6, 9, 12])
def test_the_network_sorts_all_zeros_and_ones_and_so_everything(count):
    rows = pd.DataFrame(np.indices([2] * count).reshape(count, -1).T.astype(float)).rename(columns=str)
    outputs = dict(zip(rows, in_rising_order(list(map(ReadNumber, rows))), strict=True))
    assert_array_equal(by_reference(Graph(dict.fromkeys(rows, "number"), outputs), rows), np.sort(rows))


def test_the_scores_are_those_of_the_sorted_predictions():
    new = pd.concat([ROWS, FAR[:3].assign(w=1)], ignore_index=True)
    scores, predicted = lines().score(new, weights="w"), lines().predict(new)
    losses = pinball(new.y, predicted, new.w)
    assert_allclose(scores[[f"pinball[{tau}]" for tau in TAUS]], losses)
    assert_allclose(scores[["loss", "pinball"]], [losses.sum(), losses.mean()])
    assert_allclose(scores["below[0.9]"], np.average(new.y < predicted[0.9], weights=new.w))
    assert_allclose(scores["coverage"], np.average(new.y.between(predicted[0.1], predicted[0.9]), weights=new.w))
    assert_allclose(lines().resid("response"), ROWS.y.to_numpy()[:, None] - lines().predict())


def test_cvrisk_and_evaluate_judge_alike():
    model, folds = lines()[30], mb.cv(len(ROWS), "kfold", B=3)
    evaluation = mb.evaluate(model, folds)
    with pytest.warns(mb.BoostWarning, match="smallest at the last step"):
        risk = mb.cvrisk(model, folds, max_mstop=30).risk
    assert_allclose(np.asarray(risk)[:, -1], evaluation.scores["loss"], rtol=0.02)
    assert evaluation.predictions.columns.tolist() == TAUS


def test_compare_takes_the_quantiles_of_another_package():
    rows = ROWS[:60]
    with pytest.raises(mb.DataError, match="a column for each of the quantiles"):
        mb.compare({"ours": lines(), "theirs": np.zeros((60, 2))}, rows)
    table = mb.compare({"ours": lines(), "theirs": lines().predict(rows).iloc[:, ::-1]}, rows).table
    assert_allclose(table.loc["theirs", "difference"], 0, atol=1e-12)


def test_infer_gives_each_quantile_its_own_regression():
    table = mb.infer(lines()).table
    for tau in TAUS:
        single = mb.infer(mb.glmboost("y ~ x + z", ROWS, family=mb.QuantReg(tau), mstop=50)).table
        assert_allclose(table.loc[tau][["estimate", "se"]], single[["estimate", "se"]], rtol=0.02)


def test_a_saved_model_predicts_and_goes_on_as_before(tmp_path):
    lines()[20].save(tmp_path / "model", data=True)
    loaded = mb.load(tmp_path / "model")
    assert loaded.family == FAMILY
    assert_array_equal(loaded.predict(FAR), lines()[20].predict(FAR))
    assert_allclose(loaded[25].coef_path(), lines()[25].coef_path())
    assert_allclose(loaded.coef_path().iloc[0, :3], np.quantile(ROWS.y, TAUS))


@pytest.mark.parametrize("nu", [0.3, "auto"])
def test_partitions_give_the_model_of_one_frame(nu):
    def fit(rows):
        return mb.glmboost("y ~ x + z", rows, family=FAMILY, weights="w", offset="o", nu=nu, mstop=5)

    whole = fit(ROWS)
    with dask.config.set(scheduler="synchronous"):
        frame = dd.from_pandas(ROWS, 2)
        model = fit(frame)
        assert_allclose(model.score(frame), whole.score(ROWS), rtol=1e-6)
    assert_allclose(model.predict(ROWS), whole.predict(ROWS), rtol=1e-6)


def test_the_report_speaks_of_quantiles(tmp_path):
    lines().report(tmp_path / "page.html", simulated(200, 5)[0])
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "10%, 50% and 90% of cases" in page and "Pinball loss, quantile 0.9" in page
    assert "90% range" not in page and "Probability of" not in page


def test_the_quantiles_are_put_in_order():
    assert mb.QuantReg(pd.Series([0.9, 0.1, 0.5])) == FAMILY
    assert mb.QuantReg(np.arange(1, 4) * 0.1).tau == (0.1, 0.2, 0.3)
    assert mb.QuantReg([0.9]) == mb.QuantReg(0.9)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: mb.QuantReg([]), "tau is empty"),
        (lambda: mb.QuantReg([0.5, 0.5]), "more than once"),
        (lambda: mb.QuantReg([10, 90]), r"tau must be a number in \(0, 1\)"),
        (lambda: mb.QuantReg(TAUS, 0.3), "Leave out qoffset"),
        (lambda: mb.confint(lines()), r"Use infer\(\), which gives intervals for each quantile"),
        (lambda: lines().rebalanced(), "QuantReg.* predicts no such totals"),
        (lambda: lines().actual_expected("x"), "QuantReg.* predicts none"),
        (lambda: mb.evaluate(lines()[2], 2).interval(ROWS), "an interval already"),
        (lambda: mb.glmboost("y ~ x + z", ROWS, family=FAMILY, mandatory=["x"]), "QuantReg.*mandatory terms"),
    ],
)
def test_what_cannot_work_is_refused(call, words):
    with pytest.raises(ValueError, match=words):
        call()

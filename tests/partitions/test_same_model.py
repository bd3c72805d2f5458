"""However the rows are partitioned, the model is that of one pandas frame."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mboost_py as mb
from mboost_py.partitions.cluster import Cluster
from mboost_py.partitions.sums import PartitionSums
from support import as_in_r
from support.families import ADDITIVE, each_family
from support.learners import ENV, each_learner, frame
from support.recorded import ignoring_boost_warnings
from support.saved import assert_no_rows

DATA = frame(240).assign(
    w=np.resize([1, 2.5, 0, 1], 240),
    fold=np.resize(list("pqr"), 240),
    out=np.arange(240) % 5 == 0,
    z=lambda d: d.z.mask(d.index % 50 == 7),
    town=lambda d: np.where(d.index < 3, "only here", d.site),
)
REFUSED = ("Weibull-interval", "Huber-adaptive", "AUC", "RCG", "CoxPH", "CompetingRisks", "FineGray", "Gehan", "Cindex")


@pytest.fixture(autouse=True)
def quietly_and_in_turn():
    with ignoring_boost_warnings(), dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture
def counts(request):
    return request.config.getoption("partitions")


def split(count, data=DATA):
    """At random places, so that some partitions are empty."""
    ends = np.r_[0, np.sort(np.random.default_rng(count).integers(0, len(data), count - 1)), len(data)]
    return dd.from_map(lambda k: data.iloc[ends[k] : ends[k + 1]], range(count), meta=data.iloc[:0])


def assert_same(fit, counts, data=DATA):
    whole = fit(data)
    for count in counts:
        model = fit(split(count, data))
        assert (model.terms, model.nobs) == (whole.terms, whole.nobs)
        assert_array_equal(model.selection_path, whole.selection_path)
        assert_allclose(model.risk, whole.risk, rtol=1e-8)
        # A level of none but rows without weight is unseen.
        assert_allclose(model.predict(data, unseen="zero"), whole.predict(data, unseen="zero"), rtol=1e-6, atol=1e-7)
    return model, whole


@each_family
def test_every_family(case, counts):
    if case.name.startswith(REFUSED):
        with pytest.raises(ValueError, match="cannot be fitted on partitions"):
            case.fit(dd.from_map(lambda k: pytest.fail("a pass was made"), [0], meta=DATA.iloc[:0]))
    else:
        assert_same(lambda data: case.fit(data, ADDITIVE + " + town", weights="w", mstop=8), counts)


@each_learner
@pytest.mark.parametrize(("response", "family"), [("real", "Gaussian"), ("count", "Poisson")])
def test_every_learner(case, response, family, counts):
    if case.df is None or any(
        name in case.term for name in ("FP(", "poly(", "brad(", "buser(", "%O%", "bkernel(", "bsignal(")
    ):
        with pytest.raises(mb.FormulaError, match="n partitions"):
            case.fit(split(2))
    else:
        assert_same(lambda data: case.fit(data, response, family=family, weights="w", mstop=4), counts)


@pytest.mark.parametrize(
    ("response", "family", "count"), [("real", "Gaussian", 100), ("binary", "Binomial", 30), ("real", "Laplace", 30)]
)
def test_columns_transforms_and_many_partitions(response, family, count):
    assert (split(count).map_partitions(len).compute() == 0).any()
    formula = f"{response} ~ scale(x) * g + I(z - mean(z)) + cut(v, 3) + town + standardize(v) + day + offset(v / 9)"
    model, whole = assert_same(lambda data: as_in_r.glmboost(formula, data, family=family, mstop=10), [1, count])
    assert_allclose(model.coef(), whole.coef(), rtol=1e-6, atol=1e-12)
    assert_allclose(model.explain(DATA[:5]), whole.explain(DATA[:5]), atol=1e-7)


@pytest.mark.parametrize(("response", "family"), [("real", "Gaussian"), ("count", "NBinomial")])
def test_tuning_patience_and_more_steps(response, family):
    def fit(data, **arguments):
        return as_in_r.gamboost(f"{response} ~ x + z + g", data, family=family, **arguments)

    model, whole = assert_same(lambda data: fit(data, mstop="cv", folds="fold", weights="w", max_mstop=30), [3])
    assert_allclose(model.cv.risk, whole.cv.risk, rtol=1e-8)
    assert_allclose(mb.cvrisk(model, "fold", max_mstop=3).risk, whole.cv.risk.iloc[:, :4], rtol=1e-8)
    assert_allclose(model[model.mstop + 3].risk, whole[whole.mstop + 3].risk, rtol=1e-8)
    model, whole = assert_same(lambda data: fit(data, oobweights="out", patience=3, nu="auto", mstop=20), [3])
    assert_allclose(model.oob_risk, whole.oob_risk, rtol=1e-8)


@pytest.mark.parametrize(
    ("response", "family", "nu"),
    [
        ("binary", "Binomial", 0.5),
        ("count", "NBinomial", 0.5),
        ("label", "Multinomial", 0.5),
        ("label", "Multinomial", "auto"),
    ],
)
def test_learners_that_cannot_win_are_not_asked(response, family, nu, monkeypatch):
    data, asked, scores = DATA.assign(twin=DATA.x, near=DATA.x + 1e-7 * DATA.v), [], PartitionSums.scores

    def counting(self, state, learners, *rest):
        asked.extend([len(learners)] * bool(rest))
        return scores(self, state, learners, *rest)

    monkeypatch.setattr(PartitionSums, "scores", counting)
    formula = f"{response} ~ x + twin + near + z + g + v + day + town"
    assert_same(lambda rows: as_in_r.gamboost(formula, rows, family=family, weights="w", nu=nu, mstop=25), [2], data)
    assert min(asked) < asked[0] == 8


def test_a_stretch_of_steps_takes_few_round_trips(monkeypatch):
    trips, exchange = [], Cluster.exchange
    monkeypatch.setattr(Cluster, "exchange", lambda *arguments: trips.append(1) or exchange(*arguments))
    assert_same(lambda rows: mb.glmboost("binary ~ x + z + g", rows, family="binomial", weights="w", mstop=200), [2])
    assert len(trips) < 40


@pytest.mark.parametrize("groups", [None, "day"])
def test_the_default_folds_do_not_depend_on_the_partitions(groups):
    risks = [as_in_r.gamboost("real ~ x", split(count), mstop="cv", groups=groups).cv.risk for count in (1, 7)]
    assert len(risks[0]) == 10
    assert_allclose(*risks, rtol=1e-8)


@pytest.mark.parametrize(("response", "family"), [("real", "Gaussian"), ("count", "Poisson")])
@pytest.mark.parametrize(
    "terms",
    [
        "bbs(turn, cyclic = TRUE)",
        "bols(day, x, df = 1.5)",
        "bols(size) + bols(nearly) + brandom(unit)",
        "size + brandom(unit) + brandom(unit, by = x)",
        "unit + x",
    ],
)
def test_defaults_that_depend_on_all_rows(terms, response, family):
    unit = np.arange(240) % 40
    data = DATA.assign(turn=np.arange(240) * 77 % 240 * 1.5, unit=pd.Categorical(unit), size=np.sin(unit))
    data["nearly"] = np.cos(unit) * np.where(data.index == 200, 0.9, 1)
    formula = f"{response} ~ {terms}"
    assert_same(lambda rows: as_in_r.gamboost(formula, rows, family=family, weights="w", mstop=6), [3], data)


def test_a_saved_model_holds_none_of_the_rows_that_described_it(tmp_path):
    assert_no_rows(as_in_r.gamboost("real ~ x + bols(v) + g", split(7), mstop=5), DATA, tmp_path / "m")


def test_unknown_categories_and_very_many_levels():
    data = DATA.assign(g=DATA.g.astype(str))
    assert_allclose(
        as_in_r.glmboost("real ~ g", split(7, data).astype({"g": "category"}), mstop=2000).fitted().compute(),
        data.groupby("g").real.transform("mean"),
    )
    wide = frame(3000).assign(id=np.arange(3000) % 1200)
    assert_allclose(
        *(
            as_in_r.gamboost("real ~ x + brandom(factor(id), df = 50)", rows, mstop=20).risk
            for rows in (wide, split(3, wide))
        )
    )


@pytest.mark.parametrize(
    ("response", "family"), [("real", "Gaussian"), ("label", "Multinomial"), ("cbind(hits, misses)", "Binomial")]
)
def test_answers_are_lazy_and_the_model_is_ordinary(response, family, tmp_path):
    model, whole = assert_same(
        lambda data: as_in_r.gamboost(f"{response} ~ x + z + g", data, family=family, weights="w", mstop=9), [7]
    )
    lazy = model.fitted("response")
    assert dask.is_dask_collection(lazy)
    assert_allclose(lazy.compute(), whole.predict(DATA, "response"), rtol=1e-6)
    assert_allclose(whole.predict(split(7)).compute(), whole.predict(DATA))
    pd.testing.assert_series_equal(model.score(), whole.score().drop(["auc", "gini"], errors="ignore"))
    model.save(tmp_path / "model")
    loaded = mb.load(tmp_path / "model")
    pd.testing.assert_frame_equal(loaded.partial_effect("x"), whole.partial_effect("x"))
    assert loaded.plot().axes and "Partitions:" in str(loaded.summary())
    with pytest.raises(mb.DataError, match="fit a sample in memory"):
        model.resid()


@pytest.mark.parametrize(
    ("formula", "arguments"),
    [
        ("real ~ bs(x, df = 4)", {}),
        ("real ~ bbs(x, knots = quantile(x, c(0.3, 0.6)))", {}),
        ("real ~ (x | v)", {}),
        ("real ~ center(as.numeric(g))", {}),
        ("real ~ factor(hits > 1, labels = c('a', 'b'))", {}),
        ("real ~ x + z", {"mandatory": "x"}),
        ("real ~ x", {"weights": np.ones(240)}),
        ("real ~ x", {"na_action": "keep"}),
        ("real ~ x", {"mstop": "cv", "folds": "bootstrap"}),
        ("real ~ x", {"baselearner": "btree"}),
    ],
)
def test_what_cannot_be_done_is_refused_before_any_pass(formula, arguments):
    with pytest.raises(ValueError, match="partitions|Dask"):
        as_in_r.gamboost(
            formula,
            dd.from_map(lambda k: pytest.fail("a pass was made"), [0], meta=DATA.iloc[:0]),
            env=ENV,
            **arguments,
        )


def test_sorted_partitions_that_differ_from_the_whole():
    data = DATA.sort_values("x").assign(id=np.arange(240) // 20, z=lambda d: d.z.mask(d.x < -0.8))
    formula = "real ~ bols(center(x), intercept = FALSE) + bols(cut(id, c(2, 6, 11))) + bols(z)"
    risks = [as_in_r.gamboost(formula, rows, mstop=9, na_action="omit").risk for rows in (data, split(30, data))]
    assert_allclose(*risks, rtol=1e-8)
    model = as_in_r.gamboost("amount ~ bols(x) + bols(z)", split(30, data), groups="id", mstop=200, na_action="omit")
    assert len(mb.cvrisk(model, np.int64(10), max_mstop=2).risk) == 10
    pd.testing.assert_series_equal(model.score(split(30, data)), model.score(data))
    with pytest.raises(mb.FormulaError, match="depends on other rows"):
        as_in_r.gamboost("real ~ mine(x)", split(3, data), env={"mine": lambda x: x - x.mean()})


def test_other_functions_say_what_takes_a_dask_frame():
    with pytest.raises(mb.DataError, match="Only gamboost, glmboost"):
        as_in_r.likboost("real ~ x", split(2))


@pytest.mark.parametrize(
    ("fit", "terms"), [(as_in_r.gamboost, "bbs(x, lambda = 9) + town + I(scale(v)^2)"), (as_in_r.glmboost, "x + town")]
)
def test_the_unit_of_the_weights_and_rows_without_any_change_nothing(fit, terms):
    idle = DATA.w == 0
    data = DATA.assign(x=DATA.x + 50 * idle, v=DATA.v + 9 * idle, town=DATA.town.mask(idle, "a"), w=730 * DATA.w)
    ours = fit(f"real ~ {terms}", split(7, data.assign(out=5.0 * idle)), weights="w", oobweights="out", mstop=20)
    assert_allclose(ours.predict(DATA), fit(f"real ~ {terms}", DATA[~idle], weights="w", mstop=20).predict(DATA))
    assert_allclose(ours.oob_risk, fit(f"real ~ {terms}", data, weights="w", oobweights=idle, mstop=20).oob_risk)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_the_default_call_drops_the_same_terms(family):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(600, 6))).add_prefix("v").assign(fold=np.arange(600) % 3)
    data["y"] = 3 * data.v0 + rng.logistic(size=600)
    data["y"] = data.y > 0 if family == "binomial" else data.y
    model, whole = (mb.glmboost("y ~ .", rows, family=family, folds="fold") for rows in (split(2, data), data))
    assert "Dropped" in model.summary().as_text() and model.selected == whole.selected
    assert_allclose(model[model.mstop + 3].coef(), whole[whole.mstop + 3].coef(), atol=1e-5)


def test_the_default_call_makes_its_own_folds():
    model = mb.gamboost("real ~ x + z + g", split(3))
    assert model.score()["r2"] == pytest.approx(mb.gamboost("real ~ x + z + g", DATA).score()["r2"], abs=0.03)

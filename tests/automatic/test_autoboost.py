"""The promises of autoboost."""

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mboost_py as mb
from mboost_py.automatic import fold_model
from mboost_py.estimators import BoostClassifier, BoostRegressor
from support import families, learners
from support.recorded import ignoring_boost_warnings


def table(n, seed=0):
    rng = np.random.default_rng(seed)
    a, b, skewed = rng.uniform(-2, 2, n), rng.uniform(-2, 2, n), rng.lognormal(0, 2, n)
    g, gap, days = rng.integers(3, size=n), rng.random(n) < 0.2, rng.integers(1000, size=n)
    truth = np.sin(2 * a) + a * b + np.log(skewed) / 2 + (g == 1) + 2 * gap + (days > 500)
    return pd.DataFrame(
        {
            "y": truth + rng.normal(0, 0.5, n),
            "a": a,
            "b": b,
            "skewed": skewed,
            "g": np.array(["p", "q", "r"])[g],
            "patchy": np.where(gap, np.nan, rng.normal(size=n)),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"),
        }
    )


DATA, NEW = table(2000), table(1000, seed=1)


@pytest.fixture(scope="module")
def model():
    return mb.autoboost("y ~ .", DATA)


def drawn(ax, gid):
    return [artist for artist in ax.get_children() if artist.get_gid() == gid]


def test_it_finds_curves_gaps_and_the_pair(model):
    found = [*DATA.columns[1:], "a:b"]
    assert model.terms[: len(found)] == found and model.varimp()["share"].drop(found).sum() < 0.005
    assert np.std(NEW["y"] - model.predict(NEW)) < 0.58
    assert model.varimp()["share"].idxmax() == "a:b"
    assert_allclose(np.diff(model.partial_effect("patchy", {"patchy": [0, np.nan]})["effect"]), 2, atol=0.15)
    assert "(pairs)" in model.summary().as_text()


def test_terms_are_centred_and_add_up(model):
    terms = model.predict(which=model.terms)
    assert_allclose(terms.mean(), 0, atol=1e-12)
    assert_allclose(model.start + terms.sum(axis=1), model.fitted())
    assert_allclose(model.resid(), DATA["y"] - model.fitted())


def test_a_pair_holds_only_what_the_curves_cannot(model):
    pair = model.predict(which="a:b").squeeze()
    for name in "ab":
        assert pair.groupby(pd.qcut(DATA[name], 5), observed=True).mean().abs().max() < 0.04
    assert np.abs(model.predict(which="a").squeeze() - np.sin(2 * DATA["a"])).mean() < 0.1


def test_new_data_never_fail_or_fly_off(model):
    wild = NEW[:3].assign(a=[1e300, np.inf, np.nan], g=["new", None, "p"], day=pd.Timestamp("2200-01-01"))
    terms = model.predict(wild, which=["a", "g", "day", "a:b"])
    edges = model.predict({"a": [DATA["a"].max()], "day": [DATA["day"].max()]}, which=["a", "day"])
    assert_array_equal(terms["a"], [edges["a"].item()] * 2 + [0])
    assert_array_equal(terms["day"], edges["day"].item())
    assert terms["g"].tolist()[:2] == [0, 0] and terms["a:b"][2] == 0
    assert np.isfinite(model.predict(wild)).all()


@pytest.mark.parametrize("family", ["gaussian", mb.QuantReg(0.8)], ids=str)
def test_units_do_not_matter(family):
    def rescaled(rows):
        return rows.assign(y=1e6 * rows["y"] + 5, a=1e-7 * rows["a"], skewed=3 * rows["skewed"] - 40)

    one, other = (mb.autoboost("y ~ a + b + skewed", rows[:500], family=family) for rows in (DATA, rescaled(DATA)))
    assert_allclose(other.predict(rescaled(NEW)), 1e6 * one.predict(NEW) + 5, atol=100)


@pytest.mark.parametrize("seed", range(4))
def test_pure_noise_gives_a_nearly_flat_model_without_pairs(seed):
    rows = DATA[:600].assign(y=np.random.default_rng(100 + seed).normal(size=600))
    model = mb.autoboost("y ~ .", rows, seed=seed)
    assert model.terms == list(DATA.columns[1:])
    assert model.predict(NEW).std() < 0.12


@pytest.mark.parametrize(
    ("response", "family"),
    [
        ("real", mb.Gaussian),
        ("binary", mb.Binomial),
        ("event", mb.Binomial),
        ("cbind(hits, misses)", mb.Binomial),
        ("label", mb.Multinomial),
        ("grade", mb.PropOdds),
        ("Surv(time, event)", mb.CoxPH),
    ],
)
def test_the_family_follows_the_response(response, family):
    assert type(mb.autoboost(f"{response} ~ x", families.simulated(), interactions=0).family) is family


@pytest.mark.parametrize("case", families.CASES, ids=lambda case: case.name)
def test_every_family_learns_the_signal_and_is_saved(case, tmp_path):
    rows = families.simulated(500)
    with ignoring_boost_warnings():
        model = mb.autoboost(case.formula("x + z"), rows, family=case.make(), interactions=0)
        model.save(tmp_path / "model")
        loaded = mb.load(tmp_path / "model", family=model.family)
        assert_array_equal(loaded.predict(rows, "response"), model.fitted("response"))
    link = pd.DataFrame(model.fitted()).iloc[:, 0]
    assert abs(np.corrcoef(link, rows["x"])[0, 1]) > 0.8


@pytest.mark.parametrize("term", [learners.CASES[i].term for i in (3, 6, 8, 22, 24, 29, 31)])
def test_a_written_learner_is_used_as_written(term, tmp_path):
    rows = learners.frame().assign(real=lambda d: d["real"] + 2 * (d["region"] == "r1"))
    model = mb.autoboost(f"real ~ {term} + z", rows, env=learners.ENV, interactions=0)
    assert model.selected[0] == term
    model.save(tmp_path / "model", data=True)
    assert_array_equal(mb.load(tmp_path / "model", env=learners.ENV).fitted(), model.fitted())
    with ignoring_boost_warnings():
        assert np.isfinite(model.predict(rows.assign(x=np.nan, g="new", region="new"))).all()


def test_a_written_line_stays_a_line():
    effect = mb.autoboost("y ~ bols(a) + g", DATA).partial_effect("a")["effect"]
    assert_allclose(np.diff(effect, 2), 0, atol=1e-12)


def test_monotone_holds_for_the_whole_prediction():
    model = mb.autoboost("y ~ .", DATA[:700], monotone={"a": "increasing", "skewed": "increasing"})
    for row in range(5):
        along = model.predict(NEW.loc[[row] * 300].assign(a=np.linspace(-3, 3, 300)))
        assert (np.diff(along) >= -1e-12).all()
    assert model.varimp()["share"].idxmax() == "skewed"


def test_interactions_can_be_limited_or_listed():
    rows = DATA[:700]
    assert mb.autoboost("y ~ a + b + g", rows, interactions=0).terms == ["a", "b", "g"]
    assert mb.autoboost("y ~ a + b + g", rows, interactions=1).terms[3:] == ["a:b"]
    assert set(mb.autoboost("y ~ a + b + g", rows, interactions=[("b", "a"), "a:g"]).terms[3:]) == {"a:b", "a:g"}


def test_what_is_of_no_use_is_left_out_with_a_warning():
    n = 200
    junk = {
        "customer_id": np.random.default_rng(0).permutation(n) * 7,
        "remark": [f"remark {i}" for i in range(n)],
        "same": 1,
        "empty": np.nan,
        "lists": [[1]] * n,
    }
    with pytest.warns(mb.BoostWarning) as said:
        model = mb.autoboost(
            "y ~ .", DATA[:n].assign(**junk, b=np.where(np.arange(n) < 3, np.inf, DATA["b"][:n])), interactions=0
        )
    assert [name for name in model.terms if not name.endswith("(day)")] == list(DATA.columns[1:])
    assert all(any(name in str(warning.message) for warning in said) for name in junk)


def test_a_leak_is_pointed_out():
    with pytest.warns(mb.BoostWarning, match="'total' alone almost determines"):
        mb.autoboost("y ~ a + total", DATA[:100].assign(total=np.exp(DATA["y"])), interactions=0)


def test_a_factor_of_thousands_of_levels():
    rng = np.random.default_rng(0)
    effect, level = rng.normal(size=3000), rng.integers(3000, size=15_000)
    model = mb.autoboost("y ~ g", {"y": effect[level] + rng.normal(size=15_000), "g": pd.Categorical(level)})
    assert np.corrcoef(model.predict({"g": np.arange(3000)}), effect)[0, 1] > 0.87


def test_groups_stay_together(monkeypatch):
    seen, first = [], fold_model.FoldModel.__init__
    monkeypatch.setattr(
        fold_model.FoldModel,
        "__init__",
        lambda self, problem, w, *rest: seen.append(w) or first(self, problem, w, *rest),
    )
    groups = np.arange(300) % 30
    mb.autoboost("y ~ a", DATA[:300], groups=groups)
    assert len(seen) >= 8 and all((pd.Series(w).groupby(groups).nunique() == 1).all() for w in seen)


def test_weights_and_offsets():
    rows, used = DATA[:400], np.arange(400) % 4 > 0
    spoilt = rows.assign(y=rows["y"].where(used, 1e6), a=rows["a"].where(used, 50))
    assert_allclose(
        mb.autoboost("y ~ a + g", spoilt, weights=used).predict(NEW), mb.autoboost("y ~ a + g", rows[used]).predict(NEW)
    )
    shifted = mb.autoboost("I(y + 9 * b) ~ a + g + offset(9 * b)", rows)
    assert_allclose(shifted.predict(NEW) - 9 * NEW["b"], mb.autoboost("y ~ a + g", rows).predict(NEW), atol=1e-6)


@pytest.mark.parametrize("backend", ["threading", "multiprocessing"])
def test_the_result_does_not_depend_on_the_workers(backend):
    rows = table(7000)[["y", "a", "b", "g"]]
    with joblib.parallel_config(backend):
        assert_array_equal(*(mb.autoboost("y ~ .", rows, interactions=0, n_jobs=n).fitted() for n in (1, 2)))


def test_curves_are_drawn_over_a_histogram_with_a_mark_for_the_gap(model, tmp_path):
    (ax,) = model.plot("patchy").axes
    assert len(drawn(ax, "histogram")) == 1
    assert drawn(ax, "gap")[0].get_ydata()[0] == model.predict({"patchy": [np.nan]}, which="patchy").squeeze()
    assert not drawn(model.plot("a").axes[0], "gap")
    model.save(tmp_path / "model")
    assert len(mb.load(tmp_path / "model").plot().axes) == len(model.plot().axes) == min(len(model.selected), 12)


def test_the_estimators_take_gaps():
    x, y = DATA[["a", "patchy"]].to_numpy()[:500], DATA["y"][:500]
    regressor = BoostRegressor(method="autoboost").fit(x, y)
    assert_allclose(regressor.predict(x), mb.autoboost("y ~ a + patchy", DATA[:500]).fitted())
    assert_allclose(regressor.feature_importances_.sum(), 1)
    assert BoostClassifier(method="autoboost").fit(x, y > 1).score(x, y > 1) > 0.6


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"data": DATA[:9]}, "at least 10 rows"),
        ({"formula": "I(y > 99) ~ a"}, "two"),
        ({"formula": "I(0 * y + 2) ~ a"}, "nothing to fit"),
        ({"monotone": {"aa": "increasing"}}, "monotone names 'aa'.*Did you mean 'a'"),
        ({"monotone": {"a": "up"}}, "direction of 'a'"),
        ({"monotone": {"g": "increasing"}}, "no order"),
        ({"monotone": {"a": "increasing"}, "interactions": [("a", "b")]}, "cannot be in an interaction"),
        ({"monotone": {"a": "increasing"}, "formula": "y ~ a + bols(a, b)"}, "uses it too"),
        ({"interactions": [("a", "z")]}, "interactions names 'z'"),
        ({"interactions": ["a"]}, "must list pairs"),
        ({"interactions": -1}, "whole number"),
    ],
)
def test_bad_input_is_named(arguments, said):
    with ignoring_boost_warnings(), pytest.raises(ValueError, match=said):
        mb.autoboost(**{"formula": "y ~ .", "data": DATA[:100]} | arguments)


@pytest.mark.parametrize("function", [mb.cvrisk, mb.stabsel, mb.confint, mb.deselect, mb.probing])
def test_what_needs_a_path_is_refused(model, function):
    with pytest.raises(ValueError, match="autoboost averages"):
        function(model)

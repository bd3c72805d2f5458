import itertools

import numpy as np
import pandas as pd
import pytest

import mboost_py as mb
from support import as_in_r
from support.recorded import load_value

DATA = mb.datasets.load("gbsg2").assign(
    grp=lambda d: (d["age"] % 6).astype("category"), h=lambda d: d["horTh"] == "yes"
)
UNIVARIATE = 'partykit::ctree_control(maxdepth = 3, testtype = "Univariate", mincriterion = 0.2)'
RISKS = load_value("tree-risks")


@pytest.mark.parametrize(
    "term, weights, risk",
    [  # recorded from R mboost after 30 steps
        ("btree(grp, tgrade, age, pnodes)", None, RISKS["plain"]),
        ("btree(grp, tgrade, age, pnodes)", np.resize([1, 2, 0, 3], len(DATA)), RISKS["weighted"]),
        ("btree(grp, tgrade, age, pnodes, tree_controls = partykit::ctree_control(maxdepth = 3))", None, RISKS["deep"]),
        (f"btree(grp, age, pnodes, tree_controls = {UNIVARIATE})", None, RISKS["univariate"]),
        ("btree(age, pnodes, by = h)", None, RISKS["by"]),
        ("btree(grp, tgrade, age, pnodes, menostat, max_depth = 2)", None, RISKS["max_depth"]),
    ],
)
def test_factors_weights_and_controls_agree_with_r(term, weights, risk):
    assert as_in_r.gamboost(f"time ~ {term}", DATA, mstop=30, weights=weights, resample="cases").risk[
        -1
    ] == pytest.approx(risk, rel=1e-10)


def test_many_levels_get_the_best_subset():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"g": pd.Categorical(np.arange(240) % 12), "y": rng.normal(size=240)})
    means = data.groupby("g", observed=True)["y"].mean().to_numpy() - data["y"].mean()
    subsets = (list(s) for k in range(1, 7) for s in itertools.combinations(range(12), k))
    best = max(20 * means[s].sum() ** 2 * (1 / len(s) + 1 / (12 - len(s))) for s in subsets)
    assert -np.diff(as_in_r.gamboost("y ~ btree(g)", data, mstop=1, nu=1).risk) == pytest.approx(best)


@pytest.mark.parametrize("variable", ["age", "grp"])
def test_the_effect_is_the_partial_dependence(variable):
    w = np.resize([1, 2, 0, 3], len(DATA))
    model = as_in_r.blackboost("time ~ age + grp + pnodes + tgrade", DATA, weights=w, max_depth=3)
    table = model.partial_effect(variable, n=5)
    want = [np.average(model.predict(DATA.assign(**{variable: x})), weights=w) - model.start for x in table[variable]]
    assert list(table) == [variable, "effect"]
    np.testing.assert_allclose(table["effect"], want)


def test_plots_have_steps_and_skip_unused_variables():
    model = as_in_r.blackboost("I(age > 50) ~ age + pnodes + estrec", DATA)
    (ax,) = model.plot().axes
    assert (
        ax.get_xlabel() == "age"
        and "steps" in next(line for line in ax.lines if len(line.get_xdata()) > 2).get_drawstyle()
    )
    assert [ax.get_xlabel() for ax in model.plot_effects("pnodes").axes] == ["pnodes"]


def test_bare_variables_can_be_trees():
    assert as_in_r.gamboost("time ~ age + grp", DATA, baselearner="btree").terms == ["btree(age)", "btree(grp)"]


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: as_in_r.blackboost("time ~ bbs(age)", DATA), "plain variables"),
        (lambda: as_in_r.blackboost("time ~ age", DATA, max_depth=0), "max_depth"),
        (lambda: as_in_r.gamboost("time ~ btree(age, by = pnodes)", DATA), "0 or 1"),
        (lambda: as_in_r.gamboost("time ~ btree(poly(age, 2))", DATA), "one column"),
        (lambda: as_in_r.blackboost("time ~ age", DATA).aic(), "cvrisk"),
        (lambda: as_in_r.blackboost("time ~ age", DATA).coef(0), "no coefficients"),
        (lambda: as_in_r.blackboost("time ~ grp", DATA).predict({"grp": [9]}), "not seen"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()

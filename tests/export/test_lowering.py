"""A model's graph is small, its own functions are accurate, and what has no graph is refused by name."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import special

import mboost_py as mb
from mboost_py.export import elementary
from mboost_py.export import graph as g
from mboost_py.export.lowering import graph_of
from support import as_in_r, distributions, learners
from support.graphs import evaluate

pytestmark = pytest.mark.filterwarnings("ignore::mboost_py.BoostWarning")

DATA = learners.frame()


def kinds_of_node(model):
    return Counter(type(node) for node in g.in_order(graph_of(model._model).outputs.values()))


@pytest.mark.parametrize(("fit", "term"), [(as_in_r.glmboost, "id"), (as_in_r.gamboost, "brandom(id)")])
def test_a_factor_of_many_levels_is_one_table(fit, term):
    codes = np.arange(3000)
    data = pd.DataFrame({"id": pd.Categorical([f"id{k}" for k in codes]), "y": np.sin(codes)})
    kinds = kinds_of_node(fit(f"y ~ {term}", data, mstop=20))
    assert kinds[g.ReadLabel] == kinds[g.LookUp] == 1
    assert kinds.total() < 12


def test_the_stumps_of_a_variable_are_one_table():
    kinds = kinds_of_node(as_in_r.gamboost("real ~ btree(x)", DATA, mstop=30))
    assert kinds[g.FindBin] == kinds[g.LookUp] == 1


def test_a_graph_reads_only_the_columns_of_selected_terms_and_knows_their_kinds():
    model = as_in_r.gamboost("real ~ bols(x, g, on, day) + bols(z)", DATA, mstop=1)
    assert graph_of(model._model).columns == {"x": "number", "g": "text", "on": "logical", "day": "datetime"}


@pytest.mark.parametrize(
    ("function", "exact", "x"),
    [
        (elementary.normal_cdf, special.ndtr, np.linspace(-37, 9, 999)),
        (elementary.normal_quantile, special.ndtri, np.r_[np.geomspace(1e-300, 0.49, 999), 0.5, 0.7, 1 - 1e-12]),
        (elementary.gamma, special.gamma, np.geomspace(1e-3, 100, 99)),
        (elementary.expm1, np.expm1, np.geomspace(1e-20, 100, 99)),
        (elementary.log1p, np.log1p, np.geomspace(1e-20, 100, 99)),
        (elementary.arccos, np.arccos, np.linspace(-1.5, 1.5, 25)),
        (elementary.rounded, np.round, np.arange(-5, 5, 0.25)),
    ],
)
def test_the_functions_that_a_graph_lacks(function, exact, x):
    found = evaluate(g.Graph({}, {"y": function(g.ReadNumber("x"))}), pd.DataFrame({"x": x}))["y"]
    with np.errstate(invalid="ignore"):
        np.testing.assert_allclose(found, exact(x), rtol=1e-10)


def _of(term, **arguments):
    return learners.Case(term).fit(**arguments)


OWN_RESPONSE = mb.Family(lambda y, f, w: y - f, loss=lambda y, f: (y - f) ** 2 / 2, response=np.exp, name="mine")
MATRIX = {"real": DATA.real, "m": DATA[["x", "z"]].to_numpy()}


@pytest.mark.parametrize(
    ("fit", "arguments", "message"),
    [
        (lambda: _of("bols(halved(x))"), {}, r"halved\(\) is your own Python function. Write it"),
        (lambda: _of("wave(x, period = 4)"), {}, r"custom learner wave\(\) of 'x'"),
        (lambda: _of("bols(x)", family=OWN_RESPONSE), {}, "response of .*mine.* type='link'"),
        (lambda: _of("bols(m)", data=MATRIX), {}, "'m' cannot be exported, since it is a matrix"),
        (lambda: _of("bols(x)", offset=DATA.z.to_numpy()), {}, "offset .* was an array. Make it a column"),
        (lambda: _of("bols(I(x %in% abs(x)))"), {}, "depends on the other rows"),
        (lambda: _of("bols(interaction(round(x), g))"), {}, r"Wrap its numbers in factor\(\)"),
        (lambda: _of("bols(I(C(round(z)) == '2'))"), {}, r"C\(round\(z\)\) cannot be exported"),
        (lambda: distributions.Case(mb.BCCG(), "amount").fit(), {"type": "mean"}, "mean of BCCG.*type='response'"),
        (lambda: _of("bols(x)"), {"type": "class"}, "predicts no classes"),
        (lambda: _of("bols(x)"), {"type": "mean"}, "type cannot be .mean."),
        (lambda: _of("bols(x)"), {"times": [1]}, "gives no survival curves"),
        (lambda: _of("bols(x)"), {"times": [1], "type": "link"}, "Leave out type"),
        (lambda: _of("bols(x)", response="Surv(time, event)", family="coxph"), {"times": [-1]}, "cannot be negative"),
    ],
)
def test_what_cannot_be_exported_is_refused_by_name(fit, arguments, message):
    model = fit()
    with pytest.raises(ValueError, match=message):
        model.scorer(**arguments)


@pytest.mark.parametrize("value", [2, -1, 0.5, np.inf])
def test_a_logical_that_is_neither_0_nor_1_has_no_prediction(value):
    assert np.isnan(_of("bols(on)").scorer()({"on": value}))


def test_an_onnx_model_says_what_it_predicts():
    model = as_in_r.glmboost("low ~ age", mb.datasets.load("birthwt"), family="binomial")
    exported = model.to_onnx(type="link")
    facts = {entry.key: entry.value for entry in exported.metadata_props}
    assert facts == {"response": "low", "family": "Binomial()", "type": "link", "event": "low = yes"}
    assert "event: low = yes" in exported.doc_string
    curves = _of("bols(x)", response="Surv(time, event)", family="coxph").to_onnx(times=[0.5, 1.5])
    assert "type: survival\ntimes: 0.5, 1.5" in curves.doc_string

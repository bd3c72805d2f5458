"""NumPy, the scorer, ONNX, SQLite, DuckDB and PostgreSQL all give what `predict` gives, for every kind of model."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from statsmodels.genmod import families as glm

import mboost_py as mb
from mboost_py.export import graph as g
from mboost_py.export.lowering import explained_graph, graph_of
from mboost_py.export.onnx_model import to_onnx
from mboost_py.export.scorer import scorer
from mboost_py.export.sql import to_sql
from support import as_in_r, distributions, families, learners, saved
from support.databases import DIALECTS
from support.exports import assert_same, by_reference, by_scorer, every_export, in_onnx, or_nan

pytestmark = pytest.mark.filterwarnings("ignore::mboost_py.BoostWarning")

COLUMNS = ["x", "z", "v", "g", "region", "dose", "on", "day", "span", "k", "code", "site", "amount", "share"]
SMALL = "bols(x) + bols(g)"


def frame(n, seed):
    data, rng = learners.frame(n, seed), np.random.default_rng(seed + 2)
    span = pd.to_timedelta(rng.integers(1, 500, n), "h")
    return data.assign(span=span, k=np.arange(n) % 4, code=pd.Categorical(np.resize([0.1, 7, 2.5], n)))


def new_rows():
    """Rows of training, which lie on cuts; rows out of range; a gap in each column; and rows that are refused."""
    rows = pd.concat([DATA[:12], frame(24, 5)], ignore_index=True)[COLUMNS]
    rows = rows.astype(dict.fromkeys(["g", "region", "dose", "on", "site"], object) | {"k": float, "code": float})
    rows.loc[12:14, ["x", "z"]] *= 4
    rows.loc[15, ["g", "day"]] = " B", pd.Timestamp("2024-02-29 06:00")
    for i, column in enumerate(COLUMNS):
        rows.loc[16 + i, column] = None
    rows.loc[33, ["g", "k", "site"]] = "zzz", 9, "east"
    rows.loc[32, ["x", "g"]] = np.nan, "new"
    rows.loc[34, ["region", "dose", "code", "v"]] = "new", "new", 3, -1
    rows.loc[35, "x"] = np.inf
    return rows


DATA = frame(120, 0)
GAPPY = DATA.assign(**{name: DATA[name].mask(DATA.index % 7 == i) for i, name in enumerate(["x", "g", "dose"])})
ROWS, DOUBTFUL = new_rows(), 4


@pytest.fixture(scope="module")
def loaded(databases):
    for database in databases.values():
        database.load(ROWS)
    return databases


def predicted(model, type="response", times=None):
    if times is None:
        return or_nan(lambda rows: model.predict(rows, type=type), ROWS, DOUBTFUL)
    curves = model.cumulative_incidence if isinstance(model.family, mb.FineGray) else model.survival
    return or_nan(lambda rows: curves(rows, times).T, ROWS, DOUBTFUL)


def check_all_at_once(databases, cases, dialects=DIALECTS):
    """Hold every export to `predict` for some models, each with its arguments, as one graph. That saves much time."""
    columns, outputs, labels, expected = {}, {}, {}, {}
    for name, (model, *arguments) in cases.items():
        graph, table = graph_of(model._model, *arguments), predicted(model, *arguments)
        columns |= graph.columns
        for (output, node), column in zip(graph.outputs.items(), table, strict=True):
            key = f"out{len(outputs)}"
            outputs[key], expected[key] = node, (f"{name}, {arguments}, {output}", table[column])
            labels |= {key: graph.labels[output]} if graph.labels else {}
    graph = g.Graph(columns, outputs, labels)
    found = {"NumPy": by_reference(graph, ROWS), "scorer": by_scorer(scorer(graph), ROWS)}
    found["ONNX"] = in_onnx(to_onnx(graph), ROWS)
    found |= {dialect: databases[dialect].query(to_sql(graph, "data", dialect)) for dialect in dialects}
    for export, table in found.items():
        for key, (name, own) in expected.items():
            assert_same(table[key], own, f"{export}: {name}")


def reopened(model, folder):
    model.save(folder / "model")
    return mb.load(folder / "model")


BUILT_IN = [case for case in learners.CASES if "halved" not in case.term and "wave" not in case.term]
BUILT_IN += map(
    learners.Case,
    [
        "bols(poly(x, 2), C(g, Sum), cut(z, 3))",
        "brad(x, z, knots = 4, df = 3.5, args = list(smoothness = 10))",
        "brad(x, z, knots = 4, df = 3.5, args = list(smoothness = 0.05))",
        "bbs(span, knots = 3)",
        "brandom(factor(k), df = 2)",
        "bols(code, on)",
        "btree(log(v), region, max_depth = 3)",
    ],
)


@pytest.mark.parametrize("gaps", [False, True], ids=["complete", "gaps kept"])
def test_every_learner(loaded, gaps):
    arguments = {"data": GAPPY, "na_action": "keep"} if gaps else {"data": DATA}
    cases = {case.term: (case.fit(mstop=3, **arguments),) for case in BUILT_IN}
    check_all_at_once(loaded, cases, ["postgres"] if gaps else DIALECTS)


@pytest.mark.parametrize("gaps", [False, True], ids=["complete", "gaps kept"])
def test_every_edit(loaded, gaps, tmp_path):
    fit = {"data": GAPPY, "na_action": "keep"} if gaps else {"data": DATA}
    terms = "bbs(x) + bols(x) + bbs(log(v)) + bbs(day) + bols(g) + brandom(region) + bols(dose) + bols(factor(k))"
    curves = as_in_r.gamboost(f"real ~ {terms}", mstop=30, nu=1, **fit)
    joint = as_in_r.gamboost("real ~ bbs(x, by = g) + btree(x, z, g, max_depth = 2) + bols(x, z)", mstop=9, **fit)
    votes = as_in_r.adaboost("label ~ x + z + g", mstop=6, max_depth=2, **fit)
    ends, days = sorted(DATA.x[1:3]), pd.to_datetime(["2020-06-01", "2021-06-01"])  # some new rows lie on these ends
    edited = {
        "levels": curves.edit("g", {"b": 0.4}).edit("region", {"r1": 1}).edit("k", {2: -1}).edit("dose", "increasing"),
        "lines": curves.edit("x", pd.Series([1.0, 2.0], ends)).edit("day", pd.Series([1.0, 0.0], days)),
        "monotone": curves.edit("x", "increasing").edit("v", "decreasing").drop("g").rebalanced(),
        "bands": curves.banded({"x": ends, "v": [2], "day": days, "k": [1]}),
        "interactions": joint.banded({"x": ends, "z": [0]}),
        "votes": votes.banded({"x": ends}).edit("g", {"a": 1}, predictor="low"),
    }
    check_all_at_once(loaded, {name: (reopened(model, tmp_path),) for name, model in edited.items()})


EXPRESSIONS = [
    *("log(v)", "I(-x^2 + z/v - 2^x * +z)", "I(sqrt(v) + abs(x) + exp(z))", "I(log(v, 3) + log2(v) + np.log10(v))"),
    *("floor(log10(10^k))", "I(expm1(x) + log1p(v) + sin(x) + cos(z) + tan(x))", "I(sinh(x) + cosh(z) + tanh(x))"),
    *("I(asin(x/9) + acos(x/7) + atan(z) + asinh(z))", "I(floor(z) + ceiling(x) + trunc(z) + sign(x))"),
    *("I(round(k/2) + round(x, 1) + round(90 * v, digits = -1))", "I(np.square(x) + np.cbrt(z) + np.power(v, x))"),
    *("I(k %% 0.1 + z %% -0.7 + k %/% 0.1 + x %/% 0.3)", "I(pmin(x, z, 0.5) + pmax(x, 0) + clip(z, -1, 1))"),
    *("I(plogis(z) + qlogis(share) + pnorm(3 * z) + qnorm(share^4))", "I(x - mean(x) + as.integer(3 * z))"),
    *("I(x > 0)", "I(x <= z & !on | k == 2)", "I((k != 1) * x + (k >= 2) - (x < 0))", "I(g == 'zzz' | g == 'b')"),
    *("I(dose > 'b')", "I(k %in% c(0, 3, NA))", "I(g %in% c('a', 'zzz'))", "is.na(cut(x, c(-1, 0, 0.5)))"),
    *("ifelse(is.na(x), 0, x)", "ifelse(x > 0, log(v), NA)", "ifelse(on, 'yes', g)", "ifelse(k, 'some', 'none')"),
    *("cut(x, 3)", "cut(k, c(0, 1, 3), include.lowest = TRUE)", "cut(k, 0:3, right = FALSE, include.lowest = TRUE)"),
    *("cut(x, c(-Inf, 0, Inf), labels = FALSE)", "cut(z, quantile(z, c(0, 0.5, 1)), include.lowest = TRUE)"),
    *("factor(k)", "factor(k, levels = c(2, 1, 0), labels = c('p', 'q', 'r'))", "ordered(g)", "factor(code)"),
    *("factor(round(v))", "relevel(g, 'b')", "C(k, Sum)", "interaction(g, on)", "interaction(k, site)"),
    *("as.numeric(dose)", "as.numeric(on)", "as.numeric(factor(k))", "I(day - span)", "I(on * x)"),
    *("scale(x)", "center(z)", "standardize(v)", "poly(x, 3)", "poly(x, z, degree = 2)", "poly(x, 2, raw = TRUE)"),
    *("bs(x, df = 5)", "bs(x, df = 3, degree = 1)", "ns(z, df = 3)", "cr(x, df = 3, constraints = 'center')"),
    *("cc(x, df = 3, constraints = 'center')", "I(cbind(x, z) * v)"),
]


def test_every_function_of_a_formula(loaded):
    fit = {"data": DATA, "mstop": 1, "nu": 1}
    cases = {text: (mb.gamboost(f"real ~ bols({text})", na_action="omit", **fit),) for text in EXPRESSIONS}
    kept = ["log(v)", "cut(x, c(-1, 0, 0.5))", "ifelse(x > 0, log(v), NA)", "bs(z, df = 4)", "interaction(g, on)"]
    cases |= {f"{text}, kept": (mb.gamboost(f"real ~ bols({text})", na_action="keep", **fit),) for text in kept}
    check_all_at_once(loaded, cases)


LINKS = glm.links
MORE_FAMILIES = [
    families.Case("t", lambda: mb.Binomial(link="t", df=3.5), "binary"),
    families.Case("loglog", lambda: mb.Binomial(link="loglog"), "binary"),
    families.Case("inverse", glm.Gamma, "amount"),
    families.Case("inverse squared", glm.InverseGaussian, "amount"),
    families.Case("sqrt", lambda: glm.Poisson(LINKS.Sqrt()), "count"),
    families.Case("power", lambda: glm.Tweedie(LINKS.Power(0.25), var_power=1.5), "count"),
    families.Case("logc", lambda: glm.Binomial(LINKS.LogC(), check_link=False), "rare"),
    families.Case("nbinom", lambda: glm.NegativeBinomial(LINKS.NegativeBinomial(0.5), 0.5), "count"),
    families.Case("own loss", lambda: saved.LOG_COSH, "real"),
    families.Case("strata of numbers", mb.CoxPH, families.SURV, " + strata(k, site)"),
]


def test_every_family(loaded):
    cases = {}
    for case in (*families.CASES, *MORE_FAMILIES):
        model = case.fit(DATA, SMALL, mstop=8, nu="auto" if case in MORE_FAMILIES[2:8] else 0.1)
        cases[case.name] = (model,)
        if model._model.description.levels:
            cases[f"{case.name}, class"] = model, "class"
        if isinstance(model.family, (mb.CoxPH, mb.FineGray, mb.Weibull, mb.Loglog, mb.Lognormal)):
            cases[f"{case.name}, curves"] = model, "response", [0, DATA.time[DATA.event == 1].iloc[0], 2]
    check_all_at_once(loaded, cases)


def test_every_distribution(loaded):
    cases = {}
    for case in distributions.CASES:
        model = case.fit(DATA, mstop=4)
        cases[case.name] = (model,)
        if not isinstance(case.family, mb.BCCG | mb.FamilyLSS):
            cases[f"{case.name}, mean"] = model, "mean"
        if case.response.startswith("Surv"):
            cases[f"{case.name}, curves"] = model, "response", [0, 0.7]
    check_all_at_once(loaded, cases)


RESULTS = {
    "glmboost": lambda: as_in_r.glmboost(
        "count ~ x * g + dose + bs(z, df = 4) + offset(log(v))", DATA, family="poisson", offset=0.5, mstop=30
    ),
    "glmboost, gaps kept": lambda: as_in_r.glmboost("real ~ x * g + z + dose", GAPPY, na_action="keep", mstop=30),
    "blackboost": lambda: as_in_r.blackboost(
        "label ~ x + z + g", GAPPY, family="multinomial", na_action="keep", mstop=3
    ),
    "likboost": lambda: saved.fitted("likboost", DATA),
    "adaboost": lambda: as_in_r.adaboost("label ~ x + z + g", GAPPY, na_action="keep", max_depth=2, mstop=5),
    "distributional": lambda: as_in_r.gamboostLSS(
        "real ~ bbs(x, knots = 2) + bols(g)", DATA, offset={"sigma": "share"}, mstop=9
    ),
    "autoboost": lambda: mb.autoboost("real ~ x + g + on + day", GAPPY, interactions=[("x", "g")]),
}


@pytest.fixture(scope="module", params=RESULTS)
def result(request):
    return RESULTS[request.param]()


def test_every_kind_of_result_before_and_after_saving(loaded, result, tmp_path):
    expected = predicted(result)
    for export, found in every_export(reopened(result, tmp_path), ROWS, loaded):
        assert list(found) == (list(expected) if expected.shape[1] > 1 else ["prediction"])
        assert_same(found, expected, export)
    assert_same(by_scorer(result.scorer(), ROWS), expected)
    assert_same(by_scorer(result.scorer("link"), ROWS), predicted(result, "link"))


@pytest.mark.parametrize("unseen", ["raise", "zero"])
def test_either_policy_for_unseen_levels(result, unseen):
    expected = or_nan(lambda rows: result.predict(rows, type="link", unseen=unseen), ROWS, DOUBTFUL)
    assert_same(by_reference(graph_of(result._model, "link", unseen=unseen), ROWS), expected)


def test_the_shares_are_those_of_explain(result):
    expected, graph = or_nan(result.explain, ROWS, DOUBTFUL), explained_graph(result._model)
    one = result._model.description.response
    names = ["share:" + ":".join(name if isinstance(name, tuple) else (one, name)) for name in expected]
    assert list(graph.outputs) == [*graph_of(result._model).outputs, *names]
    assert_same(by_reference(graph, ROWS)[names], expected)


EDITS = {
    "levels": lambda model: model.edit("g", {"b": 0.4}),
    "points": lambda model: model.edit("x", pd.Series([0.5, -0.2, 0.1], [-0.5, 0, 0.6])),
    "monotone": lambda model: model.edit("x", "decreasing"),
    "dropped": lambda model: model.drop("g"),
    "banded": lambda model: model.banded({"x": [-0.3, DATA.x[0], 0.9]}),
    "rebalanced": lambda model: model.rebalanced(DATA[:40]),
}
EDITABLE = {
    "gamboost": lambda: as_in_r.gamboost(
        "count ~ bbs(x, knots = 2) + bols(g) + bols(z, by = x)", DATA, family="poisson", mstop=60, nu=0.2
    ),
    "glmboost, gaps kept": RESULTS["glmboost, gaps kept"],
    "autoboost": RESULTS["autoboost"],
}


@pytest.mark.parametrize("kind", EDITABLE)
def test_every_edit_before_and_after_saving(loaded, kind, tmp_path):
    model = EDITABLE[kind]()
    edited = {name: edit(model) for name, edit in EDITS.items()}
    edited["in turn"] = EDITS["rebalanced"](EDITS["banded"](EDITS["levels"](edited["points"])))
    check_all_at_once(loaded, {name: (reopened(own, tmp_path),) for name, own in edited.items()})
    for name, own in edited.items():
        assert_same(by_scorer(own.scorer(), ROWS), predicted(own), name)


def test_edits_of_other_kinds_of_result(loaded):
    cox = saved.FAMILIES["CoxPH-strata"].fit(DATA, SMALL, mstop=40).edit("g", {"b": 0.4})
    cases = {name: (RESULTS[name]().banded({"x": [-0.3, 0.4]}),) for name in ("blackboost", "distributional")}
    cases["adaboost"] = RESULTS["adaboost"]().drop("z"), "class"
    check_all_at_once(loaded, cases | {"cox": (cox, "response", [1])})


def test_a_model_of_partitions_is_exported_without_its_rows(loaded):
    with dask.config.set(scheduler="synchronous"):
        model = as_in_r.gamboost("real ~ bbs(x, knots = 2) + bols(g)", dd.from_pandas(DATA, npartitions=2), mstop=9)
    for export, found in every_export(model, ROWS, loaded):
        assert_same(found, predicted(model), export)


def test_votes_give_the_class_of_predict(loaded):
    models = {name: as_in_r.adaboost(f"{name} ~ x + z + g", DATA, mstop=4) for name in ("binary", "label")}
    check_all_at_once(loaded, {name: (model, "class") for name, model in models.items()})


def test_a_saved_cox_model_ends_with_the_follow_up_of_each_stratum(loaded, tmp_path):
    model = reopened(saved.FAMILIES["CoxPH-strata"].fit(DATA, SMALL), tmp_path)
    ends = DATA.groupby("site").time.max()
    times = [1, float(ends.min()), float(ends.mean())]
    expected = predicted(model, times=times)
    assert 0 < expected.iloc[:, 2].count() < expected.iloc[:, 1].count()
    for export, found in every_export(model, ROWS, loaded, times=times):
        assert list(found) == ["1", *map(str, times[1:])]
        assert_same(found, expected, export)
    assert model.scorer(times=1)(ROWS.iloc[0].to_dict()) == pytest.approx(expected.iloc[0, 0], abs=1e-12)


def test_a_model_of_a_matrix_reads_its_numbered_columns():
    matrix = saved.as_matrix(DATA)
    model = as_in_r.glmboost(matrix, DATA.real.to_numpy(), mstop=30)
    rows = pd.DataFrame(matrix, columns=["x0", "x1", "x2"])
    assert_same(by_scorer(model.scorer(), rows), model.predict(matrix).to_frame())


def test_the_onnx_file_holds_the_model(tmp_path):
    exported = as_in_r.glmboost("real ~ x", DATA).to_onnx(tmp_path / "model.onnx")
    assert (tmp_path / "model.onnx").read_bytes() == exported.SerializeToString()

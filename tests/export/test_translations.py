"""The scorer, ONNX and three dialects of SQL compute what a graph means."""

import datetime as dt
import importlib
import itertools
import pickle
import sys
from typing import get_args

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

from mboost_py.errors import DataError
from mboost_py.export import graph as g
from mboost_py.export.onnx_model import to_onnx
from mboost_py.export.scorer import scorer
from mboost_py.export.sql import to_sql
from support.databases import DIALECTS
from support.graphs import evaluate

UNARY = ("abs", "floor", "sqrt", "exp", "log", "sin", "cos", "atan")
HOSTILE = [
    "it's",
    'a "b"',
    "back\\slash\\",
    "a.b",
    "100%s %",
    "'); DROP TABLE data; --",
    "{0}\n:x ?",
    "v0",
    "true",
    "é$1",
]
X, Y = g.ReadNumber("x"), g.ReadNumber("y")
NUMBERS = {"x": "number", "y": "number"}


def apply(function, *operands):
    return g.Apply(function, tuple(a if isinstance(a, g.Operation) else g.Fixed(a) for a in operands))


def run_onnx(graph, frame):
    model = to_onnx(graph)
    onnx.checker.check_model(model, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    inputs = {
        name: frame[name].fillna("").to_numpy(object)
        if kind == "text"
        else evaluate(g.Graph({name: kind}, {name: g.ReadNumber(name)}), frame)[name].to_numpy()
        for name, kind in graph.columns.items()
    }
    return pd.DataFrame(dict(zip(graph.outputs, session.run(None, inputs), strict=True)))


@pytest.fixture(params=["scorer", "onnx", *DIALECTS])
def run(request):
    def outputs(graph, frame):
        if request.param == "onnx":
            return run_onnx(graph, frame)
        if request.param == "scorer":
            score = pickle.loads(pickle.dumps(scorer(graph)))
            return pd.DataFrame(map(score, frame.to_dict("records")), columns=list(graph.outputs))
        return request.getfixturevalue("databases")[request.param].run(to_sql(graph, "data", request.param), frame)

    return outputs


def check(run, columns, outputs, frame, rtol=1e-11, atol=1e-13):
    graph = g.Graph(columns, outputs if isinstance(outputs, dict) else {f"out{k}": a for k, a in enumerate(outputs)})
    found, expected = run(graph, frame), evaluate(graph, frame)
    assert list(found) == list(expected)
    for name in expected:
        assert found[name].dtype == float
        np.testing.assert_allclose(found[name], expected[name], rtol=rtol, atol=atol, err_msg=name)


def some_rows(rng, size=30):
    values = rng.normal(size=(size, 2)).round(1)
    return pd.DataFrame(np.where(rng.random(values.shape) < 0.1, np.nan, values), columns=["x", "y"])


@pytest.mark.parametrize("seed", range(3))
def test_random_graphs(run, seed):
    rng = np.random.default_rng(seed)
    nodes = [X, Y, g.ReadLabel("f", ("a", "b")), *map(g.Fixed, (0.0, 1.0, -2.0, 0.3))]

    def pick(count):
        return [nodes[k] for k in rng.integers(len(nodes), size=count)]

    for kind in rng.choice([*get_args(g.Function), "gap", "choose", "choose", "table"], 90):
        a, b, c = pick(3)
        if kind == "gap":
            nodes.append(g.IsGap(a))
        elif kind == "choose":
            nodes.append(g.Choose(a, b, c))
        elif kind == "table":
            cuts = np.unique(rng.normal(size=rng.integers(20)).round(1))
            table = rng.choice([np.nan, *rng.normal(size=9)], len(cuts) + 1)
            nodes.append(g.LookUp(g.FindBin(a, cuts, str(rng.choice(["left", "right"]))), table))
        elif kind in ("divide", "power"):  # adding 0 takes the sign from a zero, which has none in SQL
            nodes.append(apply(str(kind), apply("add", a, 0), apply("add", b, 0)))
        else:
            nodes.append(apply(str(kind), *pick(1 if kind in UNARY else rng.integers(1, 12) if kind == "add" else 2)))
    frame = some_rows(rng).assign(f=rng.choice(["a", "b", " B", "c", None], 30))
    check(run, NUMBERS | {"f": "text"}, nodes[::3] + nodes[-10:], frame, rtol=1e-9)


def test_every_function_at_extreme_values(run):
    sizes = [1e-300, 1e-170, 0.5, 1, 2, 3, 709, 720, 800, 1e170, 1e300, np.inf]
    values = [np.nan, 0, *sizes, *(-size for size in sizes)]
    frame = pd.DataFrame(itertools.product(values, values), columns=["x", "y"])
    outputs = {name: apply(name, *[X, Y][: 1 if name in UNARY else 2]) for name in get_args(g.Function)}
    gaps = {f"gap in {name}": g.IsGap(node) for name, node in outputs.items()}
    difference = outputs["subtract"]
    after_nan = {"product": apply("multiply", difference, Y), "ratio": apply("divide", difference, Y)}
    check(run, NUMBERS, outputs | gaps | after_nan, frame)


def test_overflow_in_a_sum_and_functions_of_constants(run):
    outputs = [apply("add", X, Y), apply("subtract", X, apply("multiply", Y, -1))]
    outputs += [apply("divide", 1, 2), apply("divide", 1, 0), apply("divide", X, 0), apply("log", -1), apply("log", 0)]
    outputs += [apply("exp", 800), apply("exp", -800), apply("sqrt", -1), apply("sin", np.inf), apply("power", -2, 0.5)]
    outputs += [apply("multiply", 1e-200, 1e-200), apply("power", 0, -1), g.Fixed(np.nan), g.Fixed(-np.inf)]
    check(run, NUMBERS, outputs, pd.DataFrame({"x": [1.7e308, -1.7e308, 1], "y": [1.7e308, -1.7e308, 2]}))


def test_constants_keep_every_bit(run):
    rng = np.random.default_rng(0)
    cuts = np.sort(rng.normal(size=300) * 10.0 ** rng.integers(-20, 20, 300))
    bins = [g.FindBin(X, cuts, side) for side in ("left", "right")]
    near_one = [apply("multiply", X, 1 + 2e-8), apply("divide", X, 1 - 2e-8), apply("add", Y, 1e-60)]
    outputs = [*bins, g.LookUp(bins[0], cuts), g.Fixed(0.1 + 0.2), *near_one]
    check(run, NUMBERS, outputs, pd.DataFrame({"x": cuts, "y": 0.0}), rtol=0, atol=0)


def test_columns_of_every_kind(run):
    moments = pd.to_datetime(
        ["2021-03-04 05:06:07.999789", "1961-01-01 00:00:00.25", "2024-02-29", None], format="ISO8601"
    )
    frame = pd.DataFrame(
        {
            "x": [1, 7, -3, 2**60 + 1],
            "y": [2, 2, 2, 2],
            "flag": pd.array([True, False, None, True]),
            "moment": moments,
            "zoned": moments.tz_localize("Asia/Kolkata"),
            "span": moments - pd.Timestamp("2020-01-01"),
        }
    )
    columns = NUMBERS | {"flag": "logical", "moment": "datetime", "zoned": "datetime", "span": "duration"}
    check(run, columns, [apply("divide", X, Y), *map(g.ReadNumber, columns)], frame, rtol=0, atol=0)


def test_labels_match_up_to_spaces_and_case(run):
    labels = (
        "north",
        "a",
        "A",
        " padded ",
        "Zürich",
        "Съешь же ещё этих мягких булок",
        "ΟΔΟΣ",
        "x|y",
        "NULL",
        *HOSTILE,
    )
    texts = [
        *labels,
        *(f"\t{label.upper()}\u00a0 " for label in labels),
        *map(str.lower, labels),
        "x",
        "nort",
        " ",
        None,
    ]
    outputs = [g.ReadLabel("f", labels), g.ReadLabel("f", ("a", "A")), g.ReadLabel("f", ())]
    check(run, {"f": "text"}, outputs, pd.DataFrame({"f": texts}))


def test_names_stay_text(run):
    frame = pd.DataFrame({name: [k, np.nan] for k, name in enumerate(HOSTILE)})
    outputs = {
        name: g.Choose(apply("less", g.ReadNumber(name), 5), g.ReadNumber(name), g.Fixed(-1)) for name in HOSTILE
    }
    check(run, dict.fromkeys(HOSTILE, "number"), outputs, frame)


def test_an_output_of_labels(run):
    frame = pd.DataFrame({"x": [*range(len(HOSTILE)), np.nan]})
    found = run(g.Graph({"x": "number"}, {"class": X}, {"class": tuple(HOSTILE)}), frame)
    assert found["class"].fillna("").tolist() == [*HOSTILE, ""]


def test_a_factor_of_thousands_of_levels(run):
    rng = np.random.default_rng(0)
    labels = tuple(f"Zip {k}" for k in rng.permutation(3000))
    effect = g.LookUp(apply("add", g.ReadLabel("f", labels), 1), rng.normal(size=3001))
    texts = [*labels[::29], *(label.upper() for label in labels[::-31]), "Zip", "zz", "A", None]
    check(run, {"f": "text"}, [effect], pd.DataFrame({"f": texts}))


def test_a_sum_of_thousands_of_terms(run):
    rng = np.random.default_rng(0)
    trees = [g.Choose(apply("less", X, cut), g.Fixed(cut), g.Fixed(1)) for cut in rng.normal(size=30)]
    check(run, NUMBERS, [apply("add", *trees * 70)], some_rows(rng, 8), atol=1e-10)


@pytest.mark.parametrize("run", ["sqlite", "postgres"], indirect=True)
def test_more_shared_values_than_a_query_has_columns(run):
    rng = np.random.default_rng(0)
    shared = [apply("less", X, cut) for cut in rng.normal(size=2010)]
    check(run, NUMBERS, [apply("add", *(a for a in shared for _ in range(2)))], some_rows(rng, 8))


def test_deep_graphs(run):
    shared, left, right, chain = X, Y, Y, X
    for _ in range(30):  # written out, it would have 2**30 terms
        shared = apply("atan", apply("add", shared, shared))
    for k in range(110):
        left = g.Choose(apply("less", X, k / 30 - 1), left, g.Fixed(k))
        right = g.Choose(apply("less", X, 1 - k / 30), g.Fixed(k), right)
        chain = apply("subtract", k, chain)
    check(run, NUMBERS, [shared, left, right, chain], some_rows(np.random.default_rng(0)))


@pytest.mark.parametrize("dialect", DIALECTS)
class TestSql:
    @pytest.mark.parametrize("table", ["layer0", 'a.b "c"; --'])
    def test_kept_columns_pass_through(self, databases, dialect, table):
        frame = pd.DataFrame({"x": [1, 2], **{name: [name, "b"] for name in HOSTILE}})
        half = g.Choose(apply("less", X, 5), apply("divide", X, 2), X)
        query = to_sql(g.Graph({"x": "number"}, {"half": half}), table, dialect, list(frame))
        pd.testing.assert_frame_equal(databases[dialect].run(query, frame, table), frame.assign(half=[0.5, 1]))

    def test_a_constant_has_a_row_for_each_in_a_table_of_a_schema(self, databases, dialect):
        table = "public" if dialect == "postgres" else "main", "data"
        query = to_sql(g.Graph({}, {"p": g.Fixed(2)}), table, dialect)
        assert databases[dialect].run(query, pd.DataFrame({"x": [1, 2, 3]}))["p"].tolist() == [2, 2, 2]

    def test_a_stored_nan_is_a_gap(self, databases, dialect):
        databases[dialect].load(pd.DataFrame({"x": [1.0]}))
        databases[dialect].connection.execute("INSERT INTO data VALUES ('NaN')")
        query = to_sql(g.Graph({"x": "number"}, {"gap": g.IsGap(X)}), "data", dialect)
        assert databases[dialect].query(query)["gap"].tolist() == [0, 1]

    def test_dates_without_a_time(self, databases, dialect):
        frame = pd.DataFrame({"x": [dt.date(1970, 1, 3), dt.date(1969, 12, 31)]})
        query = to_sql(g.Graph({"x": "datetime"}, {"days": X}), "data", dialect)
        assert databases[dialect].run(query, frame)["days"].tolist() == [2, -1]

    def test_a_missing_column_is_an_error(self, databases, dialect):
        query = to_sql(g.Graph({"f": "text"}, {"p": g.ReadLabel("f", ("a",))}), "data", dialect)
        with pytest.raises(Exception, match='source.f|"f"'):
            databases[dialect].run(query, pd.DataFrame({"x": [1]}))


@pytest.mark.parametrize(("dialect", "names"), [("sqlite", "p"), ("postgres", "p"), ("postgres", "pq")])
def test_a_filter_on_a_kept_column_uses_its_index(databases, dialect, names):
    database, root = databases[dialect], apply("sqrt", X)
    database.load(pd.DataFrame({"id": range(5000), "x": np.arange(5000.0)}))
    database.connection.execute("CREATE INDEX by_id ON data (id)")
    graph = g.Graph({"x": "number"}, dict.fromkeys(names, apply("add", root, root)))
    query = f"SELECT * FROM ({to_sql(graph, 'data', dialect, ['id'])}) AS scored WHERE id = 49"
    assert database.query(query).to_numpy().tolist() == [[49, *[14] * len(names)]]
    plan = database.query(f"EXPLAIN {'QUERY PLAN' if dialect == 'sqlite' else ''} {query}")
    assert plan.iloc[:, -1].str.contains("by_id").any()


def test_what_sql_cannot_hold_is_refused():
    graph = g.Graph({"x": "number"}, {"p": X})
    with pytest.raises(ValueError, match="'sqlite', 'duckdb', 'postgres'"):
        to_sql(graph, "data", "oracle")
    with pytest.raises(ValueError, match="name of a table"):
        to_sql(graph, "")
    with pytest.raises(ValueError, match="also the name of an output"):
        to_sql(graph, "data", keep="p")
    with pytest.raises(ValueError, match="NUL"):
        to_sql(graph, "da\0ta")
    with pytest.raises(ValueError, match="1,701 columns at once, and postgres allows 1,664"):
        to_sql(graph, "data", "postgres", [f"c{k}" for k in range(1700)])


def test_an_onnx_output_gives_way_to_an_input_of_its_name():
    model = to_onnx(g.Graph(NUMBERS, {"x": X, "x_": Y, "p": X}))
    assert [value.name for value in (*model.graph.input, *model.graph.output)] == ["x", "y", "x__", "x_", "p"]


@pytest.mark.parametrize(("module", "library", "extra"), [("sql", "sqlglot", "sql"), ("onnx_model", "onnx", "onnx")])
def test_a_missing_library_is_named(monkeypatch, module, library, extra):
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, f"mboost_py.export.{module}")
    with pytest.raises(ImportError, match=rf"pip install 'mboost_py\[{extra}\]'"):
        importlib.import_module(f"mboost_py.export.{module}")


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("number", [2, np.float32(2), np.int8(2), "2"]),
        ("datetime", [dt.date(1970, 1, 3), dt.datetime(1970, 1, 3), np.datetime64("1970-01-03"), "1970-01-03"]),
        ("datetime", [pd.Timestamp("1970-01-03 01:00+01:00"), pd.Period("1970-01-03")]),
        ("duration", [dt.timedelta(2), pd.Timedelta(days=2), np.timedelta64(48, "h")]),
        ("text", ["7", np.str_("7"), 7]),
    ],
)
def test_the_scorer_reads_values_of_python_numpy_and_pandas(kind, values):
    score = scorer(g.Graph({"x": kind}, {"p": g.ReadLabel("x", ("a", "b", "7")) if kind == "text" else X}))
    assert [score({"x": value}) for value in values] == [2] * len(values)
    assert np.isnan([score({"x": gap}) for gap in (None, np.nan, pd.NA, pd.NaT, np.datetime64("NaT", "s"))]).all()


def test_the_scorer_names_what_is_wrong_with_a_row():
    score = scorer(g.Graph({"x": "number", "y": "datetime"}, {"p": apply("add", X, Y)}))
    with pytest.raises(DataError, match="lacks 'y'"):
        score({"x": 1})
    with pytest.raises(DataError, match="'x' is 'many'. Give a number"):
        score({"x": "many", "y": None})
    with pytest.raises(DataError, match="'y' is 3.0. Give a date"):
        score({"x": 1, "y": 3.0})
    with pytest.raises(TypeError, match="mapping"):
        score([1, 2])

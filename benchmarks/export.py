"""The scorer's time for one row beside LightGBM's, and the rows per second of each export."""

import runpy
import sqlite3
import timeit
from contextlib import closing
from functools import cache, partial
from pathlib import Path

import numpy as np

import mboost_py as mb

from .measure import optional, timed
from .simulate import curves

VARIABLES, CALLS, ROWS = 20, 2000, 20_000


@cache
def _fitted():
    """Rows without their response, that response, and the models by name. Every variable has an effect."""
    data = curves(ROWS, VARIABLES, active=VARIABLES)
    rows, train = data.drop(columns="y"), data[:5000]
    models = {"gamboost": mb.gamboost("y ~ .", train), "autoboost": mb.autoboost("y ~ .", train)}
    return rows, train["y"], models


def _microseconds(function, cases):
    return timed(lambda: [function(case) for case in cases], repeats=7)[0] / len(cases) * 1e6


def one_row():
    lightgbm, (rows, y, models) = optional("lightgbm"), _fitted()
    settings = {"objective": "regression", "num_threads": 1, "verbose": -1}
    booster = lightgbm.train(settings, lightgbm.Dataset(rows[: len(y)].to_numpy(), y), 200)
    arrays, mappings = list(rows[-CALLS:].to_numpy()[:, None].copy()), rows[-CALLS:].to_dict("records")
    times = {"LightGBM, 200 trees": _microseconds(booster.predict, arrays)}
    for name, model in models.items():
        times[f"scorer of {name}"] = _microseconds(model.scorer(), mappings)
        times[f"predict of {name}"] = _microseconds(model.predict, [rows[i : i + 1] for i in range(30)])
    return "; ".join(f"{name} {time:.1f} µs" for name, time in times.items())


def _in_sqlite(model, rows):
    with closing(sqlite3.connect(":memory:")) as database:
        rows.to_sql("data", database, index=False)
        query = model.to_sql("data")
        return timed(lambda: database.execute(query).fetchall())


def _in_duckdb(model, rows):
    with optional("duckdb").connect(config={"threads": 1}) as database:
        database.from_df(rows).create("data")
        query = model.to_sql("data", dialect="duckdb")
        return timed(lambda: database.execute(query).fetchnumpy()["prediction"])


def _in_postgres(model, rows):
    """The server is another process, so this takes the least elapsed time in place of CPU time."""
    opened = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "support" / "databases.py"))["opened"]
    with opened() as databases:
        database, query = databases["postgres"], model.to_sql("data", dialect="postgres")
        database.load(rows)
        database.connection.execute("SET max_parallel_workers_per_gather = 0")
        seconds = min(timeit.repeat(lambda: database.connection.execute(query), number=1, repeat=3))
        return seconds, database.connection.execute(query).fetchall()


def _in_onnx(model, rows):
    runtime = optional("onnxruntime")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    session = runtime.InferenceSession(model.to_onnx().SerializeToString(), options, ["CPUExecutionProvider"])
    inputs = {each.name: rows[each.name].to_numpy() for each in session.get_inputs()}
    return timed(lambda: session.run(None, inputs))


def _by_scorer(model, rows):
    score, mappings = model.scorer(), rows.to_dict("records")
    return timed(lambda: [score(row) for row in mappings])


def _by_predict(model, rows):
    return timed(lambda: model.predict(rows))


def many_rows(run):
    (rows, _, models), lines = _fitted(), []
    for name, model in models.items():
        seconds, found = run(model, rows)
        np.testing.assert_allclose(np.ravel(found), model.predict(rows), rtol=1e-8, atol=1e-8)
        lines.append(f"{name} {len(rows) / seconds:,.0f}")
    return f"rows a second: {'; '.join(lines)}"


_RUNS = {"predict": _by_predict, "scorer": _by_scorer, "ONNX": _in_onnx}
_RUNS |= {"SQLite": _in_sqlite, "DuckDB": _in_duckdb, "PostgreSQL": _in_postgres}
EXPORT = {"export, one row": one_row} | {f"export, {name}": partial(many_rows, run) for name, run in _RUNS.items()}

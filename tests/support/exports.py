"""Running each export of a model on a frame, and what `predict` says that it must give."""

from contextlib import suppress

import numpy as np
import onnxruntime
import pandas as pd

import mboost_py as mb
from mboost_py.export import graph as g
from support.databases import DIALECTS
from support.graphs import evaluate


def or_nan(predict, rows, doubtful):
    """A function's table for some rows, with NaN in each that it refuses. It may refuse only the last `doubtful`."""
    with suppress(mb.DataError):
        return pd.DataFrame(predict(rows))
    parts = [predict(rows.iloc[:-doubtful])]
    for i in range(len(rows) - doubtful, len(rows)):
        with suppress(mb.DataError):
            parts.append(predict(rows.iloc[i : i + 1]))
    return pd.DataFrame(pd.concat(parts)).reindex(rows.index)


def in_onnx(exported, rows):
    """The outputs of an ONNX model in onnxruntime."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    session = onnxruntime.InferenceSession(exported.SerializeToString(), options, ["CPUExecutionProvider"])
    inputs = {
        each.name: rows[each.name].astype(object).fillna("").to_numpy(object)
        if each.type == "tensor(string)"
        else evaluate(g.Graph({}, {"days": g.ReadNumber(each.name)}), rows)["days"].to_numpy()
        for each in session.get_inputs()
    }
    names = [each.name for each in session.get_outputs()]
    return pd.DataFrame(dict(zip(names, session.run(None, inputs), strict=True))).replace("", None)


def by_scorer(score, rows):
    """The outputs of a scorer, row by row."""
    results = [score(row) for row in rows.to_dict("records")]
    return pd.DataFrame(results if isinstance(results[0], dict) else {"prediction": results})


def by_reference(graph, rows):
    """The outputs that a graph means, with labels in place of their positions."""
    found = evaluate(graph, rows)
    return found.assign(**{name: found[name].map(dict(enumerate(own))) for name, own in graph.labels.items()})


def every_export(model, rows, databases, type="response", times=None):
    """The outputs for some rows, by the name of each export. The rows must be the databases' table "data"."""
    graph = model._graph(type, times)
    yield "NumPy", by_reference(graph, rows)
    yield "scorer", by_scorer(model.scorer(type, times=times), rows)
    yield "ONNX", in_onnx(model.to_onnx(type=type, times=times), rows)
    for dialect in DIALECTS:
        yield dialect, databases[dialect].query(model.to_sql("data", dialect=dialect, type=type, times=times))


def assert_same(found, expected, name=""):
    """Hold an export's table to that of `predict`: numbers to 1e-8, and labels and gaps exactly."""
    found, expected = np.asarray(found), np.asarray(expected)
    assert found.shape == expected.shape, name
    assert pd.notna(expected).any(), "the test would compare only gaps"
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(found.astype(float), expected, rtol=1e-8, atol=1e-8, err_msg=name)
    else:
        labels = [[None if pd.isna(cell) else str(cell) for cell in table.ravel()] for table in (found, expected)]
        assert labels[0] == labels[1], name

"""What a graph means, in plain NumPy. Every export is held to it."""

from functools import reduce

import numpy as np
import pandas as pd

from mboost_py.export import graph as g


def evaluate(graph, frame):
    """The outputs for each row of a frame, as numbers."""
    values = {}
    with np.errstate(all="ignore"):
        for node in g.in_order(graph.outputs.values()):
            operands = [values[operand] for operand in node.operands]
            values[node] = np.broadcast_to(_value(node, operands, frame), len(frame)).astype(float)
    return pd.DataFrame({name: values[node] for name, node in graph.outputs.items()}, frame.index)


def _value(node, operands, frame):
    match node:
        case g.Fixed():
            return node.value
        case g.ReadNumber():
            return _numbers(frame[node.column])
        case g.ReadLabel():
            return [np.nan if pd.isna(text) else _position(text, node) for text in frame[node.column]]
        case g.Apply():
            function = np.arctan if node.function == "atan" else getattr(np, node.function)
            result = reduce(function, operands) if node.function == "add" else function(*operands)
            return np.where(np.isnan(operands).any(axis=0), np.nan, result)
        case g.IsGap():
            return np.isnan(operands[0])
        case g.Choose():
            return np.where(np.isnan(operands[0]), np.nan, np.where(operands[0] != 0, *operands[1:]))
        case g.FindBin():
            return np.where(np.isnan(operands[0]), np.nan, np.searchsorted(node.cuts, operands[0], node.side))
        case g.LookUp():
            return np.where(np.isnan(operands[0]), np.nan, node.table[np.nan_to_num(operands[0]).astype(int)])


def _numbers(column):
    if column.dtype.kind == "M":
        epoch = pd.Timestamp(0, tz=None if column.dt.tz is None else "UTC")
        column = (column - epoch).dt.as_unit("us")  # as the package reads dates
    return column.to_numpy() / np.timedelta64(1, "D") if column.dtype.kind == "m" else column.astype(float).to_numpy()


def _position(text, node):
    labels = node.labels
    if (synonym := dict(node.synonyms).get(str(text).strip().lower())) is not None:
        return synonym
    alike = [k for k, label in enumerate(labels) if label.strip().lower() == text.strip().lower()]
    return labels.index(text) if text in labels else alike[0] if len(alike) == 1 else -1

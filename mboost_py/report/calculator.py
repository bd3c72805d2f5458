"""What the page's calculator needs, as data for JSON: the model's graph, and a field for each of its columns."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ..data.times import kind_of
from ..data.values import Factor, label
from ..errors import DataError
from ..export import graph as g
from ..export.lowering import PREDICTION, explained_graph, graph_of, predictor_names, share_name
from ..inspection.explanations import BASE, SORTING
from ..inspection.parameters import scale_of
from ..model.model import Model
from ..model.training_summary import Span
from ..storage.stripping import kernel_of_rows
from .effects import importance_of_columns
from .rounding import date, number, round_edges, round_step, to_step
from .wording import event_name, expectile_of, is_logical, is_on_response_scale, is_survival, response_name

Json = dict[str, Any]
_MEAN = "Predicted average"


class _Lists:
    """Tables, cuts and labels, each held once, however many nodes and fields use it."""

    def __init__(self) -> None:
        self.positions: dict[tuple[Any, ...], int] = {}

    def position(self, values: Sequence[Any]) -> int:
        return self.positions.setdefault(tuple(values), len(self.positions))


def calculator_of(model: Model, times: np.ndarray | None) -> Json:
    """The calculator of a model. A ValueError says why it can have none."""
    if model.training and (name := kernel_of_rows(model.description, model.training.rows, model.predictors.terms)):
        raise DataError(f"The knots of {name} are training rows, which the page would disclose.")
    graph, lists = explained_graph(model, "response", times), _Lists()
    if model.parameters and times is None:
        with suppress(ValueError):  # not every distribution has a mean that can be exported
            graph = replace(graph, outputs={_MEAN: graph_of(model, "mean").outputs[PREDICTION], **graph.outputs})
    owed = importance_of_columns(model)
    columns = sorted(graph.columns, key=lambda name: -owed[name])
    nodes, outputs = _nodes(graph, columns, lists)
    labels = {node.column: node.labels for node in g.in_order(graph.outputs.values()) if isinstance(node, g.ReadLabel)}
    fields = [_field(model, name, graph.columns[name], labels.get(name, ()), lists) for name in columns]
    names = predictor_names(model)
    shares = tuple(share_name(name, "") for name in names)
    return {
        "fields": fields,
        "predictions": [
            {"node": node, **_prediction(model, name, times is not None)}
            for name, node in outputs.items()
            if not name.startswith(shares)
        ],
        "predictors": [_predictor(model, k, name, outputs) for k, name in enumerate(names)],
        "lists": list(lists.positions),
        "nodes": nodes,
    }


def _prediction(model: Model, output: str, is_time: bool) -> Json:
    """What to call an output, and whether it is a probability."""
    description, response = model.description, response_name(model)
    family, levels = description.family, description.levels
    if is_time:
        event = event_name(model).replace("the", "The", 1) if family.competing else "No event"
        return {"name": f"{event} by time {output}", "isProbability": True}
    if model.parameters:
        name = model.parameters[0].description.response if output == PREDICTION else output
    elif description.causes:
        name = f"Relative hazard of {output}"
    elif family.quantiles:
        name = f"Quantile {output} of {response}"
    elif output != PREDICTION:
        name = f"Probability of {output}"
    elif tau := expectile_of(model):
        name = f"Expectile {tau:g} of {response}"
    elif family.has_probabilities and is_logical(model):
        name = f"Probability that {response} is true"
    elif family.has_probabilities:
        name = f"Probability of {label(levels[-1]) if levels else response}"
    else:
        name = (
            f"Predicted {response}" if family.has_mean and not levels and not is_survival(model) else "Predicted score"
        )
    return {"name": name, "isProbability": not model.parameters and family.has_probabilities}


def _predictor(model: Model, k: int, name: str, outputs: dict[str, int]) -> Json:
    """The nodes of the base and the shares of predictor k, under a heading."""
    description = model.description
    terms = [
        description.names[j] for j, term in model.predictors.terms.items() if term.updates[k] and description.columns(j)
    ]
    heading = "What each term adds"
    if model.parameters:
        heading += f" to {scale_of(model.parameters[k])}"
    elif description.family.quantiles:
        heading += f" to the quantile {name}"
        terms.append(SORTING)
    elif model.predictors.count > 1:
        heading += f" to the score of {name}"
    elif not is_on_response_scale(model):
        heading += " to the score behind the prediction"
    shares = [[term, outputs[share_name(name, term + "_" * (term == BASE))]] for term in terms]
    return {"heading": heading, "base": outputs[share_name(name, BASE)], "shares": shares}


def _nodes(graph: g.Graph, columns: Sequence[str], lists: _Lists) -> tuple[list[Any], dict[str, int]]:
    """The nodes in order, each as its operation, operands, detail and list; and the position of each output."""
    positions = {node: k for k, node in enumerate(g.in_order(graph.outputs.values()))}
    column_positions = {name: k for k, name in enumerate(columns)}
    nodes = []
    for node in positions:
        operation, details = type(node).__name__, []
        match node:
            case g.Fixed():
                details = [_finite_or_text(node.value)]
            case g.ReadNumber():
                details = [column_positions[node.column]]
            case g.ReadLabel():
                details = [column_positions[node.column], lists.position(node.labels)]
            case g.Apply():
                operation = node.function
            case g.FindBin():
                details = [node.side, lists.position(node.cuts.tolist())]
            case g.LookUp():
                details = [0, lists.position(list(map(_finite_or_text, node.table.tolist())))]
        nodes.append([operation, [positions[operand] for operand in node.operands], *details])
    return nodes, {name: positions[node] for name, node in graph.outputs.items()}


def _finite_or_text(value: float) -> float | str:
    """A number for JSON, which has only finite ones. The others are spelled as JavaScript's Number() reads them."""
    return float(value) if np.isfinite(value) else "NaN" if np.isnan(value) else "-" * int(value < 0) + "Infinity"


def _field(model: Model, name: str, kind: g.ColumnKind, labels: Sequence[str], lists: _Lists) -> Json:
    """A column's field: its options or its range, and a typical value. Numbers are rounded, to give away no row."""
    is_known = name in model.training_summary.spans or (model.training and name in model.training.rows.table.columns)
    span = model.span(name) if is_known else Span(None, False, None)
    field: Json = {"name": name, "kind": kind, "hint": "in days" * (kind == "duration"), "input": "number"}
    if isinstance(span.typical, Factor):
        typical = span.typical.labels[span.typical.codes[0]]
    else:
        typical = None if span.typical is None else label(float(span.typical[0]))
    if kind == "logical":
        options = ["False", "True"]
    elif isinstance(span.values, Factor):
        options = span.values.labels
    elif kind == "text":
        options = [label(level) for level in model.description.recipe.factors.get(name, (labels,))[0]]
    elif kind == "number" and span.values is not None and span.discrete:
        options = [label(value) for value in span.values.tolist()]
    else:
        is_zoned = kind_of(model.description.recipe.time_types.get(name)) == "zoned date"
        return field | _range(span, kind, is_zoned)
    return field | {"options": lists.position(options), "value": typical if typical in options else options[0]}


def _range(span: Span, kind: g.ColumnKind, is_zoned: bool) -> Json:
    """The rounded range of a number or a time, and its rounded median."""
    if span.values is None:  # the column of an offset, in a model without rows
        return {"input": "date", "value": ""} if kind == "datetime" else {"value": "1"}
    values, median = np.asarray(span.values), float(np.asarray(span.reference)[0])
    low, *_, high = round_edges(values.min(), values.max(), 40).tolist()
    if low == 0 < values.min():  # a variable that is positive may have its log taken
        low = 10.0 ** np.floor(np.log10(values.min()))
    if kind == "datetime":
        step = float(not (values % 1).any())
        middle = date(round(median / 7) * 7 if high - low > 70 else median, step).replace(" ", "T")
        hint = f"about {date(low)} to {date(high)}" + ", in UTC" * is_zoned
        return {"input": "date" if step else "datetime-local", "value": middle, "hint": hint, "low": low, "high": high}
    step = round_step(min(high - low, 3 * median if low >= 0 < median else np.inf) / 50)
    step = max(step, 1) if not (values % 1).any() and median % 0.5 == 0 and high - low > 2 else step
    middle = to_step(round(median / step) * step, step).replace(",", "").replace("−", "-")
    hint = f"about {number(low, 8)} to {number(high, 8)}" + " days" * (kind == "duration")
    return {"value": middle, "hint": hint, "low": low, "high": high}

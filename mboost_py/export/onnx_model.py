"""A graph as an ONNX model, of standard operators in double precision."""

import math
from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np

try:
    import onnx
    from onnx import TensorProto, helper, numpy_helper
except ImportError as error:
    raise ImportError("The export to ONNX needs onnx: pip install 'mboost_py[onnx]'.") from error

from ..data.names import unused_name
from . import graph as g
from .labels import SPACES, other_cases, plain_positions

_OPSETS = {"": 20, "ai.onnx.ml": 2}  # 20 is the first with regular expressions
_LABELS_IN_A_PATTERN = 511
_COMPARISONS = {"less": "Less", "less_equal": "LessOrEqual", "equal": "Equal"}
_ARITHMETIC = {"add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div"}
_OF_ONE_OPERAND = {"abs": "Abs", "floor": "Floor", "sqrt": "Sqrt", "exp": "Exp", "log": "Log", "sin": "Sin"}


def to_onnx(graph: g.Graph, facts: Mapping[str, str] | None = None) -> onnx.ModelProto:
    """The ONNX model that computes a graph's outputs, with `facts` as its metadata and its doc string.

    It has an input of one dimension for each column, under the column's name. Text is strings, and the empty string is
    a gap unless it is a label. All else is doubles with NaN for a gap: a logical is 0 or 1, a duration is in days, and
    a date is in days since 1970 in UTC. Text matches a label up to surrounding spaces and letter case, except for a
    letter whose other case is several characters, such as the Turkish İ.

    An output is doubles with NaN for no answer, or labels with the empty string. Names are unique in ONNX, so an output
    that has the name of an input gets an underscore at its end. Without inputs, each output has one element.
    """
    if "" in graph.columns:
        raise ValueError("A column has an empty name, which ONNX does not allow. Give it a name, and fit again.")
    builder = _Builder(graph)
    inputs = [_vector(name, kind == "text") for name, kind in graph.columns.items()]
    outputs, taken = [], {*graph.columns, *graph.outputs}
    for name, node in graph.outputs.items():
        value, is_text = builder.values[node], name in graph.labels
        if is_text:
            value = builder.look_up(value, np.array([*graph.labels[name], ""], object))
        if not name or name in graph.columns:
            name = unused_name(name, taken)
            taken.add(name)
        builder.nodes.append(helper.make_node("Expand", [value, builder.shape()], [name]))
        outputs.append(_vector(name, is_text))
    needed = {output.name for output in outputs}
    for step in reversed(builder.nodes):
        if step.output[0] in needed:
            needed.update(step.input)
    nodes = [step for step in builder.nodes if step.output[0] in needed]
    constants = [constant for constant in builder.constants if constant.name in needed]
    facts = dict(facts or {})
    model = helper.make_model_gen_version(
        helper.make_graph(nodes, "model", inputs, outputs, constants),
        opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
        producer_name="mboost_py",
        doc_string="\n".join(f"{name}: {text}" for name, text in facts.items()),
    )
    helper.set_model_props(model, facts)
    return model


def _vector(name: str, is_text: bool) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.STRING if is_text else TensorProto.DOUBLE, ["rows"])


class _Builder:
    """The ONNX nodes and constants of a graph. A value is known by its name, and equal ones are made once."""

    def __init__(self, graph: g.Graph) -> None:
        self.columns = list(graph.columns)
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self.values: dict[g.Operation, str] = {}
        self._names: dict[tuple, str] = {}
        self._present: set[str] = set()  # the constants that are not NaN
        self._prefix = "v"
        while any(name.startswith(self._prefix) for name in (*graph.columns, *graph.outputs)):
            self._prefix += "_"
        for node in g.in_order(graph.outputs.values()):
            self.values[node] = self._value(node)

    def constant(self, value: Any) -> str:
        array = np.asarray(value)
        key = (array.dtype.str, array.shape, tuple(array.flat) if array.dtype == object else array.tobytes())
        if key not in self._names:
            self._names[key] = f"{self._prefix}{len(self._names)}"
            self.constants.append(numpy_helper.from_array(array, self._names[key]))
        return self._names[key]

    def apply(self, operator: str, *operands: Any, **attributes: Any) -> str:
        """An operator's result. An operand is the name of a value, or else a constant."""
        inputs = [operand if isinstance(operand, str) else self.constant(operand) for operand in operands]
        key = (operator, *inputs, *attributes.items())
        if key not in self._names:
            self._names[key] = f"{self._prefix}{len(self._names)}"
            self.nodes.append(helper.make_node(operator, inputs, [self._names[key]], **attributes))
        return self._names[key]

    def shape(self) -> str:
        return self.apply("Shape", self.columns[0]) if self.columns else self.constant([1])

    def look_up(self, position: str, table: np.ndarray) -> str:
        """The entry at a position, and the last entry at a gap."""
        index = self.apply("Where", self.apply("IsNaN", position), -1.0, position)
        return self.apply("Gather", table, self.apply("Cast", index, to=TensorProto.INT64))

    def _value(self, node: g.Operation) -> str:
        operands = [self.values[operand] for operand in node.operands]
        match node:
            case g.Fixed():
                return self._fixed(float(node.value))
            case g.ReadNumber():
                return node.column
            case g.ReadLabel():
                return self._read_label(node)
            case g.Apply():
                return self._function(node.function, *operands)
            case g.IsGap():
                return self._double(self.apply("IsNaN", *operands))
            case g.Choose():
                return self._choose(node)
            case g.FindBin():
                return self._find_bin(node)
            case g.LookUp():
                return self.look_up(operands[0], np.append(node.table, math.nan))
        raise TypeError(f"{type(node).__name__} is no operation of a graph.")

    def _fixed(self, value: float) -> str:
        # onnxruntime drops the addition of a constant that is 0 in single precision, and a factor that is 1 in it.
        is_at_risk = value not in (0, 1) and (abs(value) < 1e-44 or abs(value - 1) < 1e-6)
        name = self.apply("Expand", value, self.shape()) if is_at_risk else self.constant(value)
        if not math.isnan(value):
            self._present.add(name)
        return name

    def _double(self, value: str) -> str:
        return self.apply("Cast", value, to=TensorProto.DOUBLE)

    def _unless_gap(self, value: str, *operands: str) -> str:
        for operand in operands:
            if operand not in self._present:
                value = self.apply("Where", self.apply("IsNaN", operand), math.nan, value)
        return value

    def _function(self, function: str, *operands: str) -> str:
        apply = self.apply
        if function in _ARITHMETIC:
            return reduce(lambda a, b: apply(_ARITHMETIC[function], a, b), operands)
        if function in _OF_ONE_OPERAND:
            return apply(_OF_ONE_OPERAND[function], *operands)
        if function in _COMPARISONS:
            return self._unless_gap(self._double(apply(_COMPARISONS[function], *operands)), *operands)
        if function == "power":
            return self._unless_gap(apply("Pow", *operands), *operands)
        if function == "cos":  # older runtimes have only the sine in double precision
            sine = apply("Sin", apply("Mul", *operands, 0.5))
            return apply("Sub", 1.0, apply("Mul", apply("Mul", sine, sine), 2.0))
        if function == "atan":
            return self._atan(*operands)
        a, b = operands
        return self._unless_gap(apply("Where", apply("Less" if function == "minimum" else "Greater", b, a), b, a), b)

    def _atan(self, x: str) -> str:
        """The arctangent in single precision, which is all that onnxruntime has, plus the tangent of its error."""
        apply = self.apply
        x = self._function("maximum", self._function("minimum", x, self.constant(1e30)), self.constant(-1e30))
        angle = self._double(apply("Atan", apply("Cast", x, to=TensorProto.FLOAT)))
        sine, cosine = apply("Sin", angle), self._function("cos", angle)
        error = apply("Div", apply("Sub", apply("Mul", x, cosine), sine), apply("Add", cosine, apply("Mul", x, sine)))
        return apply("Add", angle, error)

    def _choose(self, node: g.Choose) -> str:
        condition, then, otherwise = (self.values[operand] for operand in node.operands)
        tested = [self.values[operand] for operand in node.condition.operands]
        match node.condition:
            case g.IsGap():
                return self.apply("Where", self.apply("IsNaN", *tested), then, otherwise)
            case g.Apply(function=function) if function in _COMPARISONS:
                holds = self.apply(_COMPARISONS[function], *tested)
                return self._unless_gap(self.apply("Where", holds, then, otherwise), *tested)
        return self._unless_gap(self.apply("Where", self.apply("Equal", condition, 0.0), otherwise, then), condition)

    def _find_bin(self, node: g.FindBin) -> str:
        """A binary search in all rows at once. No value is past the NaNs that fill up the cuts."""
        x, levels = self.values[node.operand], len(node.cuts).bit_length()
        cuts = np.full(2**levels, math.nan)
        cuts[1 : len(node.cuts) + 1] = node.cuts
        table, passed = self.constant(cuts), self.constant(np.int64(0))
        for level in reversed(range(levels)):
            further = self.apply("Add", passed, np.int64(2**level))
            is_past = self.apply(
                "Less" if node.side == "left" else "LessOrEqual", self.apply("Gather", table, further), x
            )
            passed = self.apply("Where", is_past, further, passed)
        return self._unless_gap(self._double(passed), x)

    def _read_label(self, node: g.ReadLabel) -> str:
        gap, other = -2, -1
        positions = {"": gap} | {label: position for position, label in enumerate(node.labels)}
        exact = self._double(
            self.apply(
                "LabelEncoder",
                node.column,
                domain="ai.onnx.ml",
                keys_strings=tuple(positions),
                values_int64s=tuple(positions.values()),
                default_int64=other,
            )
        )
        position = self.apply("Where", self.apply("Equal", exact, float(other)), self._match_plainly(node), exact)
        return self.apply("Where", self.apply("Equal", exact, float(gap)), math.nan, position)

    def _match_plainly(self, node: g.ReadLabel) -> str:
        """The position of the label that a text is up to spaces and case, or -1.

        ONNX cannot trim text, and lowers it only by a locale that may not be installed. So the labels are numbered in
        groups, and one regular expression matches all those of a group whose number has a certain bit.
        """
        cases: dict[str, str] = {}
        for letter, lower in other_cases(node).items():
            cases[lower] = cases.get(lower, "") + letter
        patterns = [
            ("".join(_any_of(letter + cases.get(letter, "")) for letter in text), position)
            for text, position in plain_positions(node).items()
        ]
        result, spaces = self.constant(-1.0), _any_of(SPACES) + "*"
        for start in range(0, len(patterns), _LABELS_IN_A_PATTERN):
            group, number = patterns[start : start + _LABELS_IN_A_PATTERN], self.constant(np.int64(0))
            for bit in range(len(group).bit_length()):
                choices = "|".join(pattern for k, (pattern, _) in enumerate(group, 1) if k >> bit & 1)
                matches = self.apply("RegexFullMatch", node.column, pattern=f"{spaces}(?:{choices}){spaces}")
                number = self.apply("Where", matches, self.apply("Add", number, np.int64(2**bit)), number)
            result = self.apply("Add", result, self.apply("Gather", [0.0, *(k + 1.0 for _, k in group)], number))
        return result


def _any_of(letters: str) -> str:
    """The regular expression for one of these characters."""
    escaped = "".join(letter if letter.isalnum() else f"\\x{{{ord(letter):x}}}" for letter in letters)
    return escaped if len(letters) == 1 else f"[{escaped}]"

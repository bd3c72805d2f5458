"""The operators, functions and transforms that a formula applies to numbers, as nodes."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import product

import numpy as np

from ..forms.axes import PieceAxis
from ..formula.regression_splines import BSplines, CubicSplines, NaturalSplines
from ..formula.rescaling import FractionalPowers, JointPolynomials, Polynomials, Rescaling
from . import elementary as e
from . import nodes as n
from .graph import Operation
from .polynomials import interpolant

Matrix = tuple[Operation, ...]  # a node for each column

ARITHMETIC: dict[str, Callable[..., Operation]] = {
    "+": n.add,
    "-": n.subtract,
    "*": n.multiply,
    "/": n.divide,
    **dict.fromkeys(("^", "**"), lambda x, y: e.square(x) if y is n.as_node(2) else n.power(x, y)),
    "%/%": lambda x, y: e.divided(x, y)[0],
    "%%": lambda x, y: e.divided(x, y)[1],
}
COMPARISONS: dict[str, Callable[..., Operation]] = {
    "<": n.less,
    "<=": n.less_equal,
    ">": lambda x, y: n.less(y, x),
    ">=": lambda x, y: n.less_equal(y, x),
    "==": n.equal,
    "!=": lambda x, y: n.subtract(1, n.equal(x, y)),
}
# By their names in a formula, without "np.". They take their arguments in the order of the formula's own functions.
ELEMENTWISE: dict[str, Callable[..., Operation]] = {
    **{name: partial(n.apply, name) for name in ("abs", "sqrt", "exp", "sin", "cos", "atan", "floor")},
    **{each.__name__: each for each in (e.expm1, e.log1p, e.tan, e.sinh, e.cosh, e.tanh, e.trunc, e.sign, e.square)},
    **dict.fromkeys(("ceiling", "ceil"), e.ceil),
    **dict.fromkeys(("asin", "arcsin"), e.arcsin),
    **dict.fromkeys(("acos", "arccos"), e.arccos),
    **dict.fromkeys(("asinh", "arcsinh"), e.arcsinh),
    **dict.fromkeys(("pmin", "minimum"), lambda *values: reduce(n.minimum, values)),
    **dict.fromkeys(("pmax", "maximum"), lambda *values: reduce(n.maximum, values)),
    **dict.fromkeys(("ifelse", "where"), n.choose),
    "arctan": partial(n.apply, "atan"),
    "log": e.logarithm,
    "log2": partial(e.logarithm, base=2),
    "log10": partial(e.logarithm, base=10),
    "cbrt": e.cbrt,
    "round": e.rounded,
    "power": ARITHMETIC["^"],
    "clip": e.clip,
    "plogis": e.expit,
    "qlogis": e.logit,
    "pnorm": e.normal_cdf,
    "qnorm": e.normal_quantile,
    "as.numeric": lambda x: x,
    "as.integer": e.trunc,
}


def transformed(function: str, learned: object, columns: Sequence[Operation]) -> Matrix:
    """The columns that a transform such as scale(), poly() or bs() makes of some numbers, by what it has learned."""
    x, name = columns[0], f"{function}() of so high a degree"
    match learned:
        case Rescaling():
            return (n.divide(n.subtract(x, learned.shift), learned.scale),)
        case Polynomials():
            return _polynomials(learned, x)
        case JointPolynomials():
            own = [(n.as_node(1), *_polynomials(*pair)) for pair in zip(learned.margins, columns, strict=True)]
            orders = [
                each[::-1] for each in product(range(len(own[0])), repeat=len(own)) if 0 < sum(each) < len(own[0])
            ]
            return tuple(
                reduce(n.multiply, (margin[k] for margin, k in zip(own, each, strict=True))) for each in orders
            )
        case FractionalPowers():
            z = n.divide(n.add(x, learned.shift), learned.scale)
            powers, logarithm = [n.power(z, p) for p in learned.powers], n.log(z)
            return (*powers, logarithm, *(n.multiply(each, logarithm) for each in powers), e.square(logarithm))
        case BSplines():
            return interpolant(learned.apply, PieceAxis("", np.unique(learned.knots)), learned.degree, name)(x)
        case NaturalSplines():
            return interpolant(learned.apply, PieceAxis("", np.unique(learned.splines.knots)), 3, name)(x)
    assert isinstance(learned, CubicSplines)
    basis = learned.cyclic if function == "cc" else learned.natural
    return interpolant(basis, PieceAxis("", learned.knots, periodic=function == "cc"), 3, name)(x)


def _polynomials(learned: Polynomials, x: Operation) -> Matrix:
    """The polynomials of poly(), by their recurrence."""
    centred, columns = n.subtract(x, learned.mean), [n.as_node(0), n.as_node(learned.constant)]
    for centre, previous_norm, norm in learned.recurrence:
        raised = n.multiply(n.subtract(centred, centre), columns[-1])
        columns.append(n.divide(n.subtract(raised, n.multiply(columns[-2], previous_norm)), norm))
    return tuple(columns[2:])

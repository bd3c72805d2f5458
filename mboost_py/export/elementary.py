"""The mathematical functions that a graph lacks, made of those that it has."""

from collections.abc import Sequence

import numpy as np
from numpy.polynomial import chebyshev

from ..special import erfcx
from .graph import Fixed, Operation
from .nodes import (
    Operand,
    absolute,
    add,
    apply,
    as_node,
    choose,
    divide,
    equal,
    exp,
    floor,
    less,
    log,
    maximum,
    minimum,
    multiply,
    power,
    sqrt,
    subtract,
)
from .polynomials import horner

_SMALL = 1e-4  # below it, three terms of a series are exact to 1e-12


def negative(x: Operand) -> Operation:
    return multiply(x, -1)


def square(x: Operation) -> Operation:
    return multiply(x, x)


def sign(x: Operation) -> Operation:
    return subtract(less(0, x), less(x, 0))


def clip(x: Operand, low: Operand, high: Operand) -> Operation:
    return minimum(maximum(x, low), high)


def in_rising_order(values: Sequence[Operation]) -> list[Operation]:
    """The values, sorted by Batcher's odd-even merging network."""
    x, run = list(values), 1
    while run < len(x):
        for gap in (run >> halvings for halvings in range(run.bit_length())):
            for i in range(gap % run, len(x) - gap):
                if (i - gap % run) % (2 * gap) < gap and i // (2 * run) == (i + gap) // (2 * run):
                    x[i], x[i + gap] = minimum(x[i], x[i + gap]), maximum(x[i], x[i + gap])
        run *= 2
    return x


def ceil(x: Operation) -> Operation:
    return subtract(0, floor(negative(x)))


def trunc(x: Operation) -> Operation:
    return choose(less(x, 0), ceil(x), floor(x))


def rounded(x: Operation, digits: Operand = 0) -> Operation:
    """x rounded to some decimal digits, with a half going to the even neighbour."""
    digits = as_node(digits)
    assert isinstance(digits, Fixed)
    there, back = (multiply, divide) if digits.value >= 0 else (divide, multiply)
    unit = 10.0 ** abs(digits.value)
    scaled = there(x, unit)
    whole = floor(scaled)
    rest, is_odd = subtract(scaled, whole), subtract(whole, multiply(floor(divide(whole, 2)), 2))
    return back(add(whole, choose(equal(rest, 0.5), is_odd, less(0.5, rest))), unit)


def divided(x: Operation, y: Operation) -> tuple[Operation, Operation]:
    """The whole quotient and the remainder. As in NumPy, 1 holds the float 0.1 only nine times."""
    quotient, spread = floor(divide(x, y)), multiply(y, 2**27 + 1)
    high = subtract(spread, subtract(spread, y))  # Veltkamp's split of y, which makes both products exact
    rest = subtract(subtract(x, multiply(quotient, high)), multiply(quotient, subtract(y, high)))
    excess = less(divide(rest, y), 0)
    rest = add(rest, multiply(excess, y))
    return subtract(quotient, excess), choose(equal(rest, y), 0, rest)


def logarithm(x: Operation, base: Operand | None = None) -> Operation:
    """The logarithm, which is natural unless a base is given. It is exact at the powers of 2 and of 10."""
    if base is None:
        return log(x)
    quotient = divide(log(x), log(base))
    if as_node(base) not in (as_node(2), as_node(10)):
        return quotient
    nearest = floor(add(quotient, 0.5))
    return choose(equal(power(base, nearest), x), nearest, quotient)


def log1p(x: Operation) -> Operation:
    return choose(less(absolute(x), _SMALL), horner([0, 1, -1 / 2, 1 / 3], x), log(add(x, 1)))


def expm1(x: Operation) -> Operation:
    return choose(less(absolute(x), _SMALL), horner([0, 1, 1 / 2, 1 / 6], x), subtract(exp(x), 1))


def softplus(x: Operation) -> Operation:
    """log(1 + exp(x)), without overflow."""
    return add(maximum(x, 0), log1p(exp(negative(absolute(x)))))


def expit(x: Operation) -> Operation:
    return divide(1, add(exp(negative(x)), 1))


def logit(p: Operation) -> Operation:
    return log(divide(p, subtract(1, p)))


def cbrt(x: Operation) -> Operation:
    """The cube root, which is exact at the cubes of whole numbers."""
    root = multiply(sign(x), power(absolute(x), 1 / 3))
    nearest = floor(add(root, 0.5))
    return choose(equal(multiply(square(nearest), nearest), x), nearest, root)


def tan(x: Operation) -> Operation:
    return divide(apply("sin", x), apply("cos", x))


def arccos(x: Operation) -> Operation:
    return choose(equal(x, -1), np.pi, multiply(apply("atan", sqrt(divide(subtract(1, x), add(x, 1)))), 2))


def arcsin(x: Operation) -> Operation:
    return multiply(apply("atan", divide(x, add(sqrt(subtract(1, square(x))), 1))), 2)


def sinh(x: Operation) -> Operation:
    return divide(subtract(expm1(x), expm1(negative(x))), 2)


def cosh(x: Operation) -> Operation:
    return divide(add(exp(x), exp(negative(x))), 2)


def tanh(x: Operation) -> Operation:
    growth = expm1(multiply(clip(x, -20, 20), 2))
    return divide(growth, add(growth, 2))


def arcsinh(x: Operation) -> Operation:
    return multiply(sign(x), log1p(add(absolute(x), divide(square(x), add(sqrt(add(square(x), 1)), 1)))))


def gamma(x: Operation) -> Operation:
    """The gamma function of a positive x, by Stirling's series at x + 8."""
    z, rising = add(x, 8), x
    for k in range(1, 8):
        rising = multiply(rising, add(x, k))
    series = divide(horner([1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188], divide(1, square(z))), z)
    leading = add(subtract(multiply(subtract(z, 0.5), log(z)), z), np.log(2 * np.pi) / 2)
    return exp(subtract(add(leading, series), log(rising)))


def normal_cdf(x: Operation) -> Operation:
    """The standard normal distribution function, to twelve digits in the lower tail too."""
    tail = multiply(_scaled_tail(absolute(x)), exp(multiply(square(x), -0.5)))
    return choose(less(x, 0), tail, subtract(1, tail))


def normal_quantile(p: Operation) -> Operation:
    """The inverse of `normal_cdf`, by Newton's method on the log of the smaller tail."""
    log_tail = log(minimum(p, subtract(1, p)))
    bound = sqrt(multiply(log_tail, -2))
    x = subtract(bound, divide(horner([2.30753, 0.27061], bound), horner([1, 0.99229, 0.04481], bound)))  # by Hastings
    for _ in range(2):
        scaled = _scaled_tail(x)
        excess = subtract(subtract(log(scaled), multiply(square(x), 0.5)), log_tail)
        x = add(x, multiply(multiply(excess, scaled), np.sqrt(2 * np.pi)))
    return multiply(sign(subtract(p, 0.5)), x)


def _scaled_tail(x: Operation) -> Operation:
    """exp(x^2 / 2) times the normal tail beyond x >= 0. Divided by t = 5 / (5 + x), it is nearly a polynomial in t."""

    points = chebyshev.chebpts1(20)  # of 2 t - 1
    exact = erfcx((10 / (points + 1) - 5) / np.sqrt(2)) / (points + 1)
    coefficients = chebyshev.cheb2poly(chebyshev.chebfit(points, exact, len(points) - 1)).tolist()
    t = divide(5, add(x, 5))
    return multiply(horner(coefficients, subtract(multiply(t, 2), 1)), t)

"""brandom, and its correction: random effects that leave the fixed ones alone (Griesbach et al. 2021)."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from .. import checks
from ..data.values import Factor, Value, Values, is_constant, is_missing
from ..errors import DataError
from ..linalg.smoothing import OrthogonalPenalty, Penalty, orthonormal, smoother
from .combined import Varying
from .gaps import WithGap, complete_rows
from .learner import Basis, Learner, Linear, Summed, Variable, values_of
from .linear import Indicators, bols, random_ridge
from .model_matrix import WEIGHTS
from .settings import UNSET

_SLOW = 0.05  # a curve that takes less of a direction in one step leaves it to the random effect


def brandom(
    *variables: Variable,
    by: Variable | None = None,
    intercept: object = True,
    df: object = UNSET,
    lambda_: object = None,
    contrasts_arg: object = "contr.dummy",
    corrected: object = None,
) -> Linear:
    """Build the learner of a brandom() term.

    If it may be corrected, it gets an `OrthogonalPenalty`, which `orthogonal_to_fixed` completes.
    """
    ridge = random_ridge(variables, by, intercept, df, lambda_, contrasts_arg)
    if corrected is not None and not checks.flag("corrected", corrected):
        return ridge
    levels = _levels_of(ridge.basis)
    values = values_of(variables if by is None else (*variables, by))
    if not (isinstance(levels, Indicators) and ridge.design(values).orthogonal):
        if corrected:
            raise ValueError("corrected = TRUE is for the levels of one factor, by a number or an unordered factor.")
        return ridge
    if corrected and levels.width < 2:
        raise DataError(f"A random effect needs two levels, but {levels.key!r} has one. Leave it out.")
    means = _means(ridge.basis)
    return replace(ridge, penalty=OrthogonalPenalty.of(ridge.penalty, means if corrected else means[:, :0]))


def orthogonal_to_fixed(random: Linear, others: Iterable[Learner], values: Values, summed: Summed) -> Linear:
    """A random effect that is orthogonal to whatever the other learners share with it.

    Unless it must be corrected, it stays plain where none of their variables is constant within the levels.
    """
    penalty, levels = random.penalty, _levels_of(random.basis)
    assert isinstance(penalty, OrthogonalPenalty) and isinstance(levels, Indicators)
    fixed = [line for other in others for line in _as_linear(other, values) if not line.basis.random_factors]
    if not penalty.is_binding:  # a term of the factor itself is meant to compete with it
        fixed = [line for line in fixed if levels.key not in line.inputs]
    keys = dict.fromkeys(key for line in fixed for key in line.inputs)
    constant = {key for key in keys if _is_constant_within(levels, key, values, summed)}
    wanted = constant.union(random.basis.modifiers)
    rivals = [line for line in fixed if constant and not wanted.isdisjoint(line.inputs)]
    shared = orthonormal(np.hstack([penalty.fixed, *(_shared(random.basis, line, summed) for line in rivals)]))
    if penalty.is_binding and shared.shape[1] >= len(shared):
        raise DataError(
            f"The other terms already tell all levels of {levels.key!r} apart. Leave out its random effect."
        )
    means = _means(random.basis)
    is_more_than_means = orthonormal(np.hstack([means, shared])).shape[1] > means.shape[1]
    if penalty.is_binding or (is_more_than_means and shared.shape[1] < len(shared)):
        return replace(random, penalty=replace(penalty, fixed=shared))
    return replace(random, penalty=penalty.plain)


def _levels_of(basis: Basis) -> Basis:
    return basis.right if isinstance(basis, Varying) else basis


def _means(basis: Basis) -> np.ndarray:
    """The directions in which all levels move together: a fixed intercept, or a fixed effect of the `by`."""
    count = _levels_of(basis).width
    return np.kron(np.eye(basis.width // count), np.ones((count, 1)))


def _as_linear(learner: Learner, values: Values) -> Sequence[Linear]:
    """The linear learners that stand for a learner in the correction.

    A tree, a shape or a learner of the user's counts as a line in each of its variables.
    """
    if linear := learner.least_squares:
        if not isinstance(linear.basis, WithGap):
            return [linear]
        return [Linear(linear.basis.basis, linear.penalty.others)]  # type: ignore[attr-defined]
    seen = (Variable(key, values[key][~is_missing(values[key])]) for key in learner.inputs)
    return [bols(variable) for variable in seen if not is_constant(variable.value)]


def _is_constant_within(levels: Indicators, key: str, values: Values, summed: Summed) -> bool:
    """Whether a variable is constant within each level of the factor, over all rows.

    The rows at hand have every level, and so the value that all other rows must have too.
    """
    known = getattr(values[key], "levels", ())
    present = _counted([levels.key, key], values)
    numbers = _numbers(present[key], known)
    by_level = np.zeros((levels.width, numbers.shape[1]))
    by_level[present[levels.key].codes_in(levels.known)] = numbers
    count = partial(_departures, levels, key, known, by_level)
    return not count(values) and not summed(count)


def _counted(keys: Sequence[str], values: Values) -> Values:
    """These variables and the weights, on the rows that have them all and have a positive weight."""
    w = values[WEIGHTS]
    return complete_rows([*keys, WEIGHTS], {**values, WEIGHTS: np.where(w > 0, w, np.nan)})[1]


def _numbers(value: Value, known: Sequence) -> np.ndarray:
    """A variable as a matrix with a row per observation. A factor gives its codes among the `known` levels."""
    x = value.codes_in(known) if isinstance(value, Factor) else value
    return x if x.ndim == 2 else x[:, None]


def _departures(levels: Indicators, key: str, known: Sequence, by_level: np.ndarray, values: Values) -> np.ndarray:
    """How many values differ from their level's by more than rounding."""
    present = _counted([levels.key, key], values)
    apart = _numbers(present[key], known) - by_level[present[levels.key].codes_in(levels.known)]
    return np.sum(np.abs(apart) > 1e-9 * np.ptp(by_level, axis=0))


def _products(random: Basis, fixed: Basis, values: Values) -> np.ndarray:
    """The weighted cross products of the designs Z and X: the diagonal of Z'WZ beside Z'WX, and below that X'WX."""
    out = np.zeros((random.width + fixed.width, 1 + fixed.width))
    present = _counted([*random.inputs, *fixed.inputs], values)
    if len(w := present[WEIGHTS]):
        z, x = random.design(present), fixed.design(present)
        out[: random.width, 0] = z.gram_diagonal(w)
        out[:, 1:] = np.vstack([z.cross(x, w), x.gram(w)])
    return out


def _shared(random: Basis, fixed: Linear, summed: Summed) -> np.ndarray:
    """The coefficients, a column each, with which the random effect would give a fit of the fixed one."""
    products = summed(partial(_products, random, fixed.basis))
    sizes, cross, gram = products[: random.width, :1], products[: random.width, 1:], products[random.width :, 1:]
    by_level = np.divide(cross, sizes, out=np.zeros_like(cross), where=sizes > 0)
    within = gram - cross.T @ by_level
    plain = smoother(gram, Penalty(np.zeros(len(gram)), 0))
    whiten = plain.root[: plain.rank]
    unexplained, axes = np.linalg.eigh(whiten @ within @ whiten.T)
    shared = orthonormal(by_level @ whiten.T @ axes[:, unexplained < 1e-7])
    if fixed.basis.straight or fixed.basis.unordered_levels or not shared.size:
        return shared
    # A spline could follow any few levels. It gets the directions that it learns fast.
    own = smoother(by_level.T @ by_level + within / sizes.mean(), fixed.design_penalty)
    rates, axes = np.linalg.eigh(shared.T @ by_level @ own.inverse @ by_level.T @ shared)
    count = min(int(np.sum(rates > _SLOW)), max(int(np.sum(rates > 1 - 1e-6)), random.width // 4))
    return shared @ axes[:, len(rates) - count :]

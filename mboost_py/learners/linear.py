"""bols and brandom: linear, factor and random effects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from .. import checks
from ..data.values import Factor, Level, Values, as_numbers, is_constant, label, text_complaint
from ..errors import DataError, nearest, warn
from ..forms.combined import sum_of
from ..forms.form import Form, Input
from ..forms.linear import LinearForm
from ..forms.tables import by_level
from ..formula.contrasts import DUMMY, TREATMENT, Coding, Contrast, as_contrast, code
from ..linalg import pieces
from ..linalg.design import Design
from ..linalg.levels import one_way
from ..linalg.smoothing import MANY, Penalty, Smoother
from . import settings
from .combined import varying
from .learner import Basis, Linear, Variable


@dataclass(frozen=True, eq=False)
class ScaledColumns:
    """The standardisation (x - shift) / scale of numeric columns, so that their units cost no accuracy."""

    shift: np.ndarray
    scale: np.ndarray
    origin: np.ndarray | None = None  # where a ridge measures the level, if that may differ from 0

    @classmethod
    def of(cls, x: np.ndarray, centre: bool) -> "ScaledColumns":
        """Learn it from x: each column is centred if asked and not constant, and scaled to a mean size of 1."""
        x = x.reshape(len(x), -1)
        varies = (x != x[0]).any(axis=0)
        shift = np.where(varies & centre, x.mean(axis=0), 0.0)
        scale = np.abs(x - shift).mean(axis=0)
        return cls(shift, np.where(scale > 0, scale, 1.0))


@dataclass(frozen=True, eq=False)
class LinearBasis(Basis):
    """The basis of lines and factor contrasts: an optional intercept, and then the columns of each variable."""

    intercept: bool
    parts: dict[str, ScaledColumns | Coding]
    constant: np.ndarray | None  # coefficients that make the design's columns add up to 1
    random: bool = False  # an unseen level has the effect 0

    straight = True
    separable = True

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(self.parts)

    @cached_property
    def names(self) -> tuple[str, ...]:
        names = ["Intercept"] if self.intercept else []
        for key, part in self.parts.items():
            endings = part.suffixes if isinstance(part, Coding) else suffixes(len(part.scale))
            names += [key + ending for ending in endings]
        return tuple(names)

    @property
    def spans_constant(self) -> bool:
        return self.constant is not None

    @property
    def levels(self) -> Mapping[str, Sequence[Level]]:
        return {key: part.levels for key, part in self.parts.items() if isinstance(part, Coding) and not self.random}

    @property
    def random_factors(self) -> tuple[str, ...]:
        return self.inputs if self.random else ()

    @cached_property
    def unscaling(self) -> np.ndarray | None:
        numeric = [(part, span) for _, part, span in self._spans() if isinstance(part, ScaledColumns)]
        if not numeric:
            return None
        shift = np.zeros(self.width)
        scale = np.ones(self.width)
        for part, span in numeric:
            shift[span], scale[span] = part.shift, part.scale
        constant = np.zeros(self.width) if self.constant is None else self.constant / scale
        return (np.eye(self.width) - np.outer(constant, shift)) / scale

    @property
    def from_origin(self) -> Basis:
        moved = {
            key: ScaledColumns(part.shift - part.origin, part.scale)
            for key, part in self.parts.items()
            if isinstance(part, ScaledColumns) and part.origin is not None
        }
        return replace(self, parts=self.parts | moved)

    @cached_property
    def has_levels(self) -> bool:
        """Whether it is just an intercept and the contrasts of one factor with its first level."""
        coding, *others = self.parts.values()
        if others or not (self.intercept and isinstance(coding, Coding) and len(coding.levels) == self.width):
            return False
        return bool(
            (coding.matrix.diagonal(-1) == 1).all()
            and coding.matrix.sum() == self.width - 1
            and coding.matrix.min() == 0
        )

    def smoother_by_level(self, design: Design, w: np.ndarray, penalty: Penalty) -> Smoother | None:
        return None if penalty.df or penalty.lam else one_way(design.pieces[0].blocks(w).ravel())

    def design(self, values: Values) -> Design:
        n = len(values[self.inputs[0]])
        if self.has_levels and self.width > MANY:
            ((key, coding),) = self.parts.items()
            ones = np.ones((self.width, 1))
            expand = sparse.hstack([ones, sparse.eye_array(self.width, self.width - 1, k=-1)], "csr")
            return Design((pieces.factor_piece(values[key].codes_in(coding.levels), sparse.csr_array(expand)),))  # type: ignore[union-attr]
        place = np.eye(self.width)
        found, features, rows = [], [], []
        intercept = place[:1] if self.intercept else np.zeros((1, self.width))
        for key, part, span in self._spans():
            if isinstance(part, Coding):
                codes = values[key].codes_in(part.levels)
                found.append(pieces.factor_piece(codes, intercept + part.matrix @ place[span]))
                intercept = 0 * intercept  # the first factor carries it at no cost
            else:
                features.append((values[key].reshape(n, len(part.scale)) - part.shift) / part.scale)
                rows.append(place[span])
        if intercept.any():
            features = [np.ones((n, 1)), *features]
            rows = [intercept, *rows]
        if features:
            found.append(pieces.dense_piece(np.hstack(features), np.vstack(rows)))
        return Design(tuple(found))

    def unreachable(self, values: Values, w: np.ndarray, model_has_constant: bool) -> str | None:
        if self.spans_constant:
            return None
        for key, part in self.parts.items():
            if isinstance(part, Coding):
                base = np.flatnonzero(~part.matrix.any(axis=1))
                if not model_has_constant and len(base):
                    return (
                        f"no learner has an intercept, so the level {label(part.levels[base[0]])!r} of {key!r} can "
                        "never move from the starting value. Use contr.dummy, or add a column of ones and the term "
                        "bols(ones, intercept = FALSE)."
                    )
            elif values[key].ndim == 1 and abs(np.average(values[key], weights=w)) > 0.01 * part.scale[0]:
                return (
                    f"{key!r} is not centred, so this learner is a line through {key} = 0, and the best line is out of "
                    f"its reach. Use center({key})."
                )
        return None

    def lowered(self, coefficients: np.ndarray) -> Form:
        """A lookup for each factor, plus one linear form of all numbers."""
        unseen = 0.0 if self.random else np.nan  # and the same at a gap
        # As in the design, the first factor carries the intercept, so an unseen level of a random effect has none.
        intercept = float(coefficients[0]) if self.intercept else 0.0
        forms: list[Form] = []
        inputs, centres, slopes = [], [], []
        for key, part, span in self._spans():
            if isinstance(part, Coding):
                forms.append(by_level(key, part.levels, intercept + part.matrix @ coefficients[span], unseen, unseen))
                intercept = 0.0
            else:
                inputs.append(Input(key))
                centres.append(part.shift)
                slopes.append(coefficients[span] / part.scale)
        if inputs:
            forms.append(LinearForm(tuple(inputs), np.concatenate(centres), np.concatenate(slopes), intercept))
        return sum_of(forms)

    def _spans(self) -> list[tuple[str, ScaledColumns | Coding, slice]]:
        spans = []
        start = int(self.intercept)
        for key, part in self.parts.items():
            end = start + _width(part)
            spans.append((key, part, slice(start, end)))
            start = end
        return spans


@dataclass(frozen=True, eq=False)
class Indicators(Basis):
    """The basis with an indicator column for each level of a factor, however many there are."""

    key: str
    known: tuple[Level, ...]
    random: bool

    unordered_levels = True

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.key,)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(f"{self.key}[{label(level)}]" for level in self.known)

    @property
    def spans_constant(self) -> bool:
        return True

    @property
    def levels(self) -> Mapping[str, Sequence[Level]]:
        return {} if self.random else {self.key: self.known}

    @property
    def random_factors(self) -> tuple[str, ...]:
        return self.inputs if self.random else ()

    def design(self, values: Values) -> Design:
        return Design((pieces.factor_piece(values[self.key].codes_in(self.known), pieces.identity(len(self.known))),))

    def lowered(self, coefficients: np.ndarray) -> Form:
        """A lookup of each level's coefficient."""
        without_level = 0.0 if self.random else np.nan
        return by_level(self.key, self.known, coefficients, without_level, without_level)


def bols(
    *variables: Variable,
    by: Variable | None = None,
    intercept: object = True,
    df: object = None,
    lambda_: object = None,
    contrasts_arg: object = None,
) -> Linear:
    """Build the learner of a bols() term, which is unpenalised unless df or lambda is given."""
    for key, value in variables:
        if complaint := text_complaint(value, key):
            warn(f"bols() takes {key!r} as a factor. {complaint}")
    basis = linear_basis(variables, checks.flag("intercept", intercept), contrasts_arg)
    penalty = settings.penalty(_ridge(basis, variables, by), 0, df, lambda_, None, prefer="df")
    if basis.spans_constant:  # `with_origins` sets them
        lines = {key: replace(p, origin=0 * p.shift) for key, p in basis.parts.items() if isinstance(p, ScaledColumns)}
        basis = replace(basis, parts=basis.parts | lines)
    return varying(Linear(basis, penalty), by)


def shrunken_levels(variable: Variable, df: float) -> Linear:
    """A ridge learner for a factor, with these df, so that it competes fairly with curves.

    All levels are shrunk alike, whichever comes first.
    """
    assert isinstance(variable.value, Factor)
    basis = Indicators(variable.key, variable.value.levels, random=False)
    return Linear(basis, Penalty(np.ones(basis.width), 0, df, is_default=True))


def random_ridge(
    variables: Sequence[Variable],
    by: Variable | None,
    intercept: object,
    df: object,
    lambda_: object,
    contrasts_arg: object,
) -> Linear:
    """The ridge learner of a random effect, before any correction. An unseen level has the effect 0."""
    levels = []
    for key, value in variables:
        if not isinstance(value, Factor):
            raise DataError(f"A random effect needs a factor, but {key!r} holds numbers. Write factor({key}).")
        levels.append(value.levels)
    basis: Basis
    if len(variables) == 1 and contrasts_arg == "contr.dummy" and intercept is True:
        basis = Indicators(variables[0].key, levels[0], random=True)
    else:
        basis = replace(linear_basis(variables, checks.flag("intercept", intercept), contrasts_arg), random=True)
    matrix = _ridge(basis, variables, by)
    return varying(Linear(basis, settings.penalty(matrix, 0, df, lambda_, 4, prefer="df")), by)


def linear_basis(variables: Sequence[Variable], intercept: bool, contrasts: object) -> LinearBasis:
    """Build the basis of lines and contrasts for these variables. `contrasts` is the formula's contrasts.arg."""
    chosen = _contrasts(variables, contrasts)
    if DUMMY in chosen.values() and not intercept:
        raise ValueError("contr.dummy has no intercept to remove. Leave out intercept = FALSE.")
    if len(variables) == 1 and variables[0].is_matrix:
        return matrix_basis(variables[0])
    parts: dict[str, ScaledColumns | Coding] = {}
    full = next((key for key, contrast in chosen.items() if contrast == DUMMY), None)
    for key, value in variables:
        if isinstance(value, Factor):
            parts[key] = code(value, key, TREATMENT if chosen[key] == DUMMY and key != full else chosen[key])
        elif intercept and is_constant(value):
            raise DataError(f"{key!r} is constant, so it explains nothing. Leave it out, or use intercept = FALSE.")
        else:
            parts[key] = ScaledColumns.of(value, centre=intercept)
    settings.check_width(sum(map(_width, parts.values())))
    if not intercept:
        if len(variables) == 1 and is_constant(variables[0].value):
            return matrix_basis(variables[0])  # the user's own intercept
        return LinearBasis(False, parts, None)
    # The constant is a column of its own, or else the sum of the columns of a factor that has all its levels.
    constant = [np.full(_width(part), float(key == full)) for key, part in parts.items()]
    if full is None:
        constant.insert(0, np.ones(1))
    return LinearBasis(full is None, parts, np.concatenate(constant))


def matrix_basis(variable: Variable) -> LinearBasis:
    """The basis whose columns are those of a matrix. A constant column in it can serve as the intercept."""
    x = as_numbers(variable.value, repr(variable.key)).reshape(len(variable.value), -1)
    settings.check_width(x.shape[1])
    ones = np.flatnonzero((x == x[0]).all(axis=0) & (x[0] != 0))[:1]
    constant = np.where(np.arange(x.shape[1]) == ones[0], np.sign(x[0]), 0.0) if len(ones) else None
    return LinearBasis(False, {variable.key: ScaledColumns.of(x, centre=constant is not None)}, constant)


def suffixes(count: int) -> Sequence[str]:
    """The endings of the names of a variable's columns: none for one column, and else [0], [1] and so on."""
    return [""] if count == 1 else [f"[{i}]" for i in range(count)]


def _width(part: ScaledColumns | Coding) -> int:
    return len(part.suffixes if isinstance(part, Coding) else part.scale)


def _contrasts(variables: Sequence[Variable], given: object) -> dict[str, Contrast]:
    factors = {key: value for key, value in variables if isinstance(value, Factor)}
    by_key = given if isinstance(given, dict) else dict.fromkeys(factors, given)
    for key in by_key.keys() - factors.keys():
        raise ValueError(f"contrasts.arg names {key!r}, which is not a factor in this term. {nearest(key, factors)}")
    return {key: factor.contrast or as_contrast(by_key.get(key) or TREATMENT) for key, factor in factors.items()}


def _ridge(basis: Basis, variables: Sequence[Variable], by: Variable | None) -> np.ndarray:
    """The ridge penalty: the identity's diagonal, or for one ordered factor the squared differences of neighbours."""
    if by is not None or len(variables) > 1 or not variables[0].is_ordered_factor:
        return np.ones(basis.width)
    settings.check_width(basis.width)
    differences = np.eye(basis.width) - np.eye(basis.width, k=-1)
    return differences.T @ differences

"""The roles that a base-learner plays.

A learner is a description: small, plain data. It builds a design on given rows, which all folds share,
and from that a fitter for given weights.
"""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from ..data.values import Factor, Level, Value, Values
from ..errors import listing
from ..forms.form import Form
from ..linalg.design import Design
from ..linalg.pieces import RowIndex
from ..linalg.smoothing import MANY, Penalty, Smoother, smoother

Update = tuple[float, np.ndarray]  # a step's length, and the parameters of the full fit
Credit = tuple[tuple[str, ...], float]  # the keys of some inputs, and their weight in a fit
Summed = Callable[[Callable[[Values], np.ndarray]], np.ndarray]  # takes a sum over all rows, wherever those are
DesignT = TypeVar("DesignT")  # what a learner knows about given rows


@dataclass(frozen=True, eq=False)
class Variable:
    """An argument of a learner that has a value per row. It unpacks to its key and its value."""

    key: str
    value: Value
    weights: np.ndarray | None = None  # of the rows, all positive

    def __iter__(self) -> Iterator[Any]:
        return iter((self.key, self.value))

    @property
    def is_matrix(self) -> bool:
        return not isinstance(self.value, Factor) and self.value.ndim > 1

    @property
    def is_ordered_factor(self) -> bool:
        return isinstance(self.value, Factor) and self.value.ordered


def values_of(variables: Sequence[Variable]) -> Values:
    """The values of these variables, by key."""
    return {variable.key: variable.value for variable in variables}


def not_lowerable(what: str, inputs: Sequence[str]) -> ValueError:
    """The error for a term of these inputs that has no plain form."""
    return ValueError(
        f"{what} of {listing(inputs)} cannot be converted to tables and formulas, since only its own Python code can "
        "compute it. Use a built-in one in its place."
    )


class Fitter(ABC):
    """A learner that is prepared for given rows and weights, and can be fitted to any gradient."""

    @property
    def least_squares(self) -> "LeastSquares | None":
        """The fitter itself if it is a linear smoother, whose gain a search can bound, and else None."""
        return None

    @property
    def smoother_or_none(self) -> Smoother | None:
        """Its smoother, with the lambda and df that the penalty came to, if it has one.

        If it skips gaps, this is for the complete rows.
        """
        return self.least_squares.smoother if self.least_squares else None

    @abstractmethod
    def fit(self, u: np.ndarray, wu: np.ndarray) -> tuple[float, np.ndarray]:
        """Fit u, given also w * u. Returns the fall in weighted squared error, and the fit's parameters."""


class Learner(ABC, Generic[DesignT]):
    """A base-learner: the description of one term, which boosting fits to the gradient again and again.

    It holds no rows. `design` prepares it for given rows and `fitter` for given weights. A fit is a vector of
    parameters, which `add_fit` turns into values.
    """

    stepwise = False  # its effects are drawn as steps
    abstains = False  # at a gap that training did not have it adds nothing, where another adds its mean

    @property
    @abstractmethod
    def inputs(self) -> tuple[str, ...]:
        """The keys of the variables that it reads."""

    @abstractmethod
    def design(self, values: Values) -> DesignT:
        """Build whatever fitting and predicting need to know about these rows."""

    @abstractmethod
    def fitter(self, design: DesignT, w: np.ndarray) -> Fitter:
        """Prepare to fit gradients on the rows of a design, under these weights."""

    @abstractmethod
    def add_fit(self, design: DesignT, length: float, params: np.ndarray, out: np.ndarray) -> None:
        """Add `length` times a fit's values to `out`."""

    @abstractmethod
    def on_rows(self, design: DesignT, rows: RowIndex) -> DesignT:
        """The design of some of its rows."""

    def only_on(self, design: DesignT, rows: np.ndarray) -> DesignT:
        """The design whose fits are 0 outside a mask of rows, if it can express that."""
        if isinstance(design, Design):
            return design.times(Design.of_matrix(rows[:, None].astype(float)))  # type: ignore[return-value]
        return design

    @property
    def takes_gaps(self) -> bool:
        """Whether `design` has an answer for rows with missing values."""
        return self.basis_or_none is not None and self.basis_or_none.takes_gaps

    @property
    def complete_inputs(self) -> tuple[str, ...]:
        """The inputs in which a gap leaves it without an answer."""
        return () if self.takes_gaps else self.inputs

    @property
    def least_squares(self) -> "Linear | None":
        """The learner itself if its fit is a linear function of u, and else None.

        The fast paths and the trace of the AIC need that.
        """
        return None

    @property
    def basis_or_none(self) -> "Basis | None":
        """The basis of which a fit's parameters are the coefficients, if there is one."""
        return None

    @property
    def stands_alone(self) -> bool:
        """Whether it holds all that the model has of its variables' joint effect, so that it is shown by itself."""
        return self.basis_or_none is not None and self.basis_or_none.stands_alone

    @property
    def levels(self) -> Mapping[str, Sequence[Level]]:
        """The known levels of each factor at whose other levels it has no answer."""
        return {}

    def outside(self, values: Values) -> list[tuple[str, np.ndarray]]:
        """The variables in which these rows make it extrapolate, each with a mask of the rows that do."""
        return []

    def merged(self, updates: list[Update]) -> list[Update]:
        """Combine updates into as few as have the same total."""
        return updates

    def credit(self, params: np.ndarray) -> list[Credit]:
        """The inputs to which one fit is owed, each with a weight."""
        return [(self.inputs, 1.0)]

    def is_sound(self, params: np.ndarray) -> bool:
        """Whether parameters from a file are safe to use: compiled code trusts their size."""
        basis = self.basis_or_none
        if basis is None:
            return True
        return params.shape == (basis.width,) and params.dtype == np.float64 and bool(np.isfinite(params).all())

    def lowered(self, updates: list[Update]) -> Form:
        """The total of one or more updates as a plain form, which has the values that `add_fit` adds.

        The form is NaN at a gap in one of `complete_inputs`, and at a level that is not among `levels`.
        A random effect is 0 at both.
        """
        raise not_lowerable(f"The learner {type(self).__name__}", self.inputs)


class Basis(ABC):
    """The columns of a linear learner."""

    @property
    def stands_alone(self) -> bool:
        """Whether it holds all that the model has of its variables' joint effect, so that it is shown by itself."""
        return False

    @property
    def takes_gaps(self) -> bool:
        """Whether `design` has an answer for rows with missing values."""
        return False

    @property
    @abstractmethod
    def inputs(self) -> tuple[str, ...]:
        """The keys of the variables that it reads."""

    @property
    @abstractmethod
    def names(self) -> tuple[str, ...]:
        """The name of each column."""

    @abstractmethod
    def design(self, values: Values) -> Design:
        """Evaluate the columns on given rows."""

    @property
    def within(self) -> tuple["Basis", ...]:
        """The bases that it is made of."""
        return ()

    def walk(self) -> Iterator["Basis"]:
        """This basis, and all that it is made of at any depth."""
        yield self
        for basis in self.within:
            yield from basis.walk()

    @property
    def width(self) -> int:
        """The number of columns."""
        return len(self.names)

    @property
    def straight(self) -> bool:
        """Whether its coefficients are slopes and contrasts, which a reader can interpret."""
        return False

    @property
    def separable(self) -> bool:
        """Whether its effect is a sum of one effect per input."""
        return False

    @property
    def coefficient_curve(self) -> tuple[np.ndarray, np.ndarray] | None:
        """The positions of its curve of coefficients and the matrix that gives it there, if it is shown by one."""
        return None

    @property
    def has_levels(self) -> bool:
        """Whether its columns fall into groups, one for each level of a factor."""
        return self.unordered_levels

    @property
    def unordered_levels(self) -> bool:
        """Whether it stands for many exchangeable levels, best drawn in order of their effect."""
        return False

    @property
    def random_factors(self) -> tuple[str, ...]:
        """The inputs whose levels are taken as a sample of many."""
        return ()

    @property
    def unscaling(self) -> np.ndarray | None:
        """If the design is standardised for accuracy, the matrix that gives coefficients in the data's units."""
        return None

    @property
    def scaling(self) -> np.ndarray:
        """The matrix that turns coefficients in the data's units into those of the design."""
        return np.eye(self.width) if self.unscaling is None else np.linalg.inv(self.unscaling)

    @property
    def from_origin(self) -> "Basis":
        """The same basis, with its variables measured from the origin that its penalty has."""
        return self

    @property
    def centre(self) -> np.ndarray | None:
        """What was subtracted from the columns, and is reported as part of the model's intercept."""
        return None

    @property
    def modifiers(self) -> tuple[str, ...]:
        """The inputs that are `by` variables."""
        return ()

    @property
    def spans_constant(self) -> bool:
        """Whether some combination of its columns is constant, so that it can fit an intercept."""
        return False

    @property
    def levels(self) -> Mapping[str, Sequence[Level]]:
        """The known levels of each factor at whose other levels it has no answer."""
        return {}

    def outside(self, values: Values) -> list[tuple[str, np.ndarray]]:
        """The variables in which these rows make it extrapolate, each with a mask of the rows that do."""
        return []

    def smoother_by_level(self, design: Design, w: np.ndarray, penalty: Penalty) -> Smoother | None:
        """A faster way to the smoother for a diagonal penalty, if there is one."""
        return None

    def unreachable(self, values: Values, w: np.ndarray, model_has_constant: bool) -> str | None:
        """A message on what it cannot fit for want of an intercept, if that is likely to surprise."""
        return None

    def lowered(self, coefficients: np.ndarray) -> Form:
        """The function `design(values) @ coefficients` as a plain form, whose structure is the same for any of them."""
        raise not_lowerable(f"The basis {type(self).__name__}", self.inputs)


@dataclass(frozen=True, eq=False)
class Linear(Learner[Design]):
    """A learner that is fitted by penalised least squares: a basis and a penalty."""

    basis: Basis
    penalty: Penalty  # on coefficients in the data's units, and from the basis's origin

    @classmethod
    def unpenalised(cls, basis: Basis) -> "Linear":
        return cls(basis, Penalty(np.zeros(basis.width), basis.width))

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.basis.inputs

    @property
    def least_squares(self) -> "Linear | None":
        return self

    @property
    def basis_or_none(self) -> Basis:
        return self.basis

    @property
    def levels(self) -> Mapping[str, Sequence[Level]]:
        return self.basis.levels

    @cached_property
    def design_penalty(self) -> Penalty:
        """The penalty on the coefficients of the design."""
        if (unscaling := self.basis.from_origin.unscaling) is None:
            return self.penalty
        return replace(self.penalty, matrix=unscaling.T @ self.penalty.square @ unscaling)

    def outside(self, values: Values) -> list[tuple[str, np.ndarray]]:
        return self.basis.outside(values)

    def design(self, values: Values) -> Design:
        return self.basis.design(values)

    def on_rows(self, design: Design, rows: RowIndex) -> Design:
        return design[rows]

    @property
    def is_by_level(self) -> bool:
        """Whether it is a ridge on so many levels that dense matrices are to be avoided."""
        return self.basis.width > MANY and self.penalty.matrix.ndim == 1 and self.basis.has_levels

    def smoother(self, design: Design, w: np.ndarray) -> Smoother:
        """Factorise the penalised least squares problem for these weights, with the lambda that gives its df."""
        if self.is_by_level and (found := self.basis.smoother_by_level(design, w, self.penalty)):
            return found
        diagonal = self.design_penalty.matrix.ndim == 1 and design.orthogonal
        return smoother(design.gram_diagonal(w) if diagonal else design.gram(w), self.design_penalty)

    def fitter(self, design: Design, w: np.ndarray) -> Fitter:
        return LeastSquares(design, self.smoother(design, w))

    def add_fit(self, design: Design, length: float, params: np.ndarray, out: np.ndarray) -> None:
        design.add_fit(length * params, out)

    def merged(self, updates: list[Update]) -> list[Update]:
        lengths, params = zip(*updates, strict=True)
        return [(1.0, np.array(lengths) @ np.array(params))]

    def lowered(self, updates: list[Update]) -> Form:
        """The form of the basis, with the coefficients sum(length * params)."""
        ((_, coefficients),) = self.merged(updates)
        return self.basis.lowered(coefficients)


@dataclass(eq=False)
class LeastSquares(Fitter):
    """The fitter of a `Linear` learner, which solves (X'WX + lambda K) b = X'Wu for the penalty matrix K."""

    design: Design
    smoother: Smoother

    @property
    def least_squares(self) -> "LeastSquares":
        return self

    def fit(self, u: np.ndarray, wu: np.ndarray) -> tuple[float, np.ndarray]:
        return self.from_scores(self.design.scores(wu))

    def from_scores(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        """The fall in weighted squared error and the coefficients, from the scores X'Wu."""
        times = operator.mul if self.smoother.root.ndim == 1 else operator.matmul
        z = times(self.smoother.root, scores)
        return z.dot(z), times(self.smoother.inverse, scores)

"""A learner of the user's own."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..data.values import Factor, Level, Values
from ..errors import DataError
from ..forms.form import Form
from ..linalg.pieces import RowIndex
from .learner import Fitter, Learner, Update, Variable, not_lowerable


class BaseLearner(ABC):
    """Derive from this to boost a learner of your own, and name the class in ``env``.

    In a term such as ``wave(x, period = 7)``, the plain arguments are the learner's variables and the named
    ones go to its constructor. It is called again when a saved model is loaded. The methods must change
    neither their arguments nor the instance, since several threads may call them at once.

    Examples
    --------
    >>> import numpy as np
    >>> import mboost_py as mb
    >>> class Jump(mb.BaseLearner):
    ...     def __init__(self, at):
    ...         self.at = at
    ...     def fit(self, x, u, w):
    ...         return [np.average(u, weights=w * (x.iloc[:, 0] > self.at))]
    ...     def predict(self, x, params):
    ...         return params[0] * (x.iloc[:, 0] > self.at)
    >>> rows = mb.datasets.load("mcycle")
    >>> mb.gamboost("accel ~ jump(times, at = 25)", rows, env={"jump": Jump}, mstop=10).selected
    ['jump(times, at = 25)']
    """

    @abstractmethod
    def fit(self, x: pd.DataFrame, u: np.ndarray, w: np.ndarray) -> ArrayLike:
        """Fit the gradient by weighted least squares.

        Parameters
        ----------
        x : DataFrame
            A column per variable, in the order written: floats, or categories for a factor.
        u, w : ndarray
            The negative gradient and the weights. Held-out rows have weight 0, and must not affect the fit.

        Returns
        -------
        array
            A vector of numbers, of any length, that says all that `predict` needs.
        """

    @abstractmethod
    def predict(self, x: pd.DataFrame, params: np.ndarray) -> ArrayLike:
        """The values of a fit, one for each row of `x`.

        Parameters
        ----------
        params
            What `fit` returned.
        """


@dataclass(frozen=True, eq=False)
class CustomLearner(Learner[pd.DataFrame]):
    """The adapter that lets the user's `BaseLearner` act as a `Learner`. Its design is a frame of its variables."""

    name: str
    kind: type[BaseLearner]
    settings: dict[str, object]
    written: dict[str, str]  # the text of each setting
    variables: dict[str, tuple[Level, ...] | None]  # with the levels of the factors

    @classmethod
    def of(
        cls, name: str, kind: type[BaseLearner], written: dict[str, str], /, *variables: Variable, **settings: object
    ) -> "CustomLearner":
        """Build the learner of a term that calls the class `kind` by this name, and try out its settings."""
        if matrices := [variable.key for variable in variables if variable.is_matrix]:
            raise DataError(f"{name}() takes single columns, but {matrices[0]!r} is a matrix. Pass each column.")
        levels = {key: value.levels if isinstance(value, Factor) else None for key, value in variables}
        learner = cls(name, kind, settings, written, levels)
        learner.instance  # noqa: B018  (wrong settings are refused here, with their place in the formula)
        return learner

    @cached_property
    def instance(self) -> BaseLearner:
        """The user's object, constructed with the settings."""
        return self.kind(**self.settings)

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(self.variables)

    @property
    def levels(self) -> Mapping[str, Sequence[Level]]:
        return {key: levels for key, levels in self.variables.items() if levels}

    def design(self, values: Values) -> pd.DataFrame:
        columns = {key: values[key] for key in self.inputs}
        factors = {
            key: value.with_levels(self.levels[key]).to_pandas()
            for key, value in columns.items()
            if isinstance(value, Factor)
        }
        return pd.DataFrame(columns | factors)

    def on_rows(self, design: pd.DataFrame, rows: RowIndex) -> pd.DataFrame:
        return design.iloc[rows].reset_index(drop=True)

    def fitter(self, design: pd.DataFrame, w: np.ndarray) -> Fitter:
        return _CustomFitter(self, design, w)

    def add_fit(self, design: pd.DataFrame, length: float, params: np.ndarray, out: np.ndarray) -> None:
        out += length * self.values(design, params)

    def values(self, design: pd.DataFrame, params: np.ndarray) -> np.ndarray:
        """The user's prediction for a fit, checked to be a finite number for each row."""
        values = np.asarray(self.instance.predict(design.copy(), params.copy()), float)
        if values.shape != (len(design),) or not np.isfinite(values).all():
            raise DataError(f"The predict method of {self.name}() must return a finite number for each row.")
        return values

    def lowered(self, updates: list[Update]) -> Form:
        """A refusal that names the learner as the formula does."""
        raise not_lowerable(f"The custom learner {self.name}()", self.inputs)


@dataclass(eq=False)
class _CustomFitter(Fitter):
    learner: CustomLearner
    design: pd.DataFrame
    w: np.ndarray

    def fit(self, u: np.ndarray, wu: np.ndarray) -> tuple[float, np.ndarray]:
        params = np.array(self.learner.instance.fit(self.design.copy(), u.copy(), self.w.copy()), ndmin=1)
        if params.ndim != 1 or params.dtype.kind not in "biuf":
            raise DataError(
                f"The fit method of {self.learner.name}() must return its parameters as a vector of numbers."
            )
        params = params.astype(float)
        values = self.learner.values(self.design, params)
        return float(values @ (2 * wu - self.w * values)), params

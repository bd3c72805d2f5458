"""Boosting for scikit-learn's pipelines and searches. It needs the extra ``mboost_py[sklearn]``."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from . import checks, defaults
from .data.names import unused_name
from .data.source import Source
from .data.values import checked_weights
from .errors import DataError, FormulaError, listing, warn
from .families import AUC, Family, FamilyLike, Multinomial, PropOdds, as_family
from .families.family import BaseFamily
from .fitting.autoboost import autoboost
from .fitting.blackboost import blackboost
from .fitting.gamboost import gamboost, glmboost
from .fitting.likboost import likboost
from .hints import Data, Seed
from .inspection.importance import reductions_by_column
from .model.term_designs import UnseenLevels
from .results.auto_result import AutoResult
from .results.boost_result import BoostResult

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils import Tags
    from sklearn.utils.metaestimators import available_if
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import (
        check_array,
        check_consistent_length,
        check_is_fitted,
        check_random_state,
        column_or_1d,
        validate_data,
    )
except ImportError as error:
    raise ImportError("The estimators need scikit-learn 1.6 or later: pip install 'mboost_py[sklearn]'.") from error

__all__ = ["BoostClassifier", "BoostRegressor"]

_METHODS: dict[str, Callable[..., BoostResult | AutoResult]] = {
    method.__name__: method for method in (gamboost, glmboost, likboost, blackboost, autoboost)
}


def _seed(random_state: Seed | np.random.RandomState) -> Seed:
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(2**31 - 1))
    return random_state


def _unused_name(frame: pd.DataFrame, terms: str, options: dict[str, object]) -> str:
    """A name for the target by which neither the formula nor an option, such as an offset, can reach it."""
    env = options.get("env")
    taken = {*frame.columns, *re.findall(r"\w+", terms), *(env if isinstance(env, Mapping) else ())}
    taken |= {value for value in options.values() if isinstance(value, str)}
    return unused_name("target", taken) if "y" in taken else "y"


def _declared_classes(y: object) -> pd.Index | None:
    """Those of pandas' Categorical and polars' Enum, alone or in a frame. Polars' Categorical has no order."""
    dtype = next(iter(y.dtypes), None) if hasattr(y, "columns") and hasattr(y, "dtypes") else getattr(y, "dtype", None)
    categories = getattr(dtype, "categories", ())
    return pd.Index(categories.to_list()) if hasattr(categories, "to_list") else None


class _Boost(BaseEstimator):
    def __init__(
        self,
        formula: str = ".",
        *,
        method: str = "gamboost",
        family: FamilyLike | None = None,
        mstop: int | str = defaults.MSTOP,
        nu: float | str = defaults.NU,
        options: dict[str, object] | None = None,
        random_state: Seed | np.random.RandomState = defaults.SEED,
        n_jobs: int | None = None,
    ) -> None:
        self.formula, self.method, self.family, self.mstop, self.nu = formula, method, family, mstop, nu
        self.options, self.random_state, self.n_jobs = options, random_state, n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._takes_gaps
        return tags

    @property
    def _stated_family(self) -> BaseFamily | None:
        """None also for one that is invalid: in scikit-learn, only `fit` may say so."""
        with suppress(ValueError, TypeError):
            return None if self.family is None else as_family(self.family)
        return None

    @property
    def _takes_gaps(self) -> bool:
        return self.method == "autoboost" or (
            isinstance(self.options, dict) and self.options.get("na_action") == "keep"
        )

    def _rows(
        self, X: Data | ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
        """Those of positive weight: in scikit-learn the others must not even place knots."""
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        frame = self._frame(X, reset=True)
        target = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
        given = 1.0 if sample_weight is None else sample_weight
        w = checks.numbers("sample_weight", np.full(len(target), given) if np.isscalar(given) else given)
        check_consistent_length(frame, target, w)
        if not w.any():
            raise DataError("The sample weights are all zero. Give some rows a positive weight.")
        used = checked_weights("sample_weight", w) > 0
        return frame[used], target[used], w[used]

    def _boost(self, frame: pd.DataFrame, y: ArrayLike, w: np.ndarray, usual_family: str) -> Self:
        method = _METHODS[checks.choice("method", self.method, _METHODS)]
        terms = self.formula.strip().removeprefix("~")
        if re.match(r"[\w. ]+~", terms):
            raise FormulaError(f"The response comes as y, so give the right-hand side only, not {self.formula!r}.")
        own = {
            "family": usual_family if self.family is None else self.family,
            "mstop": self.mstop,
            "nu": self.nu,
            "weights": w,
            "seed": _seed(self.random_state),
            "n_jobs": self.n_jobs,
        }
        if taken := sorted(own.keys() & (self.options or {})):
            raise ValueError(f"options cannot set {listing(taken)}. Use the estimator's parameters, and sample_weight.")
        response = _unused_name(frame, terms, self.options or {})
        arguments = {"na_action": "raise"} | own | (self.options or {})
        if method is autoboost:
            if (arguments.pop("mstop"), arguments.pop("nu")) != (defaults.MSTOP, defaults.NU):
                raise ValueError("autoboost chooses its own steps. Leave mstop and nu as they are.")
            del arguments["na_action"]
        elif method is likboost and self.nu == defaults.NU:
            del arguments["nu"]
        self.model_ = method(f"{response} ~ {terms}", frame.assign(**{response: y}), **arguments)
        reductions = reductions_by_column(self.model_._model)
        for name, part in self.model_._model.description.recipe.calendar.items():
            reductions[part.column] += reductions[name]
        shares = np.maximum([reductions[name] for name in frame.columns], 0.0)
        self.feature_importances_ = shares / (shares.sum() or 1)
        return self

    def _predict(self, X: Data | ArrayLike, type: str) -> np.ndarray:
        check_is_fitted(self)
        frame = self._frame(X, reset=False)
        try:
            values = self.model_.predict(frame, type)
        except UnseenLevels as error:  # a rare level must not fail the fold that holds it out
            warn(f"X has levels that training lacked, whose terms contribute 0: {error.found}.")
            values = self.model_.predict(frame, type, unseen="zero")
        if values.isna().any(axis=None):
            raise DataError("X has missing values (NaN) in a selected variable. Impute them first.")
        return values.to_numpy(copy=True)

    def _frame(self, X: Data | ArrayLike, reset: bool) -> pd.DataFrame:
        if hasattr(X, "columns"):  # a frame keeps its factors and dates
            frame = Source(validate_data(self, X, reset=reset, skip_check_array=True)).frame
        else:
            finite = "allow-nan" if self._takes_gaps else True
            frame = pd.DataFrame(
                validate_data(self, X, reset=reset, ensure_min_samples=2 if reset else 1, ensure_all_finite=finite)
            )
        names = getattr(self, "feature_names_in_", [f"x{j}" for j in range(self.n_features_in_)])
        return frame.set_axis(names, axis=1)


class BoostRegressor(RegressorMixin, _Boost):
    """A boosted additive model for a numeric response.

    Parameters
    ----------
    formula : str
        The right-hand side, such as ``"bols(age) + bbs(hipcirc)"``; by default all columns. Those of an array are
        called x0, x1, ...
    method : {"gamboost", "glmboost", "likboost", "blackboost", "autoboost"}
    family : family, class or str, optional
        By default `Gaussian`.
    mstop, nu, n_jobs
        As in `gamboost`.
    options : dict, optional
        Further arguments of the method, such as ``{"dfbase": 6}``. Give values per row as names of columns.
    random_state : int, Generator, RandomState or None
        The seed of the folds that tune `mstop`. None draws it from NumPy's global state, as scikit-learn does.

    Attributes
    ----------
    model_ : BoostResult
        For summaries, effects and plots.
    feature_importances_ : ndarray
        Each column's share of the reduction in risk. A tree divides its share by its splits, and other terms evenly.
        Mandatory terms take no steps of their own, and get 0.

    Examples
    --------
    >>> import mboost_py as mb
    >>> data = mb.datasets.load("bodyfat")
    >>> BoostRegressor("bols(age) + bbs(hipcirc)").fit(data, data["DEXfat"]).model_.selected
    ['bbs(hipcirc)']
    """

    def __sklearn_tags__(self) -> Tags:
        tags, family = super().__sklearn_tags__(), self._stated_family
        tags.target_tags.positive_only = family is not None and (family.least >= 0 or family.has_probabilities)
        return tags

    def fit(self, X: Data | ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model to a frame or an array.

        Parameters
        ----------
        X
            A frame or an array, with a row per observation.
        y
            The response.
        sample_weight
            For each row, or one number for all. It is relative, unless `options` has ``{"resample": "cases"}``: then it
            counts repeated rows.
        """
        return self._boost(*self._rows(X, y, sample_weight), "gaussian")

    def predict(self, X: Data | ArrayLike) -> np.ndarray:
        """Predict on the scale of the response.

        Parameters
        ----------
        X
            A frame or an array, with a row per observation.
        """
        return self._predict(X, "response")


class BoostClassifier(ClassifierMixin, _Boost):
    """A boosted additive model for two classes or more.

    The parameters and attributes are those of `BoostRegressor`, and ``classes_``. By default the family is
    `Binomial` for two classes and `Multinomial` for more. `PropOdds` takes the order of a categorical y, or else
    the sorted one. There is no `predict_proba` with `AUC`, or with a `Family` that has no ``response``.

    Parameters
    ----------
    formula, method, mstop, nu, options, random_state, n_jobs
        As in `BoostRegressor`.

    Examples
    --------
    >>> import mboost_py as mb
    >>> from mboost_py.estimators import BoostClassifier
    >>> iris = mb.datasets.load("iris")
    >>> BoostClassifier().fit(iris[["Petal.Width"]], iris["Species"]).classes_.tolist()
    ['setosa', 'versicolor', 'virginica']
    """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self._takes_many_classes
        return tags

    @property
    def _takes_many_classes(self) -> bool:
        return isinstance(self._stated_family, Multinomial | PropOdds | None)

    def fit(self, X: Data | ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model to a frame or an array.

        Parameters
        ----------
        X
            A frame or an array, with a row per observation.
        y
            The response.
        sample_weight
            For each row, or one number for all. It is relative, unless `options` has ``{"resample": "cases"}``: then it
            counts repeated rows.
        """
        declared = _declared_classes(y)
        frame, y, w = self._rows(X, y, sample_weight)
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        if (count := len(self.classes_)) < 2:
            raise DataError("y has only one class among the rows of positive weight. Two are needed.")
        if count > 2 and not self._takes_many_classes:
            raise DataError(
                f"Only binary classification is supported by {self._stated_family}, but y has {count} classes. "
                "Use Multinomial() or PropOdds()."
            )
        levels = self.classes_ if declared is None or count == 2 else declared[declared.isin(self.classes_)]
        self._columns = pd.Index(levels).get_indexer(self.classes_)
        classes = pd.Categorical(y, levels, ordered=True)
        return self._boost(frame, classes, w, "binomial" if count == 2 else "multinomial")

    def _has_probabilities(self) -> bool:
        family = self.model_.family if hasattr(self, "model_") else as_family(self.family or "binomial")
        return family._response is not None if isinstance(family, Family) else not isinstance(family, AUC)

    @available_if(_has_probabilities)
    def predict_proba(self, X: Data | ArrayLike) -> np.ndarray:
        """The probabilities for the rows of ``X``, with a column for each of ``classes_``."""
        p = self._predict(X, "response")
        p = p[:, self._columns] if p.ndim == 2 else np.column_stack([1 - p, p])
        if not ((p >= 0) & (p <= 1)).all():
            raise ValueError(f"{self.model_.family} gives values that are not probabilities. Use decision_function().")
        return p

    def decision_function(self, X: Data | ArrayLike) -> np.ndarray:
        """For two classes the log-odds of the second; for more, the log of each probability.

        A family without probabilities gives its predictor.

        Parameters
        ----------
        X
            A frame or an array, with a row per observation.
        """
        check_is_fitted(self)
        if not self._has_probabilities():
            return self._predict(X, "link")
        nuisance = self.model_._model.predictors.nuisance
        logs = self.model_.family.log_probabilities(self._predict(X, "link"), nuisance)[:, self._columns]
        return logs if len(self.classes_) > 2 else logs[:, 1] - logs[:, 0]

    def predict(self, X: Data | ArrayLike) -> np.ndarray:
        """The likeliest class.

        Parameters
        ----------
        X
            A frame or an array, with a row per observation.
        """
        return self._predict(X, "class").astype(self.classes_.dtype)

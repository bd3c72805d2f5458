"""The function that opens a saved model."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from ..automatic.method import AutomaticMethod
from ..errors import DataError
from ..families import FamilyLike, as_family
from ..families.distributions import known_distribution
from ..families.votes import Votes
from ..hints import Env
from ..model.model import Model
from ..storage.codec import Supplied
from ..storage.files import read
from .adaboost_result import AdaBoostResult
from .auto_result import AutoLSSResult, AutoResult
from .boost_result import BoostResult
from .cv_result import cv_result
from .lss_result import LSSResult


def load(
    path: str | os.PathLike[str], *, env: Env | None = None, family: FamilyLike | None = None
) -> BoostResult | LSSResult | AutoResult | AdaBoostResult:
    """Open a model that ``model.save`` wrote, in this release or an earlier one. No code in the file is run.

    Parameters
    ----------
    path : str or path
    env : mapping, optional
        The functions and learners of your own that the model uses, under the same names as in the fit.
    family : Family or FamilyLSS, optional
        The loss, if it is your own.

    Returns
    -------
    BoostResult, LSSResult, AutoResult or AdaBoostResult
        Unless it was saved with ``data=True``, whatever needs the training rows raises an error that says so.

    Examples
    --------
    >>> import mboost_py as mb
    >>> model = mb.glmboost("DEXfat ~ .", mb.datasets.load("bodyfat"))
    >>> model.save("fat.mboost")
    >>> mb.load("fat.mboost").selected == model.selected
    True
    """
    if not isinstance(env, Mapping | None):
        raise ValueError(f"env must be a mapping from names to values, not {type(env).__name__}.")
    supplied = {Supplied("env", name): value for name, value in (env or {}).items()}
    if family is not None:
        family = known_distribution(family) or as_family(family)
        supplied[Supplied("family", repr(family))] = family
    path = Path(path).expanduser()
    model, risk = read(path, supplied)
    if family is not None and repr(family) != repr(model.description.family):
        raise DataError(f"The model in {path.name!r} has the family {model.description.family}. Leave out family=.")
    return _class_for(model)(model, None if risk is None else cv_result(risk))


def _class_for(model: Model) -> type[BoostResult | LSSResult | AutoResult | AdaBoostResult]:
    if isinstance(model.description.method, AutomaticMethod):
        return AutoLSSResult if model.parameters else AutoResult
    if model.parameters:
        return LSSResult
    return AdaBoostResult if isinstance(model.description.family, Votes) else BoostResult

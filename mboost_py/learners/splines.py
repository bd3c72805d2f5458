"""bbs and bspatial: smooth curves and surfaces."""

from functools import partial

import numpy as np

from .. import checks
from ..data.values import Factor, text_complaint
from ..errors import DataError, warn
from . import settings
from .combined import Projected, penalised_part, varying
from .learner import Learner, Linear, Variable
from .linear import bols
from .psplines import PerVariable, difference_matrix, pspline, with_attainable_df
from .settings import UNSET
from .shapes import bmono


def _spline(
    default_df: float,
    /,
    *variables: Variable,
    by: Variable | None = None,
    knots: PerVariable = 20,
    boundary_knots: object = None,
    degree: object = 3,
    differences: object = 2,
    df: object = UNSET,
    lambda_: object = None,
    center: object = False,
    cyclic: object = False,
    constraint: object = "none",
    deriv: object = 0,
) -> Learner:
    """Build the learner of a bbs() or bspatial() term. The two differ only in their default df."""
    key, value = variables[0]
    if isinstance(center, str):
        checks.choice("center", center, ("differenceMatrix", "spectralDecomp"))
    else:
        checks.flag("center", center)
    shaped = checks.choice("constraint", constraint, ("none", "increasing", "decreasing")) != "none"
    cyclic = checks.flag("cyclic", cyclic)
    if [cyclic, bool(center), shaped].count(True) > 1:
        raise ValueError("cyclic, center and constraint exclude each other. Keep one of them.")
    if checks.whole("deriv", deriv):
        raise ValueError(
            "The derivative of a basis cannot be fitted. Leave out deriv, and use partial_effect(deriv=1)."
        )
    if shaped:
        df = default_df if df is UNSET and lambda_ is None and default_df != 4 else df  # 4 is bmono's own
        return bmono(
            *variables,
            by=by,
            constraint=constraint,
            knots=knots,
            boundary_knots=boundary_knots,
            degree=degree,
            differences=differences,
            df=df,
            lambda_=lambda_,
        )
    if len(variables) == 1 and isinstance(value, Factor):
        if complaint := text_complaint(value, key):
            raise DataError(complaint)
        warn(f"{key!r} is a factor, so its spline is replaced by an unpenalised bols({key}).")
        return bols(*variables, by=by)

    _, basis, matrix, nullity = pspline(variables, knots, boundary_knots, degree, differences, cyclic)
    if center:
        if center == "spectralDecomp" or len(variables) > 1:
            basis = penalised_part(basis, matrix, nullity)
        else:
            basis = Projected(basis, np.linalg.pinv(difference_matrix(basis.width, nullity)))
        matrix = np.ones(basis.width)
        nullity = 0
    learner = varying(Linear(basis, settings.penalty(matrix, nullity, df, lambda_, default_df, prefer="lambda")), by)
    return with_attainable_df(learner, basis)


bbs = partial(_spline, 4)
bspatial = partial(_spline, 6)

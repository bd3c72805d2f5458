"""buser: a design and a penalty as the user gives them."""

import numpy as np
from scipy import sparse

from ..data.values import as_numbers
from ..linalg.smoothing import Penalty
from . import settings
from .combined import varying
from .learner import Linear, Variable
from .linear import matrix_basis
from .psplines import with_attainable_df
from .settings import UNSET


def buser(
    X: Variable,
    K: np.ndarray | sparse.sparray | None = None,
    *,
    by: Variable | None = None,
    df: object = UNSET,
    lambda_: object = None,
) -> Linear:
    """Build the learner of a buser() term from its design X and its penalty K. Without K it is unpenalised."""
    if not isinstance(X.value, np.ndarray):
        as_numbers(X.value, repr(X.key))
        raise ValueError(f"buser() needs a matrix of numbers. Write as.numeric({X.key}).")
    basis = matrix_basis(X)
    if K is None:
        return varying(Linear(basis, Penalty(np.ones(basis.width), 0)), by)
    K = np.reshape(K, (1, 1)) if np.shape(K) in ((), (1,)) else K  # type: ignore[arg-type]
    if np.shape(K) != (basis.width,) * 2:
        raise ValueError(f"K must be {basis.width} x {basis.width}, to suit {X.key}, but has the shape {np.shape(K)}.")
    matrix = settings.dense_matrix("K", K)
    values = np.linalg.eigvalsh(matrix)
    noise = 1e-12 * np.abs(values).max()
    if np.abs(matrix - matrix.T).max() > 1e3 * noise or values[0] < -1e3 * noise:
        raise ValueError("K must be symmetric and have no negative eigenvalue, as D'D has for any matrix D.")
    penalty = settings.penalty((matrix + matrix.T) / 2, int((values <= noise).sum()), df, lambda_, 4, prefer="lambda")
    learner = varying(Linear(basis, penalty), by)
    return with_attainable_df(learner, basis) if penalty.is_default else learner

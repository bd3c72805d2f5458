"""bkernel: one learner for a whole set of variables, such as the genes of a pathway (Friedrichs et al. 2017)."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .. import checks, limits
from ..data.values import Values, as_numbers
from ..errors import DataError
from ..forms.form import Form, whole
from ..forms.kernels import KernelSum
from ..forms.linear import LinearForm
from ..formula.learning import WeightedSample
from ..linalg.design import Design
from . import settings
from .combined import varying
from .learner import Basis, Linear, Variable, not_lowerable, values_of
from .radial import distances, farthest_points, lattice_knots
from .settings import UNSET, Numeric

Kernel = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class KernelBasis(Basis):
    """The basis K(x, knots) @ root, for a linear or Gaussian kernel K, or one of the user's."""

    keys: tuple[str, ...]
    kernel: str | Kernel
    knots: np.ndarray  # a row each
    scale: np.ndarray  # of "rbf": for each column, its standard deviation times the bandwidth
    root: np.ndarray  # takes the kernel at the knots to the penalty, which is diagonal

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.keys

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(map(str, range(self.root.shape[1])))

    def design(self, values: Values) -> Design:
        return Design.of_matrix(self.at(side_by_side(self.keys, values)) @ self.root)

    def consists_of_rows(self, values: Values) -> bool:
        """Whether most of its knots are among these rows."""
        x = side_by_side(self.keys, values)
        x = x[np.isfinite(x).all(axis=1)]
        apart = distances(self.knots / self.scale, x / self.scale).min(axis=1)
        return self.kernel != "lin" and bool(np.median(apart) <= 1e-12 * np.abs(x / self.scale).max())

    def at(self, x: np.ndarray) -> np.ndarray:
        """The kernel between each row of x and each knot, of the shape (rows, knots)."""
        if self.kernel == "lin":
            return x @ self.knots.T
        if isinstance(self.kernel, str):
            return np.exp(-(distances(x / self.scale, self.knots / self.scale) ** 2) / 2)
        matrix = checks.numbers("The kernel's result", self.kernel(x.copy(), self.knots.copy()), 2)
        if matrix.shape != (len(x), len(self.knots)):
            raise ValueError(f"The kernel must give a {len(x)} x {len(self.knots)} matrix, not {matrix.shape}.")
        return matrix

    def lowered(self, coefficients: np.ndarray) -> Form:
        """A sum of Gaussian kernels with the weights root @ b. Linear kernels add up to one linear form."""
        if not isinstance(self.kernel, str):
            name = getattr(self.kernel, "__name__", type(self.kernel).__name__)
            raise not_lowerable(f"The kernel function {name}()", self.keys)
        weights = self.root @ coefficients
        if self.kernel == "lin":
            return LinearForm(whole(self.keys), np.zeros(self.knots.shape[1]), weights @ self.knots)
        return KernelSum(whole(self.keys), self.knots, self.scale, weights, None)


def bkernel(
    *variables: Variable,
    by: Variable | None = None,
    kernel: object = "lin",
    knots: Numeric | None = None,
    h: object = None,
    df: object = UNSET,
    lambda_: object = None,
) -> Linear:
    """Build the learner of a bkernel() term."""
    keys = tuple(key for key, _ in variables)
    kind = kernel if callable(kernel) else checks.choice("kernel", kernel, ("lin", "rbf"))
    if h is not None and kind != "rbf":
        raise ValueError("h is the bandwidth of kernel = 'rbf'. Leave it out.")
    x = side_by_side(keys, values_of(variables))
    spread = np.array(
        [WeightedSample.of(column, variables[0].weights).deviation(1) if np.ptp(column) else 1.0 for column in x.T]
    )
    centres = _knots(x, spread, knots, kind == "rbf")
    if kind == "lin":  # any orthonormal knots with the same span give the same learner
        _, sizes, axes = np.linalg.svd(centres, full_matrices=False)
        seen = sizes > 1e-10 * sizes[0]
        centres, sizes = axes[seen], sizes[seen] / np.sqrt(len(centres))
    settings.check_width(len(centres))
    if len(x) * len(centres) > limits.CELLS or len(centres) < 1 + (kind != "lin"):
        raise DataError(
            f"A kernel cannot have {len(centres):,} knots on {len(x):,} rows. Set knots, and let the variables vary."
        )
    if kind == "rbf":
        between = distances(centres / spread, centres / spread)[np.triu_indices(len(centres), 1)]
        spread = spread * (np.median(between) if h is None else checks.number("h", h, 0))
    basis = KernelBasis(keys, kind, centres, spread, np.empty((0, 0)))
    if kind == "lin":  # each axis in its own unit, or a long one would leave the rank of the others to rounding
        basis, ridge = replace(basis, root=np.diag(1 / sizes)), 1 / sizes**2
    else:
        basis = replace(basis, root=_inverse_root(basis.at(centres)))
        ridge = np.ones(basis.width)
    return varying(Linear(basis, settings.penalty(ridge, 0, df, lambda_, 4, prefer="lambda")), by)


def side_by_side(keys: tuple[str, ...], values: Values) -> np.ndarray:
    """These variables as the columns of one numeric matrix."""
    return np.column_stack([as_numbers(values[key], repr(key)) for key in keys])


def _knots(x: np.ndarray, spread: np.ndarray, given: Numeric | None, anywhere: bool) -> np.ndarray:
    """The knots of a kernel, a row each: those given, all distinct rows, or a given number that cover the rows.

    Unless they may lie `anywhere`, chosen knots are rows: a kernel of the user's may be defined for nothing else.
    """
    if given is not None and settings.has_entries(given):
        if (centres := checks.numbers("knots", given, 2)).shape[1] != x.shape[1]:
            raise ValueError(f"knots must be a number, or a matrix of {x.shape[1]} columns, not {centres.shape[1]}.")
        return centres
    points = np.unique(x, axis=0)
    if given is None:
        return points
    settings.check_width(count := checks.whole("The number of knots", given, 2))
    choose = lattice_knots if anywhere and len(points) > 1 else farthest_points
    return choose(points / spread, count, np.random.default_rng(0)) * spread


def _inverse_root(matrix: np.ndarray) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrix)
    size, asymmetry = np.abs(values).max(), np.abs(matrix - matrix.T).max()
    if max(-values[0], asymmetry) > 1e-8 * size or not size:
        raise DataError(
            f"The kernel must be symmetric and positive semi-definite, but its eigenvalues run from {values[0]:.3g} to "
            f"{values[-1]:.3g}, and it differs from its transpose by {asymmetry:.3g}. Use another function."
        )
    seen = values > 1e-10 * size
    return vectors[:, seen] / np.sqrt(values[seen])

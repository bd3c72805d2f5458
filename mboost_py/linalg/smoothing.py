"""Penalised least squares for a Gram matrix G and a penalty K, and the way from df to lambda.

One generalised eigendecomposition makes G and K diagonal together. With e the eigenvalues of G against
G + cK and r = lambda / c, the matrix G + lambda K has the eigenvalues e + (1 - e) r.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from ..compiled import kernel
from . import banded

MANY = 128  # coefficients up to which dense matrices are as fast
_NEGLIGIBLE = 1e-12  # relative size below which an eigenvalue is rounding noise
_UNSEEN = 1e-10  # the same for e, which has been through two factorisations


@dataclass(frozen=True, eq=False)
class Penalty:
    """The quadratic penalty lambda b'Kb of a learner, with either lambda or the df that set it."""

    matrix: np.ndarray  # K, or its diagonal if that is all of it
    nullity: int  # the dimension of K's null space
    df: float | None = None  # if given, it sets lambda
    lam: float = 0.0
    is_default: bool = field(default=False, kw_only=True)  # nobody asked for this df, so it may give way to the data

    @cached_property
    def square(self) -> np.ndarray:
        """K as a square matrix."""
        return np.diag(self.matrix) if self.matrix.ndim == 1 else self.matrix

    @cached_property
    def size(self) -> float:
        """A trace that is not ruled by the column with the smallest units."""
        diagonal = self.matrix if self.matrix.ndim == 1 else self.matrix.diagonal()
        positive = diagonal[diagonal > 0]
        return float(len(diagonal) * np.sqrt(positive.max()) * np.sqrt(positive.min())) if len(positive) else 0.0


class GapPenalty(Penalty):
    """A penalty for a design whose last column indicates missing values, in whose rows the other columns are 0.

    `df` and `lam` are those of the other columns. The indicator takes `share` of its least squares fit, which is half a
    df.
    """

    share = 1 - 0.5**0.5

    @cached_property
    def others(self) -> Penalty:
        return Penalty(_without_last(self.matrix), self.nullity, self.df, self.lam)


@dataclass(frozen=True, eq=False)
class OrthogonalPenalty(Penalty):
    """A definite penalty, with the constraint that the coefficients are orthogonal to the columns of `fixed`."""

    fixed: np.ndarray = field(kw_only=True)  # a row per coefficient

    @classmethod
    def of(cls, plain: Penalty, fixed: np.ndarray) -> "OrthogonalPenalty":
        return cls(plain.matrix, plain.nullity, plain.df, plain.lam, is_default=plain.is_default, fixed=fixed)

    @property
    def plain(self) -> Penalty:
        return Penalty(self.matrix, self.nullity, self.df, self.lam, is_default=self.is_default)

    @property
    def is_binding(self) -> bool:
        return self.fixed.size > 0

    def fixed_under(self, gram: np.ndarray) -> np.ndarray:
        """An orthonormal basis of the constraints on the coefficients that have weight.

        One without weight must not be used to meet a constraint.
        """
        return orthonormal(self.fixed * ((gram if gram.ndim == 1 else gram.diagonal()) > 0)[:, None])


class Smoother(NamedTuple):
    """The solution of a penalised least squares problem under given weights, as two matrices.

    For scores g = X'Wu the fit has the coefficients inverse @ g, and lowers the squared error by |root @ g|^2. Both are
    vectors where they are diagonal.
    """

    root: Any  # this and the next: a diagonal, or whatever matrix takes @
    inverse: Any
    df: float
    lam: float
    rank: int  # an upper bound, unless the df that was asked for is out of reach


def smoother(gram: np.ndarray, penalty: Penalty) -> Smoother:
    """The smoother for a Gram matrix, or its diagonal, and a penalty.

    If the penalty has a df, lambda is found from it.
    """
    if isinstance(penalty, GapPenalty):
        return _with_gap(gram, penalty)
    if isinstance(penalty, OrthogonalPenalty):
        return _orthogonal(gram, penalty) if gram.ndim == 2 else _orthogonal_by_level(gram, penalty)
    if penalty.df and gram.ndim == 2 and len(gram) <= banded.WIDEST:
        root, inverse = np.zeros(gram.shape), np.zeros(gram.shape)
        lam = banded.banded_smoother(gram, penalty.square, penalty.nullity, float(penalty.df), root, inverse)
        if lam != banded.DECLINED:
            return Smoother(root, inverse, penalty.df, lam, len(gram))
    total = gram.sum() if gram.ndim == 1 else gram.trace()
    if not total > 0:
        return Smoother(np.zeros_like(gram), np.zeros_like(gram), 0.0, 0.0, 0)
    if penalty.size == 0 or (penalty.df is None and penalty.lam == 0):
        return _unpenalised(gram, penalty)
    balance = total / penalty.size
    if gram.ndim == 1:
        both = gram + balance * penalty.matrix
        both[both == 0] = 1
        e = gram / both
        vectors = both**-0.5
    else:
        e, vectors = _spectrum(gram, penalty.square * balance, penalty.nullity)
    factors = np.zeros((2, len(e)))
    ratio, df, rank = shrinkage(e, float(penalty.df or -1), penalty.lam / balance, factors)
    if gram.ndim == 1:
        return Smoother(vectors * factors[0], vectors**2 * factors[1], df, ratio * balance, rank)
    root = np.zeros_like(gram)
    root[: len(e)] = (vectors * factors[0]).T
    return Smoother(root, (vectors * factors[1]) @ vectors.T, df, ratio * balance, rank)


def _with_gap(gram: np.ndarray, penalty: GapPenalty) -> Smoother:
    """The smoother of the other columns, extended by the indicator of missing values."""
    others, weight = smoother(_without_last(gram), penalty.others), gram.flat[-1]
    root, inverse = np.pad(others.root, (0, 1)), np.pad(others.inverse, (0, 1))
    if weight > 0:
        root.flat[-1] = np.sqrt(penalty.share * (2 - penalty.share) / weight)
        inverse.flat[-1] = penalty.share / weight
    return others._replace(root=root, inverse=inverse)


def _orthogonal(gram: np.ndarray, penalty: OrthogonalPenalty) -> Smoother:
    fixed = penalty.fixed_under(gram)
    allowed = np.linalg.qr(fixed, "complete")[0][:, fixed.shape[1] :]
    reduced = allowed.T @ gram @ allowed
    if not reduced.trace() > _NEGLIGIBLE * gram.trace():
        return Smoother(np.zeros_like(gram), np.zeros_like(gram), 0.0, 0.0, 0)
    inner = smoother(reduced, Penalty(allowed.T @ penalty.square @ allowed, 0, penalty.df, penalty.lam))
    root = np.pad(inner.root @ allowed.T, ((0, fixed.shape[1]), (0, 0)))
    return inner._replace(root=root, inverse=allowed @ inner.inverse @ allowed.T)


def _orthogonal_by_level(gram: np.ndarray, penalty: OrthogonalPenalty) -> Smoother:
    """The constrained smoother for a diagonal G and K = I.

    It is diagonal but for a matrix of low rank, and so takes a time in proportion to the levels.
    """
    from scipy.optimize import brentq

    fixed = penalty.fixed_under(gram)
    if not (rank := int(np.count_nonzero(gram)) - fixed.shape[1]):
        return Smoother(np.zeros_like(gram), np.zeros_like(gram), 0.0, 0.0, 0)

    def inverse_at(lam: float) -> np.ndarray:
        return np.divide(1, gram + lam, out=np.zeros(len(gram)), where=gram > 0)

    def df_at(lam: float) -> float:
        s = gram * (inverse := inverse_at(lam))
        once, twice = (np.linalg.solve(fixed.T * inverse @ fixed, fixed.T * (inverse * s**k) @ fixed) for k in (1, 2))
        return float(2 * (s.sum() - once.trace()) - (s @ s - 2 * twice.trace() + np.vdot(once, once.T)))

    def excess(log_ratio: float) -> float:
        return df_at(gram.mean() * np.exp(log_ratio)) - (penalty.df or 0)

    lam = penalty.lam
    if penalty.df is not None:
        lam = 0.0 if excess(-20) <= 0 else float(gram.mean() * np.exp(brentq(excess, -20, 60)))
    root = restricted(inverse_at(lam), fixed, np.sqrt(gram + 2 * lam))
    return Smoother(root, restricted(inverse_at(lam), fixed), df_at(lam), lam, rank)


def restricted(inverse: np.ndarray, fixed: np.ndarray, rows: np.ndarray | float = 1.0) -> Any:
    """The inverse of a matrix among the vectors orthogonal to `fixed`, given its plain inverse or that one's diagonal.

    Its rows are multiplied by `rows`. A large diagonal gives an operator.
    """
    from scipy.sparse.linalg import LinearOperator

    def times(x: np.ndarray) -> np.ndarray:
        return inverse @ x if inverse.ndim == 2 else (inverse * x.T).T

    spread = times(fixed)
    pull = np.linalg.solve(fixed.T @ spread, spread.T)

    def apply(x: np.ndarray) -> np.ndarray:
        return (rows * (times(x) - spread @ (pull @ x)).T).T

    if inverse.ndim == 2 or len(inverse) <= MANY:
        return apply(np.eye(len(inverse)))
    return LinearOperator((len(inverse),) * 2, apply, matmat=apply, dtype=float)


def orthonormal(columns: np.ndarray) -> np.ndarray:
    """An orthonormal basis of the span of these columns."""
    sizes = np.linalg.norm(columns, axis=0)
    vectors, values, _ = np.linalg.svd(columns / np.where(sizes > 0, sizes, 1), full_matrices=False)
    return vectors[:, values > 1e-7]


def _without_last(matrix: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(matrix[:-1] if matrix.ndim == 1 else matrix[:-1, :-1])


def _unpenalised(gram: np.ndarray, penalty: Penalty) -> Smoother:
    """Least squares. Where that is not unique, the limit lambda -> 0: the solution with the smallest b'Kb."""
    if gram.ndim == 1:
        inverse = np.divide(1, gram, out=np.zeros_like(gram), where=gram > 0)
        rank = int((gram > 0).sum())
        return Smoother(np.sqrt(inverse), inverse, float(rank), 0.0, rank)
    values, vectors = np.linalg.eigh(gram)
    seen = values > _NEGLIGIBLE * values[-1]
    basis = vectors[:, seen] / np.sqrt(values[seen])
    null = vectors[:, ~seen]
    root = np.zeros_like(gram)
    root[: basis.shape[1]] = basis.T
    if null.size and penalty.size:
        pull = null.T @ penalty.square
        basis = basis - null @ pseudo_inverse(pull @ null, np.abs(penalty.matrix).max()) @ pull @ basis
    rank = int(seen.sum())
    return Smoother(root, basis @ basis.T, float(rank), 0.0, rank)


def mixed_form(penalty: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The directions that a penalty, or a diagonal one, leaves free; and the others, scaled to make it the identity."""
    values, vectors = (penalty, np.eye(len(penalty))) if penalty.ndim == 1 else np.linalg.eigh(penalty)
    free = values <= 10 * _NEGLIGIBLE * values.max()
    return vectors[:, free], vectors[:, ~free] / np.sqrt(values[~free])


def pseudo_inverse(matrix: np.ndarray, scale: float | None = None) -> np.ndarray:
    """The pseudo-inverse of a symmetric matrix.

    It ignores eigenvalues that are negligible beside `scale`, or beside the largest if no scale is given.
    """
    values, vectors = np.linalg.eigh(matrix)
    seen = values > _NEGLIGIBLE * (values.max(initial=0) if scale is None else scale)
    return (vectors[:, seen] / values[seen]) @ vectors[:, seen].T


def _spectrum(gram: np.ndarray, penalty: np.ndarray, nullity: int) -> tuple[np.ndarray, np.ndarray]:
    """Rising eigenvalues e and vectors V with V'GV = diag(e) and V'(G + K)V = I."""
    both = gram + penalty
    e, vectors, failed = lapack.dsygvd(gram, both)
    if failed or not (both.diagonal() @ (vectors * vectors)).max() < 1e8:
        # Some direction is close to being annulled by both G and K. It must be dropped, not amplified.
        scale = np.where(both.diagonal() > 0, both.diagonal(), 1.0) ** -0.5
        values, axes = np.linalg.eigh(both * scale * scale[:, None])
        seen = values > _NEGLIGIBLE * values[-1]
        whiten = scale[:, None] * axes[:, seen] / np.sqrt(values[seen])
        e, rotation = np.linalg.eigh(whiten.T @ gram @ whiten)
        vectors = whiten @ rotation
    e[len(gram) - nullity :] = 1.0  # exact, so that df = nullity is the true limit
    return e, vectors


@kernel
def shrinkage(e: np.ndarray, df: float, ratio: float, factors: np.ndarray) -> tuple[float, float, int]:
    """Find the ratio r that gives this df, and return r, the df reached and the rank. A negative df keeps `ratio`.

    With a = e + (1 - e) r and s = e / a, the df are sum(s (2 - s)). e has the shape (p,), and is clipped to [0, 1] in
    place. `factors` has the shape (2, p), comes in as zeros, and receives sqrt((2 - s) / a) for `root` and 1 / a for
    `inverse`.
    """
    rank = free = 0
    for i in range(len(e)):
        e[i] = 0.0 if e[i] < 0 else 1.0 if e[i] > 1 else e[i]
        rank += e[i] > _UNSEEN
        free += e[i] == 1.0
    if df >= rank:
        ratio = 0.0
    elif 0 <= df <= free:
        ratio = np.inf
    elif df > 0:  # Newton's method on log r, kept inside a bracket
        low, high, x = -80.0, 80.0, 0.0
        for _ in range(200):
            ratio = np.exp(x)
            excess, slope = -df, 0.0
            for value in e:
                s = value / (value + (1 - value) * ratio) if value > _UNSEEN else 0.0
                excess += s * (2 - s)
                slope += 2 * s * (1 - s) * (1 - s)
            low, high = (x, high) if excess > 0 else (low, x)
            if abs(excess) < 1e-14 * df or high - low < 1e-13:
                break
            x += excess / slope
            if not low < x < high:
                x = (low + high) / 2
    reached = 0.0
    for i in range(len(e)):
        a = 1.0 if e[i] == 1.0 else e[i] + (1 - e[i]) * ratio
        if a > _UNSEEN:
            s = e[i] / a
            factors[0, i], factors[1, i] = np.sqrt((2 - s) / a), 1 / a
            reached += s * (2 - s)
    return ratio, reached, rank

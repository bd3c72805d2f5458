"""A loss of the user's own."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..data.values import Factor
from ..errors import DataError
from ..formula.functions import Surv
from ..formula.operators import numeric
from .abilities import LogLikelihood
from .family import HeldOutRisk, Outcome, Response, weighted_sum
from .roots import falling_root


@dataclass(frozen=True, init=False, repr=False)
class Family(LogLikelihood[np.ndarray]):
    """Any loss, from its negative gradient.

    The functions get read-only arrays: the response ``y``, the predictor ``f`` and the weights ``w``.
    A categorical response comes as the positions of its levels (0 and 1 for two), and ``cbind()`` or
    ``Surv()`` as a matrix. Several threads may call them at once.

    Parameters
    ----------
    ngradient : callable
        ``ngradient(y, f, w)`` gives the negative gradient for each row, not multiplied by ``w``.
    loss, risk : callable
        One of ``loss(y, f)``, for each row, and ``risk(y, f, w)``, in total.
    start : float or callable, optional
        The starting constant, or ``start(y, w)``. By default, and with an offset in place of
        the callable, it is the constant that minimises the risk.
    response : callable, optional
        ``response(f)`` is the prediction on the scale of the response; by default ``f``.
    name : str, optional
    smooth : bool
        Whether to halve a step that would raise the risk. Turn it off if the gradient jumps.

    Examples
    --------
    >>> log_cosh = Family(lambda y, f, w: np.tanh(y - f), loss=lambda y, f: np.log(np.cosh(y - f)))
    """

    # Only the user knows whether the loss is a log-likelihood, so it is taken for one.
    name: str
    _ngradient: Callable[..., ArrayLike]
    _loss: Callable[..., ArrayLike] | None
    _risk: Callable[..., float] | None
    _start: float | Callable[..., float] | None
    _response: Callable[..., ArrayLike] | None

    smooth = True  # each instance has its own

    def __init__(
        self,
        ngradient: Callable[..., ArrayLike],
        loss: Callable[..., ArrayLike] | None = None,
        risk: Callable[..., float] | None = None,
        start: float | Callable[..., float] | None = None,
        response: Callable[..., ArrayLike] | None = None,
        name: str | None = None,
        smooth: bool = True,
    ) -> None:
        if loss is None and risk is None:
            raise ValueError("A Family needs loss(y, f) or risk(y, f, w), to measure the fit.")
        if not callable(ngradient) or not all(callable(given) for given in (loss, risk, response) if given is not None):
            raise ValueError("ngradient, loss, risk and response must be functions.")
        if start is not None and not callable(start):
            start = checks.number("start", start)
        vars(self).update(_ngradient=ngradient, _loss=loss, _risk=risk, _start=start, _response=response)
        vars(self).update(name=name or "user-specified", smooth=checks.flag("smooth", smooth))

    def __repr__(self) -> str:
        return f"Family({self.name!r})"

    def read(self, response: Response, name: str) -> Outcome:
        if isinstance(response, Factor):
            return Outcome(response.codes.astype(float), response.levels, response.codes)
        if isinstance(response, Surv):
            if response.end is not None:
                raise DataError(f"{self} cannot read the intervals in {name}. Give their ends with cbind().")
            return Outcome(np.column_stack([_numbers(part) for part in response.parts()]))
        return Outcome(response)

    def ngradient(self, y: np.ndarray, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        return self._per_row("ngradient", self._ngradient(*_read_only(y, f, w)), f)

    def _row_losses(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        """NaN if the family has a risk of its own, which need not be a sum over the rows."""
        if self._risk is not None or self._loss is None:
            return np.full(len(f), np.nan)
        return self._per_row("loss", self._loss(*_read_only(y, f)), f)

    def risk(self, y: np.ndarray, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> float:
        if self._risk is None:
            assert self._loss is not None
            return weighted_sum(w, self._per_row("loss", self._loss(*_read_only(y, f)), f))
        total = self._risk(*_read_only(y, f, w))
        if np.ndim(total):
            raise ValueError(f"The risk of {self} must return one number. Pass values per row as loss=.")
        return float(total)

    def held_out(self, y: np.ndarray, w: np.ndarray, v: np.ndarray) -> HeldOutRisk:
        return lambda f, s: self.risk(y, f, v, s)  # on all rows: the functions may hold arrays of their own

    def start(self, y: np.ndarray, w: np.ndarray, offset: np.ndarray, s: np.ndarray) -> float:
        if isinstance(self._start, float):
            return self._start
        if self._start is not None and not offset.any():
            return checks.number(f"The start of {self}", float(self._start(*_read_only(y, w))))

        def risk(constant: float) -> float:
            return float(np.nan_to_num(self.risk(y, offset + constant, w, s), nan=np.inf))

        # The link is unknown, so begin from the better of two guesses.
        residuals = y.reshape(len(w), -1)[:, 0] - offset
        guess = min(0.0, float(np.median(residuals[w > 0])), key=risk)
        if np.isclose(risk(guess), [risk(guess - 1), risk(guess + 1)], rtol=1e-12, atol=0).all():
            return guess
        try:
            return falling_root(lambda c: weighted_sum(w, self.ngradient(y, offset + c, w, s)), guess)
        except DataError as error:
            raise DataError(f"{error} Also check that ngradient is the negative gradient of the loss.") from error

    def mean(self, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        return f if self._response is None else self._per_row("response", self._response(*_read_only(f)), f)

    def classify(self, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        if self._response is None:
            raise DataError(f"To predict classes, {self} needs a response= that gives the event's probability.")
        return super().classify(f, s)

    def _per_row(self, role: str, values: ArrayLike, f: np.ndarray) -> np.ndarray:
        if np.shape(values) != f.shape:
            raise ValueError(f"The {role} of {self} must return one value per row, not the shape {np.shape(values)}.")
        return np.array(values, float)

    @property
    def has_probabilities(self) -> bool:
        """Asked only if the response has classes."""
        return self._response is not None


def _numbers(part: np.ndarray | Factor) -> np.ndarray:
    return part.codes.astype(float) if isinstance(part, Factor) and not part.logical else numeric(part)


def _read_only(*arrays: np.ndarray) -> list[np.ndarray]:
    return [np.broadcast_to(array, array.shape) for array in arrays]

"""The joint fit: Newton's method, with the smoothing chosen anew for each quadratic approximation."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ..data.values import is_missing
from ..engines.likelihood.scoring import Point
from ..errors import DataError, listing
from ..model.model import Model
from .joint_design import JointDesign
from .likelihood import Likelihood
from .reml import SAFE_FALL, Smoothing, starting_logs

_ROUNDS, _TOLERANCE = 60, 1e-7  # the latter in standard errors
_DRIFT = 0.05  # a coefficient that still moves so far, at no gain, is on its way to infinity


@dataclass(frozen=True, eq=False)
class Refit:
    """The converged penalised likelihood fit of all refitted terms at once."""

    design: JointDesign
    likelihood: Likelihood
    point: Point
    smoothing: Smoothing
    is_dispersed: bool
    coef: np.ndarray

    @property
    def residual_df(self) -> float:
        """The residual degrees of freedom."""
        return self.likelihood.weights.cases - float(self.smoothing.df.sum())

    @property
    def error_df(self) -> float:
        """The degrees of freedom of t and F statistics, which are infinite if the dispersion is known."""
        return self.residual_df if self.is_dispersed else np.inf

    @property
    def dispersion(self) -> float:
        """The estimated dispersion, or 1 if it is known."""
        return self.smoothing.dispersion


def refit(
    design: JointDesign, likelihood: Likelihood, is_dispersed: bool, model: Model, asked: Collection[int]
) -> Refit:
    """Maximise the penalised likelihood, with smoothing by REML. An infinite estimate of an asked term is an error."""
    spans, coef = list(design.penalised.values()), np.zeros(design.width)
    point = likelihood.at(likelihood.offset + likelihood.start)
    information = point.joint_information(design.stack)
    logs, df, step = starting_logs(information, spans), 0.0, coef
    for rounds in range(_ROUNDS):
        if rounds and not likelihood.is_quadratic:
            information = point.joint_information(design.stack)
        dispersion = likelihood.dispersion(point, df) if is_dispersed else 1.0
        is_exact = rounds and likelihood.is_quadratic and dispersion < 1e-22 * np.mean(point.f**2)
        if is_exact or not dispersion > 0:
            raise DataError(
                "The terms fit the response exactly, so there is no residual variance from which to estimate "
                "standard errors."
            )
        scores = design.stack.scores(point.score)
        smoothing = Smoothing(information, information @ coef + scores, spans, dispersion, logs)
        try:
            if rounds:  # the first dispersion is far too large
                smoothing = smoothing.searched(np.inf if likelihood.is_quadratic else SAFE_FALL)
            step, logs, before, df = smoothing.step(coef, scores), smoothing.logs, df, float(smoothing.df.sum())
        except np.linalg.LinAlgError:
            break
        gain = step @ (information @ step + smoothing.penalty * step) / dispersion
        if rounds and gain < _TOLERANCE**2 + 1e-9 * bool(spans) and abs(df - before) < 1e-3:
            _refuse_drift(design, likelihood, step, model, asked)
            return Refit(design, likelihood, point, smoothing, is_dispersed, coef)
        coef, point = _moved(design, likelihood, point, coef, step, smoothing.penalty)
        if (refreshed := likelihood.refreshed(point.f)) is not likelihood:
            likelihood, point = refreshed, refreshed.at(point.f)
    _refuse_drift(design, likelihood, step, model, design.spans)
    raise DataError("The refit and its smoothing do not converge. Use fewer terms or knots, or a log or logit link.")


def _moved(
    design: JointDesign, likelihood: Likelihood, point: Point, coef: np.ndarray, step: np.ndarray, penalty: np.ndarray
) -> tuple[np.ndarray, Point]:
    """The coefficients and the point after a step, which is halved until the penalised misfit does not rise."""
    change, before = design.times(step), likelihood.misfit(point) + penalty @ coef**2 / 2
    for share in 0.5 ** np.arange(30):
        there, moved = coef + share * step, point.moved(share * change)
        if likelihood.misfit(moved) + penalty @ there**2 / 2 <= before + 1e-12 * abs(before):
            return there, moved
    return coef, point


def _refuse_drift(
    design: JointDesign, likelihood: Likelihood, step: np.ndarray, model: Model, terms: Collection[int]
) -> None:
    """Raise an error if the last step still moves one of these terms, whose estimate is then infinite."""
    if likelihood.is_quadratic or not np.abs(step).max() > 1e-4:
        return
    description, table, used = model.description, model.needs_rows("infer").rows.table, design.w > 0
    drifting, at_gaps = [], []
    for j in terms:
        own = np.zeros(design.width)
        own[design.spans[j]] = step[design.spans[j]]
        if np.ptp((change := design.times(own))[used]) > _DRIFT:
            columns = table.read(description.columns(j), slice(None)).columns
            gaps = {name: used & is_missing(value) for name, value in columns.items()}
            present = change[used & ~np.any([*gaps.values()], axis=0)]
            if len(present) and np.ptp(present) > _DRIFT:
                drifting.append(description.names[j])
            else:
                at_gaps += [name for name, rows in gaps.items() if rows.any()]
    if drifting:
        raise DataError(
            f"The estimate of {listing(drifting)} is infinite: it separates the classes, or some rows without "
            f"{likelihood.events} from the rest. Merge rare levels, or leave it out."
        )
    if at_gaps:
        outcome = "are all of one class" if likelihood.has_classes else f"have no {likelihood.events}"
        raise DataError(
            f"The estimate of the missing-value indicator of {listing(dict.fromkeys(at_gaps))} is infinite, as happens "
            f"if the rows that lack the value {outcome}. Fit with na_action='omit', or fill the values in."
        )

"""The joint refit under any loss that is a sum over the rows, with one predictor or several."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..data.values import Factor
from ..errors import DataError
from ..families.abilities import Kinked
from ..solvers.stacks import starts_of
from .clusters import Clusters
from .covariance import Covariance
from .joint_design import JointDesign
from .kinks import exact_change
from .losses import Loss
from .reml import SAFE_FALL, Smoothing, starting_logs
from .sandwich import sampled_meat, sums_by_code

_ROUNDS, _SMOOTHED_ROUNDS = 60, 15  # after the latter, smoothing and bandwidth stay, so that they cannot cycle
_TOLERANCE, _LOOSE_TOLERANCE = 1e-3, 0.2  # in standard errors
_POOLED_ROWS = 2
_DRIFT = 0.2  # a predictor that still moves so far, at no gain, is on its way to infinity


@dataclass(frozen=True, eq=False)
class LossRefit:
    """The penalised fit of all terms at once under a `Loss`, with a design for each predictor."""

    designs: Sequence[JointDesign]  # this and the next: by predictor
    x: Sequence[np.ndarray]
    loss: Loss
    coef: np.ndarray
    logs: np.ndarray | None = None  # of the smoothing parameters

    @classmethod
    def of(cls, designs: Sequence[JointDesign], loss: Loss, offset: np.ndarray) -> "LossRefit":
        """Fit by Newton's method, starting from the predictors of the loss."""
        x, w = [np.vstack([x for _, x in design.blocks()]) for design in designs], loss.weights.w
        coefs = [_nearest(*each, w) for each in zip(designs, x, loss.f - offset, strict=True)]
        fit = cls(designs, x, loss, np.concatenate(coefs))
        fit = replace(fit, loss=loss.moved(offset + fit._times(fit.coef) - loss.f))
        df = float(sum(len(design.lines) + 1 + len(design.penalised) for design in designs))
        for rounds in range(_ROUNDS):
            if rounds < _SMOOTHED_ROUNDS:
                fit = replace(fit, loss=fit.loss.smoothed(df))
                if not (0 < fit.loss.dispersion < np.inf and fit.loss.risk_per_unit > 0):
                    break
                fit = replace(fit, logs=fit._best_logs())
            before, df = df, float(fit.smoothing.df.sum())
            if rounds > 1 and abs(df - before) < 0.01 and fit._has_converged(rounds > _ROUNDS / 2):
                return fit._pooled() if loss.has_straight_parts else fit
            fit = fit._moved()
        raise DataError(
            f"Without shrinkage, the fit of {loss.family} does not converge. Use fewer terms, or a simpler family."
        )

    @cached_property
    def columns(self) -> list[np.ndarray]:
        """The positions of each predictor's coefficients in `coef`."""
        starts = starts_of([design.width for design in self.designs])
        return [np.arange(a, b) for a, b in zip(starts, starts[1:], strict=False)]

    @cached_property
    def estimate(self) -> np.ndarray:
        """The coefficients that minimise the family's own loss, where `coef` minimises it with any kink smoothed."""
        loss, w = self.loss, self.loss.weights.w
        if not isinstance(loss.family, Kinked):
            return self.coef
        x, residuals = self.x[0][w > 0], (loss.y - loss.f[0])[w > 0]
        return self.coef + exact_change(x, residuals, w[w > 0], loss.family.slopes, self.smoothing.penalty, self.coef)

    @cached_property
    def smoothing(self) -> Smoothing:
        """The penalised quadratic approximation of the loss at the present coefficients."""
        spans = [
            own[span]
            for design, own in zip(self.designs, self.columns, strict=True)
            for span in design.penalised.values()
        ]
        information, scores = self._profiled
        logs = starting_logs(information, spans) if self.logs is None else self.logs
        z = information @ self.coef + self.loss.weights.w @ scores
        return Smoothing(information, z, spans, self.loss.dispersion, logs)

    @property
    def drifting(self) -> np.ndarray:
        """For each predictor, whether its estimate is infinite."""
        moves = np.abs(self._times(self._step)[:, self.loss.weights.w > 0]).max(axis=1)
        return moves > _DRIFT * self.loss.units

    @property
    def vague(self) -> np.ndarray:
        """For each predictor, whether its error is so large that the likelihood is nothing like a parabola."""
        w, matrix = self.loss.weights.w, self.smoothing.dispersion * self.smoothing.inverse
        variances = [
            np.vdot((x.T * w) @ x, matrix[np.ix_(own, own)]) for x, own in zip(self.x, self.columns, strict=True)
        ]
        return np.array(variances) / w.sum() > self.loss.units**2

    def covariance(self, groups: Factor | None, samples: np.ndarray | None) -> Covariance:
        """The sandwich covariance: from the samples if there are any, and else CR2 by group or by row."""
        weights, smoothing, scores = self.loss.weights, self.smoothing, self._profiled[1]
        if isinstance(self.loss.family, Kinked):
            scores = self.loss.sharp_scores(by_row=groups is None and samples is None)[:, None] * self.x[0]
        residual_df: float | Clusters
        if samples is not None:
            meat, residual_df = sampled_meat(weights.w[:, None] * scores, weights.w, samples), len(samples)
        else:
            used = np.flatnonzero(weights.w)
            codes = np.unique(used if groups is None else groups.codes[used], return_inverse=True)[1]
            w, copies = (
                (weights.each, weights.copies[used]) if groups is None else (weights.w, np.ones(codes.max() + 1))
            )
            residual_df = Clusters.of(self._roots(w, used), np.repeat(codes, len(self.x)), smoothing.penalty, copies)
            meat = residual_df.meat(sums_by_code(w[used, None] * scores[used], codes), smoothing.dispersion)
        meat += np.diag(smoothing.dispersion * smoothing.penalty)
        return Covariance(smoothing.inverse @ meat @ smoothing.inverse, residual_df)

    @cached_property
    def _profiled(self) -> tuple[np.ndarray, np.ndarray]:
        """The information and each row's score, less what the nuisance parameters take."""
        loss, w = self.loss, self.loss.weights.w
        information = np.block(
            [[(a.T * w * loss.curvature[:, k, m]) @ b for m, b in enumerate(self.x)] for k, a in enumerate(self.x)]
        )
        own_scores, moves, own_information = loss.by_nuisance()
        shared = np.hstack([moves[:, k] * w @ x for k, x in enumerate(self.x)])
        response = np.linalg.pinv(own_information) @ shared
        scores = np.hstack([u[:, None] * x for u, x in zip(loss.u, self.x, strict=True)])
        return _positive(information - shared.T @ response), scores + own_scores.T @ response

    def _pooled(self) -> "LossRefit":
        """The fit as if each coefficient had a few more rows of the mean curvature.

        Otherwise a rare level may have no row with any curvature, and its standard error would have no bound.
        """
        x, weights = self.x[0], self.loss.weights
        mean = np.average(self.loss.curvature[:, 0, 0], weights=weights.w)
        inverse = np.linalg.inv((x.T * weights.w) @ x + np.diag(self.smoothing.penalty / mean))
        added = _POOLED_ROWS * weights.each * np.einsum("ip,ip->i", x @ inverse, x)
        return replace(self, loss=replace(self.loss, pooling=added / (1 + added)))

    def _has_converged(self, is_late: bool) -> bool:
        """Whether the next step is negligible.

        A vague predictor may creep towards infinity for ever, so late in the search only the others count.
        """
        step, smoothing = self._step, self.smoothing
        if is_late:
            step = step * ~np.repeat(self.vague, [len(own) for own in self.columns])
        gain = step @ (smoothing.information @ step + smoothing.penalty * step) / smoothing.dispersion
        return bool(gain < (_LOOSE_TOLERANCE if is_late else _TOLERANCE) ** 2)

    def _best_logs(self) -> np.ndarray:
        """The logs of the smoothing parameters, by REML.

        A row without curvature would pull without limit, so half of the information is taken from the scores.
        """
        smoothing, weights, scores = self.smoothing, self.loss.weights, self._profiled[1]
        if not smoothing.spans:
            return smoothing.logs
        information = (
            smoothing.information + (scores.T * weights.w * weights.each) @ scores / smoothing.dispersion
        ) / 2
        z = information @ self.coef + weights.w @ scores
        return replace(smoothing, information=information, z=z).searched(SAFE_FALL).logs

    @property
    def _step(self) -> np.ndarray:
        return self.smoothing.coef - self.coef

    def _times(self, coef: np.ndarray) -> np.ndarray:
        return np.array([x @ coef[own] for x, own in zip(self.x, self.columns, strict=True)])

    def _moved(self) -> "LossRefit":
        """The fit after a Newton step, which is halved until the penalised risk does not rise."""
        penalty, change = self.loss.risk_per_unit * self.smoothing.penalty / 2, self._times(self._step)
        before = self.loss.risk + penalty @ self.coef**2
        longest = min(1, 3 / (np.abs(change[:, self.loss.weights.w > 0]).max(axis=1) / self.loss.units).max())
        for share in longest * 0.5 ** np.arange(30):
            coef, there = self.coef + share * self._step, replace(self.loss, f=self.loss.f + share * change)
            if there.risk + penalty @ coef**2 <= before + 1e-12 * abs(before):
                return replace(self, coef=coef, loss=self.loss.moved(share * change))
        return replace(self, loss=self.loss.moved(0 * change))

    def _roots(self, w: np.ndarray, used: np.ndarray) -> np.ndarray:
        """The weighted design that gives the leverages, with a row for each row and predictor.

        That row has the predictor's own curvature and no other's.
        """
        roots = np.zeros((len(used), len(self.x), len(self.coef)))
        for k, (x, own) in enumerate(zip(self.x, self.columns, strict=True)):
            curvature = self.loss.curvature[used, k, k].clip(0)
            roots[:, k, own] = x[used] * np.sqrt(w[used] * (curvature + 1e-6 * curvature.mean() + 1e-300))[:, None]
        return roots.reshape(-1, len(self.coef))


def _nearest(design: JointDesign, x: np.ndarray, f: np.ndarray, w: np.ndarray) -> np.ndarray:
    """The coefficients that give a predictor, with a slight ridge on those that are penalised."""
    gram = (x.T * w) @ x
    for span in design.penalised.values():
        gram[span, span] += 1e-6 * gram[span, span].mean()
    return np.linalg.solve(gram, x.T @ (w * f))


def _positive(information: np.ndarray) -> np.ndarray:
    """The information with its negative eigenvalues made positive. Away from its minimum a loss need not be convex."""
    sizes = np.sqrt(np.abs(information.diagonal())).clip(1e-100)
    values, vectors = np.linalg.eigh(information / sizes / sizes[:, None])
    vectors *= sizes[:, None]
    return (vectors * np.abs(values).clip(1e-13)) @ vectors.T

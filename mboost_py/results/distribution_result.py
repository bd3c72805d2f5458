"""What every distributional model can do, with or without a path of steps."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .. import checks, defaults
from ..families.distributions.distribution import Distribution
from ..hints import Data, Offsets, OneAxes, PerRow, Reference, Seed, SomeAxes, Which
from ..inspection.centiles import centile_chart, quartiles_or_levels
from ..inspection.distributions import PredictedDistribution, independent_stream, probabilities
from ..inspection.parameters import parameter_panels, split_by_parameter
from ..inspection.which import named_variables, positions_if_given
from ..model.joint import JointDescription
from .confint_result import ConfintResult
from .inference_result import Inference
from .parameter_view import ParameterView
from .result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class DistributionResult(Result):
    """A model with a predictor for each parameter of a distribution, whichever algorithm has fitted it."""

    @property
    def formula(self) -> str | dict[str, str]:  # type: ignore[override]
        """The formula, or the formulas, as given."""
        written = self._description.written
        return written if isinstance(written, str) else dict(written)

    @property
    def family(self) -> Distribution:
        """The distribution."""
        return self._description.family

    @property
    def parameters(self) -> list[str]:
        """The names of the family's parameters, in its order."""
        return list(self.family.parameters)

    @property
    def start(self) -> dict[str, float]:  # type: ignore[override]
        """The constant that each predictor starts from, on the scale of its link."""
        return dict(zip(self.parameters, self._model.predictors.start.tolist(), strict=True))

    def parameter(self, name: str) -> ParameterView:
        """The predictor of the parameter `name`, with its own terms, coefficients, effects and plots."""
        self.family.named("parameter()", [name])
        return ParameterView(self._model.parameters[self.parameters.index(name)])

    def coef(self, which: Which | None = None) -> pd.Series:
        """The coefficients of each `parameter`, under its name. `which` picks terms or variables."""
        return pd.concat({name: view.coef(own) for name, view, own in self._views(which)}, names=["parameter"])

    def predict(  # type: ignore[override]
        self, newdata: Data | None = None, type: str = "link", offset: Offsets | None = None, unseen: str | None = None
    ) -> pd.Series | pd.DataFrame:
        """Predict one row for each row given, with NaN where a value that is needed is missing.

        Parameters
        ----------
        newdata : DataFrame or mapping, optional
            By default the training rows.
        type : {"link", "response", "mean", "variance"}
            The first two give a column per parameter: its predictor, or the parameter itself. The others are those of
            the response, and infinite, with a warning, where they do not exist.
        offset : mapping, str, float or array, optional
            By parameter, as in ``BoostResult.predict``. A plain value belongs to the first parameter.
        unseen : {"raise", "zero"}
            What a term does at a level that it has not seen.
        """
        if checks.choice("type", type, ("link", "response", "mean", "variance")) in ("link", "response"):
            return super().predict(newdata, type, None, offset, unseen)
        distribution = PredictedDistribution(self._model, newdata, offset, unseen)
        return distribution.series(distribution.moment(type), type)

    def quantile(
        self,
        newdata: Data | None = None,
        q: ArrayLike = 0.5,
        *,
        offset: Offsets | None = None,
        unseen: str | None = None,
    ) -> pd.Series | pd.DataFrame:
        """The smallest response whose cdf reaches `q`: a Series, or for a list a column per q.

        Parameters
        ----------
        newdata, offset, unseen
            As in `predict`.
        """
        distribution, shares = PredictedDistribution(self._model, newdata, offset, unseen), probabilities("q", q)
        table = pd.DataFrame(distribution.quantiles(shares).T, distribution.index, pd.Index(shares, name="q"))
        return table if np.ndim(q) else table.iloc[:, 0]

    def interval(
        self,
        newdata: Data | None = None,
        level: float = 0.9,
        *,
        offset: Offsets | None = None,
        unseen: str | None = None,
    ) -> pd.DataFrame:
        """``lower`` and ``upper`` limits with the probability `level` between them, if the parameters are right.

        Parameters
        ----------
        newdata, offset, unseen
            As in `predict`.
        """
        level = checks.number("level", level, 0, 1)
        limits = self.quantile(newdata, [(1 - level) / 2, (1 + level) / 2], offset=offset, unseen=unseen)
        return limits.set_axis(["lower", "upper"], axis=1)

    def cdf(
        self,
        newdata: Data | None = None,
        y: PerRow | None = None,
        *,
        offset: Offsets | None = None,
        unseen: str | None = None,
    ) -> pd.Series:
        """The probability of at most `y`: a number, one per row, or by default the response in `newdata`.

        Parameters
        ----------
        offset, unseen
            As in `predict`.
        """
        distribution = PredictedDistribution(self._model, newdata, offset, unseen)
        return distribution.series(distribution.of_law(lambda law, x: law.cdf(x), distribution.observed(y)[0]), "cdf")

    def logpdf(
        self,
        newdata: Data | None = None,
        y: PerRow | None = None,
        *,
        offset: Offsets | None = None,
        unseen: str | None = None,
    ) -> pd.Series:
        """The log-density at `y`, as in `cdf`. At a point mass or a censored time, it is the log of a probability.

        Parameters
        ----------
        newdata, offset, unseen
            As in `predict`.
        """
        distribution = PredictedDistribution(self._model, newdata, offset, unseen)
        return distribution.series(distribution.log_density(y), "logpdf")

    def log_score(
        self,
        newdata: Data | None = None,
        y: PerRow | None = None,
        *,
        offset: Offsets | None = None,
        unseen: str | None = None,
    ) -> pd.Series:
        """Minus `logpdf`. Lower is better.

        Parameters
        ----------
        newdata, offset, unseen
            As in `predict`.
        y
            As in `logpdf`.
        """
        return -self.logpdf(newdata, y, offset=offset, unseen=unseen).rename("log_score")

    def crps(
        self,
        newdata: Data | None = None,
        y: PerRow | None = None,
        *,
        offset: Offsets | None = None,
        unseen: str | None = None,
    ) -> pd.Series:
        """The continuous ranked probability score of `y`, as in `cdf`. Lower is better. NaN for a censored row.

        Parameters
        ----------
        newdata, offset, unseen
            As in `predict`.
        """
        distribution = PredictedDistribution(self._model, newdata, offset, unseen)
        return distribution.series(distribution.crps(y), "crps")

    def sample(
        self,
        newdata: Data | None = None,
        n: int = 1,
        seed: Seed = defaults.SEED,
        *,
        offset: Offsets | None = None,
        unseen: str | None = None,
    ) -> pd.DataFrame:
        """Draw `n` responses for each row, with a column per draw.

        Parameters
        ----------
        newdata, offset, unseen
            As in `predict`.
        seed
            For the random draws.
        """
        distribution, rng = PredictedDistribution(self._model, newdata, offset, unseen), independent_stream(seed)
        n, rows = checks.whole("n", n, 1), np.zeros(len(distribution.index))
        draws = distribution.of_law(lambda law, block: law.ppf(rng.random((len(block), n)).T), rows, width=n)
        return pd.DataFrame(draws.T, distribution.index, pd.RangeIndex(n, name="draw"))

    def pit(
        self,
        newdata: Data | None = None,
        seed: Seed = defaults.SEED,
        *,
        offset: Offsets | None = None,
        unseen: str | None = None,
    ) -> pd.Series:
        """The cdf at the response, which is uniform if the model is right.

        At a point mass, or past a censored time, it is drawn uniformly from the values that the cdf leaves open.

        Parameters
        ----------
        newdata, offset, unseen
            As in `predict`.
        seed
            For the random draws.
        """
        distribution = PredictedDistribution(self._model, newdata, offset, unseen)
        return distribution.series(distribution.tails(seed)[0], "pit")

    def resid(  # type: ignore[override]
        self,
        newdata: Data | None = None,
        seed: Seed = defaults.SEED,
        *,
        offset: Offsets | None = None,
        unseen: str | None = None,
    ) -> pd.Series:
        """The normal quantiles of `pit` (Dunn & Smyth 1996), which are standard normal if the model is right.

        Parameters
        ----------
        newdata, offset, unseen
            As in `predict`.
        seed
            For the random draws.
        """
        distribution = PredictedDistribution(self._model, newdata, offset, unseen)
        return distribution.series(distribution.residuals(seed), "resid")

    def plot_centiles(
        self,
        x: str,
        centiles: Sequence[float] = (3, 10, 25, 50, 75, 90, 97),
        at: Mapping[str, object] | None = None,
        *,
        ax: OneAxes = None,
    ) -> Figure:
        """Draw quantile curves over the data.

        Parameters
        ----------
        x : str
            The variable along which they run.
        centiles : sequence of float
            In percent.
        at : mapping, optional
            Values of other variables; by default their mean or commonest level. Only the rows of a level that is
            named here are shown.
        ax : Axes, optional
        """
        from ..plots.distributions import draw_centiles

        percents = np.unique(checks.numbers("centiles", centiles))
        if not (len(percents) and percents[0] > 0 and percents[-1] < 100) or percents[-1] < 1:
            raise ValueError("centiles are in percent, between 0 and 100, such as (3, 50, 97).")
        return draw_centiles(centile_chart(self._model, x, percents, at or {}), ax=ax)

    def plot_worm(
        self, by: str | None = None, *, newdata: Data | None = None, seed: Seed = defaults.SEED, ax: SomeAxes = None
    ) -> Figure:
        """Draw how far the sorted `resid` lie from the normal quantiles (van Buuren & Fredriks 2001).

        About 95% of the points stay in the band if the model is right. A level, a slope, a U and an S point to a wrong
        location, spread, skew and weight of the tails. There is a panel for each quartile or level of `by`.

        Parameters
        ----------
        newdata
            As in `predict`.
        seed
            For the random draws.
        ax
            Where to draw; by default a new figure.
        """
        from ..plots.distributions import draw_worms

        distribution = PredictedDistribution(self._model, newdata)
        residuals = pd.Series(distribution.residuals(seed)).where(distribution.weights > 0)
        if by is None:
            return draw_worms({"": residuals.dropna()}, ax=ax)
        groups = residuals.groupby(quartiles_or_levels(distribution, by), observed=True)
        return draw_worms({name: group.dropna() for name, group in groups}, ax=ax)

    def plot_pit(self, newdata: Data | None = None, *, seed: Seed = defaults.SEED, ax: OneAxes = None) -> Figure:
        """Draw a histogram of `pit`, over the band in which 95% of the bars end if the model is right.

        A U means that the distributions are too narrow, and a hump that they are too wide.

        Parameters
        ----------
        newdata
            As in `predict`.
        seed
            For the random draws.
        ax
            Where to draw; by default a new figure.
        """
        from ..plots.distributions import draw_pit

        distribution = PredictedDistribution(self._model, newdata)
        return draw_pit(distribution.tails(seed)[0], distribution.weights, ax=ax)

    def plot_effects(  # type: ignore[override]
        self,
        which: Which | None = None,
        *,
        ci: ConfintResult | Inference | None = None,
        rug: bool = True,
        sharey: bool = True,
        n: int = 100,
        reference: Reference = None,
        ax: SomeAxes = None,
    ) -> Figure:
        """Draw a panel for each variable of each parameter. The arguments are those of ``BoostResult.plot_effects``.

        Parameters
        ----------
        which, ci, rug, sharey, n, reference
            As in `BoostResult.plot_effects`.
        ax
            Where to draw; by default a new figure.
        """
        from ..plots.effects import draw_effects

        terms, n = positions_if_given(self._model.description, which), checks.whole("n", n, 2)
        if isinstance(ci, Inference):
            return draw_effects(ci._panels(self._model, which, reference, None, n), rug=rug, sharey=sharey, ax=ax)
        panels = parameter_panels(
            self._model,
            terms,
            lambda part: self.parameter(part.description.response)._bands(ci),
            named_variables(which),
            n,
            reference,
        )
        return draw_effects(panels, rug=rug, sharey=sharey, ax=ax)

    def varimp(self, by: str = "term") -> pd.DataFrame:
        """The ``varimp`` of each `parameter`, under its name. `by` is "term" or "variable"."""
        tables = [
            view.varimp(by).rename(lambda term, name=name: f"{name}: {term}") for name, view, _ in self._views(None)
        ]
        return pd.concat(tables)

    @property
    def _description(self) -> JointDescription:
        assert isinstance(self._model.description, JointDescription)
        return self._model.description

    def _views(self, which: Which | None) -> list[tuple[str, ParameterView, list[int] | None]]:
        """The name, the view and the own terms of each parameter that has any of the terms in `which`."""
        asked = positions_if_given(self._model.description, which)
        split = zip(self.parameters, split_by_parameter(self._model, asked or []), strict=True)
        return [(name, self.parameter(name), own or None) for name, own in split if own or not asked]

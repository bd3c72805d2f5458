"""What a distributional model says about the response of each row."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .. import checks
from ..errors import warn
from ..families.distributions.durations import Duration
from ..hints import Data, Offsets, OneAxes, PerRow, Seed, SomeAxes
from ..inspection.centiles import centile_chart, quartiles_or_levels
from ..inspection.checking import joint_diagnostics
from ..inspection.forecasts import Forecast, own_stream, probabilities
from ..inspection.survival import distribution_curves
from ..model.joint import JointFit
from .judging_methods import Judging

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Distributions(Judging):
    """``newdata``, ``offset`` and ``unseen`` mean the same in all methods, and are described at `predict`."""

    _fit: JointFit

    def fitted(self, type: str = "link") -> pd.Series | pd.DataFrame:
        """The predictions for the training rows. `type` is that of `predict`."""
        return self.predict(type=type)

    def predict(
        self, newdata: Data | None = None, type: str = "link", offset: Offsets | None = None, unseen: str = "raise"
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
        checks.choice("type", type, ("link", "response", "mean", "variance"))
        forecast = Forecast(self._fit, newdata, offset, unseen)
        if type in ("mean", "variance"):
            return forecast.series(forecast.moment(type), type)
        values = forecast.f if type == "link" else np.where(forecast.defined(), forecast.theta, np.nan)
        if np.isinf(values).any():
            warn("Some predictions overflow to infinity. Check those rows for values far outside the training data.")
        return pd.DataFrame(values.T, forecast.index, pd.Index(forecast.family.parameters, name="parameter"))

    def quantile(
        self, newdata: Data | None = None, q: ArrayLike = 0.5, *, offset: Offsets | None = None, unseen: str = "raise"
    ) -> pd.Series | pd.DataFrame:
        """The smallest response whose cdf reaches `q`: a Series, or for a list a column per q.

        Parameters
        ----------
        newdata, offset, unseen
            As in `predict`.
        """
        forecast, shares = Forecast(self._fit, newdata, offset, unseen), probabilities("q", q)
        table = pd.DataFrame(forecast.quantiles(shares).T, forecast.index, pd.Index(shares, name="q"))
        return table if np.ndim(q) else table.iloc[:, 0]

    def interval(
        self, newdata: Data | None = None, level: float = 0.9, *, offset: Offsets | None = None, unseen: str = "raise"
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
        unseen: str = "raise",
    ) -> pd.Series:
        """The probability of at most `y`: a number, one per row, or by default the response in `newdata`.

        Parameters
        ----------
        offset, unseen
            As in `predict`.
        """
        forecast = Forecast(self._fit, newdata, offset, unseen)
        return forecast.series(forecast.of_law(lambda law, x: law.cdf(x), forecast.observed(y)[0]), "cdf")

    def logpdf(
        self,
        newdata: Data | None = None,
        y: PerRow | None = None,
        *,
        offset: Offsets | None = None,
        unseen: str = "raise",
    ) -> pd.Series:
        """The log-density at `y`, as in `cdf`. At an atom or a censored time, it is the log of a probability.

        Parameters
        ----------
        newdata, offset, unseen
            As in `predict`.
        """
        forecast = Forecast(self._fit, newdata, offset, unseen)
        return forecast.series(forecast.log_density(y), "logpdf")

    def log_score(
        self,
        newdata: Data | None = None,
        y: PerRow | None = None,
        *,
        offset: Offsets | None = None,
        unseen: str = "raise",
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
        unseen: str = "raise",
    ) -> pd.Series:
        """The continuous ranked probability score of `y`, as in `cdf`. Lower is better. NaN for a censored row.

        Parameters
        ----------
        newdata, offset, unseen
            As in `predict`.
        """
        forecast = Forecast(self._fit, newdata, offset, unseen)
        return forecast.series(forecast.crps(y), "crps")

    def sample(
        self,
        newdata: Data | None = None,
        n: int = 1,
        seed: Seed = 0,
        *,
        offset: Offsets | None = None,
        unseen: str = "raise",
    ) -> pd.DataFrame:
        """Draw `n` responses for each row, with a column per draw.

        Parameters
        ----------
        newdata, offset, unseen
            As in `predict`.
        seed
            For the random draws.
        """
        forecast, rng = Forecast(self._fit, newdata, offset, unseen), own_stream(seed)
        n, rows = checks.whole("n", n, 1), np.zeros(len(forecast.index))
        draws = forecast.of_law(lambda law, block: law.ppf(rng.random((len(block), n)).T), rows, width=n)
        return pd.DataFrame(draws.T, forecast.index, pd.RangeIndex(n, name="draw"))

    def pit(
        self, newdata: Data | None = None, seed: Seed = 0, *, offset: Offsets | None = None, unseen: str = "raise"
    ) -> pd.Series:
        """The cdf at the response, which is uniform if the model is right.

        At an atom, or past a censored time, it is drawn evenly from the values that the cdf leaves open.

        Parameters
        ----------
        newdata, offset, unseen
            As in `predict`.
        seed
            For the random draws.
        """
        forecast = Forecast(self._fit, newdata, offset, unseen)
        return forecast.series(forecast.tails(seed)[0], "pit")

    def resid(
        self, newdata: Data | None = None, seed: Seed = 0, *, offset: Offsets | None = None, unseen: str = "raise"
    ) -> pd.Series:
        """The normal quantiles of `pit` (Dunn & Smyth 1996), which are standard normal if the model is right.

        Parameters
        ----------
        newdata, offset, unseen
            As in `predict`.
        seed
            For the random draws.
        """
        forecast = Forecast(self._fit, newdata, offset, unseen)
        return forecast.series(forecast.residuals(seed), "resid")

    def plot_diagnostics(self, *, seed: Seed = 0, ax: SomeAxes = None) -> "Figure":
        """Draw `resid` against the predicted median and against normal quantiles, and observed against predicted.

        Parameters
        ----------
        seed
            For the random draws.
        ax
            Where to draw; by default a new figure.
        """
        from ..plots.checks import draw_clouds

        return draw_clouds(joint_diagnostics(self._fit, seed), ax=ax)

    def survival(
        self, newdata: Data | None = None, times: ArrayLike | None = None, *, offset: Offsets | None = None
    ) -> pd.DataFrame:
        """Survival probabilities, with a row per time and a column per subject, as in ``BoostResult.survival``.

        Parameters
        ----------
        newdata, times, offset
            As in `BoostResult.survival`.
        """
        family = self._fit.description.family
        if not isinstance(family, Duration):
            raise ValueError(f"{family} gives no survival curves. Use WeibullLSS(), LogLogLSS() or LogNormalLSS().")
        return distribution_curves(self._fit, newdata, times, offset)

    def plot_centiles(
        self,
        x: str,
        centiles: Sequence[float] = (3, 10, 25, 50, 75, 90, 97),
        at: Mapping[str, object] | None = None,
        *,
        ax: OneAxes = None,
    ) -> "Figure":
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
        return draw_centiles(centile_chart(self._fit, x, percents, at or {}), ax=ax)

    def plot_worm(
        self, by: str | None = None, *, newdata: Data | None = None, seed: Seed = 0, ax: SomeAxes = None
    ) -> "Figure":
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

        forecast = Forecast(self._fit, newdata)
        residuals = pd.Series(forecast.residuals(seed)).where(forecast.weights > 0)
        if by is None:
            return draw_worms({"": residuals.dropna()}, ax=ax)
        groups = residuals.groupby(quartiles_or_levels(forecast, by), observed=True)
        return draw_worms({name: group.dropna() for name, group in groups}, ax=ax)

    def plot_pit(self, newdata: Data | None = None, *, seed: Seed = 0, ax: OneAxes = None) -> "Figure":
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

        forecast = Forecast(self._fit, newdata)
        return draw_pit(forecast.tails(seed)[0], forecast.weights, ax=ax)

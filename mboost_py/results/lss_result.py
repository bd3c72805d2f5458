"""The distributional model that users hold."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from .. import checks
from ..engines.stopping import Stop
from ..families.distributions.distribution import Distribution
from ..hints import Data, Offsets, OneAxes, Reference, SomeAxes, Which
from ..inspection.explanations import explanation
from ..inspection.parameters import parameter_panels, scale_of
from ..inspection.which import named_variables, positions_if_given
from ..model.joint import JointFit
from .confint_result import ConfintResult
from .distribution_methods import Distributions
from .judging_methods import Explaining
from .parameter_view import ParameterView
from .result import Result
from .term_methods import Selections

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..inspection.summary_tables import Summary


class LSSResult(Result[JointFit], Selections, Distributions, Explaining):
    """A distributional model, as `gamboostLSS` and `glmboostLSS` return it. It is immutable.

    Its `terms` are those of all parameters, named like ``"sigma: bbs(x)"``, and its steps are the updates of all.
    ``model[m]`` equals a fresh fit with ``mstop=m``; for a cyclic model, m may be a dict.

    Examples
    --------
    >>> import mboost_py as mb
    >>> model = mb.glmboostLSS("GAG ~ Age", mb.datasets.load("gagurine"))
    >>> list(model.interval({"Age": [5]}))
    ['lower', 'upper']
    """

    _fit: JointFit

    def __repr__(self) -> str:
        about = self._fit.description
        counts = f"mstop={self.mstop}, {len(self.selected)} of {len(self.terms)} terms selected"
        return f"<LSSResult: {about.algorithm} of {about.response}, {about.family}, {counts}>"

    @property
    def formula(self) -> str | dict[str, str]:  # type: ignore[override]
        """The formula, or the formulas, as given."""
        written = self._fit.description.written
        return written if isinstance(written, str) else dict(written)

    @property
    def family(self) -> Distribution:
        """The distribution."""
        return self._fit.description.family

    @property
    def parameters(self) -> list[str]:
        """The names of the family's parameters, in its order."""
        return list(self.family.parameters)

    @property
    def method(self) -> str:
        """Whether the fit is "cyclic" or "noncyclic"."""
        return "cyclic" if self._fit.description.method.cyclic else "noncyclic"

    @property
    def nu(self) -> float | str | dict[str, float]:
        """The step length, as given."""
        nu = self._fit.description.method.nu
        return dict(nu) if isinstance(nu, dict) else nu

    @property
    def mstop(self) -> int | dict[str, int]:  # type: ignore[override]
        """The number of updates; for a cyclic model, by parameter."""
        return self.steps if self.method == "cyclic" else len(self._fit.path)

    @property
    def steps(self) -> dict[str, int]:
        """The number of updates of each parameter."""
        return dict(zip(self.parameters, self._fit.counts, strict=True))

    @property
    def start(self) -> dict[str, float]:
        """The constant that each predictor starts from, on the scale of its link."""
        return dict(zip(self.parameters, self._fit.path.starts.tolist(), strict=True))

    def parameter(self, name: str) -> ParameterView:
        """The predictor of the parameter `name`, with its own terms, coefficients, effects and plots."""
        self.family.named("parameter()", [name])
        return ParameterView(self._fit, self.parameters.index(name))

    def coef(self, which: Which | None = None) -> pd.Series:
        """The coefficients of each `parameter`, under its name. `which` picks terms or variables."""
        return pd.concat({name: view.coef(own) for name, view, own in self._views(which)}, names=["parameter"])

    def plot(self, *args: Any, **kwargs: Any) -> "Figure":
        """`plot_path` for a linear model, and `plot_effects` for any other."""
        return (self.plot_path if self._fit.description.learners.are_columns else self.plot_effects)(*args, **kwargs)

    def plot_effects(
        self,
        which: Which | None = None,
        *,
        ci: ConfintResult | None = None,
        rug: bool = True,
        sharey: bool = True,
        n: int = 100,
        reference: Reference = None,
        ax: SomeAxes = None,
    ) -> "Figure":
        """Draw a panel for each variable of each parameter. The arguments are those of ``BoostResult.plot_effects``.

        Parameters
        ----------
        which, ci, rug, sharey, n, reference
            As in `BoostResult.plot_effects`.
        ax
            Where to draw; by default a new figure.
        """
        from ..plots.effects import draw_effects

        terms, n = positions_if_given(self._fit.description, which), checks.whole("n", n, 2)
        panels = parameter_panels(
            self._fit,
            terms,
            lambda part: self.parameter(part.description.response)._bands(ci),
            named_variables(which),
            n,
            reference,
        )
        return draw_effects(panels, rug=rug, sharey=sharey, ax=ax)

    def plot_path(self, which: Which | None = None, *, ax: SomeAxes = None) -> "Figure":
        """Draw the ``plot_path`` of each parameter that `which` has terms of, side by side.

        Parameters
        ----------
        ax
            Where to draw; by default a new figure.
        """
        from ..plots.canvas import panel_axes
        from ..plots.text import literal

        views = self._views(which)
        for (_, view, own), each in zip(views, panel_axes(ax, len(views), 0.95, 0.8, most=2), strict=True):
            figure = view.plot_path(own, ax=each)
            each.set_title(literal(scale_of(view._fit)))
        return figure

    def plot_risk(self, *, ax: OneAxes = None) -> "Figure":
        """Draw the folds' risk if the model was tuned; else the training risk, and any held-out risk.

        Parameters
        ----------
        ax
            Where to draw; by default a new figure.
        """
        return self._risk_figure(ax)

    def summary(self) -> "Summary":
        """The settings, and a block of selected terms for each parameter, as text, HTML or LaTeX."""
        from ..inspection.summary import summarise_jointly

        return summarise_jointly(self._fit, self._tuning_facts())

    def _explanation(self, newdata: Data | None, offset: Offsets | None, unseen: str | None) -> pd.DataFrame:
        return explanation(self._fit.model, newdata, offset, unseen)

    def _importance(self, by: str) -> pd.DataFrame:
        tables = [
            view.varimp(by).rename(lambda term, name=name: f"{name}: {term}") for name, view, _ in self._views(None)
        ]
        return pd.concat(tables)

    def _views(self, which: Which | None) -> list[tuple[str, ParameterView, list[int] | None]]:
        """Those that have any of these terms, each with its own."""
        asked = positions_if_given(self._fit.description, which)
        split = zip(self.parameters, self._fit.description.learners.split(asked or []), strict=True)
        return [(name, self.parameter(name), own or None) for name, own in split if own or not asked]

    def _stop_at(self, steps: object, name: str) -> Stop:
        return stop_at(self.family, self.method == "cyclic", steps, name)


def stop_at(family: Distribution, cyclic: bool, steps: object, name: str) -> Stop:
    if not cyclic:
        if isinstance(steps, Mapping):
            raise ValueError(f"{name} counts the updates of all parameters. For a count each, use method='cyclic'.")
        return Stop(checks.whole(name, steps))
    return Stop.at_counts(checks.whole(name, count) for count in family.for_each(name, steps).values())

"""The boosted distributional model that users hold."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from .. import checks
from ..engines.stopping import Stop
from ..families.distributions.distribution import Distribution
from ..hints import SomeAxes, Which
from ..inspection.parameters import scale_of
from ..model.methods import DistributionalMethod
from .distribution_result import DistributionResult
from .path_result import PathResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class LSSResult(DistributionResult, PathResult):
    """A distributional model, as `gamboostLSS` and `glmboostLSS` return it. It is immutable.

    Its `terms` are those of all parameters, named like ``"sigma: bbs(x)"``, and its steps are the updates of all.
    ``model[m]`` equals a fresh fit with ``mstop=m``; for a cyclic model, m may be a dict. ``newdata``, ``offset``
    and ``unseen`` mean the same in all methods, and are described at `predict`.

    Examples
    --------
    >>> import mboost_py as mb
    >>> model = mb.glmboostLSS("GAG ~ Age", mb.datasets.load("gagurine"))
    >>> list(model.interval({"Age": [5]}))
    ['lower', 'upper']
    """

    @property
    def method(self) -> str:
        """Whether the fit is "cyclic" or "noncyclic"."""
        self._model.needs_history("method")
        method = self._description.method
        assert isinstance(method, DistributionalMethod)
        return "cyclic" if method.cyclic else "noncyclic"

    @property
    def mstop(self) -> int | dict[str, int]:  # type: ignore[override]
        """The number of updates; for a cyclic model, by parameter."""
        path = self._path("mstop")
        return self.steps if self.method == "cyclic" else len(path)

    @property
    def steps(self) -> dict[str, int]:
        """The number of updates of each parameter."""
        self._model.needs_history("steps")
        return {part.description.response: len(part.path) for part in self._model.parameters}

    def plot_path(self, which: Which | None = None, *, ax: SomeAxes = None) -> "Figure":  # type: ignore[override]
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
            each.set_title(literal(scale_of(view._model)))
        return figure

    def _stop_at(self, steps: object, name: str) -> Stop:
        return stop_at(self.family, self.method == "cyclic", steps, name)


def stop_at(family: Distribution, cyclic: bool, steps: object, name: str) -> Stop:
    """The stop that the argument `name` means for a distributional model: a total, or counts if it is cyclic."""
    if not cyclic:
        if isinstance(steps, Mapping):
            raise ValueError(f"{name} counts the updates of all parameters. For a count each, use method='cyclic'.")
        return Stop(checks.whole(name, steps))
    return Stop.at_counts(checks.whole(name, count) for count in family.for_each(name, steps).values())

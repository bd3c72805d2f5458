"""The automatic model that users hold."""

from typing import TYPE_CHECKING, Any

from ..automatic.averaging import Averaging
from ..automatic.distributions import DistributionAveraging
from ..hints import Which
from ..model.methods import without_intercept
from ..resampling.procedures import Procedure
from .distribution_result import DistributionResult
from .path_result import PathResult
from .result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


_SHOWN = 12


class AutoResult(Result):
    """A model from `autoboost`: an average of several fits, and so without a path of steps. It is immutable.

    It has a term for each variable, named as the variable, and one for each interaction, named like ``"a:b"``. As
    ``which``, a variable's name means its own curve. In `varimp`, ``reduction`` is how far the risk would rise if the
    term were held at its mean, and ``frequency`` is the share of the fits that have it. A Cox model may also have terms
    named like ``"tv(a)"``, which are what each interval of the follow-up adds to a curve.

    Examples
    --------
    >>> import mboost_py as mb
    >>> mb.autoboost("DEXfat ~ age + hipcirc", mb.datasets.load("bodyfat")).varimp()["share"].idxmax()
    'hipcirc'
    """

    @property
    def held_out_loss(self) -> float:
        """An estimate of ``score(new)["loss"]``, from the rows that each fold held out.

        A Cox model's loss per row grows with the number of rows. This is that of a table as large as the training one.
        """
        self._model.needs_no_edits("held_out_loss")
        assert self._model.held_out_loss is not None
        return self._model.held_out_loss

    @property
    def mandatory(self) -> list[str]:
        """The columns that are fitted without shrinkage, apart from the intercept."""
        return list(without_intercept(self._model.description.block).names)

    def plot(self, which: Which | None = None, **options: Any) -> "Figure":
        """`plot_effects`, with its `options`. Without `which`, of the twelve most important terms."""
        if which is not None or not self.selected:
            return self.plot_effects(which, **options)
        ranked = sorted(self._model.selected, key=lambda j: -self._model.importance.reduction[j])
        figure = self.plot_effects(ranked[:_SHOWN], **options)
        if len(ranked) > _SHOWN and options.get("ax") is None:
            figure.suptitle(f"The {_SHOWN} most important of {len(ranked):,} terms")
        return figure

    def _procedure(self) -> Procedure:
        return Averaging(self._model)


class AutoLSSResult(AutoResult, DistributionResult):
    """A distributional model from `autoboost`. It is like an `LSSResult`, but has no path of steps.

    Each parameter has its own curves and interactions, named like ``"sigma: a"``. The held-out loss is the mean log
    score.

    Examples
    --------
    >>> import mboost_py as mb
    >>> model = mb.autoboost("GAG ~ Age", mb.datasets.load("gagurine"), family="distribution")
    >>> model.interval({"Age": [1, 10]}).columns.tolist()
    ['lower', 'upper']
    """

    nu, cv = PathResult.nu, PathResult.cv  # which need no path

    def _procedure(self) -> Procedure:
        return DistributionAveraging(self._model)

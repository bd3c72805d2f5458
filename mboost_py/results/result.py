"""What the models of all algorithms have."""

import os
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Generic, Self, TypeVar

import numpy as np
import pandas as pd

from .. import checks
from ..engines.stopping import Stop
from ..hints import Counts, OneAxes
from ..model.boosted import Fit
from ..model.joint import JointFit
from ..model.votes import AdaFit
from ..resampling.procedures import AutoStopping, Procedure, Steps, Tuning
from ..resampling.tuning import LONGEST, LONGEST_AUTO, Risks
from ..storage.files import Savable, save
from .cv_result import CVResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FitType = TypeVar("FitType", Fit, JointFit, AdaFit)


class Immutable:
    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("A model cannot be changed. model[m] gives a new one with m steps.")


class Fitted(Immutable, ABC):
    _fit: Savable

    @property
    def formula(self) -> str:
        """The formula as it was given."""
        return self._fit.description.formula

    @property
    def nobs(self) -> int:
        """The number of rows used."""
        return self._fit.description.nobs

    @property
    def index(self) -> pd.Index:
        """The labels of the rows used."""
        return self._fit.needs_rows("The index").rows.index

    @property
    def weights(self) -> pd.Series:
        """The training weights. Unless they count cases, the positive ones are scaled to a mean of 1."""
        return pd.Series(self._fit.needs_rows("Reading the weights").weights, self.index, name="weights", copy=True)

    def save(self, path: str | os.PathLike[str], *, data: bool = False) -> None:
        """Write the model to a file that `load` opens, in this release and in every later one.

        The file holds no code. If saving fails, an earlier file of that name stays whole.

        Parameters
        ----------
        path : str or path
        data : bool
            Include the used columns of the training rows. ``fitted``, ``aic``, more steps and resampling need them.
        """
        save(self._fit, self._tuning_record, path, data)

    @property
    def _tuning_record(self) -> Risks | None:
        return None

    @abstractmethod
    def _procedure(self) -> Procedure:
        """What led to this model."""


class Result(Fitted, Generic[FitType]):
    """A model that one path of steps has led to."""

    __iter__ = None  # __getitem__ would make it iterable, without end
    _fit: FitType
    _cv: CVResult | None
    _origin: Procedure | None

    def __init__(self, fit: FitType, cv: CVResult | None = None, origin: Procedure | None = None) -> None:
        vars(self).update(_fit=fit, _cv=cv, _origin=origin)

    def __getitem__(self, m: Counts) -> Self:
        return type(self)(self._fit.at(self._stop_at(m, "In model[m], the number of steps")), self._cv)

    @property
    def mstop(self) -> int:
        """The number of steps."""
        return len(self._fit.path)

    @property
    def risk(self) -> np.ndarray:
        """The summed weighted loss of the training rows at steps 0 to `mstop`. AdaBoost's loss is 1 for an error."""
        return read_only(self._fit.path.risk)

    @property
    def oob_risk(self) -> np.ndarray | None:
        """The same for the held-out rows, if there are any."""
        return None if self._fit.path.oob_risk is None else read_only(self._fit.path.oob_risk)

    @property
    def cv(self) -> CVResult | None:
        """The resampling that chose `mstop`, unless that was given."""
        return self._cv

    @property
    def _tuning_record(self) -> Risks | None:
        return None if self._cv is None else self._cv._record

    def _procedure(self) -> Procedure:
        fit, cv = self._fit, self._cv
        if self._origin is not None:
            return self._origin
        if "Deselection" in fit.description.notes:
            raise ValueError("This model has forgotten the terms that deselect dropped. Pass what deselect returned.")
        if fit.description.tuning is not None:
            is_chosen = fit.stop == (fit.stop.none() if cv is None else cv._chosen(False))
            return AutoStopping(fit, LONGEST_AUTO) if is_chosen else Steps(fit, fit.stop)
        if cv is None or fit.stop not in (cv._chosen(False), cv._chosen(True)):
            return Steps(fit, fit.stop)
        return Tuning(fit, fit.description.family.resampling, len(cv.risk), LONGEST, fit.stop != cv._chosen(False))

    def _stop_at(self, steps: object, name: str) -> Stop:
        return Stop(checks.whole(name, steps))

    def _longest(self, max_mstop: object) -> Stop:
        """By default, the longest path that tuning has examined."""
        if max_mstop is not None:
            return self._stop_at(max_mstop, "max_mstop")
        own = self._fit.stop
        return own if self._cv is None else self._cv._covering(own)

    def _cap(self, max_mstop: object) -> Stop:
        """For a run that ends by a rule of its own. By default it may be as long as one that is tuned."""
        stop = self._longest(max_mstop)
        if max_mstop is not None or stop.length >= LONGEST:
            return stop
        return Stop(LONGEST) if stop.counts is None else Stop.at_counts([LONGEST * bool(n) for n in stop.counts])

    def _risk_figure(self, ax: OneAxes) -> "Figure":
        from ..plots.risk import draw_curves

        if self._cv is not None:
            return self._cv.plot(ax=ax)
        path, training = self._fit.path, self._fit.training
        if path.oob_risk is None:
            return draw_curves(pd.DataFrame({"training": path.risk}), ylabel="training risk", ax=ax)
        curves, ylabel = pd.DataFrame({"training": path.risk, "held out": path.oob_risk}), "risk"
        if training is not None and training.rows.held_out is not None:
            curves /= [training.weights.sum(), training.rows.held_out.sum()]
            ylabel = "risk per observation"
        return draw_curves(curves, ylabel=ylabel, mark=int(path.oob_risk.argmin()), ax=ax)

    def _tuning_facts(self) -> dict[str, str]:
        facts, about = {} if self._cv is None else self._cv._facts(), self._fit.description
        if (tuning := about.tuning) is None:
            return facts
        if self._cv is None:
            return {"Resampling": "none: with fewer than two events or rows, nothing can be learned"}
        if tuning.lead:
            facts["Location first"] = f"{tuning.lead} updates"
        if tuning.kept is not None and tuning.screening is not None:
            facts["Dropped"] = (
                f"{len(about.learners) - len(tuning.kept)} of {len(about.learners)} terms, each owed under "
                f"{tuning.screening.share:.1%} of the fall in risk in a first fit of {tuning.screening.steps} steps"
            )
        return facts


def read_only(array: np.ndarray) -> np.ndarray:
    copy = array.copy()
    copy.flags.writeable = False
    return copy

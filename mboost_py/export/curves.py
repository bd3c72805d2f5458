"""The survival curves of a model at given times, as nodes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..data.values import label
from ..families.abilities import Baseline
from ..families.distributions.durations import Duration
from ..families.lifetimes import Lifetime
from ..families.log_time_errors import ExtremeValueError, LogisticError
from ..formula.functions import interaction
from ..inspection.survival import (
    as_in_baseline,
    asked_times,
    baseline_of,
    curve_family,
    refuse_negative_times,
    survival_curves,
)
from ..model.model import Model
from . import categories
from . import nodes as n
from .categories import Category
from .elementary import expit, negative, normal_cdf
from .expressions import columns_of, joined, numbers_among
from .graph import Operation
from .variables import Variables


def curves(model: Model, f: Sequence[Operation], given: ArrayLike, variables: Variables) -> dict[str, Operation]:
    """The probability of having had no event, by the label of each time. For `FineGray` it is that of the cause."""
    family = model.description.family
    if model.description.causes:
        raise ValueError(
            f"The incidences of {family} cannot be exported, since each is a sum over all times with an event. Leave "
            "out times for the hazard ratios, or fit FineGray() to the cause that you need."
        )
    times = asked_times(model, given)[0]
    if not len(times):
        raise ValueError("times is empty. Give at least one time, or leave it out.")
    if isinstance(family, Duration):
        refuse_negative_times(times)
        values = [_lifetime(family, time, f[0], n.exp(f[1])) for time in times]
    else:
        survival_curves(model, None, given, None)  # for its refusals, and its warning of times past the follow-up
        if isinstance(family, Lifetime):
            values = [_lifetime(family, time, f[0], model.predictors.nuisance[0]) for time in times]
        else:
            values = _proportional(model, f[0], times, variables)
    return dict(zip(map(label, times.tolist()), values, strict=True))


def _lifetime(family: Lifetime | Duration, time: float, location: Operation, scale: n.Operand) -> Operation:
    """The survivor function of a model for the log of the time."""
    if time == 0:
        return n.nan_unless_finite(1, [location, n.as_node(scale)])
    error = n.divide(n.subtract(np.log(time), location), scale)
    if isinstance(family.error, ExtremeValueError):
        return n.exp(negative(n.exp(error)))
    return (expit if isinstance(family.error, LogisticError) else normal_cdf)(negative(error))


def _proportional(model: Model, f: Operation, times: np.ndarray, variables: Variables) -> list[Operation]:
    """The curves of a model of proportional hazards, from each stratum's hazard at the mean predictor."""
    with np.errstate(all="ignore"):
        baseline = baseline_of(model)
        times, strata = as_in_baseline(model, baseline, times), np.arange(len(baseline.levels or [0]))
        hazards = baseline.cumulative_hazard(times, np.full(len(strata), baseline.reference), strata)
    if model.description.curves_end:
        hazards[baseline.is_past_follow_up(times, strata)] = np.nan
    stratum = _stratum(model.description.strata, baseline, variables)
    ratio = n.exp(n.minimum(n.subtract(f, baseline.reference), 600))
    values = [n.exp(n.multiply(n.look_up(stratum, -hazard), ratio)) for hazard in hazards]
    return [n.subtract(1, value) for value in values] if curve_family(model).competing else values


def _stratum(keys: Sequence[str], baseline: Baseline, variables: Variables) -> Operation:
    """The position of a row's stratum among those of the baseline, or NaN if it is none of them."""
    if baseline.levels is None:
        return n.as_node(0)
    name = f"strata({', '.join(keys)})"
    if len(keys) == 1:
        parts = [variables.category(keys[0], numbers_among(baseline.levels))]
    else:
        values = [variables[key] for key in keys]
        parts = [x if isinstance(x, Category) else joined(columns_of(x)[0], baseline.levels, name) for x in values]
    crossed = categories.computed(interaction, parts, name)[0]
    assert isinstance(crossed, Category)
    codes = crossed.factor.codes_in(baseline.levels)
    return n.look_up(crossed.cell, np.where(codes < 0, np.nan, codes))

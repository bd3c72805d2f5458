"""A family's loss on some rows, and what each row contributes to it."""

from typing import Any

import numpy as np

from ..engines.episodes import Episodes
from ..errors import DataError
from ..families.competing_risks import CompetingRisks
from ..families.cox import PartialLikelihood
from ..families.custom_loss import Family
from ..families.family import NO_NUISANCE, BaseFamily, as_columns
from ..families.risk_sets import RiskSets
from ..model.observed import Observed
from .observed_and_predicted import undefined


def loss_of(seen: Observed, f: np.ndarray, s: np.ndarray) -> tuple[float, np.ndarray]:
    """The loss per unit of weight at the predictors f and the nuisance parameters s, and that of each row."""
    family, outcome, n = seen.description.family, seen.outcome(), len(seen.w)
    w, f = seen.padded(seen.w), as_columns(seen.padded(f))
    try:
        y = family.weighted(outcome.y, w)
        risk = family.risk(y, f, w, s)
    except DataError as error:
        return undefined("loss", str(error).rstrip(".")), np.full(n, np.nan)
    return _centred(risk if family.risk_is_mean else risk / w.sum(), _by_row(family, y, f, s)[:n], seen.w)


def loss_on_episodes(seen: Observed, f: np.ndarray) -> tuple[float, np.ndarray]:
    """The same for a model with tv() terms, whose link f has a row for each interval."""
    family, episodes, n = seen.description.family, Episodes.of(seen.outcome().y, seen.description.cuts), len(seen.w)
    w, link = seen.padded(seen.w)[episodes.subjects], seen.padded(f)[episodes.intervals, episodes.subjects]
    y = family.weighted(episodes.y, w)
    by_subject = np.bincount(episodes.subjects, _by_row(family, y, link, NO_NUISANCE), n)[:n]
    return _centred(family.risk(y, link, w, NO_NUISANCE) / seen.w.sum(), by_subject, seen.w)


def _centred(loss: float, by_row: np.ndarray, w: np.ndarray) -> tuple[float, np.ndarray]:
    return loss, by_row + (loss - w @ by_row / w.sum())


def _by_row(family: BaseFamily, y: Any, f: np.ndarray, s: np.ndarray) -> np.ndarray:
    """The derivative of the risk by each row's weight, or NaN if the family does not tell it."""
    if isinstance(family, PartialLikelihood):
        return _influence(y, f)
    if isinstance(family, CompetingRisks):
        return np.sum([_influence(sets, own) for sets, own in zip(y, f.reshape(len(f), -1).T, strict=True) if sets], 0)
    if isinstance(family, Family):
        return family._row_losses(y, f)
    return family.loss(y, f, s) if hasattr(family, "loss") else np.full(len(f), np.nan)


def _influence(sets: RiskSets, f: np.ndarray) -> np.ndarray:
    """A row adds to a partial likelihood through its own event, and through the risk sets that it is in."""
    f = np.ascontiguousarray(f)
    sums = sets.at(f)
    influence = sums.expected.copy()
    influence[sets.events] += sets.at_events(sums.log_totals[:, None])[:, 0] - f[sets.events]
    return influence

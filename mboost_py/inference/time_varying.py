"""The refit of a model with tv() terms, which takes place on episodes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..data.values import Factor
from ..engines.episodes import Episodes
from ..families.family import Outcome
from ..inspection.time_varying import time_contrasts
from ..learners.time_varying import INTERVAL
from ..model.model import Model
from .estimates import Estimates


def on_episodes(model: Model, groups: Factor | None) -> tuple[Model, Factor | None]:
    """The model with a training row for each episode, and the groups of those rows.

    A subject need not be a group: its scores in two intervals are increments of a martingale, and so uncorrelated.
    """
    training = model.needs_rows("infer")
    rows, episodes = training.rows, Episodes.of(training.outcome.y, model.description.cuts)
    subjects = episodes.subjects
    columns = {name: value[subjects] for name, value in rows.dense.columns.items()} | {INTERVAL: episodes.intervals}
    table = replace(rows.dense, n=len(subjects), columns=columns, gaps={})
    rows = replace(rows, dense=table, weights=rows.weights[subjects], offset=rows.offset[subjects])
    training = replace(training, outcome=Outcome(episodes.y), rows=rows)
    return replace(model, training=training), None if groups is None else groups[subjects]


def curve_over_time(estimates: Estimates, terms: Sequence[int]) -> pd.DataFrame:
    """The refitted effect of a tv() in each interval, with its pointwise and its simultaneous limits."""
    design, (table, blocks) = estimates.fit.design, time_contrasts(estimates.model.description, terms)
    x = np.hstack([blocks[j] @ design.part(j).matrix / design.scale[design.spans[j]] for j in terms])
    columns = np.concatenate([design.spans[j] for j in terms])
    (lower, upper), (lower_all, upper_all) = (
        estimates.limits_of(terms, x, columns, at_once)[:, 0] for at_once in (False, True)
    )
    effect = x @ estimates.fit.coef[columns]
    return table.assign(effect=effect, lower=lower, upper=upper, lower_all=lower_all, upper_all=upper_all)

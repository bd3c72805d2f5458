"""The refit of a model with tv() terms, which takes place on episodes."""

from dataclasses import replace

import numpy as np

from ..engines.episodes import Episodes
from ..families.family import Outcome
from ..learners.time_varying import INTERVAL
from ..model.model import Model


def on_episodes(model: Model) -> tuple[Model, np.ndarray]:
    """The model with a training row for each episode, and the subject of each of those rows."""
    training = model.needs_rows("infer")
    rows, episodes = training.rows, Episodes.of(training.outcome.y, model.description.cuts)
    subjects = episodes.subjects
    columns = {name: value[subjects] for name, value in rows.dense.columns.items()} | {INTERVAL: episodes.intervals}
    table = replace(rows.dense, n=len(subjects), columns=columns, gaps={})
    rows = replace(rows, dense=table, weights=rows.weights[subjects], offset=rows.offset[subjects])
    training = replace(training, outcome=Outcome(episodes.y), rows=rows)
    return replace(model, training=training), subjects

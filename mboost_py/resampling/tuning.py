"""The held-out risk of each fold at each step."""

import math

import numpy as np

from ..engines.problem import Problem, Tick
from ..engines.stopping import Stop
from ..errors import DataError, warn
from .folds import Folds
from .workers import Workers

FIRST_LENGTH, LONGEST = 100, 10_000


def tune(problem: Problem, folds: Folds, workers: Workers, longest: int = LONGEST) -> np.ndarray:
    """Double the path until the minimum is clearly inside it."""
    length = min(FIRST_LENGTH, longest)
    while not _settled(risk := fold_risks(problem, folds, length, workers)):
        if length == longest:
            cure = f"{problem.advice_when_slow} Or raise max_mstop."
            warn(f"The held-out risk is still falling near the cap of {longest:,} steps. {cure}")
            break
        length = min(2 * length, longest)
    return risk


def fold_risks(problem: Problem, folds: Folds, length: int, workers: Workers) -> np.ndarray:
    risk = np.array(workers.map(held_out_risk, problem, ((*fold, length) for fold in folds), len(folds)))
    if (infinite := np.isinf(risk).any(axis=0)).any():
        warn(
            f"From step {infinite.argmax()}, some held-out rows have an infinite loss, and such steps cannot be "
            "chosen. Look for outlying covariates, or use a link such as log or logit."
        )
    return risk


def held_out_risk(problem: Problem, tick: Tick, w: np.ndarray, v: np.ndarray, length: int) -> np.ndarray:
    if not (total := v.sum()):
        raise DataError("It holds out no row of positive weight, so it cannot be judged.")
    risk = problem.solve(w, Stop(length), v, tick).oob_risk / total
    if not math.isfinite(risk[0]) or math.isnan(risk.min()):
        raise DataError("The risk of its held-out rows is not a finite number.")
    return risk if len(risk) > length else np.pad(risk, (0, length + 1 - len(risk)), "edge")  # it ended early


def _settled(risk: np.ndarray) -> bool:
    """Whether the last quarter of the path gains nothing, or next to nothing, on the rest."""
    mean = risk.mean(axis=0)
    early, best = mean[: 1 + 3 * len(mean) // 4].min(), mean.min()
    return bool(early - best <= 1e-6 * (mean[0] - best))

"""Shares of successes, whose weights are their trials. The loss is that of one trial."""

from abc import abstractmethod
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from . import responses
from .binomial import Binomial
from .family import BaseFamily, Outcome, Parts, Response
from .glm import GLM


class Shares(BaseFamily[Any]):
    """A family for shares of successes. It is chosen in training, since other rows may hold nothing but 0 and 1."""

    @abstractmethod
    def of_trials(self, shares: np.ndarray, trials: np.ndarray) -> Parts:
        """The encoded response of rows that have so many trials each."""

    def read(self, response: Response, name: str) -> Outcome:
        y = responses.numbers(self, response, name)
        responses.require(self, y, name, _is_share(y), "shares from 0 to 1")
        return Outcome(self.of_trials(y.clip(0, 1), np.ones(len(y))))


@dataclass(frozen=True, repr=False)
class BinomialShares(Shares, Binomial):
    """The `Binomial` family for shares of successes."""

    def of_trials(self, shares: np.ndarray, trials: np.ndarray) -> Parts:
        return shares * trials, (1 - shares) * trials, np.zeros(len(shares))

    def __repr__(self) -> str:
        return repr(Binomial(*astuple(self)))


@dataclass(frozen=True, repr=False)
class GLMShares(Shares, GLM):
    """A binomial family of statsmodels, for shares of successes."""

    def of_trials(self, shares: np.ndarray, trials: np.ndarray) -> Parts:
        return shares, trials


def for_weighted(family: BaseFamily, response: Response) -> BaseFamily:
    """The variant of a family that suits a response with weights."""
    if not (isinstance(response, np.ndarray) and response.ndim == 1):
        return family
    if not _is_share(response).all() or np.isin(response, (0, 1)).all():
        return family
    if isinstance(family, Binomial):
        return BinomialShares("glm", family.link, family.df)
    return GLMShares(*astuple(family)) if isinstance(family, GLM) and family.has_probabilities else family


def _is_share(y: np.ndarray) -> np.ndarray:
    return np.abs(y - 0.5) <= 0.5 + 1e-12

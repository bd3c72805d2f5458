"""Hard numbers, each with a twin: other input that must give the same model."""

import re
import warnings
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import pandas as pd

import mboost_py as mb
from support.learners import frame

DATA = frame().assign(x=lambda d: d.x.round(3), z=lambda d: d.z.round(3))
WILD = 10.0 ** np.random.default_rng(0).uniform(-12, 12, len(DATA))
ROW = 3


class Input(NamedTuple):
    data: pd.DataFrame
    options: dict

    @property
    def weights(self):
        return self.options.get("weights", np.ones(len(self.data)))

    def backwards(self):
        weights = {"weights": self.weights[::-1]} if "weights" in self.options else {}
        return Input(self.data[::-1], self.options | weights)


def given(data=DATA, **options):
    return Input(data, options)


_SHIFTED = DATA.assign(x=DATA.x + 1e9, z=DATA.z - 1e9)
_TIES = DATA.assign(x=DATA.x.round(), z=1.0 * (DATA.z > 2), time=np.ceil(DATA.time / 3), real=DATA.real.round())
_CONSTANT = DATA.assign(real=3.3, count=2, visits=2, amount=1.5, share=0.4, time=1.0, entry=0.0, hits=1, misses=1)
_PERFECT = DATA.assign(
    real=2 * DATA.x,
    binary=DATA.x > 0,
    rare=DATA.x > 0.5,
    amount=np.exp(DATA.x),
    time=np.exp(DATA.x),
    entry=0.0,
    label=DATA.g,
    grade=DATA.g.cat.as_ordered(),
)
HARD = {
    "tiny": given(DATA.assign(x=DATA.x * 1e-8, z=DATA.z * 1e8)),
    "shifted": given(_SHIFTED),
    "duplicates": given(DATA.assign(z=DATA.x)),
    "ties": given(_TIES),
    "two rows": given(DATA.iloc[[DATA.x.argmin(), DATA.x.argmax()]]),
    "wild weights": given(weights=WILD),
    "huge weights": given(weights=np.full(len(DATA), 1e12)),
    "tiny weights": given(weights=np.full(len(DATA), 1e-12)),
    "no steps": given(mstop=0),
    "constant": given(_CONSTANT),
    "perfect": given(_PERFECT, nu=1, mstop=150),
}
# Where no easier input is equivalent, the order of the rows must still not matter.
TWINS = {kind: hard.backwards() for kind, hard in HARD.items()} | {
    "tiny": given(),
    "shifted": given(_SHIFTED.assign(x=_SHIFTED.x - 1e9, z=_SHIFTED.z + 1e9)),
    "huge weights": given(),
    "tiny weights": given(),
}


@contextmanager
def warning_of(*phrases):
    """Each phrase is warned of, and nothing else is. False stands for no phrase."""
    phrases = [phrase for phrase in phrases if phrase]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", mb.BoostWarning)
        yield
    said = {str(warning.message) for warning in caught}
    assert not [text for text in said if not any(re.search(phrase, text) for phrase in phrases)]
    assert not [phrase for phrase in phrases if not any(re.search(phrase, text) for text in said)]

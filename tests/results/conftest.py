import numpy as np
import pandas as pd
import pytest

from support import as_in_r

ADDITIVE = "bbs(x1) + bols(x1) + bbs(x10) + bols(f) + brandom(g)"
MODELS = {
    "additive": (as_in_r.gamboost, f"y ~ {ADDITIVE}", {}),
    "linear": (as_in_r.glmboost, "y ~ x1 + x10 + f", {"weights": "w"}),
    "logistic": (as_in_r.glmboost, "event ~ x1 + x10 + f", {"family": "binomial"}),
    "counts": (as_in_r.gamboost, f"count ~ {ADDITIVE} + offset(log(w))", {"family": "poisson"}),
}


@pytest.fixture
def data():
    rng, n = np.random.default_rng(1), 90
    frame = pd.DataFrame(
        {
            "x1": rng.uniform(1, 5, n),
            "x10": rng.normal(size=n),
            "f": rng.choice(list("abc"), n),
            "g": rng.choice(list("uvwxyz"), n),
            "w": rng.integers(1, 4, n),
        },
        index=[f"row {i}" for i in rng.permutation(n)],
    )
    signal = np.sin(2 * frame.x1) + 0.5 * frame.x10 + (frame.f == "b")
    y = signal + rng.normal(0, 0.5, n)
    return frame.assign(y=y, event=np.where(y > 0, "yes", "no"), count=rng.poisson(frame.w * np.exp(signal)))


@pytest.fixture(params=MODELS)
def fit(request, data):
    """A function that fits one kind of model with a given number of steps."""
    function, formula, options = MODELS[request.param]
    return lambda mstop=40: function(formula, data, mstop=mstop, **options)


@pytest.fixture
def additive(data):
    return as_in_r.gamboost(f"y ~ {ADDITIVE}", data, mstop=60)

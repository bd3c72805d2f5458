"""Noisy classes for AdaBoost."""

import numpy as np
import pandas as pd


def noisy_classes(count=2, n=300, seed=0):
    """The values are exact in float32, in which scikit-learn works."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, 4)).astype(np.float32).astype(float)
    score = x[:, 0] + x[:, 1] * x[:, 2] + rng.normal(size=n)
    return pd.DataFrame(x, columns=list("abcd")).assign(y=pd.qcut(score, count, labels=False))

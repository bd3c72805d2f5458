import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def data():
    """A full factorial design in a, b and the ordered o."""
    i = np.arange(18)
    return pd.DataFrame(
        {
            "y": np.sin(i**2) + 3,
            "a": np.array(list("pqr"))[i % 3],
            "b": np.array(list("uv"))[i // 3 % 2],
            "o": pd.Categorical.from_codes(i // 6, ["low", "mid", "high"], ordered=True),
            "x": np.sin(i + 1),
            "z": np.cos(i + 1),
            "k": i % 4,
            "t": np.sin(i + 1) > 0,
        }
    )

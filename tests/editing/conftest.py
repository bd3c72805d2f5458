import numpy as np
import pandas as pd
import pytest

from support import as_in_r


@pytest.fixture(scope="package")
def rows():
    rng, n = np.random.default_rng(3), 300
    data = pd.DataFrame(
        {
            "age": rng.integers(18, 80, n).astype(float),
            "z": rng.normal(size=n),
            "region": rng.choice(["east", "north", "south"], n),
            "size": pd.Categorical.from_codes(rng.integers(0, 4, n), ["s", "m", "l", "xl"], ordered=True),
            "zone": rng.integers(1, 5, n),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 700, n), "D"),
            "w": rng.integers(0, 4, n) / 2,
            "years": rng.uniform(0.5, 2, n),
        }
    )
    north = data.region == "north"
    f = np.sin(data.age / 8) + data.age / 50 + data.z * data.age / 100 + north * (1 - data.age / 60) + data.zone / 9
    f += np.array([0, 0.8, 0.3, 1])[data["size"].cat.codes] - 1.5
    y = f + rng.normal(0, 0.3, n)
    return data.assign(
        y=y,
        claims=rng.poisson(data.years * np.exp(f)),
        event=rng.random(n) < 1 / (1 + np.exp(-f)),
        time=rng.exponential(np.exp(-f)),
        label=pd.cut(y, [-9, 0, 1, 9], labels=["low", "middle", "high"]),
        patchy=data.age.where(rng.random(n) > 0.1),
    )


@pytest.fixture(scope="package")
def model(rows):
    terms = "bbs(age) + bols(age) + bols(region) + bols(size) + bols(factor(zone)) + bols(z, by = age)"
    return as_in_r.gamboost(f"y ~ {terms}", rows, weights="w", mstop=150, nu=0.3)

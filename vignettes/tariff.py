# %% [markdown]
# # From claims to a tariff
#
# A tariff is a base rate times a factor for each property of a policy, with numbers such as age in a few bands. We fit
# smooth curves first, and choose the bands when we have seen them. Then we overrule one factor, and hand the result to
# a reviewer as a report and to a database as SQL.
#
# The policies are simulated. The table has text and missing values, as a file would.

# %%
import sqlite3
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import mboost_py as mb

rng, n = np.random.default_rng(1), 20_000
policies = pd.DataFrame(
    {
        "policy": np.arange(n),
        "age": rng.integers(18, 86, n),
        "power": rng.lognormal(4.4, 0.3, n).round(),
        "region": rng.choice(["city", "coast", "hills", "island"], n, p=[0.4, 0.3, 0.28, 0.02]),
        "colour": rng.choice(["black", "red", "white"], n),
        "years": rng.uniform(0.2, 1, n).round(2),
    }
)
risk = 1.2 * np.exp((18 - policies.age) / 9) + 0.3 * (policies.age > 72) + 0.6 * np.log(policies.power / 80)
risk += policies.region.map({"city": 0.3, "coast": 0.0, "hills": -0.2, "island": -0.6})
policies["claims"] = rng.poisson(0.15 * policies.years * np.exp(risk))
policies.loc[rng.random(n) < 0.03, "power"] = np.nan
past, recent = policies[:15_000], policies[15_000:]
print(past.head())

# %% [markdown]
# ## Curves first
#
# The offset makes this a model of claims per year. Cars of unknown power are kept, and get an effect of their own.

# %%
formula = "claims ~ bbs(age) + bbs(power) + bols(region) + bols(colour) + offset(log(years))"
model = mb.gamboost(formula, past, family=mb.Poisson(), na_action="keep", mstop=60)
model.plot_effects()
plt.show()

# %% [markdown]
# ## The edits
#
# Colour hardly matters, so we drop it. A more powerful car must never be cheaper. The bands of age are narrow where the
# curve is steep. Few policies are on the island, so we overrule its factor with 0.6 times that of the city. Finally we
# move the base rate, so that the tariff predicts as many claims as there were.

# %%
tariff = (
    model.drop("colour")
    .edit("power", "increasing")
    .banded({"age": [21, 25, 35, 70], "power": [60, 80, 110]})
    .edit("region", {"island": 0.6}, scale="ratio", reference="city")
    .rebalanced()
)
print("\n".join(tariff.edits))
tariff.plot_effects(scale="ratio")
plt.show()

# %% [markdown]
# This table is the whole tariff. The yearly rate of a policy is the base times one factor from each block.

# %%
print(tariff.effects_table()[["term", "level", "effect", "exposure"]].round(3))

# %% [markdown]
# The recent policies took no part in the fit, so they show what the simplicity costs.

# %%
print(pd.DataFrame({"curves": model.score(recent), "tariff": tariff.score(recent)}).round(4))

# %% [markdown]
# ## The report and the SQL
#
# The report is one HTML file with this table, the edits, the calibration on the recent policies and a calculator.

# %%
with tempfile.TemporaryDirectory() as folder:
    tariff.report(Path(folder) / "tariff.html", recent, title="Motor tariff")

# %% [markdown]
# The SQL is one `SELECT`. In the database it gives each policy the expected claims that `predict` gives.

# %%
database = sqlite3.connect(":memory:")
recent.to_sql("policies", database, index=False)
priced = pd.read_sql(tariff.to_sql("policies", keep=["policy"]), database, index_col="policy")
database.close()
print(priced.assign(in_python=tariff.predict(recent, type="response")).head())

# %% [markdown]
# # A rating table for car insurance
#
# An insurer prices a policy as a base rate times a factor for each of its properties. We estimate those factors from
# the claims of 23,359 policy holders in 1973 (Baxter et al. 1980), who are grouped by district, engine size and age.

# %%
import matplotlib.pyplot as plt

import mboost_py as mb

insurance = mb.datasets.load("insurance")
formula = "Claims ~ bols(District) + bols(Group) + bols(Age) + offset(log(Holders))"
model = mb.gamboost(formula, insurance, family=mb.Poisson())
print(model.summary())

# %% [markdown]
# The offset makes this a model of claims per holder. The dispersion is near 1, so the Poisson distribution is adequate.
#
# ## The table
#
# The base is the claim rate at the reference, for which we take the largest class of drivers and cars. `rows` and
# `exposure` say how much data stand behind each factor.

# %%
reference = {"Age": ">35", "Group": "1-1.5l"}
print(model.effects_table(reference=reference)[["term", "level", "effect", "rows", "exposure"]].round(3))
model.plot_effects(reference=reference, scale="ratio")
plt.show()

# %% [markdown]
# Young drivers and large engines each have over one and a half times the claims of those at the other end. Only the
# fourth district, which is London and other large cities, stands apart.
#
# ## One policy
#
# `explain` splits a prediction into the contributions of the terms, on the log scale.
# With one holder, the prediction is the log of the rate.

# %%
model.plot_explanation({"District": ["4"], "Group": [">2l"], "Age": ["<25"], "Holders": [1]})
plt.show()

# %% [markdown]
# ## How well does it predict?
#
# `evaluate` fits again in each of eight folds, and scores the cells that it left out. Its intervals come from those
# errors, and widen with the expected count. Given `model` itself, it would repeat the tuning too. We fix the number of
# steps instead, which is quicker and matters little, since these factors are hardly shrunk.

# %%
held_out = mb.evaluate(mb.gamboost(formula, insurance, family=mb.Poisson(), mstop=model.mstop), 8)
print(held_out.summary())
print(insurance[:4].join(held_out.interval(insurance[:4]).round()))
model.plot_diagnostics()
plt.show()

# %% [markdown]
# `balance` says that the held-out claims add up to what was predicted, and `gini` how well the rates order the risks.
#
# ## Could we do without the district?
#
# `actual_expected` compares the actual claims with those that a model expects, for each level of any column. A tariff
# without the district charges the large cities too little, since their interval lies above 1. The lift chart shows how
# far the full model spreads the rates.

# %%
simpler = model.drop("District").rebalanced()
print(simpler.actual_expected("District").round(2))
model.plot_lift()
plt.show()

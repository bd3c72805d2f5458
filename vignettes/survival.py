# %% [markdown]
# # Hormonal therapy and the recurrence of breast cancer
#
# Do women on hormonal therapy stay free of breast cancer for longer, once their prognosis is taken into account? And
# by how much, for a given patient?
#
# The German Breast Cancer Study Group (Schumacher et al. 1994) followed 686 women with node-positive breast cancer.
# `cens` is 1 for a recurrence or death, and `horTh` marks the therapy. The prognostic factors are age, menopausal
# status, tumour size and grade, the number of positive lymph nodes, and the levels of progesterone and oestrogen
# receptors.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import mboost_py as mb

gbsg2 = mb.datasets.load("gbsg2")
gbsg2["years"] = gbsg2.pop("time") / 365.25
print(
    gbsg2.groupby("horTh", observed=True).agg(
        women=("cens", "size"),
        events=("cens", "sum"),
        median_age=("age", "median"),
        median_nodes=("pnodes", "median"),
    )
)

# %% [markdown]
# The treated women have fewer events, but they are also older, so the groups cannot be compared as they stand.
#
# ## A Cox model with a mandatory treatment effect
#
# We want boosting to select and shrink the prognostic factors, but not the effect under study. `likboost` makes that
# distinction: a `mandatory` term is always in the model, without a penalty. Each numeric factor gets a spline, the
# skewed ones on a log scale.

# %%
formula = """Surv(years, cens) ~ horTh + menostat + tgrade + bbs(age) + bbs(log(tsize))
    + bbs(log(pnodes)) + bbs(log1p(progrec)) + bbs(log1p(estrec))"""
smooth = mb.likboost(formula, gbsg2, family=mb.CoxPH(), mandatory="horTh")
print(smooth.summary())

# %% [markdown]
# The lymph nodes bring half of the fall in risk, followed by the progesterone receptor and age. Tumour size adds
# little. Grade, menopausal status and the oestrogen receptor are dropped, which means that they add little to the
# others, not that they are unrelated to survival.
#
# ## Are the curves needed?
#
# We fit straight lines in the same transformed variables, on the same folds.

# %%
linear = mb.likboost(formula.replace("bbs", "I"), gbsg2, family=mb.CoxPH(), mandatory="horTh")

figure, ax = plt.subplots(figsize=(7, 4), layout="constrained")
for name, model in {"smooth": smooth, "linear": linear}.items():
    ax.plot(model.cv.risk.mean(), label=name, marker="o", markevery=[model.mstop])
ax.set(xlabel="step", ylabel="held-out risk")
ax.legend()
wins = smooth.cv.risk[smooth.mstop] < linear.cv.risk[linear.mstop]
print(f"The smooth model wins on {wins.sum()} of {len(wins)} folds")

# %% [markdown]
# The lines capture most of the gain over step 0. The curves add a little, in three folds of five. To see their shape
# and how certain it is, `infer` refits all terms without shrinkage.

# %%
bands = mb.infer(smooth)
figure, axes = plt.subplots(2, 2, figsize=(9, 6.5), sharey=True, layout="constrained")
smooth.plot_effects(["age", "tsize", "pnodes", "progrec"], ci=bands, ax=axes.ravel())
print(f"{(gbsg2['age'] < 30).sum()} women are under 30")

# %% [markdown]
# The effects are log hazard ratios, so higher is worse. The hazard climbs with the number of nodes and levels off at
# about 20. It falls steeply over the lowest progesterone receptor levels. The effect of age is one that no line could
# follow: highest in the youngest women, lowest in the mid-forties, and about flat from 60. Its steep left end rests
# on six women. The bands are pointwise.
#
# ## The treatment effect
#
# What would happen if the therapy had to compete with the other terms?

# %%
optional = mb.likboost(formula, gbsg2, family=mb.CoxPH(), mstop=smooth.mstop)

figure, ax = plt.subplots(figsize=(7, 4), layout="constrained")
for name, model in {"mandatory": smooth, "optional": optional}.items():
    ratio = np.exp(model.coef_path("horTh").squeeze())
    ax.plot(ratio, label=name)
    print(f"{name}: hazard ratio {ratio.iloc[0]:.2f} at step 0, {ratio.iloc[-1]:.2f} at step {model.mstop}")
ax.set(xlabel="step", ylabel="hazard ratio of hormonal therapy")
ax.legend()
print(mb.infer(smooth, "horTh").summary(scale="ratio"))

# %% [markdown]
# As an optional term, the therapy is ignored for the first steps, and is still shrunk towards a hazard ratio of 1
# when we stop. Its estimate then depends heavily on a step that was chosen for prediction. As a mandatory term it
# starts near 0.7, and moves to 0.65 as the prognostic factors enter.
#
# ## What it means for a patient
#
# We predict for a woman with typical values, with 2 or 10 positive nodes, with and without the therapy.

# %%
typical = {"age": 53, "menostat": "Post", "tsize": 25, "tgrade": "II", "progrec": 32, "estrec": 36}
women = pd.DataFrame(
    {"pnodes": [2, 2, 10, 10], "horTh": ["no", "yes", "no", "yes"], **typical},
    index=["2 nodes, untreated", "2 nodes, treated", "10 nodes, untreated", "10 nodes, treated"],
)
print(smooth.survival(women, times=[1, 3, 5]).T.round(2))
smooth.plot_survival(women).axes[0].set(xlabel="years", ylabel="recurrence-free survival")
plt.show()

# %% [markdown]
# ## For the paper
#
# Hazard ratios against the median patient, as a table and as curves.

# %%
at = {"age": [35, 45, 53, 65], "pnodes": [1, 3, 10], "progrec": [0, 32.5, 300], "tsize": [10, 25, 50]}
print(smooth.effects_table(at)[["term", "level", "effect", "rows"]].round(2))
smooth.plot_effects(["age", "pnodes"], scale="ratio")
plt.show()

# %% [markdown]
# Scores on the rows that a model has seen flatter it. `evaluate` repeats the tuning and the fit in each of three
# folds, and scores the women who were left out.

# %%
print(mb.evaluate(smooth, 3, times=[1, 3, 5]).summary())

# %% [markdown]
# To see whether the predicted risks are right, we fit to two thirds of the women, and compare the risk at three years
# of the others with their Kaplan-Meier estimate; a few of them lie beyond the range of the two thirds, as a warning
# says. The scaled Schoenfeld residuals check that the hazards are proportional.

# %%
train = gbsg2.sample(frac=2 / 3, random_state=1)
partial = mb.likboost(formula, train, family=mb.CoxPH(), mandatory="horTh", mstop=smooth.mstop)
partial.plot_calibration(gbsg2.drop(train.index), time=3)
smooth.plot_diagnostics()
plt.show()

# %% [markdown]
# ## Interpretation
#
# At the same prognosis, hormonal therapy goes with a hazard that is about a third lower; the 95% interval runs from
# about a sixth to a half. For the woman with two nodes, the chance of five years without recurrence rises from about
# 57% to 70%. With ten nodes it rises from about 22% to 37%. The therapy thus makes up for less than half of the gap
# between the two.
#
# The model assumes one hazard ratio of the therapy for all women, which we have not checked. That effect is
# unpenalised, but it is adjusted for shrunken effects of the recorded factors only, so some confounding may remain.
# The survival curves come without bands, and their coarse steps at the right show how few women are still
# followed.

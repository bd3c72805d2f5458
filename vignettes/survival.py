# %% [markdown]
# # Survival: a fading effect and a competing risk
#
# Two studies go here from a raw table to the tables of a paper. In the first, the hazards turn out not to be
# proportional. In the second, most patients die before the event of interest can happen.
#
# ## A trial in lung cancer
#
# The Veterans' Administration trial (Kalbfleisch and Prentice 1980) gave 137 men with advanced lung cancer either the
# standard chemotherapy or a test one. Does the test treatment prolong life, and what else predicts survival?
#
# `time` is in days, and `status` is 1 for a death. `karno` is the Karnofsky score, which rates a patient's fitness
# from 0 to 100. The other factors are the tumour's cell type, age, the months since diagnosis, and any prior therapy.

# %%
import matplotlib.pyplot as plt
import pandas as pd

import mboost_py as mb

veteran = mb.datasets.load("veteran")
print(veteran.head())

# %% [markdown]
# We begin with a Cox model. Boosting selects and shrinks the prognostic factors, but a `mandatory` term, here the
# treatment, is always in the model and is not shrunk. Each numeric variable gets a smooth curve.

# %%
formula = "Surv(time, status) ~ trt + celltype + karno + age + diagtime + prior"
constant = mb.gamboost(formula, veteran, family=mb.CoxPH(), mandatory="trt")
print(constant.summary())

# %% [markdown]
# Fitness and cell type are selected, and the other three factors are dropped.
#
# ### Are the hazards proportional?
#
# `infer` refits all terms without shrinkage, and tests whether the effect of each changes with time.

# %%
print(mb.infer(constant).proportional_hazards().round(4))

# %% [markdown]
# Both of the factors that matter fail the test, so a single hazard ratio would misdescribe them. There is no such
# sign for the treatment.
#
# ### Effects that vary in time
#
# `tv` lets an effect change over the follow-up. Its constant part and its varying part compete as separate terms, so
# boosting may still keep the effect constant. We count fitness in tens of points, which gives a readable ratio.

# %%
formula = "Surv(time, status) ~ trt + tv(celltype) + tv(I(karno / 10)) + age + diagtime + prior"
varying = mb.gamboost(formula, veteran, family=mb.CoxPH(), mandatory="trt")
refit = mb.infer(varying)
print(refit.summary(scale="ratio"))

# %% [markdown]
# This is the paper's main table. The hazard ratios of cell type and fitness are averages over the deaths, and the
# rows `tv(...)` test whether they vary. We chose those two terms after a look at the same data, so their p-values
# are no independent confirmation. The next table and the figure show how the effects vary.

# %%
print(refit.curve("karno", scale="ratio")[["time", "effect", "lower", "upper"]].round(2))
varying.plot_effects(["karno", "celltype"], ci=refit, scale="ratio", sharey=False)
plt.show()

# %% [markdown]
# Ten more points of fitness lower the hazard by about 40% in the first weeks, and have no clear effect after four
# months. A score that was taken at the start says less and less about the patient. The disadvantage of adenocarcinoma,
# by contrast, seems to grow, but the bands are wide. Boosting finds too little gain in that variation, so the
# predictions below keep the effect of cell type constant.
#
# ### What it means for a patient
#
# We predict for four men of 62 with a squamous tumour, who differ in fitness and treatment. `rmst` is the number of
# days that each can expect to live in the first year.

# %%
typical = {"celltype": "squamous", "age": 62, "diagtime": 5, "prior": "no"}
men = pd.DataFrame(
    {"karno": [40, 40, 80, 80], "trt": ["standard", "test", "standard", "test"], **typical},
    index=["unfit, standard", "unfit, test", "fit, standard", "fit, test"],
)
print(varying.median_survival(men), varying.rmst(men, 365).round(), sep="\n\n")
varying.plot_survival(men, times=range(366))
plt.show()

# %% [markdown]
# A man who has already lived for 90 days has other prospects. These are his chances to reach half a year and a year,
# first as seen at the start and then as seen on day 90.

# %%
print(varying.survival(men, times=[180, 365]).round(2))
print(varying.survival(men, times=[180, 365], given=90).round(2))

# %% [markdown]
# At the start, a fit man is well over twice as likely as an unfit one to reach half a year. Among those who are alive
# on day 90, he is about 1.4 times as likely. The test treatment shows no benefit: its hazard ratio is 1.24, with a 95%
# interval from 0.79 to 1.93. The curves come from the boosted model, whose effects are shrunk, and have no bands.
#
# ## Progression, when death comes first
#
# Monoclonal gammopathy is a harmless condition that sometimes progresses to a cancer of the plasma cells. Kyle et al.
# (2002) followed 1,384 patients. `status` is what happened first, and `months` is when. `mspike` is the size of the
# monoclonal protein's peak, `hgb` is haemoglobin, and `creat` is creatinine. Who will progress?

# %%
mgus2 = mb.datasets.load("mgus2")
print(mgus2["status"].value_counts())

# %% [markdown]
# Deaths outnumber progressions by seven to one. To treat them as censored would overstate the risk of progression,
# since the dead can no longer progress. `CompetingRisks` fits a hazard for each cause. A few laboratory values are
# missing, and `na_action="keep"` keeps those patients.

# %%
formula = "Surv(months, status) ~ sex + age + hgb + log(creat) + mspike"
causes = mb.gamboost(formula, mgus2, family=mb.CompetingRisks(), na_action="keep")
causes.plot_effects(["age", "mspike"], scale="ratio")
plt.show()

# %% [markdown]
# The two causes have different risk factors. Age strongly raises the hazard of death, and matters less for progression.
# A peak above about 1.2 raises the hazard of progression, and hardly changes that of death. The ratios are relative to
# the median patient.
#
# ### Absolute risks
#
# The cumulative incidence is the chance of having had each event by a given time. We take women of 60 and of 80, with
# a small and a large peak.

# %%
women = pd.DataFrame(
    {"age": [60, 60, 80, 80], "mspike": [0.5, 2, 0.5, 2], "sex": "F", "hgb": 13.5, "creat": 1.1},
    index=["60, small peak", "60, large peak", "80, small peak", "80, large peak"],
)
print(causes.cumulative_incidence(women, times=[60, 120, 240], cause="progression").round(3))
causes.plot_survival(women, times=range(241))
plt.show()

# %% [markdown]
# A large peak about doubles the risk of progression at either age. Over twenty years, the older women progress much
# less often than the younger ones, although their hazard of progression is similar: most of them die first.
#
# ### Hazard ratios for the paper
#
# Papers often give two tables. The cause-specific hazard ratios describe the rate of progression among those who are
# still alive, and come from a Cox model of that cause. The ratios of Fine and Gray describe the cumulative incidence.
# Both models use the complete rows here.

# %%
terms = "sex + I(age / 10) + hgb + log(creat) + mspike"
complete = mgus2.dropna()
rate = mb.glmboost(f"Surv(months, status == 'progression') ~ {terms}", complete, family=mb.CoxPH())
incidence = mb.glmboost(f"Surv(months, status) ~ {terms}", complete, family=mb.FineGray("progression"))
print(mb.infer(rate).summary(scale="ratio"))
print(mb.infer(incidence).summary(scale="ratio"))

# %% [markdown]
# The peak has the same ratio of 2.5 in both tables. Age does not: ten more years go with a slightly higher rate of
# progression, which could be chance, and with a clearly lower incidence. Both are true, and they answer different
# questions. Use the first table to ask what drives the disease, and the second to ask who will get it.
#
# ### How well does it predict?
#
# Scores on a model's own training rows are too optimistic. So we fit to two thirds of the patients, score the others,
# and compare their predicted incidences at ten years with the Aalen-Johansen estimate. One test patient has a value
# outside the training range, as a warning says.

# %%
train = mgus2.sample(frac=2 / 3, random_state=1)
test = mgus2.drop(train.index)
partial = mb.gamboost(formula, train, family=mb.CompetingRisks(), na_action="keep")
print(partial.score(test, times=[120]).round(3))
partial.plot_calibration(test, time=120)
plt.show()

# %% [markdown]
# At ten years the AUC is about 0.8 for death and 0.7 for progression. The predicted incidences of death follow the
# observed ones, though the highest are somewhat too low. Progression is so rare that its figures are uncertain.
# `mb.evaluate(causes, times=[120])` would use the data better than one split, since it repeats the tuning and the fit
# in each of several folds.
#
# The manual's page on [survival analysis](../docs/survival.md) has the methods, and covers strata, late entry and
# interval censoring.

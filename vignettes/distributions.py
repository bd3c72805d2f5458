# %% [markdown]
# # Whole distributions: a growth chart, and a model for counts
#
# ## Which concentrations are normal for a child's age?
#
# `gagurine` has the concentration of glycosaminoglycans (GAG) in the urine of 314 children. A paediatrician needs the
# normal range at each age, not the mean. The Box-Cox normal distribution is the usual one for such charts. Its median
# `mu`, relative spread `sigma` and skewness `nu` each get a curve. Most of the change is in the first years, so the
# splines run over the square root of age.

# %%
import matplotlib.pyplot as plt
import pandas as pd

import mboost_py as mb

children = mb.datasets.load("gagurine")
chart = mb.gamboostLSS("GAG ~ bbs(sqrt(Age))", children, family=mb.BCCG(mu_link="log"))
print(chart.summary())
print(chart.quantile(pd.DataFrame({"Age": [1, 5, 15]}, index=[1, 5, 15]), [0.03, 0.5, 0.97]).round(1))
chart.plot_centiles("Age", [3, 25, 50, 75, 97])
plt.show()

# %% [markdown]
# ## Does it fit at every age?
#
# If it does, the quantile residuals are standard normal in each age group. A worm plot draws how far the sorted
# residuals lie from the normal quantiles, so each group's "worm" should lie flat within its band.

# %%
chart.plot_worm("Age")
plt.show()

# %% [markdown]
# The worms stay near their bands, but slope downwards, so the chart is a little too wide. That is the price of
# stopping early, which shrinks every curve towards a constant. In the oldest group the worm also bends, so the data are
# more skewed there than the chart. One child of seven lies far below all the others, and its record deserves a second
# look.
#
# ## How many articles does a doctoral student write?
#
# `biochemists` counts the articles of 915 students (Long 1990). They vary more than Poisson counts do. That may come
# from extra zeros, from a wider spread throughout, or from both. We fit each on two thirds of the students, and compare
# their log scores on the rest. Lower is better. Three folds keep the tuning quick.

# %%
students = mb.datasets.load("biochemists")
test = students.sample(frac=1 / 3, random_state=1)
train = students.drop(test.index)

formula = "art ~ fem + mar + kid5 + phd + log1p(ment)"
families = [mb.ZIPoLSS(), mb.NBinomialLSS(), mb.ZINBLSS()]
models = {str(family): mb.glmboostLSS(formula, train, family=family, folds=3) for family in families}
scores = pd.DataFrame({name: model.log_score(test) for name, model in models.items()})
excess = scores.sub(scores["NBinomialLSS()"], axis=0)
print(pd.DataFrame({"log score": scores.mean(), "excess": excess.mean(), "its error": excess.sem()}).round(3))

figure, axes = plt.subplots(1, 2, figsize=(9, 3.5), sharey=True, layout="constrained")
for ax, name in zip(axes, models, strict=False):
    models[name].plot_pit(test, ax=ax)
    ax.set_title(name)

# %% [markdown]
# Extra zeros alone are not enough: the zero-inflated Poisson has the worst score. Adding them to the negative binomial
# gains next to nothing, so that is the model to keep. Its coefficients are logs of rate ratios for `mu`, and of ratios
# of the size for `sigma`.

# %%
print(models["NBinomialLSS()"].coef().loc[lambda coef: coef != 0].round(2))

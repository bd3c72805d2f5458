# %% [markdown]
# # Predicting body fat from body measurements
#
# Dual-energy X-ray absorptiometry measures body fat well, but needs a scanner. How close can a tape and callipers
# come, which measurements matter, and are straight lines enough?
#
# The data (Garcia et al. 2005) hold the scanned body fat `DEXfat` of 71 women, with their age, two circumferences,
# two bone breadths and four `anthro` scores that combine skinfold measurements.

# %%
import matplotlib.pyplot as plt
import pandas as pd

import mboost_py as mb

bodyfat = mb.datasets.load("bodyfat")
print(bodyfat.corr().loc[:, ["DEXfat", "hipcirc", "anthro4"]].round(2))

# %% [markdown]
# Most measurements are strongly correlated with body fat, and also with each other: the skinfold scores are nearly
# copies. With so few rows, that calls for shrinkage.
#
# ## A linear model
#
# `glmboost` starts from the mean. Each step fits every column to the residuals, and adds a tenth of the best fit.
# Stopping early shrinks the coefficients and leaves some at zero. Cross-validation chooses the number of steps,
# `mstop`, and drops the terms that do not improve the predictions of held-out rows.

# %%
linear = mb.glmboost("DEXfat ~ .", bodyfat)
print(linear.summary())
linear.plot_path()

# %% [markdown]
# Hip and waist circumference enter first, and account for three quarters of the reduction in risk, which is here the
# sum of squared errors. Their paths look low only because coefficients are in each variable's own units. To compare
# their importance, use `share`. Age, elbow breadth and two of the skinfold scores contributed next to nothing, and were
# dropped.
#
# ## An additive model
#
# `gamboost` takes the same formula and gives each variable a penalised spline. All have four degrees of freedom, so
# that none is preferred for being more flexible.

# %%
additive = mb.gamboost("DEXfat ~ .", bodyfat)
print(additive.summary())

# %% [markdown]
# Hip and waist lead again, and age, elbow breadth and one skinfold score are dropped. The training risk is lower than
# the linear model's, but only held-out rows can say whether the curves help.
#
# ## When to stop, and which model
#
# We compare the default with three other rules: the minimum of the risk on the rows that bootstrap samples leave out,
# the first step within one standard error of it, and the corrected AIC, which needs no resampling. Both models are
# evaluated on the same samples.

# %%
folds = mb.cv(len(bodyfat), "bootstrap", B=25, seed=1)
figure, axes = plt.subplots(2, 2, figsize=(10, 7), layout="constrained")
stops, errors = {}, {}
for (name, model), (left, right) in zip({"linear": linear, "additive": additive}.items(), axes, strict=True):
    resampled = mb.cvrisk(model, folds, max_mstop=400)
    aic = model.aic("corrected", max_mstop=400)
    resampled.plot(ax=left)
    aic.plot(ax=right)
    left.set(title=f"{name}: bootstrap", ylim=(0, 40))
    right.set(title=f"{name}: AIC")
    rules = {"default": model.mstop, "bootstrap": resampled.mstop, "one s.e.": resampled.mstop_1se, "AIC": aic.mstop}
    for rule, step in rules.items():
        stops[name, rule] = {
            "mstop": step,
            "variables": len(model[step].selected),
            "held-out RMSE": resampled.risk[step].mean() ** 0.5,
        }
    errors[name] = resampled.risk[resampled.mstop]

print(pd.DataFrame.from_dict(stops, orient="index").round(2))
print(f"Standard deviation of DEXfat: {bodyfat['DEXfat'].std():.1f}")
print(f"The additive model wins on {(errors['additive'] < errors['linear']).sum()} of 25 samples")

# %% [markdown]
# The rules disagree on the step, but their errors all lie between 3.8 and 4.0. For the linear model a late stop does no
# harm, since the risk of its five variables stays flat. The additive model can overfit, and every rule stops it early.
# The AIC ignores that each step searches for the best variable and the best length, so prefer resampling.
#
# At their best steps the two models have the same error, and each wins on about half of the samples. That is no
# evidence for curves.
#
# ## How certain are the effects?
#
# Bands about a shrunken estimate would miss the truth, so `confint` refits all terms without shrinkage.

# %%
bands = mb.confint(additive)
additive.plot_effects(ci=bands)
plt.show()

# %% [markdown]
# ## Interpretation
#
# Simple measurements predict body fat with an error of about 3.8, against a standard deviation of 11. That figure is
# approximate: the same women chose the step and measured the error, and each sample trains on only about two thirds
# of them.
#
# Body fat rises almost linearly with hip and waist circumference, and these two bands are clear of zero at both ends.
# The clearest bend is in knee breadth, but it rests on the few women with the broadest knees. Three skinfold scores
# have very wide bands. They are so alike that one can stand in for another, so the data do not say which of them
# matters.
#
# The bands are pointwise. For use in practice, the linear model is simpler and predicts about as well.

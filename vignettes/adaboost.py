# %% [markdown]
# # From AdaBoost to statistical boosting
#
# AdaBoost (Freund and Schapire 1997) fits small trees in turn, gives more weight to the rows that the last one got
# wrong, and lets the trees vote. It often improves even after it fits the training data perfectly. Why, then, do
# statisticians insist on stopping boosting early?
#
# ## Better than a perfect fit
#
# The data are simulated: ten normal variables, clipped at ±2.5, and a class that says whether the point lies outside
# a sphere. For now the labels have no noise.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.linear_model import lars_path

import mboost_py as mb

rng = np.random.default_rng(1)


def simulate(n, noise=0.0):
    x = pd.DataFrame(rng.normal(size=(n, 10)).clip(-2.5, 2.5), columns=[f"x{j}" for j in range(10)])
    outside = (x**2).sum(axis=1) > 9.34  # about the median
    return x.assign(y=outside ^ (rng.random(n) < noise))


def error_path(model, data):
    return model.predict_path(data, type="class").ne(data["y"], axis=0).mean()


train, test = simulate(1000), simulate(4000)
ada = mb.adaboost("y ~ .", train, mstop=500, max_depth=3)
errors = pd.DataFrame({"training error": error_path(ada, train), "test error": error_path(ada, test)})
perfect = errors["training error"].idxmin()
steps = [10, perfect, 500]
errors["smallest margin"] = pd.Series({step: ada.margins(step=step).min() for step in steps})
errors["median margin"] = pd.Series({step: ada.margins(step=step).median() for step in steps})
print(errors.loc[steps].round(3))

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
ada.plot(test, ax=left)
ada.plot_margins(steps=steps, ax=right)
left.set(ylim=(-0.01, 0.3))
right.set(xlim=(-0.3, 0.5))

# %% [markdown]
# The training error reaches zero after about 100 trees, yet the test error goes on falling, from about 13% to 11%.
# Schapire et al. (1998) explain this by the margins. A row's margin is the share of the vote for its own class minus
# that for the other. When the training error first reaches zero, some rows are only just classified correctly. Later
# trees push the smallest margins away from zero, even at the cost of the median one, so that it takes more to flip a
# vote.
#
# ## The exponential loss
#
# AdaBoost also builds an additive predictor f, step by step, that lowers the loss exp(-y f) for y = ±1 (Friedman,
# Hastie and Tibshirani 2000). Seen that way, the loss and the learner are separate choices. `AdaExp()` keeps the
# loss, and lets gradient boosting use one spline per variable. We compare it with stumps, which are additive too,
# at as many full steps.

# %%
stumps = mb.adaboost("y ~ .", train, mstop=500)
splines = mb.gamboost("y ~ .", train, family=mb.AdaExp(), mstop=500, nu=1)
print(f"Test error of AdaBoost with stumps:  {error_path(stumps, test).iloc[-1]:.3f}")
print(f"Test error of AdaExp() with splines: {error_path(splines, test).iloc[-1]:.3f}")
splines.plot_effects(["x0", "x1", "x2"])

# %% [markdown]
# The splines make about a third as many errors, and the model can be read: the effects, three of which are drawn, are
# U-shaped like the squares that define the sphere. The comparison favours them, as the truth is smooth and additive.
#
# ## Noisy labels: gradient and likelihood boosting
#
# Now we flip 15% of the labels at random, so no rule can expect an error below 15%. The exponential loss puts great
# weight on rows that are badly wrong, as flipped ones tend to be. Statistical boosting uses the binomial likelihood
# instead, and stops by cross-validation. `gamboost` fits each learner to the gradient; `likboost` gives each a
# penalised Newton step. Both get the same `nu`, so that their steps can be compared.

# %%
noisy, noisy_test = simulate(1000, noise=0.15), simulate(4000, noise=0.15)
overfit = error_path(mb.adaboost("y ~ .", noisy, mstop=500, max_depth=3), noisy_test)
print(f"AdaBoost: test error {overfit.min():.3f} at step {overfit.idxmin()}, {overfit.iloc[-1]:.3f} at step 500")

settings = {"family": mb.Binomial(type="glm"), "nu": 0.5, "folds": 3}
models = {
    "gradient": mb.gamboost("y ~ .", noisy, **settings),
    "likelihood": mb.likboost("y ~ " + " + ".join(f"bbs(x{j})" for j in range(10)), noisy, **settings),
}
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
for name, model in models.items():
    print(f"{name}: test error {error_path(model, noisy_test).iloc[-1]:.3f} at step {model.mstop}")
    left.plot(model.cv.risk.mean(), label=name, marker="o", markevery=[model.mstop])
    right.plot("x0", "effect", data=model.partial_effect("x0"), label=name)
left.set(xlabel="step", ylabel="held-out risk")
right.set(xlabel="x0", ylabel="effect on the log-odds")
left.legend()

# %% [markdown]
# With noise, AdaBoost does overfit: its test error rises from about 30% to 33%. Both statistical models reach about
# 23%, though that is due to their splines as well as to their loss and stopping. Their held-out risk also turns
# upwards, so they too need to be stopped.
#
# The two methods reach nearly the same risk and the same curve. Likelihood boosting takes about a fifth of the steps:
# a Newton step divides the gradient by the binomial variance, which is at most 1/4, so the same `nu` goes further.
#
# ## Stopping is a penalty
#
# What does stopping early do to a model? With squared error and linear learners, we can compare the path with the
# lasso's. These are real data: nine correlated predictors of body fat, standardised.

# %%
bodyfat = mb.datasets.load("bodyfat")
scaled = (bodyfat - bodyfat.mean()) / bodyfat.std()
x, y = scaled.drop(columns="DEXfat"), scaled["DEXfat"]
paths = {
    "boosting": mb.glmboost(x, y, mstop=20000, nu=0.02).coef_path()[x.columns],
    "lasso": pd.DataFrame(lars_path(x.to_numpy(), y.to_numpy(), method="lasso")[2].T, columns=x.columns),
}
figure, axes = plt.subplots(1, 2, figsize=(10, 4), sharex=True, sharey=True, layout="constrained")
for (name, path), ax in zip(paths.items(), axes, strict=True):
    ax.plot(path.abs().sum(axis=1), path, label=x.columns)
    ax.set(title=name, xlabel="sum of absolute coefficients")
    print(f"{name}:", ", ".join(path.ne(0).idxmax()[path.any()].sort_values().index))
axes[0].set(ylabel="standardised coefficient")
figure.legend(*ax.get_legend_handles_labels(), loc="outside right center")
plt.show()

# %% [markdown]
# The variables enter in the same order, and at first the paths are nearly identical. They part where the lasso takes
# back some of `anthro3a` in favour of its near copy `anthro3b`, while boosting leaves it where it is. The lasso ends
# at the least-squares fit, which boosting has not reached after 20,000 small steps.
#
# ## Interpretation
#
# Boosting lowers a loss in small steps, and the number of steps acts much like the lasso's penalty, though the two
# are not the same. With clean labels and only the class to predict, further steps widened the smallest margins and
# did no harm. With noisy labels they fitted the noise. Most data are noisy, so choose a loss that suits the response,
# choose learners that you can read, and use held-out rows to decide when to stop. The error rates here come from one
# simulation of each kind, and are not a general ranking of the methods.

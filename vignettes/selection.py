# %% [markdown]
# # Which variables matter?
#
# We have 120 rows and 500 candidate variables, and want a short list that we can trust. The data are simulated, so
# every answer can be checked: five variables act on the response, from the strong `x1` to the weak `x5`, and 495 are
# noise.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import mboost_py as mb

truth = pd.Series({"x1": 1.5, "x2": -1.0, "x3": 1.0, "x4": -0.6, "x5": 0.3})


def simulate(rng, rows=120):
    X = pd.DataFrame(rng.normal(size=(rows, 500)), columns=[f"x{j}" for j in range(1, 501)])
    return X, X[truth.index] @ truth + rng.normal(size=rows)


def count(selected):
    return {"true": sum(name in truth for name in selected), "false": sum(name not in truth for name in selected)}


X, y = simulate(np.random.default_rng(0))

# %% [markdown]
# ## Is the cross-validated model the answer?
#
# Boosting adds to one coefficient at a time, so stopping early selects variables. By default, cross-validation
# chooses the step, and drops the variables that do not improve the predictions of held-out rows.

# %%
model = mb.glmboost(X, y)
print(f"mstop = {model.mstop}:", count(model.selected))

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
model.cv.plot(ax=left)
path = model.coef_path()[model.selected]
right.plot(path.drop(columns=truth.index, errors="ignore"), color="0.7", linewidth=0.8)
for name in path.columns.intersection(truth.index):
    right.plot(path[name], label=f"{name} (true value {truth[name]})")
right.set(xlabel="Step", ylabel="Coefficient")
right.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)

# %% [markdown]
# Here it nearly is: it has the four stronger variables at about their true values, and nothing false. But it is tuned
# for prediction, to which a few false variables do little harm, so it promises nothing about its list. We will see
# that this sample was a lucky one.
#
# ## Which variables survive a change of sample?
#
# Stability selection (Meinshausen and Bühlmann 2010; Shah and Samworth 2013) refits on halves of the data, each time
# until `q` variables have entered, and keeps those that enter in most halves. Choose `q` well above the number of true
# variables you expect. `pfer` is the expected number of false selections that you accept, and the cutoff follows.

# %%
stable = mb.stabsel(model, q=15, pfer=1, seed=0)
print(stable.summary())
stable.plot()
stable.plot_path()

# %% [markdown]
# The four stronger variables stand clear of the rest, and nothing false passes. The paths show `x1` to `x3` entering at
# once and `x4` later. The price is `x5`, which is not even among the first twenty: being left out is no evidence of
# having no effect.
#
# ## Is there a cheaper way?
#
# Stability selection took 100 fits. Deselection (Strömer et al. 2022) refits the tuned model once, without the
# variables that account for less than 1% of the reduction in risk. Probing (Thomas et al. 2017) needs no tuning: it
# adds a shuffled copy of each variable, and stops when the first copy would enter. Neither bounds the number of errors.

# %%
print("deselection:", mb.deselect(model, tau=0.01).selected)
print("probing:    ", mb.probing(model, seed=0).selected)

# %% [markdown]
# Here both agree with stability selection. But one sample proves little, so we repeat the study 20 times, and also
# predict new rows, where the true model has a mean squared error (MSE) of 1. Stability selection gives only a list,
# to which we fit a model. We add the one-standard-error rule, the dotted line in the first figure.

# %%
rng = np.random.default_rng(1)
X_new, y_new = simulate(rng, rows=2000)
records = []
for seed in range(20):
    X, y = simulate(rng)
    model = mb.glmboost(X, y)
    kept = mb.stabsel(model, q=15, pfer=1, seed=seed).selected
    fits = {
        "default": model,
        "one standard error": model[model.cv.mstop_1se],
        "deselection": mb.deselect(model),
        "probing": mb.probing(model, seed=seed),
        "stability, refitted": mb.glmboost(X[kept], y),
    }
    for method, fit in fits.items():
        error = np.mean((y_new - fit.predict(X_new)) ** 2)
        records.append({"method": method, **count(fit.selected), "has x5": "x5" in fit.selected, "test MSE": error})
print(pd.DataFrame(records).groupby("method", sort=False).mean().round(2))

# %% [markdown]
# The methods trade false selections against the weak variable. The default finds `x5` most often, though still
# seldom, along with about four false variables on average. Stability selection stays well within its bound of one,
# and never finds `x5`. Deselection lies between them, and predicts as well as the model it came from. Probing gives a
# good list but the worst predictions, because it stops while the coefficients are still shrunken.
#
# ## Do factors, lines and curves compete fairly?
#
# So far all candidates were alike. But each step takes the learner that fits best, and a flexible learner fits noise
# better. By default a line has 2 degrees of freedom (df), a curve 4, and a factor as many as it has levels. To see the
# harm, we draw a response that depends on nothing, and record which of four variables is chosen first.
#
# The remedy (Hofner et al. 2011) is one df for every learner. A line loses its intercept, so its variable must be
# centred. A factor is penalised. `center = TRUE` takes the constant and the line out of a spline, which can then have a
# single df. The intercept gets a learner of its own, on a column of ones.


# %%
def candidates(rng, rows=150):
    data = pd.DataFrame({"line": rng.normal(size=rows), "curve": rng.uniform(size=rows)})
    data["binary"] = rng.integers(2, size=rows)
    data -= data.mean()
    return data.assign(group=pd.Categorical(rng.integers(10, size=rows)), one=1.0, y=rng.normal(size=rows))


formulas = {
    "default df": "y ~ bols(binary) + bols(line) + bbs(curve) + bols(group)",
    "equal df": """y ~ bols(binary, intercept = FALSE) + bols(line, intercept = FALSE)
        + bbs(curve, center = TRUE, df = 1) + bols(group, intercept = FALSE, df = 1)
        + bols(one, intercept = FALSE)""",
}
names = ["binary", "line", "curve", "group", "one"]
rng = np.random.default_rng(2)
samples = [candidates(rng) for _ in range(200)]
shares = pd.DataFrame(index=names)
for label, formula in formulas.items():
    first = [mb.gamboost(formula, data, mstop=1, nu=0.1).selection_path[0] for data in samples]
    shares[label] = np.bincount(first, minlength=len(names)) / len(samples)
print(shares.round(2))

ax = shares.drop("one").plot.bar(rot=0, ylabel="Share of first selections", figsize=(7, 3.5))
ax.axhline(0.25, color="black", linestyle=":")

# %% [markdown]
# By default the ten-level factor wins about nine times in ten, and the lines almost never. With equal df each variable
# wins about a quarter of the time. (A share from 200 samples is accurate to about 0.06.)
#
# Does that change a conclusion? We give `line` a real effect, and rank the variables. A centred spline cannot fit a
# slope, so in a real model its variable needs a line too.

# %%
data = candidates(np.random.default_rng(3))
data["y"] += 0.4 * data["line"]
formulas["equal df"] += " + bols(curve, intercept = FALSE)"
figure, axes = plt.subplots(2, figsize=(8, 5), layout="constrained", sharex=True)
for ax, (label, formula) in zip(axes, formulas.items(), strict=True):
    fit = mb.gamboost(formula, data)
    fit.plot_varimp(by="variable", ax=ax)
    ax.set_title(label)
    print(label, fit.varimp(by="variable")["share"].round(2).to_dict())
plt.show()

# %% [markdown]
# Both models put `line` first. With the default df the useless factor comes second, with a fifth of the reduction in
# risk; with equal df it is left out. `binary` is just as useless and keeps its share: equal df remove the bias, not the
# luck of the sample.
#
# ## What to conclude
#
# We would report `x1` to `x4`, and say that weaker effects may have been missed. Use stability selection when a false
# finding is costly, and deselection when you want a small model that predicts well. If the candidates differ in kind,
# give them equal df first.
#
# This was an easy case, with independent variables and a few large effects. Correlated variables can stand in for one
# another and split their selection frequency, so expect less clear answers from real data.

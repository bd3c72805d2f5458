# %% [markdown]
# # Beyond the mean and the line
#
# Many questions are not about a mean, and many effects are not lines. In boosting the family decides what is estimated,
# and the learners decide what shape it may take. Here are six questions that need a change of one or the other.
#
# ## How widely does head acceleration vary in a crash?
#
# `mcycle` records acceleration against time after a simulated motorcycle impact. The spread changes with time, so we
# fit three quantiles. Four folds keep the tuning quick.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import mboost_py as mb

mcycle = mb.datasets.load("mcycle")
grid = pd.DataFrame({"times": np.linspace(mcycle["times"].min(), mcycle["times"].max(), 200)})
ax = mcycle.plot.scatter("times", "accel", color="0.6", s=12, xlabel="Time (ms)", ylabel="Acceleration (g)")
for tau in 0.9, 0.5, 0.1:
    fit = mb.gamboost("accel ~ bbs(times, df = 8)", mcycle, family=mb.QuantReg(tau), folds=4)
    ax.plot(grid["times"], fit.predict(grid), label=f"tau = {tau}")
    print(f"tau = {tau}: below the curve {(fit.resid() < 0).mean():.2f} after {fit.mstop} steps")
ax.legend()

# %% [markdown]
# The band is a few g wide for the first 10 ms, and many times wider in the trough and the rebound. It holds about 80%
# of the points it was fitted to. Expect it to hold fewer new ones, since it ignores the error of the curves.
#
# ## Which drivers claim most often?
#
# Each row of `insurance` counts the claims of a group of policy holders, and the groups differ greatly in size. The
# offset `log(Holders)` turns a Poisson model of counts into one of claims per holder. We print ratios to each factor's
# first level.

# %%
insurance = mb.datasets.load("insurance")
formula = "Claims ~ bols(District) + bols(Group) + bols(Age)"
rates = mb.gamboost(formula + " + offset(log(Holders))", insurance, family=mb.Poisson())
counts = mb.gamboost(formula, insurance, family=mb.Poisson())


def ratios(model, variable):
    effect = model.partial_effect(variable).set_index(variable)["effect"]
    return np.exp(effect - effect.iloc[0]).round(2).to_dict()


for variable in "District", "Group", "Age":
    print(f"{variable}:", ratios(rates, variable))
print("Age, without the offset:", ratios(counts, "Age"))
print("Holders:", insurance.groupby("Age", observed=True)["Holders"].sum().to_dict())

# %% [markdown]
# The rate rises with engine size (`Group`), to about 1.8 times that of the smallest cars, and falls with age, to about
# 0.6 times that of the youngest drivers. Only district 4 stands out. Without the offset the oldest drivers look nine
# times worse than the youngest, merely because they hold most of the policies.
#
# ## Does more wind always mean less ozone?
#
# We expect ozone in New York to rise with temperature and to fall with wind. `bmono` builds that in, and held-out error
# tells us what the assumption costs.

# %%
air = mb.datasets.load("airquality").dropna(subset="Ozone")
monotone = "Ozone ~ bmono(Temp, constraint = 'increasing') + bmono(Wind, constraint = 'decreasing')"
figure, axes = plt.subplots(1, 2, figsize=(9, 3.5), sharey=True, layout="constrained")
for label, formula in {"free": "Ozone ~ bbs(Temp) + bbs(Wind)", "monotone": monotone}.items():
    ozone = mb.gamboost(formula, air)
    print(f"{label}: mstop = {ozone.mstop}, held-out MSE {ozone.cv.risk[ozone.mstop].mean():.0f}")
    for ax, variable in zip(axes, ["Temp", "Wind"], strict=True):
        ozone.partial_effect(variable).plot(x=variable, y="effect", label=label, ylabel="Effect (ppb)", ax=ax)
print("Days with wind above 15 mph:", (air["Wind"] > 15).sum(), "of", len(air))

# %% [markdown]
# The free curve has ozone rising again above 15 mph, where there are only eight days, and has a small dip near 72 °F.
# The monotone model has neither, and predicts as well. So the data do not contradict the assumption, though they cannot
# prove it. Wind matters up to about 10 mph, and little beyond.
#
# ## What if too low a forecast is the worse mistake?
#
# For a health warning, missing a peak is worse than a false alarm. The LINEX loss grows exponentially when the forecast
# is too low, and only linearly when it is too high. It is not built in, but `mb.Family` needs only the loss and its
# negative gradient, which may be scaled. The 30 ppb that set the asymmetry are our choice. We compare held-out
# forecasts at the monotone model's `mstop`.


# %%
def linex(y, f):
    return 2 * 30**2 * (np.expm1((y - f) / 30) - (y - f) / 30)


cautious = mb.Family(ngradient=lambda y, f, w: 30 * np.expm1((y - f) / 30), loss=linex, name="LINEX")
folds = mb.cv(len(air), "kfold", 10, seed=1)
for label, family in {"squared error": mb.Gaussian(), "LINEX": cautious}.items():
    fits = [mb.gamboost(monotone, air, family=family, mstop=ozone.mstop, weights=w) for w in folds.T]
    forecast = pd.concat(fit.fitted()[w == 0] for fit, w in zip(fits, folds.T, strict=True))
    miss = air["Ozone"] - forecast
    print(f"{label}: too low on {(miss > 0).mean():.0%} of days, by over 20 ppb on {(miss > 20).sum()};", end=" ")
    loss = linex(air["Ozone"], forecast)
    print(f"MSE {(miss**2).mean():.0f}, LINEX {loss.mean():.0f} ({loss.max() / loss.sum():.0%} from one day)")

# %% [markdown]
# Each model does better by its own loss. The cautious one is badly too low on fewer days, and pays with an MSE about a
# fifth higher. The evidence is thin: one day makes up much of the LINEX loss of both.
#
# ## Where are the deep earthquakes?
#
# `quakes` locates 1,000 earthquakes near Fiji. Is depth the sum of a curve in longitude and a curve in latitude, or
# does it need a surface?

# %%
quakes = mb.datasets.load("quakes")
for terms in "bbs(long, df = 8) + bbs(lat, df = 8)", "bspatial(long, lat, knots = 12, df = 30)":
    depth = mb.gamboost(f"depth ~ {terms}", quakes)
    print(f"{terms}: mstop = {depth.mstop}, held-out RMSE {depth.cv.risk[depth.mstop].mean() ** 0.5:.0f} km")
print(f"Standard deviation of depth: {quakes['depth'].std():.0f} km")
depth.plot_effects()

# %% [markdown]
# The surface cuts the error from about 80 km to about 65 km. The map shows depth relative to the mean, red being
# deeper. The earthquakes (dots) form two belts: the eastern one deepens towards the west, and the western one towards
# the east. Read the map only near the dots, for the darkest red lies where there are no data. Likewise, random folds
# test prediction beside known earthquakes, and not in a new region.
#
# ## How well can we predict a child's growth?
#
# `orthodont` measures a distance in the skull of 27 children, at four ages each. `brandom` gives every child a
# shrunken intercept. Folds of rows ask how well we predict another visit of a known child. To ask about a new child,
# `groups` holds out all of a child's rows together.

# %%
orthodont = mb.datasets.load("orthodont")
means = orthodont.groupby("Sex", observed=True)["distance"].mean()
print(f"Girls minus boys: {means['Female'] - means['Male']:.1f} mm")
growth = mb.gamboost("distance ~ bols(age) + bols(Sex) + brandom(Subject)", orthodont)
coef = growth.coef()
print(f"Coefficients: age {coef['bols(age)', 'age']:.2f}, girls {coef['bols(Sex)', 'Sex[T.Female]']:.1f}")
for label, groups in {"visit": None, "child": "Subject"}.items():
    risk = mb.cvrisk(growth, 5, groups=groups).risk[growth.mstop]
    print(f"Held-out RMSE for another {label}: {risk.mean() ** 0.5:.2f} mm")
growth.plot_effects()
plt.show()

# %% [markdown]
# The distance grows by about 0.6 mm a year, and children differ by several millimetres. Knowing the child therefore
# helps: the error is about 1.7 mm for another visit, but about 2.4 mm for another child. Ordinary folds would
# understate the error of a model meant for new patients.
#
# Girls measure 2.3 mm less than boys on average, and the model attributes nearly all of that to sex. The children's
# intercepts are constrained not to absorb that effect, and describe only how a child differs from others of its sex.
#
# ## What to conclude
#
# Let the question choose the loss, the offset and the folds: each changed an answer above. Let what you know choose the
# learners, and check them on held-out rows. The errors above are a little optimistic wherever the same folds also chose
# `mstop`, and none of the effects comes with an interval; `mb.infer` gives them.

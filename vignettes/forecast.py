# %% [markdown]
# # A forecast of demand, with intervals
#
# `chicago` has the passengers, in thousands, who entered the Clark and Lake station in Chicago on each day from 2001 to
# 2016 (Kuhn and Johnson 2020). We hide the last 365 days, and forecast them from the date alone.

# %%
import matplotlib.pyplot as plt

import mboost_py as mb

rides = mb.datasets.load("chicago")
past, future = rides[:-365], rides[-365:]
print(past.tail(3))

# %% [markdown]
# `family="distribution"` asks for a whole distribution for each day. `time="date"` makes `autoboost` validate each fit
# on days later than those that it was fitted to, so the spread is that of real forecast errors.

# %%
model = mb.autoboost("ridership ~ date", past, family="distribution", time="date")
print(model.summary())

# %% [markdown]
# `autoboost` has derived two more terms from the date: the day of the week and the time of the year. Weekends are
# quiet, and so are the days around Christmas.

# %%
model.plot(["mu: day_of_week(date)", "mu: time_of_year(date)", "mu: date"])
plt.show()

# %% [markdown]
# ## The next year
#
# `interval` gives limits that should cover 90% of the days. The `coverage` in the score is the share of days that they
# did cover.

# %%
limits = model.interval(future, level=0.9)
print(future.join(limits).head(3).round({"lower": 1, "upper": 1}))
print(model.score(future).round(3))

_, ax = plt.subplots(figsize=(11, 4), layout="constrained")
ax.fill_between(future["date"], limits["lower"], limits["upper"], step="mid", alpha=0.3, lw=0, label="90% interval")
ax.plot(future["date"], future["ridership"], ".", color="black", markersize=3, label="observed")
ax.set(ylabel="passengers, in thousands", ylim=(0, 28))
ax.legend(ncols=2, loc="upper right")
plt.show()

# %% [markdown]
# The days of one year share their errors: if the level of the year is off, many days miss together. So the coverage of
# a single year can lie well above or below 90%. Several of the days far below the band are public holidays that move
# through the calendar. A column that marks holidays would let the model learn them.
#
# Without `time`, the folds would hold out days that lie between training days, which are much easier to predict than
# next year's. The [manual](../docs/forecasting.md) shows how optimistic the estimated error then is.

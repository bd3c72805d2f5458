# %% [markdown]
# # From a raw table to a model that you can read
#
# `airquality` has daily ozone and weather in New York, with gaps in the ozone and in the sunshine. Nothing needs to be
# prepared or chosen.

# %%
import matplotlib.pyplot as plt

import mboost_py as mb

air = mb.datasets.load("airquality")
model = mb.autoboost("Ozone ~ .", air)
model.plot()
plt.show()

# %% [markdown]
# The days without ozone are dropped, since they have no response. Those without sunshine stay, and the mark in that
# panel is the effect of a missing value. Each curve is centred, and the grey histogram shows where the data are. Ozone
# climbs on hot days, and on calm ones.

# %%
print(model.summary())

# %% [markdown]
# ## When two variables work together
#
# Pairs stay only if held-out rows clearly gain by them, which takes more rows than these. For the depth of 1,000
# earthquakes near Fiji they do.

# %%
quakes = mb.datasets.load("quakes")
depths = mb.autoboost("depth ~ lat + long + mag", quakes, interactions=1)
print(depths.summary())
depths.plot(["lat", "long", "lat:long"])
plt.show()

# %% [markdown]
# The map holds only what the two curves cannot: a prediction is the sum of both curves and the map. It is blank far
# from any earthquake.

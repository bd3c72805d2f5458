# %% [markdown]
# # From a raw table to a model that you can read
#
# `airquality` has daily ozone and weather in New York, with missing values in the ozone and in the sunshine. Nothing
# needs to be prepared or chosen.

# %%
import matplotlib.pyplot as plt

import mboost_py as mb

air = mb.datasets.load("airquality")
model = mb.autoboost("Ozone ~ .", air)
model.plot()
plt.show()

# %% [markdown]
# The days with a missing ozone value are dropped, since they have no response. Those with missing sunshine are kept,
# and the mark in that panel is the effect of a missing value. Each curve is centred, and the grey histogram shows where
# the data are. Ozone climbs on hot days, and on calm ones.

# %%
print(model.summary())

# %% [markdown]
# ## When two variables interact
#
# An interaction is kept only if it clearly improves the predictions of held-out rows, which takes more rows than
# `airquality` has. For the depth of 1,000 earthquakes near Fiji, one does.

# %%
quakes = mb.datasets.load("quakes")
depths = mb.autoboost("depth ~ lat + long + mag", quakes, interactions=1)
print(depths.summary())
depths.plot(["lat", "long", "lat:long"])
plt.show()

# %% [markdown]
# The interaction, drawn as a map, contains only what the two curves cannot explain. So the effect of a location is the
# sum of both curves and the map. The map is blank far from any earthquake.

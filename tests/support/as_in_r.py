"""The fitting functions with R's 100 steps of a fixed length, for the many tests that are not about tuning."""

from functools import partial, update_wrapper

import mboost_py as mb


def _with_fixed_steps(function, nu=0.1):
    return update_wrapper(partial(function, mstop=100, nu=nu), function)


gamboost = mboost = _with_fixed_steps(mb.gamboost)
glmboost = _with_fixed_steps(mb.glmboost)
likboost = _with_fixed_steps(mb.likboost)
blackboost = _with_fixed_steps(mb.blackboost)
gamboostLSS = mboostLSS = _with_fixed_steps(mb.gamboostLSS)
glmboostLSS = _with_fixed_steps(mb.glmboostLSS)
adaboost = _with_fixed_steps(mb.adaboost, nu=1.0)

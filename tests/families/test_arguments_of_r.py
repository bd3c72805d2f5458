"""A pasted call of R is told what to do with the arguments that only R's families have."""

import pytest

import mboost_py as mb
from mboost_py.families import BUILT_IN
from mboost_py.families.distributions import DISTRIBUTIONS

BOUNDED = [mb.NBinomial, mb.Hurdle, mb.GammaReg, mb.Weibull, mb.Loglog, mb.Lognormal]


@pytest.mark.parametrize("kind", [*BUILT_IN, *DISTRIBUTIONS])
def test_every_family_refuses_them(kind):
    with pytest.raises(ValueError, match=f"{kind.__name__} takes no offrange.*Leave it out"):
        kind(offrange=(-5, 5))
    with pytest.raises(ValueError, match="Give it to gamboostLSS or glmboostLSS"):
        kind(stabilization="MAD")


@pytest.mark.parametrize("pair", [(-0.5, -1), [0, 1]])
@pytest.mark.parametrize("kind", [mb.PropOdds, mb.RCG])
def test_a_nuirange_that_bounds_nothing_is_refused(kind, pair):
    with pytest.raises(ValueError, match=r"takes no nuirange.*Leave it out"):
        kind(nuirange=pair)
    with pytest.raises(ValueError, match=r"takes no nuirange or offrange.*Leave them out"):
        kind(nuirange=pair, offrange=[-5, 5])


@pytest.mark.parametrize("kind", BOUNDED)
def test_a_nuirange_that_bounds_the_parameter_stays(kind):
    assert kind(nuirange=[1, 50]).bounds == (1, 50)
    with pytest.raises(ValueError, match="takes no offrange,"):
        kind(nuirange=[1, 50], offrange=[-5, 5])

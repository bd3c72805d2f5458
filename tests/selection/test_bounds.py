import numpy as np
import pytest

import mboost_py as mb
from mboost_py.selection.bounds import Bound
from support.recorded import ignoring_boost_warnings, load_value

KINDS = ("none", "unimodal", "r-concave")


@pytest.mark.parametrize(("p", "q", "cutoff", "recorded"), load_value("stability-bounds"))
def test_the_bounds(p, q, cutoff, recorded):
    none, unimodal, concave = (Bound(p, 50, kind).solved(q, cutoff, None)[2] for kind in KINDS)
    assert (none, unimodal) == pytest.approx(recorded[:2], abs=5e-7)
    assert recorded[2] - 5e-7 <= concave <= 1.01 * recorded[2]  # R's search stops short of the maximum


@pytest.mark.parametrize(("p", "q", "cutoff", "pfer", "solved", "attained"), load_value("stability-solutions"))
def test_solving_for_the_third(p, q, cutoff, pfer, solved, attained):
    with ignoring_boost_warnings():
        found = np.array([Bound(p, 50, kind).solved(q, cutoff, pfer) for kind in KINDS])
    assert list(found[:, 0 if q is None else 1]) == solved
    assert found[:, 2] == pytest.approx(attained, rel=0.01)


@pytest.mark.parametrize("kind", KINDS)
def test_an_unattainable_request_is_named(kind):
    with pytest.raises(ValueError, match="unattainable.*even q = 1"):
        Bound(20, 50, kind).solved(None, 0.6, 0.01)
    with pytest.warns(mb.BoostWarning, match="unattainable.*even a cutoff of 1"):
        _, cutoff, attained = Bound(20, 50, kind).solved(8, None, 0.001)
    assert cutoff == 1 and attained > 0.001


@pytest.mark.parametrize(("kind", "q", "cutoff"), [("none", 2, 0.5), ("unimodal", 10, 0.55), ("r-concave", 10, 0.9)])
def test_outside_its_theorem_there_is_no_bound(kind, q, cutoff):
    with pytest.raises(ValueError, match="there is no bound"):
        Bound(20, 50, kind).solved(q, cutoff, None)

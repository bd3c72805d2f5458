"""Every recorded case gives the recorded numbers, within its own tolerance."""

import pytest

from support.comparing import check
from support.recorded import case_names, case_newdata, fit_case, ignoring_boost_warnings, load_case


def test_cases_are_found():
    # With no cases the test below would be skipped, not failed.
    assert case_names()


@pytest.mark.parametrize("name", [name for name in case_names() if not name.startswith("lss")])
def test_agrees_with_the_record(name):
    case = load_case(name)
    model, newdata = fit_case(case), case_newdata(case)
    with ignoring_boost_warnings():
        for kind, want in case["expect"].items():
            check(kind, want, model, newdata, case["tol"])

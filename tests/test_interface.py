"""A program written against a release keeps working: interface.txt lists what it may use."""

import pytest

from support import interface

RECORDED = interface.read(interface.RECORDED.read_text())


def test_every_released_name_and_parameter_is_still_there():
    assert interface.breaks(RECORDED, interface.listing()) == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("f(a, b=1, *, c='x')", "f(a, b=1, *, c='x')\ng(a)\nh"),
        ("f(a)", "f(a, b=1)"),
        ("f(a)", "f(a=1)"),
        ("f(a)", "f(a, *rest, **options)"),
        ("f(a, *, c=1, d=2)", "f(a, *, e=3, d=2, c=1)"),
        ("f(a, *, c=1)", "f(a, c=1)"),
        ("f(a, /, *rest)", "f(b, /, *others)"),
    ],
)
def test_additions_pass(before, after):
    assert interface.breaks(interface.read(before), interface.read(after)) == []


@pytest.mark.parametrize(
    ("before", "after", "found"),
    [
        ("f(a)", "g(a)", ["f is gone"]),
        ("f(a, b=1)", "f(a)", ["f lost b"]),
        ("f(*, b=1)", "f(*, c=1)", ["f lost b"]),
        ("f(a, b)", "f(b, a)", ["f moved a", "f moved b"]),
        ("f(a, b=1)", "f(a, c=2, b=1)", ["f moved b"]),
        ("f(a, b=1)", "f(a, *, b=1)", ["f moved b"]),
        ("f(a)", "f(a, /)", ["f no longer takes a by name"]),
        ("f(a=1)", "f(a=2)", ["f changed the default of a"]),
        ("f(a=1)", "f(a=True)", ["f changed the default of a"]),
        ("f(*, a=None)", "f(*, a)", ["f changed the default of a"]),
        ("f(a)", "f(a, *, b)", ["f requires b"]),
        ("f(*rest, **options)", "f()", ["f lost *", "f lost **"]),
        ("f(*rest)", "f(a=1, *rest)", ["f put a before *"]),
        ("f", "f()", ["f must now be called"]),
        ("f()", "f", ["f can no longer be called"]),
    ],
)
def test_other_changes_fail(before, after, found):
    assert interface.breaks(interface.read(before), interface.read(after)) == found


def test_parameters_are_listed_with_their_kinds_and_defaults():
    def function(a: int, /, b: str = "x", *rest, c=(1, None), **options) -> None: ...

    assert interface.parameters(function) == "(a, /, b='x', *rest, c=(1, None), **options)"

"""An argument that the fitting functions share has one type and one default."""

import inspect
from dataclasses import fields

import pytest

import mboost_py as mb
from mboost_py.fitting.options import Options

OWN = {  # where a function differs on purpose
    mb.glmboost: {"formula", "data"},
    mb.blackboost: set(),
    mb.likboost: {"nu"},
    mb.adaboost: {"nu"},
    mb.autoboost: {"family"},
    mb.gamboostLSS: {"formula", "family", "mstop", "nu", "offset", "start"},
    mb.glmboostLSS: {"formula", "family", "mstop", "nu", "offset", "start"},
}
GAMBOOST = inspect.signature(mb.gamboost).parameters


@pytest.mark.parametrize("function", OWN, ids=lambda function: function.__name__)
def test_a_shared_argument_is_declared_as_in_gamboost(function):
    parameters = inspect.signature(function).parameters
    assert {name for name in parameters.keys() & GAMBOOST if parameters[name] != GAMBOOST[name]} == OWN[function]


def test_the_options_have_the_types_of_the_arguments():
    others = {
        each.name
        for each in fields(Options)
        if each.name not in GAMBOOST or each.type != GAMBOOST[each.name].annotation
    }
    assert others == {"mstop", "offset", "workers"}  # the first two are wider, for distributional models

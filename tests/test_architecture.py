"""Imports point one way."""

import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "mboost_py"
ORDER = [
    "data",
    "trees",
    "formula",
    "learners",
    "families",
    "engines",
    "results",
    "plots",
    "selection",
    "fitting",
    "storage",
]


@pytest.mark.parametrize("layer", ORDER)
def test_a_package_imports_only_earlier_ones(layer):
    imported = {
        (file.name, node.module.split(".")[0])
        for file in (PACKAGE / layer).glob("*.py")
        for node in ast.parse(file.read_text(encoding="utf-8")).body
        if isinstance(node, ast.ImportFrom) and node.level == 2 and node.module
    }
    assert not [pair for pair in imported if pair[1] in ORDER[ORDER.index(layer) :]]


def test_every_package_has_its_place():
    assert {file.parent.name for file in PACKAGE.glob("*/__init__.py")} == set(ORDER)

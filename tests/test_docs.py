"""The examples in the README, the manual and the docstrings run."""

import doctest
import re
import sys
import types
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import mboost_py as mb

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_examples_of_a_page_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "page", module := types.ModuleType("page"))
    for example in examples(page):
        exec(compile(example, page.name, "exec"), vars(module))
    plt.close("all")


@pytest.mark.parametrize("name", mb.__all__)
def test_a_public_name_has_a_docstring_whose_examples_hold(name):
    tests = doctest.DocTestFinder().find(getattr(mb, name), name)
    assert getattr(mb, name).__doc__
    assert not any(doctest.DocTestRunner().run(test).failed for test in tests)

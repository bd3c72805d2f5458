"""The examples in the README, the manual and the docstrings run."""

import doctest
import re
import sys
import types
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import mboost_py as mb
from mboost_py import estimators

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PUBLIC = {name: getattr(module, name) for module in (mb, estimators) for name in module.__all__}


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_examples_of_a_page_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "page", module := types.ModuleType("page"))
    for example in examples(page):
        exec(compile(example, page.name, "exec"), vars(module))
    plt.close("all")


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_is_documented_and_its_examples_hold(name):
    value = PUBLIC[name]
    members = {key: getattr(value, key) for key in dir(value) if not key.startswith("_")} if "Result" in name else {}
    assert value.__doc__ and not [key for key, member in members.items() if not member.__doc__]
    assert not any(doctest.DocTestRunner().run(test).failed for test in doctest.DocTestFinder().find(value, name))
    assert f"`{name}" in (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text(encoding="utf-8"))
    assert not [target for target in targets if not (page.parent / target).exists()]

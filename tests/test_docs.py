"""The examples in the README, the manual and the docstrings run."""

import doctest
import inspect
import re
import runpy
from pathlib import Path

import pytest

import mboost_py as mb
from mboost_py import estimators
from mboost_py.learners.registry import LEARNERS

ROOT = Path(__file__).parents[1]
REFRESH = runpy.run_path(str(ROOT / "docs/refresh.py"))
PAGES = REFRESH["PAGES"]
PUBLIC = {
    name if module is not mb.datasets else f"datasets.{name}": getattr(module, name)
    for module in (mb, estimators, mb.datasets, mb.base_learners)
    for name in module.__all__
}


def without_output(text):
    """The text with only the places of its outputs, whose last digits may differ between machines."""
    return re.sub(r"```text\n.*?\n```", "(output)", text, flags=re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_of_a_page_run_in_order_and_show_their_output(page):
    refreshed = REFRESH["refreshed"](page, saves_figures=False)
    assert without_output(refreshed) == without_output(page.read_text(encoding="utf-8")), "Run `make examples`."


def undocumented(function):
    names = [name for name in inspect.signature(function).parameters if name not in ("self", "args", "kwargs")]
    return [name for name in names if not re.search(rf"\b{name}\b", function.__doc__)]


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_is_documented_with_its_arguments_and_an_example_that_holds(name, tmp_path, monkeypatch):
    value = PUBLIC[name]
    assert value.__doc__
    assert name not in mb.__all__ or re.search(
        rf"::: mboost_py.{name}\n|`{name}`", (ROOT / "docs/reference.md").read_text()
    )
    if inspect.ismodule(value) or (inspect.isclass(value) and issubclass(value, Exception)):
        return
    is_result = value.__module__.startswith("mboost_py.results") and inspect.isclass(value)
    assert is_result or undocumented(value) == []
    for key, member in inspect.getmembers(value) if is_result or name.startswith(("Boost", "Base")) else ():
        if not key.startswith("_") and getattr(getattr(member, "fget", member), "__module__", "").startswith(
            "mboost_py"
        ):
            assert member.__doc__ and (not callable(member) or undocumented(member) == []), key
    monkeypatch.chdir(tmp_path)
    results = [doctest.DocTestRunner().run(test) for test in doctest.DocTestFinder().find(value, name)]
    assert any(result.attempted for result in results) and not any(result.failed for result in results)


@pytest.mark.parametrize("name", LEARNERS)
def test_the_help_of_a_learner_has_the_arguments_of_the_formula(name):
    shown = getattr(mb.base_learners, name)
    assert set(inspect.signature(shown).parameters) - {"index"} == set(inspect.signature(LEARNERS[name]).parameters)
    required = [own for own in inspect.signature(shown).parameters.values() if own.default is own.empty]
    with pytest.raises(TypeError, match="inside a formula"):
        shown(*["x"] * max(1, len(required)))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text(encoding="utf-8"))
    assert not [target for target in targets if not (page.parent / target).exists()]

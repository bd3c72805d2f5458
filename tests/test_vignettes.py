"""Each vignette runs, and its committed page was built from the script as it is now."""

import re
import runpy
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "vignettes"
BUILDER = runpy.run_path(str(FOLDER / "build.py"))


def without_output(page):
    """Last digits may differ between machines."""
    return re.sub(r"```text\n.*?\n```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


@pytest.mark.parametrize("name", BUILDER["NAMES"])
def test_a_vignette_runs_and_its_page_is_current(name, tmp_path):
    assert BUILDER["build"](name, tmp_path)
    assert without_output(tmp_path / f"{name}.md") == without_output(FOLDER / f"{name}.md")
    built, committed = ({file.name for file in root.glob(f"figures/{name}-*.png")} for root in (tmp_path, FOLDER))
    assert built and built == committed

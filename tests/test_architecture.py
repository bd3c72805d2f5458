"""Imports point one way, wherever in a file they stand."""

import ast
import graphlib
import re
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "mboost_py"
BASICS = [
    "errors",
    "limits",
    "defaults",
    "hints",
    "checks",
    "special",
    "compiled",
    "runtime",
    "threads",
    "datasets",
    "base_learners",
]
PACKAGES = "data linalg trees formula forms learners families solvers engines model inspection scoring editing"
PACKAGES += " resampling automatic inference partitions export plots storage report"
ORDER = [*BASICS, *PACKAGES.split(), "results", "selection", "fitting", "comparing", "estimators"]


@cache
def imports(root):
    """For each module of a package, the others that it imports: at the top, in functions and for the type checker."""
    files = {
        ".".join(file.relative_to(root.parent).with_suffix("").parts).removesuffix(".__init__"): file
        for file in root.rglob("*.py")
    }
    graph = {}
    for module, file in files.items():
        package = module if file.name == "__init__.py" else module.rpartition(".")[0]
        named = set()
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                named |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                source = resolve_name("." * node.level + (node.module or ""), package)
                named |= {part if (part := f"{source}.{alias.name}") in files else source for alias in node.names}
        graph[module] = named & files.keys()
    return graph


def circle(graph):
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return []


def place(module):
    return len(ORDER) if module == "mboost_py" else ORDER.index(module.split(".")[1])


def test_there_is_no_circle():
    assert circle(imports(PACKAGE)) == []


def test_a_package_imports_only_earlier_ones():
    graph = imports(PACKAGE)
    assert [(module, other) for module in graph for other in graph[module] if place(other) > place(module)] == []


def test_no_kernel_hands_python_an_array_in_a_tuple():
    found = [
        node.name
        for file in PACKAGE.rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
        if isinstance(node, ast.FunctionDef)
        and {"kernel", "subroutine", "summing", "fusing"}.intersection(map(ast.unparse, node.decorator_list))
        and re.match(r"tuple\[.*ndarray", ast.unparse(node.returns))
    ]
    assert found == ["_rounded"]  # which only kernels call


def test_every_package_has_its_place():
    assert {module.split(".")[1] for module in imports(PACKAGE) if "." in module} == set(ORDER)


def test_the_docs_list_the_packages_in_this_order():
    page = (PACKAGE.parent / "docs" / "architecture.md").read_text(encoding="utf-8")
    rows = [line.split("|")[1] for line in page.splitlines() if line.startswith("| `")]
    listed = [name for row in rows for name in row.split("`")[1::2] if name in ORDER]
    assert listed == ORDER[len(BASICS) : -1]


@pytest.mark.parametrize(
    "text",
    [
        "from .a import x",
        "from . import a",
        "import toy.a",
        "def late():\n    from .a import x",
        "if TYPE_CHECKING:\n    from toy.a import x",
    ],
)
def test_a_circle_is_found_however_it_is_written(text, tmp_path):
    (root := tmp_path / "toy").mkdir()
    for name, content in {"__init__": "", "a": "from .b import y", "b": text}.items():
        (root / f"{name}.py").write_text(content)
    assert set(circle(imports(root))) == {"toy.a", "toy.b"}

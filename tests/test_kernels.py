"""Numba's cache notices edits only in a kernel's own file, so a kernel may use nothing from another of ours."""

import ast
from pathlib import Path

import pytest

import mboost_py

PACKAGE = Path(mboost_py.__file__).parent


def names_in(nodes):
    return {node.id for top in nodes for node in ast.walk(top) if isinstance(node, ast.Name)}


def kernels_of(module):
    functions = (node for node in ast.walk(module) if isinstance(node, ast.FunctionDef))
    return [
        node
        for node in functions
        if names_in(node.decorator_list) & {"kernel", "subroutine", "summing", "fusing", "intrinsic", "njit"}
    ]


def borrowed_by_kernels(source):
    """The names in kernels that come from another file of the package, at first hand or through a constant."""
    module = ast.parse(source)
    borrowed = set()
    for node in module.body:
        if isinstance(node, ast.ImportFrom) and (node.level or node.module.startswith("mboost_py")):
            borrowed |= {alias.asname or alias.name for alias in node.names}
        elif isinstance(node, ast.Assign | ast.AnnAssign) and names_in([node]) & borrowed:
            borrowed |= names_in(node.targets if isinstance(node, ast.Assign) else [node.target])
    return {name for kernel in kernels_of(module) for name in names_in(kernel.body) & borrowed}


def test_no_kernel_uses_a_name_from_another_file():
    sources = {str(path.relative_to(PACKAGE)): path.read_text(encoding="utf-8") for path in PACKAGE.rglob("*.py")}
    compiled = {name: source for name, source in sources.items() if kernels_of(ast.parse(source))}
    assert compiled
    borrowed = {name: borrowed_by_kernels(source) for name, source in compiled.items()}
    assert borrowed == {name: set() for name in compiled}


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        ("from .other import TIE", {"TIE"}),
        ("from . import other\nTIE = other.TIE / 2", {"TIE"}),
        ("TIE = 1e-12", set()),
    ],
)
def test_a_borrowed_name_is_found(head, expected):
    assert borrowed_by_kernels(f"{head}\n@kernel\ndef loop(x):\n    return x * TIE") == expected

"""The functions of a formula that gave other values when a file of format 1 was written.

What a model learned from the data, such as max(x, z), is in its file and stays as it was. The rest is computed anew.
"""

from collections.abc import Iterator

from ..errors import warn
from ..formula.parser import parse_expression
from ..formula.recipe import Recipe
from ..formula.transforms import TRANSFORMS
from ..formula.tree import COMPARISONS, Binary, Call, Constant, Node
from ..model.description import Description

_FIRST_CORRECTED_VERSION = 2


def warn_of_corrections(description: Description, version: int, file: str) -> None:
    """Warn if a model from a file of this version uses functions whose values have since been corrected."""
    if version >= _FIRST_CORRECTED_VERSION:
        return
    recipe = description.recipe
    found = dict.fromkeys(
        f"{node} ({change})"
        for key in recipe.sources
        for node in _computed_anew(parse_expression(key), recipe)
        if (change := _correction(node, key, description))
    )
    if found:
        warn(
            f"The model in {file!r} uses functions that were corrected after it was saved: {'; '.join(found)}. "
            "Its predictions can differ from those that it gave then. Fit and save it again."
        )


def _computed_anew(node: Node, recipe: Recipe) -> Iterator[Node]:
    """The parts of an expression that are evaluated on new data, and not read from the recipe."""
    parts = node.children()
    if isinstance(node, Call) and node.function in TRANSFORMS and node.function not in recipe.functions:
        parts = node.args[:1] if TRANSFORMS[node.function].apply else ()
    elif not (isinstance(node, Call) and node.function in recipe.functions):
        yield node
    for part in parts:
        yield from _computed_anew(part, recipe)


def _correction(node: Node, key: str, description: Description) -> str | None:
    """What has changed about this part of an expression since format 1, or None."""
    match node:
        case Binary(operator="%in%"):
            return "it is never missing, and matches TRUE and FALSE"
        case Binary() if node.operator in COMPARISONS:
            return _corrected_comparison(node, description.recipe, key)
        case Call(function="log") if _may_have_exact_base(node):
            return "it is exact at the powers of 2 and 10"
        case Call(function="seq"):
            return "it never passes its end, and rounds its length up"
        case Call(function="c") if any(str(item) in ("TRUE", "FALSE", "True", "False", "T", "F") for item in node.args):
            return "it keeps TRUE and FALSE apart from 1 and 0"
        case Call(function="c") if any(str(item) in ("NULL", "None") for item in node.args):
            return "it leaves out NULL"
        case Call(function="interaction") if key == description.response:
            return "its first factor varies fastest"
    return None


def _corrected_comparison(node: Binary, recipe: Recipe, key: str) -> str | None:
    if {str(side) for side in node.children()} & {"NA", "np.nan"}:
        return "a comparison with NA is missing"
    levels = {level for name in recipe.sources[key] if name in recipe.factors for level in recipe.factors[name][0]}
    has_text = any(isinstance(side, Constant) and isinstance(side.value, str) for side in node.children())
    return "TRUE equals the text 'TRUE'" if levels & {"TRUE", "FALSE"} and not has_text else None


def _may_have_exact_base(call: Call) -> bool:
    base = call.kwargs.get("base", call.args[1] if call.args[1:] else None)
    return base is not None and (not isinstance(base, Constant) or base.value in (2, 10))

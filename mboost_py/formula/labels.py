"""The columns that a formula uses as labels, so that their text is never read as numbers or dates."""

from collections.abc import Iterator

from .factors import label_uses
from .terms import Formula
from .tree import Binary, Call, Constant, Name, Node, unbracketed

_LEARNERS_OF_LABELS = ("brandom", "bmrf")


def label_columns(formula: Formula) -> set[str]:
    """The names of the columns that the formula uses as labels.

    They are those in factor() and its like, the groups of random effects, strata, and those compared with text.
    """
    summands = [node for _, node in formula.summands]
    roots = [formula.response, *summands, *formula.offsets, *formula.strata]
    nodes = [*formula.strata, *(node for root in roots for part in root.walk() for node in _labels_in(part))]
    for bar in summands:
        if isinstance(bar, Binary) and bar.operator in ("|", "||"):
            nodes += bar.right.walk()
    names = {node.id for node in map(unbracketed, nodes) if isinstance(node, Name)}
    return names.union(*map(label_uses, roots))


def _labels_in(node: Node) -> Iterator[Node]:
    if isinstance(node, Call) and node.function in _LEARNERS_OF_LABELS:
        yield from node.args
    if isinstance(node, Binary) and node.operator in ("==", "!=", "%in%"):
        for side, other in ((node.left, node.right), (node.right, node.left)):
            if any(isinstance(part, Constant) and isinstance(part.value, str) for part in other.walk()):
                yield side

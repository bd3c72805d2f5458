"""The columns that a formula uses as labels. Their text is never read as numbers or dates, nor rounded."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..data.matching import merged
from ..data.source import Table
from ..data.values import Factor, LongIntegers, Value, as_factor, as_numbers, lookalike_levels, warn_of_rounded_labels
from ..errors import listing, warn
from .factors import label_uses
from .terms import Formula, key_of
from .tree import Binary, Call, Constant, Name, Node, quoted, unbracketed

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


def with_exact_labels(table: Table, bare: Iterable[str], nodes: Sequence[Node], strata: Collection[Node]) -> Table:
    """The table with its columns of labels made exact, and other long integers converted to floats.

    In a column that is only used as labels, long integers stay exact. Floats that differ only by rounding become one
    label. The formula has the `bare` columns and the `nodes`, among which are the `strata`.
    """
    parts = [part for node in nodes for part in node.walk()]
    uses = Counter([*bare, *(part.id for part in parts if isinstance(part, Name))])
    as_labels = Counter(name for node in nodes for name in label_uses(node))
    as_labels.update(node.id for node in strata if isinstance(node, Name))
    only_labels = {name: as_labels[name] == uses[name] for name in as_labels}
    interactions = (part for part in parts if isinstance(part, Call) and part.function == "interaction")
    joined = {*(name for call in interactions for name in label_uses(call)), *map(key_of, strata)}
    columns = dict(table.columns)
    for name, value in table.columns.items():
        if isinstance(value, LongIntegers):
            columns[name] = as_factor(value) if only_labels.get(name) else _amounts(value, name)
        elif name in only_labels:
            warn_of_rounded_labels(value, repr(name))
            if name not in table.time_types and (isinstance(value, Factor) or value.ndim == 1):
                columns[name] = _without_rounding(value, only_labels[name], name in joined)
    return replace(table, columns=columns)


def _without_rounding(value: Value, is_only_labels: bool, is_joined: bool) -> Value:
    """A column of labels with one value for floats that differ only by rounding.

    Floats that are joined into text become a factor, so that those of new data are matched before that.
    """
    factor = as_factor(value)
    fewer = merged(factor)
    has_twins = len(fewer.levels) < len(factor.levels)
    if is_only_labels or isinstance(value, Factor):
        has_floats = any(isinstance(level, float) for level in fewer.levels)
        return fewer if has_twins or (is_joined and has_floats) else value
    return np.array([*fewer.levels, np.nan], float)[fewer.codes] if has_twins else value


def _amounts(value: LongIntegers, name: str) -> np.ndarray:
    count, left = len(value.levels), len(set(map(float, value.levels)))
    if left < 0.99 * count:  # a few of many time stamps may well meet
        warn(
            f"The {count:,} different values of {name!r} are too long for arithmetic, which rounds them to {left:,}. "
            f"If they are labels, use them only as factor({quoted(name)}). If not, subtract the smallest in the data."
        )
    return as_numbers(value, name)


def warn_of_lookalikes(table: Table) -> None:
    """Warn of levels of text that are probably one level, typed in two ways."""
    for name, factor in table.columns.items():
        if not (isinstance(factor, Factor) and factor.from_text):
            continue
        if twins := lookalike_levels(factor):
            warn(
                f"The levels {listing(twins)} of {name!r} differ only in spaces or letter case, or in how they are "
                "typed, and count as two. "
                f"If they are one, clean the column, for instance with .replace({twins[1]!r}, {twins[0]!r})."
            )

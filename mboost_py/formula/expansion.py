"""R's two ways to give fewer values than rows, a grid for %O% and index=, written out as rows."""

from collections.abc import Iterator, Mapping
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from ..data.containers import NamedMatrix, entries_of, header_of, positional, shape_of, shared_index
from ..data.convert import convert_array
from ..data.values import as_vector
from ..errors import DataError, listing
from .terms import Formula, key_of
from .tree import Binary, Call, Constant, Name, Node, unbracketed


def training_rows(formula: Formula, data: Any, env: Mapping[str, object]) -> Any:
    """The training data with any index= or %O% grid written out, so that each variable has a value per row."""
    if not any(map(_is_compact, _nodes(formula))):
        return data
    entries = _entries(data)
    known = {name.id: env[name.id] for name in formula.names() if shape_of(env.get(name.id))} | entries
    rows = _by_index(formula, known)
    _refuse_two_readings(formula, known, rows)
    entries |= _taken(known, rows)
    n = next((shape_of(entries[name])[0] for name in _columns(formula.response, entries)), None)
    entries |= _taken(entries, _on_grid(formula, entries, n))
    used = {name.id for name in formula.names()}
    return {name: values for name, values in entries.items() if name in used or n in (None, shape_of(values)[0])}


def new_rows(text: str, data: Any) -> Any:
    """New data with any index= or %O% grid of the formula `text` written out.

    An index is applied only if the data have it. A mapping can be a grid, but a frame is always rows.
    """
    if not (isinstance(data, Mapping | pd.DataFrame) and ("%O%" in text or "index" in text)):
        return data
    formula, entries = Formula.parse(text), _entries(data)
    changed = _taken(entries, _by_index(formula, entries, is_optional=True))
    if isinstance(data, pd.DataFrame):
        return data.assign(**changed)
    entries |= changed
    n = next((shape_of(entries[name])[0] for name in _columns(formula.response, entries)), None)
    changed |= _taken(entries, _on_grid(formula, entries, n))
    if not changed:
        return data
    n = shape_of(next(iter(changed.values())))[0]
    return {name: values for name, values in (entries | changed).items() if shape_of(values)[0] == n}


def _entries(data: Any) -> dict[str, Any]:
    return {str(name): column for name, column in data.items()} if isinstance(data, pd.DataFrame) else entries_of(data)


def _nodes(formula: Formula) -> Iterator[Node]:
    """All nodes of the formula's terms."""
    return (node for _, summand in formula.summands for node in summand.walk())


def _is_compact(node: Node) -> bool:
    return (isinstance(node, Binary) and node.operator == "%O%") or _index_of(node) is not None


def _index_of(node: Node) -> Node | None:
    index = node.kwargs.get("index") if isinstance(node, Call) else None
    return None if isinstance(index, Constant) and index.value is None else index


def _columns(node: Node, entries: Mapping[str, Any]) -> list[str]:
    """The names of the entries that give a term's variables, as against its settings."""
    if isinstance(node, Name):
        return [node.id] if node.id in entries else []
    children = [*node.args, *filter(None, [node.kwargs.get("by")])] if isinstance(node, Call) else node.children()
    if isinstance(node, Call) and node.function in ("buser", "bmrf"):
        children = [child for child in children if child not in node.args[1:]]
    return list(dict.fromkeys(name for child in children for name in _columns(child, entries)))


def _by_index(formula: Formula, entries: Mapping[str, Any], is_optional: bool = False) -> dict[str, np.ndarray]:
    """For each variable of a learner with index=, the position of its value for each row."""
    rows: dict[str, np.ndarray] = {}
    for node in _nodes(formula):
        if (given := _index_of(node)) is None or (is_optional and key_of(given) not in entries):
            continue
        if not isinstance(given, Name):
            raise given.place.error("index must be the name of a column, or of an entry in env.")
        if given.id not in entries:
            raise DataError(f"The data have no column {given.id!r}, which is the index of {node}. Add it.")
        index = as_vector(convert_array(entries[given.id], given.id), f"The index {given.id!r}")
        _require_pairs(node, {name: entries[name] for name in _columns(node, entries)})
        for name in _columns(node, entries):
            count = shape_of(entries[name])[0]
            if len(wrong := index[~np.isin(index, np.arange(1, count + 1))]):
                raise DataError(
                    f"The index {given.id!r} must hold whole numbers from 1 to {count}, the length of {name!r}, "
                    f"but holds {listing(wrong.tolist(), 3)}. It counts from 1."
                )
            _assign(rows, name, index.astype(int) - 1)
    return rows


def _require_pairs(node: Node, variables: Mapping[str, Any]) -> None:
    """Refuse variables of one learner that differ in length or index, since they are read side by side."""
    try:
        shared_index(variables)
    except DataError as error:
        raise DataError(f"In {node}, all variables give the same distinct rows. {error}") from None


def _refuse_two_readings(formula: Formula, entries: Mapping[str, Any], rows: Mapping[str, np.ndarray]) -> None:
    """Refuse an indexed variable that is also used outside its learner, and has as many values as the index.

    There it could be meant with or without the index.
    """
    pending = [formula.response, *(node for _, node in formula.summands), *formula.offsets, *formula.strata]
    while pending:
        node = pending.pop()
        if _index_of(node) is None:
            pending.extend(node.children())
        if isinstance(node, Name) and node.id in rows:
            own = np.arange(shape_of(entries[node.id])[0])
            if len(own) == len(rows[node.id]):
                _assign({node.id: own}, node.id, rows[node.id])


def _on_grid(formula: Formula, entries: Mapping[str, Any], n: int | None) -> dict[str, np.ndarray]:
    """For each variable of a %O% term that is given as a margin of a grid, the position of its value for each row."""
    rows: dict[str, np.ndarray] = {}
    for _, summand in formula.summands:
        sides = [_columns(side, entries) for side in _operands(summand)]
        lengths = [{shape_of(entries[name])[0] for name in side} for side in sides]
        if len(sides) < 2 or not all(sides) or all(own == {n} for own in lengths):
            continue
        if any(len(own) > 1 for own in lengths) or n not in (None, prod(map(max, lengths))):
            found = " by ".join(" or ".join(map(str, sorted(own))) for own in lengths)
            raise DataError(
                f"The grid of {summand} is {found}, but the response has {n} values. Give one for each cell."
            )
        for side, places in zip(sides, np.indices(list(map(max, lengths))[::-1])[::-1], strict=True):
            _require_pairs(summand, {name: entries[name] for name in side})
            for name in side:
                _assign(rows, name, places.ravel())
    return rows


def _operands(node: Node) -> list[Node]:
    node = unbracketed(node)
    if isinstance(node, Binary) and node.operator == "%O%":
        return [*_operands(node.left), *_operands(node.right)]
    return [node]


def _assign(rows: dict[str, np.ndarray], name: str, places: np.ndarray) -> None:
    if not np.array_equal(rows.setdefault(name, places), places):
        raise DataError(f"{name!r} is laid out in two ways, by index= or %O%. Give it a second name for the second.")


def _taken(entries: Mapping[str, Any], rows: Mapping[str, np.ndarray]) -> dict[str, Any]:
    return {name: _rows_of(entries[name], places) for name, places in rows.items()}


def _rows_of(values: Any, places: np.ndarray) -> Any:
    taken: Any = positional(values)[places]  # type: ignore[index]
    return NamedMatrix(taken, header) if taken.ndim > 1 and (header := header_of(values)) else taken

"""The variables of a formula on the rows that a fit uses: one mask of missing rows for everything."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..data.containers import shape_of
from ..data.source import Source, Table
from ..data.values import Factor, Value, is_missing, logical
from ..errors import DataError, listing
from .evaluate import CONSTANTS, Evaluator
from .functions import ValueOrSurv, parts_of
from .labels import warn_of_lookalikes, with_exact_labels
from .missing_rows import complete_rows, missing_counts, require_rows, warn_of_dropped_rows
from .mistakes import meaning_of
from .parser import parse_expression
from .recipe import Recipe, as_variable, names_that_may_lack, refuse_undefined
from .terms import Formula, key_of
from .time_types import time_type_of
from .tree import Call, Name, Node, quoted, unbracketed


@dataclass(frozen=True, eq=False)
class ModelFrame:
    """The evaluated variables of a formula on the rows that a fit uses, with the recipe that computed them."""

    table: Table  # the columns
    values: dict[str, Any]  # the variables, by key
    recipe: Recipe
    keep: np.ndarray  # which of the data's rows these are
    env: Mapping[str, object]
    weights: np.ndarray
    with_positive_weight: "ModelFrame | None" = None  # if some have the weight 0

    @property
    def weighted(self) -> "ModelFrame":
        """The frame of the rows of positive weight. Nothing may be learned from the others."""
        return self.with_positive_weight or self

    def complete_in(self, keys: Iterable[str]) -> "ModelFrame":
        """The frame of the rows that have all these variables. If it loses rows, it has these variables alone."""
        values = {key: self.values[key] for key in keys}
        complete = ~np.any([is_missing(value) for value in values.values()], axis=0)
        if complete.all():
            return self
        if not complete.any():
            raise DataError(f"No row has a value of {listing(values)}. Leave out that term.")
        values = {key: value[complete] for key, value in values.items()}
        trimmed = {key: value.trimmed() for key, value in values.items() if isinstance(value, Factor)}
        return replace(self, table=self.table.take(complete), values=values | trimmed, weights=self.weights[complete])

    def gaps_of(self, key: str) -> str:
        """Add the variable is.na() of another one, and give its key."""
        marks = str(parse_expression(f"is.na({key if key in self.recipe.sources else quoted(key)})"))
        self.recipe.sources[marks] = tuple(self.recipe.columns([key]))
        self.values[marks] = logical(is_missing(self.values[key]), np.zeros(self.table.n, bool))
        return marks

    def less(self, key: str, origin: float) -> str:
        """Add the variable that is another one less a number, and give its key."""
        shifted = str(parse_expression(f"I(({key if key in self.recipe.sources else quoted(key)}) - {origin!r})"))
        self.recipe.sources[shifted] = tuple(self.recipe.columns([key]))
        self.values[shifted] = self.values[key] - origin
        return shifted

    def option(self, node: Node) -> object:
        """Evaluate a learner's setting. It is used once, so the recipe need not remember it."""
        if isinstance(node, Name) and node.text in ("T", "F"):
            return CONSTANTS[node.text]
        return Evaluator(self.table.columns, {}, {}, self.env, self.weights)(node)


def check_names(formula: Formula, source: Source, env: Mapping[str, object]) -> None:
    """Refuse any name in the formula that is no column, entry of `env` or constant, with advice."""
    roots = [formula.response, *(node for _, node in formula.summands)]
    for name in formula.names():
        if name.id not in source and name.id not in env and name.id not in CONSTANTS:
            advice = meaning_of(name, roots, source) or source.explain_absence(name.id)
            raise name.place.error(f"The data have no column {name.id!r}. {advice}")


def model_frame(
    source: Source,
    columns: Iterable[str],
    nodes: Iterable[Node],
    settings: Iterable[Node],
    arguments: Mapping[str, Value],
    env: Mapping[str, object],
    na_action: str | None,
    response: str,
    weights_on: Callable[[np.ndarray], np.ndarray],
    strata: Collection[Node] = (),
    required: Collection[str] = (),
    learned: Mapping[str, object] | None = None,
) -> ModelFrame:
    """Evaluate bare `columns` and the expressions in `nodes`.

    `settings` are the learners' other arguments, and `arguments` the weights and the like, for all rows.
    `strata` are those of the nodes that only label rows. With na_action="keep", only the variables whose keys are
    `required` must be complete; `response` is the key of one. `learned` is what transforms have learned elsewhere.
    `weights_on` gives the weights of the rows that a mask keeps.
    """
    nodes = [unbracketed(node) for node in nodes]
    columns = list(columns)
    _adopt_rows(source, nodes, env)
    named = [node.id for node in nodes if isinstance(node, Name) and node.id in source]
    bare = dict.fromkeys([*columns, *named])
    expressions = {key_of(node): node for node in nodes if not (isinstance(node, Name) and node.id in source)}
    for key, node in expressions.items():
        if key in bare:
            raise node.place.error("A column has the same name as this expression. Rename the column.")
    sources = {key: _columns_in(node, source) for key, node in expressions.items()}
    in_expressions = [name for names in sources.values() for name in names]
    in_settings = [name for node in settings for name in _columns_in(node, source)]
    whole = source.read(bare | dict.fromkeys(in_expressions + in_settings))
    for node in expressions.values() if whole.time_types else ():
        time_type_of(node, whole.time_types)
    whole = with_exact_labels(whole, columns, nodes, strata)
    evaluate = partial(_evaluate, whole, bare, expressions, sources, env)

    needed = [key for key in [*bare, *expressions] if na_action != "keep" or key in required]
    strict = {key for key in needed if key in bare}
    strict.update(
        name
        for key in needed
        if key in expressions
        for name in set(sources[key]) - names_that_may_lack(expressions[key])
    )
    gaps = {name: gap for name, gap in whole.gaps.items() if name in strict}
    for name, value in arguments.items():
        gap = is_missing(value)
        if gap.any():
            gaps[name] = gap | gaps.get(name, False)  # a column may be called "weights" too
    essential = {*arguments, *required, *(name for key in required for name in sources.get(key, ()))}
    of_response = {response, *sources.get(response, ())}

    def cure() -> str:
        if essential.issuperset(gaps):
            return "Fill them in, or give na_action='omit' to drop those rows. Even 'keep' needs these values."
        return "Give na_action='keep' to use the rows that lack only covariates, or na_action='omit' to drop them."

    while True:  # an expression such as cut() can add gaps, and then all must be learned without those rows
        keep = complete_rows(gaps, source.n)
        with_response = complete_rows({name: gaps[name] for name in of_response & gaps.keys()}, source.n)
        require_rows(missing_counts(gaps), source.n, int(with_response.sum()), int(keep.sum()), na_action, cure())
        frame = _learn(evaluate, keep, weights_on(keep), learned or {})
        missing = {  # a row of weight 0 stays, even if it is outside what a term's cut() has learned
            key: _gap(frame.values[key]) & ((frame.weights > 0) | (key in required))
            for key in needed
            if key in expressions
        }
        found = {key: gap for key, gap in missing.items() if gap.any()}
        if not found:
            break
        for key, gap in found.items():
            gaps[key] = gaps.get(key, np.zeros(source.n, bool)).copy()
            gaps[key][np.flatnonzero(keep)[gap]] = True
    if gaps:
        hint = "" if essential.issuperset(gaps) else " na_action='keep' keeps rows that lack only covariates."
        warn_of_dropped_rows(missing_counts(gaps), source.n, int(keep.sum()), hint)
    frame.recipe.headers.update({name: own for name in frame.recipe.widths if (own := source.headers.get(name))})
    warn_of_lookalikes(frame.weighted.table)
    return frame


def _learn(
    evaluate: Callable[..., ModelFrame], keep: np.ndarray, w: np.ndarray, learned: Mapping[str, object]
) -> ModelFrame:
    """Build the frame of the kept rows.

    The transforms learn from the rows of positive weight, and are then applied to the others.
    """
    positive = keep.copy()
    positive[keep] = w > 0
    weighted = evaluate(positive, w[w > 0], learned)
    if w.all():
        return weighted
    frame = evaluate(keep, w, weighted.recipe.learned)
    return replace(frame, with_positive_weight=replace(weighted, recipe=frame.recipe))


def _evaluate(
    whole: Table,
    bare: Iterable[str],
    expressions: dict[str, Node],
    sources: dict[str, tuple[str, ...]],
    env: Mapping[str, object],
    keep: np.ndarray,
    w: np.ndarray,
    learned: Mapping[str, object],
) -> ModelFrame:
    """Evaluate all variables on the kept rows. Transforms that are not in `learned` learn from those rows."""
    table = whole if keep.all() else whole.take(keep)
    columns = dict(table.columns)
    recipe = Recipe(sources, dict(learned), time_types=dict(table.time_types))
    computed_with = {name for names in sources.values() for name in names}
    declared = {}
    for name, value in table.columns.items():
        if isinstance(value, Factor):
            columns[name] = factor = value.trimmed()
            if name in computed_with and not value.from_text:  # as in R, an unused level keeps its rank
                declared[name] = factor = value
            recipe.factors[name] = (factor.levels, factor.ordered)
        elif value.ndim == 2:
            recipe.widths[name] = value.shape[1]
    values: dict[str, ValueOrSurv] = {name: columns[name] for name in bare}
    evaluator = Evaluator(columns | declared, recipe.learned, recipe.functions, env, w)
    for key, node in expressions.items():
        variable = as_variable(node, evaluator(node), table.n)
        if not sources[key]:
            raise node.place.error(f"{node} uses no column, so it has no value for new data. Add it to the data.")
        refuse_undefined(node, variable, [columns[name] for name in sources[key]])
        values[key] = variable.trimmed() if isinstance(variable, Factor) else variable
    return ModelFrame(replace(table, columns=columns), values, recipe, keep, env, w)


def _adopt_rows(source: Source, nodes: list[Node], env: Mapping[str, object]) -> None:
    """Add each entry of `env` that has a value per row to the source.

    As a column, it loses the same rows as the others, and new data must have it.
    """
    pending = list(nodes) if env else []
    while pending:
        node = pending.pop()
        pending.extend(node.args if isinstance(node, Call) else node.children())
        if isinstance(node, Name) and node.id in env and node.id not in source:
            value = env[node.id]
            is_array = isinstance(value, list) or hasattr(value, "shape") or hasattr(value, "__array__")
            if is_array and shape_of(value)[:1] == (source.n,):
                source.add(node.id, source.aligned(node.id, value))


def _columns_in(node: Node, source: Source) -> tuple[str, ...]:
    return tuple(dict.fromkeys(part.id for part in node.walk() if isinstance(part, Name) and part.id in source))


def _gap(variable: ValueOrSurv) -> np.ndarray:
    return np.any([is_missing(part) for part in parts_of(variable)], axis=0)

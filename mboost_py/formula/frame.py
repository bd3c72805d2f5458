"""The variables of a formula on the rows that a fit uses: one mask of missing rows for everything."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..data.containers import shape_of
from ..data.matching import merged
from ..data.source import Source, Table
from ..data.values import (
    Factor,
    LongIntegers,
    Value,
    as_factor,
    as_numbers,
    is_missing,
    logical,
    lookalike_levels,
    warn_of_rounded_labels,
)
from ..errors import DataError, listing, warn
from .evaluate import CONSTANTS, Evaluator
from .factors import label_uses
from .functions import ValueOrSurv, parts_of
from .mistakes import meaning_of
from .parser import parse_expression
from .recipe import Recipe, as_variable, names_that_may_lack, refuse_undefined
from .terms import Formula, key_of
from .time_types import time_type_of
from .tree import Call, Name, Node, quoted, unbracketed

_AFFORDABLE = 0.1  # the share of the rows with a response that gaps may cost, unless na_action is stated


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
    uses = Counter([*columns, *(part.id for node in nodes for part in node.walk() if isinstance(part, Name))])
    as_labels = Counter(name for node in nodes for name in label_uses(node))
    as_labels.update(node.id for node in strata if isinstance(node, Name))
    for node in expressions.values() if whole.time_types else ():
        time_type_of(node, whole.time_types)
    calls = (part for node in nodes for part in node.walk() if isinstance(part, Call))
    joined = {name for call in calls if call.function == "interaction" for name in label_uses(call)}
    joined.update(map(key_of, strata))
    whole = _settle_labels(whole, {name: as_labels[name] == uses[name] for name in as_labels}, joined)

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
        keep = _complete_rows(gaps, source.n)
        with_response = _complete_rows({name: gaps[name] for name in of_response & gaps.keys()}, source.n)
        _require_rows(_sums(gaps), source.n, int(with_response.sum()), int(keep.sum()), na_action, cure())
        frame = _learn(whole, keep, weights_on(keep), bare, expressions, sources, env, learned or {})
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
        warn(f"Dropped {source.n - keep.sum()} of {source.n} rows for missing values in {_counts(_sums(gaps))}.{hint}")
    frame.recipe.headers.update({name: own for name in frame.recipe.widths if (own := source.headers.get(name))})
    _warn_of_lookalikes(frame.weighted)
    return frame


def _settle_labels(table: Table, only_labels: Mapping[str, bool], joined: Collection[str]) -> Table:
    """The table with its columns of labels made exact, and other long integers converted to floats.

    In a column that is only used as labels, long integers stay exact. Floats that differ only by rounding become one
    label. `only_labels` has the columns that are labels anywhere, and `joined` those in strata() or interaction().
    """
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


def _warn_of_lookalikes(frame: ModelFrame) -> None:
    for name, factor in frame.table.columns.items():
        if not (isinstance(factor, Factor) and factor.from_text):
            continue
        if twins := lookalike_levels(factor):
            warn(
                f"The levels {listing(twins)} of {name!r} differ only in spaces or letter case, or in how they are "
                "typed, and count as two. "
                f"If they are one, clean the column, for instance with .replace({twins[1]!r}, {twins[0]!r})."
            )


def _learn(
    whole: Table,
    keep: np.ndarray,
    w: np.ndarray,
    bare: Iterable[str],
    expressions: dict[str, Node],
    sources: dict[str, tuple[str, ...]],
    env: Mapping[str, object],
    learned: Mapping[str, object],
) -> ModelFrame:
    """Build the frame of the kept rows.

    The transforms learn from the rows of positive weight, and are then applied to the others.
    """
    positive = keep.copy()
    positive[keep] = w > 0
    weighted = _evaluate(whole, positive, w[w > 0], bare, expressions, sources, env, learned)
    if w.all():
        return weighted
    frame = _evaluate(whole, keep, w, bare, expressions, sources, env, weighted.recipe.learned)
    return replace(frame, with_positive_weight=replace(weighted, recipe=frame.recipe))


def _evaluate(
    whole: Table,
    keep: np.ndarray,
    w: np.ndarray,
    bare: Iterable[str],
    expressions: dict[str, Node],
    sources: dict[str, tuple[str, ...]],
    env: Mapping[str, object],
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


def _complete_rows(gaps: Mapping[str, np.ndarray], n: int) -> np.ndarray:
    keep = np.ones(n, bool)
    for gap in gaps.values():
        keep &= ~gap
    return keep


def report_gaps(counts: Mapping[str, int], n: int, with_response: int, used: int, na_action: str | None) -> None:
    """Warn of the rows that missing values cost, or refuse that loss, from counts that were taken on partitions."""
    cure = "Fill them in, or give na_action='omit' to drop those rows. 'keep' needs the rows in memory."
    _require_rows(counts, n, with_response, used, na_action, cure)
    if counts:
        warn(f"Dropped {n - used} of {n} rows for missing values in {_counts(counts)}.")


def _require_rows(
    counts: Mapping[str, int], n: int, with_response: int, used: int, na_action: str | None, cure: str
) -> None:
    """Refuse a loss of rows that `na_action` does not allow, or that leaves none.

    A row without a response is no loss, since no model could learn from it.
    """
    if na_action is None and used and with_response - used > _AFFORDABLE * with_response:
        raise DataError(
            f"Missing values in {_counts(counts)} would cost {with_response - used} of the {with_response} rows that "
            f"have a response. {cure}"
        )
    if counts and na_action == "raise":
        raise DataError(f"There are missing values in {_counts(counts)}. Fill them in, or use na_action='omit'.")
    if counts and not used:
        raise DataError(
            f"No rows are left without missing values in {_counts(counts)}. Fill in or leave out those columns. "
            "na_action='omit' cannot help, but 'keep' uses the rows that lack only covariates."
        )
    if n == 0:
        raise DataError("The data have no rows.")


def _sums(gaps: Mapping[str, np.ndarray]) -> dict[str, int]:
    """The number of missing rows of each variable."""
    return {name: int(gap.sum()) for name, gap in gaps.items()}


def _counts(counts: Mapping[str, int]) -> str:
    worst = sorted(counts, key=lambda name: -counts[name])
    return ", ".join(f"{name!r} ({counts[name]})" for name in worst[:10]) + (", ..." if worst[10:] else "")

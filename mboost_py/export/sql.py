"""A graph as one SQL query.

The query is a chain of common table expressions, its layers. The first reads the table. Each of the others computes
the values that are used more than once, or that would nest too deeply, and passes on those that are still needed.

SQLite and PostgreSQL must be kept from merging the layers, and that also keeps a filter from passing through them. So
there the chain is a subquery for one row of the table, and a filter on a kept column can use the table's indexes.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import cast

try:
    from sqlglot import exp
except ImportError as error:
    raise ImportError("The export to SQL needs sqlglot: pip install 'mboost_py[sql]'.") from error

from . import graph as g
from .sql_steps import SqlStep, Translator

DIALECTS = ("sqlite", "duckdb", "postgres")
_MOST_COLUMNS = {"sqlite": 2000, "postgres": 1664}
_DEEPEST = 11  # brackets and CASEs within each other. Before version 3.46, SQLite's parser has a stack of 100 tokens
_BATCH = 400  # values that are computed side by side


def to_sql(graph: g.Graph, table: str | Sequence[str], dialect: str = "sqlite", keep: Iterable[str] = ()) -> str:
    """One SELECT that gives the columns of `keep` and then the graph's outputs, for each row of a table.

    `table` is one name, even if it holds a dot, or a tuple such as ``(schema, table)``. NULL stands for NaN.

    SQLite needs its mathematical functions, and takes dates as ISO text and durations as numbers of days. PostgreSQL
    raises an error where a number overflows, so there a term of a sum counts as infinite beyond 1e305. It may also
    take longer to compile a large query than to run it, which ``SET jit = off`` prevents.
    """
    if dialect not in DIALECTS:
        raise ValueError(f"There is no dialect {dialect!r}. Choose one of {', '.join(map(repr, DIALECTS))}.")
    path = [table] if isinstance(table, str) else list(table) if isinstance(table, Sequence) else []
    if not 1 <= len(path) <= 3 or not all(isinstance(part, str) and part for part in path):
        raise ValueError("table must be the name of a table, or a tuple such as (schema, table).")
    kept = list(dict.fromkeys([keep] if isinstance(keep, str) else keep))
    for name in kept:
        if not isinstance(name, str):
            raise TypeError(f"keep must hold the names of columns, and holds {name!r}.")
        if name in graph.outputs:
            raise ValueError(f"keep holds {name!r}, which is also the name of an output. Rename that column in a view.")

    translator = Translator(graph, dialect)
    columns, outputs = {name: translator.column(name) for name in kept}, translator.outputs()
    parts = {k: exp.to_identifier(part, True) for k, part in zip(("this", "db", "catalog"), path[::-1], strict=False)}
    source = exp.Table(**parts, alias=exp.TableAlias(this=exp.to_identifier("source")))
    if dialect == "postgres" or (dialect == "sqlite" and len(outputs) == 1):  # SQLite has no LATERAL
        query = _row_by_row(columns, outputs, source, dialect).sql(dialect, copy=False)
    else:
        query = _chain(columns | outputs, source, dialect).sql(dialect, copy=False)
    if "\0" in query:
        raise ValueError(
            "A name or a label holds the character NUL, which SQL does not allow. Remove it from the data."
        )
    return query


def _row_by_row(kept: dict[str, SqlStep], outputs: dict[str, SqlStep], table: exp.Table, dialect: str) -> exp.Select:
    """A query of the table itself, with the chain as a correlated subquery."""
    chain = exp.Subquery(this=_chain(outputs, None, dialect))
    columns = [_named(step.write(), name) for name, step in kept.items()]
    if dialect == "sqlite":
        return _select([*columns, _named(chain, *outputs)], table, dialect)
    columns += [exp.column(exp.to_identifier(name, True), "scores") for name in outputs]
    scores = exp.Lateral(this=chain, alias=exp.TableAlias(this=exp.to_identifier("scores")))
    return _select(columns, table, dialect).join(exp.Join(this=scores, kind="CROSS"), copy=False)


def _chain(results: dict[str, SqlStep], table: exp.Table | None, dialect: str) -> exp.Select:
    """The layers, and a query of the last. Without a table, the first reads the row of an outer query."""
    steps = cast(list[SqlStep], g.in_order(results.values()))
    layer_of = _layers(steps, _stored(steps, results.values()))
    names = {step: f"v{number}" for number, step in enumerate(layer_of)}
    needed: dict[SqlStep, None] = {}

    def written(step: SqlStep) -> exp.Expression:
        return step.write(*map(used, step.arguments))

    def used(step: SqlStep) -> exp.Expression:
        if step not in layer_of:
            return written(step)
        needed[step] = None
        return exp.Column(this=exp.to_identifier(names[step]))

    prefix = "step" if table and table.name.lower().startswith("layer") else "layer"  # a layer must not hide the table
    last = max(layer_of.values(), default=0)
    outputs = [_named(used(step), name) for name, step in results.items()]
    query = _select(outputs, exp.table_(f"{prefix}{last}"), dialect)
    layers = []
    for layer in range(last, -1, -1):  # backwards, since a layer holds what the next one needs
        held = list(needed)
        needed.clear()
        columns = [
            exp.Alias(this=written(step), alias=exp.to_identifier(names[step]))
            if layer_of[step] == layer
            else used(step)
            for step in held
        ]
        source = exp.table_(f"{prefix}{layer - 1}") if layer else table
        layers.append((f"{prefix}{layer}", _kept_apart(_select(columns, source, dialect), dialect)))
    for name, layer_query in reversed(layers):
        query = query.with_(name, as_=layer_query, copy=False)
    return query


def _select(columns: list[exp.Expression], source: exp.Table | None, dialect: str) -> exp.Select:
    if len(columns) > (most := _MOST_COLUMNS.get(dialect, len(columns))):
        raise ValueError(
            f"The query needs {len(columns):,} columns at once, and {dialect} allows {most:,}. "
            "Use dialect='duckdb', or a model with fewer terms."
        )
    query = exp.Select(expressions=columns or [exp.Literal.number(1)])
    return query.from_(source, copy=False) if source else query


def _named(value: exp.Expression, name: str) -> exp.Expression:
    return exp.Alias(this=value, alias=exp.to_identifier(name, True))


def _stored(steps: list[SqlStep], results: Iterable[SqlStep]) -> set[SqlStep]:
    """The steps that get a column. The others are written where they are used."""
    uses = Counter([*results, *(operand for step in steps for operand in (*step.arguments, *step.repeated))])
    stored = {step for step in steps if step.is_stored or (step.arguments and uses[step] > 1)}
    depths: dict[SqlStep, int] = {}
    for step in steps:
        stored.update(a for a in step.arguments if a.arguments and depths[a] + step.nesting > _DEEPEST)
        depths[step] = step.nesting + max((depths[a] for a in step.arguments if a not in stored), default=0)
    return stored


def _layers(steps: list[SqlStep], stored: set[SqlStep]) -> dict[SqlStep, int]:
    """The layer of each stored step: the earliest, but after the previous batch, so that few columns are held."""
    layer_of: dict[SqlStep, int] = {}
    ready: dict[SqlStep, int] = {}  # the first layer that can use a step
    first = 1
    for step in steps:
        ready[step] = max((ready[operand] for operand in step.arguments), default=0)
        if step in stored:
            layer_of[step] = max(ready[step], first) if step.arguments else 0
            ready[step] = layer_of[step] + 1
            if len(layer_of) % _BATCH == 0:
                first = max(first, *layer_of.values())
    return layer_of


def _kept_apart(layer: exp.Select, dialect: str) -> exp.Select:
    """A layer that the engine does not merge into the next, which would copy each value to all of its uses."""
    if dialect == "sqlite":
        layer = layer.limit(-1, copy=False)
    return layer if dialect == "duckdb" else layer.offset(0, copy=False)

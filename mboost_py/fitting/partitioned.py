"""gamboost and glmboost on a Dask DataFrame."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_string_dtype

from ..data.source import Source
from ..data.values import Factor, Value, Values, as_factor, as_vector, label, text_complaint
from ..errors import DataError
from ..families.family import BaseFamily
from ..families.lifetimes import Lifetime
from ..formula.frame import ModelFrame, check_names
from ..formula.functions import Surv
from ..formula.missing_rows import require_rows, warn_of_dropped_rows
from ..formula.terms import key_of
from ..formula.tree import Name, Node, unbracketed
from ..learners.model_matrix import WEIGHTS, Columns
from ..model.description import Description
from ..model.methods import GradientMethod
from ..model.training_summary import Span, span_of
from ..partitions.cluster import Cluster, empty_like
from ..partitions.describing import ColumnTotals, column_totals, labels_and_logicals, learned_by, ranked_by
from ..partitions.lockstep import Lockstep
from ..partitions.problem import PartitionedProblem
from ..partitions.reading import Reader, Weighting
from ..partitions.remote import PartitionedRows, fold_count
from ..partitions.rowwise import refuse_searches_of_columns
from ..partitions.shard import FEW_GROUPS, ShardPlan
from ..partitions.sums import ClientState
from ..resampling.auto_stop import auto_fold_count
from ..results.partitioned_result import PartitionedResult
from .options import Options
from .partition_limits import cyclic_keys, learning_calls, refuse_columns_in, refuse_kept_gaps, refuse_unfit
from .request import Request, Sample
from .running import take_steps


class PartitionedRequest(Request):
    """A call on a Dask DataFrame. Its sample is a few rows that stand for all: see `partitions.describing`."""

    has_all_rows = False

    def __init__(
        self, algorithm: str, formula: str, frame: Any, family: BaseFamily, options: Options, centres: bool
    ) -> None:
        super().__init__(algorithm, formula, Source(empty_like(frame)), family, options)
        refuse_unfit(self)
        self.frame, self.centres = frame, centres
        self.fold_column = options.folds if isinstance(options.folds, str) and options.folds in self.source else None
        if not self.fold_column:
            fold_count(options.folds)

    def read(self, columns: Iterable[str], nodes: Iterable[Node], settings: Iterable[Node] = ()) -> Sample:
        columns, nodes, settings, options = list(columns), list(nodes), list(settings), self.options
        check_names(self.parsed, self.source, self.env)
        refuse_columns_in(settings, self)
        roots = [unbracketed(node) for node in (self.parsed.response, *nodes, *self.parsed.offsets)]
        refuse_searches_of_columns(roots, self.source.names)
        named = [
            part.id
            for node in (*roots, *settings)
            for part in node.walk()
            if isinstance(part, Name) and part.id in self.source
        ]
        arguments = [
            given for given in (*options.per_row.values(), options.offset, self.fold_column) if isinstance(given, str)
        ]
        self.source.read(used := tuple(dict.fromkeys([*columns, *named, *arguments])))
        self.cluster = Cluster(self.frame[list(used)], options.workers.progress)
        unit_columns = {given for given in (options.groups, self.fold_column) if isinstance(given, str)}
        labels = self.labels | unit_columns.difference(columns, named)
        texts = [name for name in used if name not in labels and is_string_dtype(self.frame.dtypes[name])]
        text_labels, logicals = labels_and_logicals(texts, self.cluster)
        expressions = {key_of(node): node for node in roots if key_of(node) not in used}
        reader = Reader(
            used,
            expressions,
            {},
            self.env,
            frozenset(labels | text_labels),
            key_of(self.parsed.response),
            cyclic_keys(self.parsed),
            frozenset(logicals),
        )
        weighting = Weighting(options.weights, options.oobweights)  # type: ignore[arg-type]
        self.learned = learned_by(learning_calls(roots), reader, weighting, self.cluster)
        reader = replace(reader, learned=self.learned)
        self.learned = self.learned | ranked_by(reader, weighting, self.cluster)
        self.reader = replace(reader, learned=self.learned)
        self.totals = totals = column_totals(self.reader, [self.fold_column], weighting, self.cluster)  # type: ignore[list-item]
        refuse_kept_gaps(roots, [*columns, *arguments], totals.gaps)
        units = {name: totals.weight_sums[name] / count for name, count in totals.positive.items() if count}
        self.weighting = replace(weighting, units=units)
        cure = "Fill them in, or give na_action='omit' to drop those rows. 'keep' needs the rows in memory."
        require_rows(totals.gaps, sum(totals.sizes), totals.with_response, totals.used, options.na_action, cure)
        warn_of_dropped_rows(totals.gaps, sum(totals.sizes), totals.used)
        self.source = self._representative_rows(text_labels)
        try:
            return super().read(columns, nodes, settings)
        except DataError as error:
            self.cluster.each(_raise_for_partition, self.reader, self.family, key_of(self.parsed.response), str(error))
            raise

    def _representative_rows(self, texts: Iterable[str]) -> Source:
        """Text that seems to be mostly numbers in these rows alone is declared a factor."""
        rows = self.totals.representative_rows
        declared = {
            name: value.to_pandas()
            for name, value in self.reader.source(rows).read(texts).columns.items()
            if isinstance(value, Factor)
            and text_complaint(value, name)
            and not text_complaint(self.totals.in_proportion(name, value), name)
        }
        return self.reader.source(rows.assign(**declared))

    def _column_to_check(self, name: str, frame: ModelFrame) -> Value:
        value = super()._column_to_check(name, frame)
        return self.totals.in_proportion(name, value) if isinstance(value, Factor) else value

    def summed(self, function: Callable[[Values], np.ndarray], values: Values) -> np.ndarray:
        parts = self.cluster.each(_applied, self.reader, self.weighting, function)
        return np.sum([part for part in parts if part is not None], axis=0)

    def boost(self, sample: Sample, description: Description) -> PartitionedResult:
        options, remote = self.options, self._remote(sample, description)
        if options.is_tuned:
            given = auto_fold_count(self.totals.used) if options.is_auto and options.folds is None else options.folds
            remote = replace(remote, problem=remote.problem.folded(remote.folding(given, options.seed)))
        problem = remote.problem
        in_step = replace(options, workers=Lockstep(1, options.workers.progress))
        held_out = problem.held_out if remote.holds_out else None
        folds = problem.folds if options.is_tuned else None
        with problem.cluster.holding():
            tuned, history, cv = take_steps(in_step, description, problem, problem.own, held_out, folds)  # type: ignore[arg-type]
            remote = replace(remote, tuning=tuned.tuning)
            model = remote.model(history)
        description.family.warn_of_nuisance(model.predictors.nuisance)
        return PartitionedResult(model, cv, remote)

    def _remote(self, sample: Sample, description: Description) -> PartitionedRows:
        options, totals, values = self.options, self.totals, sample.frame.values
        response, family, has_offset = values[description.response], description.family, bool(sample.rows.offset.any())
        if isinstance(family, Lifetime) and not response.time.all():
            raise DataError(f"On partitions, {family} needs times above 0. Correct or drop the others.")
        if sample.outcome.predictors > 1 and has_offset and not family.quantiles:
            raise ValueError(f"On partitions, {family} takes no offset. Leave it out.")
        notes = {"Partitions": str(len(totals.sizes))}
        if options.weights:
            notes["Weights"] = f"the column {options.weights!r}"
        description = replace(description, nobs=totals.used, dropped=sum(totals.sizes) - totals.used, notes=notes)
        plan = self._centred(ShardPlan(self.reader, description, self.weighting))
        every = map(plan.description.learners.__getitem__, description.positions)
        learners = [linear for learner in every if (linear := learner.least_squares)]
        ones = np.ones(sample.rows.dense.n)
        y, method = family.weighted(sample.outcome.y, ones), description.method
        assert isinstance(method, GradientMethod) and len(learners) == len(description.learners)
        guess = family.start(y, ones, sample.rows.offset, family.first_nuisance(y))
        designs = [learner.design(values) for learner in learners]  # type: ignore[union-attr]
        setting = ClientState(
            self.cluster, family, learners, designs, y, guess, method.start, has_offset, sample.outcome.predictors
        )  # type: ignore[arg-type, attr-defined]
        problem = PartitionedProblem(plan, setting, totals.sizes, None if method.nu == "auto" else float(method.nu))  # type: ignore[arg-type]
        spans = {name: _span(name, sample, totals) for name in description.columns_of(description.positions)}
        labels = {}
        if self.fold_column:
            labels[self.fold_column] = tuple(as_factor(self.source.per_row("folds", self.fold_column)).trimmed().labels)
        groups = totals.tallies.get(str(options.groups), Counter())
        has_every_group = np.isclose(groups.total(), totals.mass, 1e-9, 0)
        few_groups = tuple(sorted(groups)) if has_every_group and len(groups) <= FEW_GROUPS else None
        longest = float(as_vector(response.time, "time").max()) if isinstance(response, Surv) else None
        grouped_by = None if options.groups is None else str(options.groups)
        has_held_out = sample.rows.held_out is not None
        return PartitionedRows(self.frame, problem, spans, labels, grouped_by, few_groups, has_held_out, longest)

    def _centred(self, plan: ShardPlan) -> ShardPlan:
        """The columns of glmboost, at the weighted means of all rows."""
        columns = plan.description.learners
        if not (isinstance(columns, Columns) and self.centres):
            return plan
        sums = np.sum(self.cluster.each(_column_sums, plan, replace(columns, means=0 * columns.means)), axis=0)
        means = sums[1:] / sums[0]
        means[columns.intercepts] = 0
        return replace(plan, description=replace(plan.description, learners=replace(columns, means=means)))


def _raise_for_partition(frame: pd.DataFrame, reader: Reader, family: BaseFamily, name: str, complaint: str) -> None:
    """Raises if this partition has a response of the kind that was refused."""
    table, _, values, _ = reader.complete(frame)
    try:
        if table.n:
            family.read({**table.columns, **values}[name], name)
    except DataError as error:
        if " holds " in complaint and str(error).startswith(complaint.partition(" holds ")[0]):
            raise


def _applied(
    frame: pd.DataFrame, reader: Reader, weighting: Weighting, function: Callable[[Values], np.ndarray]
) -> np.ndarray | None:
    table, _, values, _ = reader.complete(frame)
    if not table.n:
        return None
    return function({**table.columns, **values, WEIGHTS: weighting.on_rows(table.columns, table.n)[0]})


def _column_sums(frame: pd.DataFrame, plan: ShardPlan, columns: Columns) -> np.ndarray:
    """The sum of the weights, and then of each column under them."""
    values, rows = plan.values(frame)
    if not len(rows):
        return np.zeros(1 + len(columns))
    w = plan.weighting.on_rows(values, len(rows))[0]
    return np.r_[w.sum(), columns.matrix(values) @ w]


def _span(name: str, sample: Sample, totals: ColumnTotals) -> Span:
    """The mean stands for the median too."""
    span = span_of(name, sample.frame.table, sample.frame.recipe, sample.frame.weights)
    if not span.discrete or span.values is None:
        return replace(span, typical=np.array([totals.sums[name] / totals.mass]), median=None)
    labels = span.values.labels if isinstance(span.values, Factor) else map(label, span.values.tolist())
    return replace(span, typical=span.values[[np.argmax([totals.tallies[name][text] for text in labels])]])

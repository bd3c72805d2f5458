"""A call of a fitting function, and the sample that it reads from the data."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from ..data.matching import merged
from ..data.source import Source
from ..data.total_row import refuse_total_row
from ..data.values import Factor, Level, Value, Values, as_factor, as_vector, checked_weights, refuse_ambiguous_text
from ..errors import DataError, FormulaError, warn
from ..families.categorical import Multinomial
from ..families.competing_risks import CompetingRisks
from ..families.cox import PartialLikelihood
from ..families.events import statuses_of
from ..families.family import BaseFamily, Outcome
from ..families.shares import Shares, for_weighted
from ..families.status_words import refuse_guessed_status
from ..formula.expansion import training_rows
from ..formula.frame import ModelFrame, check_names, model_frame
from ..formula.labels import label_columns
from ..formula.refusals import interval_columns, refuse_follow_up_time
from ..formula.terms import Formula, key_of
from ..formula.tree import Node
from ..hints import Data, PerRow
from ..learners.lists import Learners
from ..learners.model_matrix import ROWS, WEIGHTS
from ..model.description import Description, Offset
from ..model.methods import Method
from ..model.rows import Rows
from ..model.training import Training, of_classes, outcome_of
from ..resampling.copies import refuse_frequency_table
from ..resampling.forward import as_time
from ..resampling.sampler import DEFAULT_COUNTS, require_cases
from ..runtime import notice_of_compiling, one_blas_thread
from ..threads import sharing_work
from .options import GivenOffset, Options
from .random_terms import refuse_random_terms


class Request:
    """A call of a fitting function: its parsed formula, its data, its family and its options."""

    def __init__(self, algorithm: str, formula: str, data: Data | Source, family: BaseFamily, options: Options) -> None:
        self.algorithm, self.formula, self.family, self.options = algorithm, formula, family, options
        self.env = options.env or {}
        self.learned: dict[str, object] = {}
        self.parsed = self._parsed()
        if isinstance(family, Multinomial) and "%O%buser(" in "".join(formula.split()):  # R's way to name the classes
            raise FormulaError(
                "Multinomial() needs no %O% here: every term gets an effect for each class. Write y ~ bols(x)."
            )
        self.source = data if isinstance(data, Source) else Source(training_rows(self.parsed, data, self.env))
        self.source.labels = self.labels = label_columns(self.parsed)
        self.source.unbounded = interval_columns(self.parsed.response)

    def _parsed(self) -> Formula:
        return Formula.parse(self.formula)

    @contextmanager
    def cores(self) -> Iterator[None]:
        """The context of a fit, in which it has the threads that `n_jobs` allows and BLAS has one."""
        workers = self.options.workers
        with notice_of_compiling(workers.progress), one_blas_thread(), sharing_work(workers.n_jobs, self.source.n):
            yield

    @property
    def dot(self) -> list[str]:
        """The columns that `.` stands for. One that stratifies or orders the folds may well be a term too."""
        arguments = [given for name, given in self.options.per_row.items() if name not in ("strata", "time")]
        named = [given for given in [*arguments, *(part.given for part in self.offsets)] if isinstance(given, str)]
        if isinstance(folds := self.options.folds, str) and folds not in DEFAULT_COUNTS:
            named.append(folds)
        return self.parsed.dot(self.source.names, named)

    @property
    def keeps_gaps(self) -> bool:
        return self.options.na_action == "keep"

    @property
    def offsets(self) -> list[GivenOffset]:
        """For each predictor that has one of its own."""
        return [GivenOffset("offset", self.parsed.offsets, cast(PerRow | None, self.options.offset))]

    def read(self, columns: Iterable[str], nodes: Iterable[Node], settings: Iterable[Node] = ()) -> "Sample":
        """Evaluate the terms' variables together with everything else that has a value per row."""
        formula, source, offsets = self.parsed, self.source, self.offsets
        check_names(formula, source, self.env)
        refuse_random_terms(formula, source, self.algorithm)
        columns = [*columns, *(part.given for part in offsets if isinstance(part.given, str))]
        given = self.options.per_row | {part.name: part.given for part in offsets if part.is_array}
        arguments = {name: source.per_row(name, value) for name, value in given.items()}
        nodes = [formula.response, *nodes, *formula.offsets, *formula.strata]
        required = [
            *map(key_of, [formula.response, *formula.strata]),
            *(key for part in offsets for key in part.described.keys),
        ]
        frame = model_frame(
            source,
            columns,
            nodes,
            settings,
            arguments,
            self.env,
            self.options.na_action,
            key_of(formula.response),
            lambda keep: self._weights(arguments, keep)[0],
            formula.strata,
            required,
            self.learned,
        )
        self._refuse_ambiguous_text(frame)
        for name in frame.recipe.columns([key_of(formula.response)]) if self.has_all_rows else ():
            if name in frame.table.columns:
                refuse_total_row(self._column_to_check(name, frame), name)
        refuse_follow_up_time(formula.response, [*columns, *nodes[1:]], frame.table.columns)
        for each in (frame, frame.weighted):
            each.values[ROWS] = np.empty(each.table.n, bool)
        kept = {name: value[frame.keep] for name, value in arguments.items()}

        offset = self._stacked([part.on_rows(frame, kept) for part in offsets])
        weights, held_out, unit = self._weights(arguments, frame.keep)
        family, outcome = self._outcome(frame, weights > 0 if held_out is None else weights + held_out > 0)
        response = frame.values[key_of(formula.response)]
        refuse_guessed_status(family, response, formula.response)
        other_columns = source.without(frame.table.columns)
        resample = self.options.resample
        if isinstance(family, Shares):  # the trials of a row have one share, so no fold may part them
            mean = weights[weights > 0].mean() if resample == "cases" else 1.0
            weights, unit, resample = weights / mean, unit * mean, "rows"
        rows = Rows(
            frame.table, frame.keep, other_columns, weights, held_out, offset, *_groups_and_strata(kept), resample, unit
        )
        if "time" in kept:
            rows = replace(rows, time=as_time(kept["time"], weights))
        if rows.resample == "cases":
            require_cases(rows.weights, rows.groups, rows.strata)
        if "strata" in kept and isinstance(family, PartialLikelihood | CompetingRisks) and not formula.strata:
            self._warn_of_strata(frame)
        statuses = statuses_of(response, family.competing)
        return Sample(self, frame.weighted, rows, family, outcome, tuple(part.described for part in offsets), statuses)

    @property
    def has_all_rows(self) -> bool:
        return True

    def summed(self, function: Callable[[Values], np.ndarray], values: Values) -> np.ndarray:
        """The value on all rows of a function that is a sum over rows."""
        return function(values)

    def _refuse_ambiguous_text(self, frame: ModelFrame) -> None:
        """In the columns that are variables as they stand. Any two labels will do for the classes of a response."""
        for name, (levels, _) in frame.recipe.factors.items():
            is_two_classes = name == key_of(self.parsed.response) and len(levels) == 2
            if name in frame.values and name not in self.labels and not is_two_classes:
                refuse_ambiguous_text(self._column_to_check(name, frame), name)

    def _column_to_check(self, name: str, frame: ModelFrame) -> Value:
        """A column with its dropped rows too, since one of those may be the cause of a fault."""
        return (frame.table if frame.keep.all() else self.source.read([name])).columns[name]

    def _stacked(self, offsets: list[np.ndarray]) -> np.ndarray:
        return offsets[0]

    def _warn_of_strata(self, frame: ModelFrame) -> None:
        """Unless they are the status, which can only be meant for the folds."""
        name = self.options.strata if isinstance(self.options.strata, str) else "g"
        if name not in frame.recipe.columns([key_of(self.parsed.response)]):
            warn(
                "strata= stratifies only the resamples, and the model has one baseline hazard. "
                f"For one in each stratum, write strata({name}) in the formula."
            )

    def _outcome(self, frame: ModelFrame, counted: np.ndarray) -> tuple[BaseFamily, Outcome]:
        """Its classes are those of the rows that are `counted`, in training or as held out."""
        key, strata = key_of(self.parsed.response), [key_of(node) for node in self.parsed.strata]
        response = frame.values[key]
        if isinstance(response, Factor):
            response = of_classes(response, response[counted].trimmed().levels)
        family = self.family.for_response(response)
        if self.options.weights is not None:
            family = for_weighted(family, response)
        outcome = outcome_of(family, frame.values | {key: response}, key, strata)
        if outcome.levels is not None and not counted.all():  # numbers can be classes too
            response = of_classes(response, as_factor(response[counted]).trimmed().levels)
            outcome = outcome_of(family, frame.values | {key: response}, key, strata)
        return family, outcome

    def _weights(self, arguments: Mapping[str, Value], keep: np.ndarray) -> tuple[np.ndarray, np.ndarray | None, float]:
        """Those to train with and those of the held-out rows, each in its own unit; and the unit of the first."""
        weights, held_out = (
            checked_weights(name, as_vector(arguments[name][keep], name)) if name in arguments else None
            for name in ("weights", "oobweights")
        )
        if weights is None:
            weights = np.ones(keep.sum()) if held_out is None else (held_out == 0).astype(float)
            if not weights.any():
                raise DataError("oobweights holds out every row. Set it to 0 for the rows to train on.")
        if held_out is None and self.options.patience is not None:
            held_out = (weights == 0).astype(float)
            if not held_out.any():
                raise DataError("patience needs held-out rows. Give oobweights, or weights that are 0 for some rows.")
        unit = self._unit_of(weights)
        return weights / unit, None if held_out is None else held_out / self._unit_of(held_out), unit

    def _unit_of(self, w: np.ndarray) -> float:
        """Relative weights are measured by their mean, and equal ones become exactly 1."""
        if self.options.resample == "cases":
            return 1.0
        positive = w[w > 0]
        return float(np.clip(positive.mean(), positive.min(), positive.max()))


def _groups_and_strata(kept: Mapping[str, Value]) -> tuple[Factor | None, Factor | None]:
    groups, strata = (
        merged(as_factor(kept[name]).trimmed()) if name in kept else None for name in ("groups", "strata")
    )
    return groups, strata


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows that a fit uses."""

    request: Request
    frame: ModelFrame  # on the rows of positive weight, from which alone the terms are described
    rows: Rows  # these, and the outcome, have the others too
    family: BaseFamily
    outcome: Outcome
    offsets: tuple[Offset, ...]
    statuses: tuple[Level, ...] | None

    def summed(self, function: Callable[[Values], np.ndarray]) -> np.ndarray:
        return self.request.summed(function, self.frame.values | {WEIGHTS: self.frame.weights})

    def description(self, method: Method, learners: Learners) -> Description:
        request = self.request
        return Description(
            algorithm=request.algorithm,
            method=method,
            formula=request.formula,
            response=key_of(request.parsed.response),
            levels=self.outcome.levels,
            family=self.family,
            recipe=self.frame.recipe,
            learners=learners,
            nobs=self.rows.dense.n,
            dropped=request.source.n - self.rows.dense.n,
            offset=self.offsets[0],
            strata=tuple(map(key_of, request.parsed.strata)),
            notes=self._weight_notes(),
            keeps_gaps=request.keeps_gaps,
            statuses=self.statuses,
            argument_columns=self._argument_columns(),
        )

    def _argument_columns(self) -> dict[str, str]:
        """Weights of 0 and 1 only pick the training rows, so they say nothing of new ones."""
        picks_rows = self.request.has_all_rows and np.isin(self.rows.given_weights, (0, 1)).all()
        arguments = ["groups"] if picks_rows else ["weights", "groups"]
        names = {each: self.request.source.name_of(getattr(self.request.options, each)) for each in arguments}
        return {argument: name for argument, name in names.items() if name is not None}

    def _weight_notes(self) -> dict[str, str]:
        w = self.rows.weights
        if np.isin(w, (0, 1)).all():
            return {}
        reading = (
            f"counts of cases, {w.sum():,.0f} in all" if self.rows.counts_cases else "relative, scaled to a mean of 1"
        )
        unit = "groups" if self.rows.groups is not None else self.rows.resample or "rows"
        return {"Weights": f"{reading}; resampling draws {unit}"}

    def training(self, description: Description) -> Training:
        if self.rows.resample is None and self.rows.groups is None and np.ptp(self.rows.weights):
            refuse_frequency_table(self.rows.given_weights, *description.observed(self.rows.dense))
        values = self.frame.values if self.rows.weights.all() else None
        return Training.of(description, self.rows, values, self.outcome)

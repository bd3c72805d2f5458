"""A distributional model: one path through the learners of all parameters, and a view of each parameter."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..engines.path import JointPath, Path
from ..engines.stopping import Stop, turns
from ..families.distributions.distribution import Distribution
from ..families.distributions.one_parameter import OneParameter
from ..hints import PerRow
from ..learners.learner import Update
from ..learners.lists import Pool
from .additive import Additive, Term
from .boosted import Fit
from .description import Description, Offset
from .methods import Distributional
from .stand_ins import StandIns


@dataclass(frozen=True, eq=False)
class JointDescription(Description):
    """Its terms are those of all parameters. `formula` has only the response, and `offset` is not used."""

    method: Distributional
    family: Distribution
    learners: Pool
    written: str | dict[str, str] = ""  # the formula as it was given
    formulas: tuple[str, ...] = ()  # this and the next: by parameter
    offsets: tuple[Offset, ...] = ()

    @cached_property
    def parts(self) -> list[Description]:
        """Of each parameter by itself, which stands for its response."""
        shared = {
            name: getattr(self, name)
            for name in ("algorithm", "method", "levels", "recipe", "nobs", "dropped", "keeps_gaps")
        }
        own = zip(self.family.links.items(), self.formulas, self.learners.parts, self.offsets, strict=True)
        return [
            Description(
                **shared, formula=text, response=name, family=OneParameter(name, link), learners=terms, offset=offset
            )
            for (name, link), text, terms, offset in own
        ]

    def with_offsets(self, given: object) -> Sequence[tuple[Description, PerRow | None]]:
        return list(zip(self.parts, offsets_by_parameter(self.family, given), strict=True))

    def updates(self, path: Path, j: int) -> list[list[Update]]:
        return [path.updates(j, 0) if k == self.learners.owners[j] else [] for k in range(len(self.formulas))]

    @property
    def all_terms(self) -> str:
        return self.formula + "".join("\n + " + text.partition("~")[2] for text in self.formulas[1:])

    def class_labels(self, count: int) -> pd.Index:
        return pd.Index(self.family.parameters[:count], name="parameter")

    def part_of(self, additive: Additive, k: int) -> Additive:
        own = self.learners.span(k)
        terms = {j - own.start: Term(t.learner, (t.updates[k],)) for j, t in additive.terms.items() if j in own}
        return Additive(additive.start[[k]], terms, additive.nuisance)


def offsets_by_parameter(family: Distribution, given: object) -> list[PerRow | None]:
    """A plain value belongs to the first parameter."""
    by_name: Mapping[str, Any] = given if isinstance(given, Mapping) else {family.parameters[0]: given}
    family.named("offset", by_name)
    return [by_name.get(name) for name in family.parameters]


@dataclass(frozen=True, eq=False)
class JointFit(Fit):
    description: JointDescription
    path: JointPath

    @cached_property
    def owners(self) -> np.ndarray:
        """The parameter of each update."""
        return self.description.learners.owners[self.path.selected]

    @property
    def counts(self) -> list[int]:
        return np.bincount(self.owners, minlength=len(self.path.starts)).tolist()

    @property
    def stop(self) -> Stop:
        return Stop.at_counts(self.counts) if self.description.method.cyclic else super().stop

    @cached_property
    def parts(self) -> list[Fit]:
        return [self._part(k) for k in range(len(self.path.starts))]

    def begins_with(self, stop: Stop) -> bool:
        if stop.counts is None or stop.mstop > len(self.path):
            return super().begins_with(stop)
        tuning = self.description.tuning
        return list(turns(stop.counts, tuning.lead if tuning else 0)) == self.owners[: stop.mstop].tolist()

    def _part(self, k: int) -> Fit:
        own = self.description.learners.span(k)
        path = self.path.among(np.flatnonzero(self.owners == k))
        path = replace(path, start=float(self.path.starts[k]), selected=path.selected - own.start)
        training = self.training
        if training is not None:
            training = replace(training, rows=replace(training.rows, offset=training.rows.offset[k]))
        saved = self.stand_ins.dependence.items()
        dependence = {(j - own.start, *grid): values for (j, *grid), values in saved if j in own}
        means = {j - own.start: values[[k]] for j, values in self.stand_ins.means.items() if j in own}
        stand_ins = StandIns(self.stand_ins.spans, None, dependence, means)  # type: ignore[arg-type]
        return Fit(self.description.parts[k], path, self.df[own.start : own.stop], training, stand_ins)

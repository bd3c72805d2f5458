"""The description of a distributional model, whose one list of terms holds those of all parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import pandas as pd

from ..engines.path import Path
from ..families.distributions.distribution import Distribution, OneParameter
from ..hints import PerRow
from ..learners.learner import Update
from ..learners.lists import ParameterLearners
from .description import Description, Offset


@dataclass(frozen=True, eq=False)
class JointDescription(Description):
    """The description of a distributional model.

    Its terms are those of all parameters. `formula` has only the response, and `offset` is not used.
    """

    family: Distribution
    learners: ParameterLearners
    written: str | dict[str, str] = ""  # the formula as it was given
    formulas: tuple[str, ...] = ()  # this and the next: by parameter
    offsets: tuple[Offset, ...] = ()

    @classmethod
    def of(cls, description: Description, **changes: Any) -> "JointDescription":
        """A description's fields with these changes, which include those that it lacks."""
        return cls(**{each.name: getattr(description, each.name) for each in fields(description)} | changes)

    @cached_property
    def parameters(self) -> list[Description]:
        """The description of each parameter by itself, with the parameter's name in place of a response."""
        shared = {
            name: getattr(self, name)
            for name in ("algorithm", "method", "levels", "recipe", "nobs", "dropped", "keeps_gaps", "banded")
        }
        own = zip(self.family.links.items(), self.formulas, self.learners.parts, self.offsets, strict=True)
        return [
            Description(
                **shared, formula=text, response=name, family=OneParameter(name, link), learners=terms, offset=offset
            )
            for (name, link), text, terms, offset in own
        ]

    def parameter_positions(self, k: int) -> range:
        return self.learners.span(k)

    def with_offsets(self, given: object) -> Sequence[tuple[Description, PerRow | None]]:
        return list(zip(self.parameters, offsets_by_parameter(self.family, given), strict=True))

    def updates(self, path: Path, j: int) -> list[list[Update]]:
        return [path.updates(j, 0) if k == self.learners.owners[j] else [] for k in range(len(self.formulas))]

    @property
    def all_terms(self) -> str:
        return self.formula + "".join("\n + " + text.partition("~")[2] for text in self.formulas[1:])

    def predictor_names(self, count: int) -> pd.Index:
        return pd.Index(self.family.parameters[:count], name="parameter")


def offsets_by_parameter(family: Distribution, given: object) -> list[PerRow | None]:
    """The argument `offset`, split into an entry for each parameter. A plain value belongs to the first parameter."""
    by_name: Mapping[str, Any] = given if isinstance(given, Mapping) else {family.parameters[0]: given}
    family.named("offset", by_name)
    return [by_name.get(name) for name in family.parameters]

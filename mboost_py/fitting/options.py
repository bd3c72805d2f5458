"""The arguments that all fitting functions share."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from .. import checks
from ..data.containers import shape_of
from ..data.values import Value, as_vector
from ..engines.stopping import Stop
from ..families.family import BaseFamily
from ..formula.frame import ModelFrame
from ..formula.terms import key_of
from ..formula.tree import Node
from ..hints import Env, GivenFolds, Offsets, PerRow, Seed
from ..model.description import Offset
from ..resampling.forward import refuse_other_folds
from ..resampling.sampler import DEFAULT_COUNTS
from ..resampling.stopping_rule import StoppingRule
from ..resampling.tuning import LONGEST, LONGEST_AUTO
from ..resampling.workers import Workers


@dataclass(frozen=True, eq=False, kw_only=True)
class Options:
    """The checked arguments that all fitting functions share. `gamboost` documents them."""

    mstop: int | str | Stop  # a Stop if parameters take turns
    max_mstop: int | None
    weights: PerRow | None
    offset: Offsets | None
    folds: GivenFolds | None
    groups: PerRow | None
    time: PerRow | None
    strata: PerRow | None
    resample: str | None
    oobweights: PerRow | None
    patience: int | None
    na_action: str | None
    env: Env | None
    seed: Seed
    workers: Workers

    @classmethod
    def of(cls, arguments: Mapping[str, Any], **fixed: Any) -> Self:
        """Pick the options by name from the `locals()` of a fitting function.

        `fixed` has those that the function sets itself. No field has a default, so none can be forgotten.
        """
        given = {**arguments, **fixed, "workers": Workers(arguments["n_jobs"], arguments["progress"])}
        return cls(**{field.name: given[field.name] for field in fields(cls)})

    def __post_init__(self) -> None:
        if self.patience is not None and self.is_tuned:
            raise ValueError(f"patience and mstop={self.mstop!r} are two ways to stop. Choose one.")
        if not self.is_tuned:
            self._stop()
            if self.folds is not None:
                raise ValueError("folds are used only to tune mstop. Leave out mstop, or call cvrisk() on the model.")
            if self.max_mstop is not None and not self.is_auto:
                raise ValueError(
                    "max_mstop limits the tuning of mstop, so it has no effect when mstop is a number. Leave out one "
                    "or the other."
                )
        if self.time is not None:
            refuse_other_folds(self.folds, self.groups, self.strata)
        if self.resample is not None:
            checks.choice("resample", self.resample, ("rows", "cases"))
        if self.na_action is not None:
            checks.choice("na_action", self.na_action, ("omit", "raise", "keep"))
        if not isinstance(self.env, Mapping | None):
            raise ValueError(f"env must be a mapping from names to values, not {type(self.env).__name__}.")

    @property
    def is_auto(self) -> bool:
        return isinstance(self.mstop, str) and self.mstop == "auto"

    @property
    def is_tuned(self) -> bool:
        """Whether folds choose the number of steps. With patience, the held-out rows do."""
        return self.patience is None if self.is_auto else isinstance(self.mstop, str) and self.mstop in ("cv", "1se")

    @property
    def longest(self) -> int:
        usual = LONGEST_AUTO if self.is_auto else LONGEST
        return usual if self.max_mstop is None else checks.whole("max_mstop", self.max_mstop, 1)

    @property
    def per_row(self) -> dict[str, PerRow]:
        """Those that were given of the arguments with a value for each row, but for the offset."""
        arguments = {
            "weights": self.weights,
            "oobweights": self.oobweights,
            "groups": self.groups,
            "time": self.time,
            "strata": self.strata,
        }
        return {name: value for name, value in arguments.items() if value is not None}

    def stopping_rule(self, family: BaseFamily) -> StoppingRule:
        """The rule that these arguments ask for. A refit repeats folds that were given row by row as k folds."""
        if not self.is_tuned:
            return StoppingRule(self._stop())
        given = family.resampling if self.folds is None else self.folds
        sampling = given if isinstance(given, str) and given in DEFAULT_COUNTS and self.time is None else "kfold"
        return StoppingRule(self.mstop, self.longest, sampling)  # type: ignore[arg-type]

    def _stop(self) -> Stop:
        """Of a fit that is not tuned."""
        patience = None if self.patience is None else checks.whole("patience", self.patience, 1)
        if isinstance(self.mstop, Stop):
            return replace(self.mstop, patience=patience)
        if self.is_auto:
            return Stop(self.longest, patience)
        return Stop(checks.whole("mstop, unless it is 'auto', 'cv' or '1se',", self.mstop), patience)


@dataclass(frozen=True, eq=False)
class GivenOffset:
    """The offset of one predictor as a call gives it: in the formula, as an argument, or both."""

    name: str  # of the argument
    written: list[Node]  # in the formula
    given: PerRow | None  # a column's name, a number or an array

    @property
    def is_array(self) -> bool:
        return bool(shape_of(self.given))

    @property
    def described(self) -> Offset:
        keys = tuple(map(key_of, self.written))
        if isinstance(self.given, str):
            return Offset((*keys, self.given))
        is_number = self.given is not None and not self.is_array
        return Offset(keys, checks.number(self.name, self.given) if is_number else 0.0, self.is_array)

    def on_rows(self, frame: ModelFrame, arguments: Mapping[str, Value]) -> np.ndarray:
        known = self.described
        parts = [(key, frame.values[key]) for key in known.keys]
        parts += [(self.name, arguments[self.name])] if self.is_array else []
        return sum(
            (as_vector(value, f"The offset {name!r}") for name, value in parts), np.full(frame.table.n, known.constant)
        )

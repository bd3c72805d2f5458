"""The arguments that the fitting functions share, checked and applied to the data."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from .. import checks
from ..data.source import Source
from ..data.values import Factor, Values, as_factor, as_vector, checked_weights
from ..errors import DataError
from ..families import as_family
from ..families.family import BaseFamily, Outcome
from ..formula.frame import ModelFrame, check_names, model_frame
from ..formula.functions import interaction
from ..formula.terms import Formula, key_of
from ..formula.tree import Node
from ..learners.model_matrix import ROWS
from ..model.fit import Offset
from ..model.training import Rows
from ..resampling.workers import Workers
from ..runtime import one_blas_thread
from ..threads import sharing_work

_PER_ROW = ("weights", "oobweights", "offset", "groups", "strata")


@dataclass
class Request:
    """A call of a fitting function. See `gamboost` for the arguments."""

    algorithm: str
    formula: Any
    data: Any
    family: Any = "gaussian"
    mstop: Any = 100
    nu: Any = 0.1
    weights: Any = None
    offset: Any = None
    start: Any = None
    folds: Any = None
    groups: Any = None
    strata: Any = None
    oobweights: Any = None
    patience: Any = None
    na_action: str = "omit"
    env: Any = None
    seed: Any = 0
    n_jobs: int | None = -1
    progress: bool | None = None

    @classmethod
    def of(cls, algorithm: str, arguments: Mapping[str, Any]) -> "Request":
        """From a fitting function's locals()."""
        return cls(algorithm, **{f.name: arguments[f.name] for f in fields(cls) if f.name in arguments})

    def __post_init__(self) -> None:
        self.family = as_family(self.family)
        self.tuned = isinstance(self.mstop, str) and self.mstop == "cv"
        if not self.tuned:
            self.mstop = checks.whole("mstop, unless it is 'cv',", self.mstop)
            if self.folds is not None:
                raise ValueError("folds are used only with mstop='cv'. Add that, or call cvrisk() on the model.")
        if not (isinstance(self.nu, str) and self.nu == "auto"):
            self.nu = checks.number("nu", self.nu, 0, 1, "(]")
        elif not self.family.has_best_step:
            raise ValueError(f"The risk of {self.family} ignores the scale of the fit, so nu='auto' has no meaning.")
        if self.start is not None:
            self.start = checks.number("start", self.start)
        if self.patience is not None:
            self.patience = checks.whole("patience", self.patience, 1)
            if self.tuned:
                raise ValueError("patience and mstop='cv' are two ways to stop. Choose one.")
        checks.choice("na_action", self.na_action, ("omit", "raise"))
        if not isinstance(self.env, Mapping | None):
            raise ValueError(f"env must be a mapping from names to values, not {type(self.env).__name__}.")
        self.env = self.env or {}
        self.workers = Workers(self.n_jobs, self.progress)
        self.parsed = Formula.parse(self.formula)
        self.source = self.data if isinstance(self.data, Source) else Source(self.data)

    @contextmanager
    def cores(self) -> Iterator[None]:
        """What a fit runs inside."""
        with one_blas_thread(), sharing_work(self.n_jobs, self.source.n):
            yield

    @property
    def dot(self) -> list[str]:
        named = [given for name in _PER_ROW[:-1] if isinstance(given := getattr(self, name), str)]
        return self.parsed.dot(self.source.names, named)

    def read(self, columns: Iterable[str], nodes: Iterable[Node], settings: Iterable[Node] = ()) -> "Sample":
        """Evaluate the terms' variables together with everything else that has a value per row."""
        formula, source = self.parsed, self.source
        check_names(formula, source, self.env)
        given = {name: value for name in _PER_ROW if (value := getattr(self, name)) is not None}
        keys, constant = [key_of(node) for node in formula.offsets], 0.0
        if isinstance(self.offset, str):
            keys.append(given.pop("offset"))
            columns = [*columns, self.offset]
        elif "offset" in given and np.ndim(self.offset) == 0:
            constant = checks.number("offset", given.pop("offset"))
        arguments = {name: source.per_row(name, value) for name, value in given.items()}
        nodes = [formula.response, *nodes, *formula.offsets, *formula.strata]
        frame = model_frame(source, columns, nodes, settings, arguments, self.env, self.na_action)
        frame.values[ROWS] = np.empty(frame.table.n, bool)
        kept = {name: value[frame.keep] for name, value in arguments.items()}

        offset = np.full(frame.table.n, constant)
        for name, value in [*((key, frame.values[key]) for key in keys), ("offset", kept.get("offset"))]:
            if value is not None:
                offset += as_vector(value, f"The offset {name!r}")
        family = self.family.for_response(frame.values[name := key_of(formula.response)])
        outcome = outcome_of(family, frame.values, name, [key_of(node) for node in formula.strata])
        rows = Rows(frame.table, frame.keep, source.without(frame.table.columns))
        factors = [as_factor(kept[name]).trimmed() if name in kept else None for name in ("groups", "strata")]
        recipe = Offset(tuple(keys), constant, "offset" in kept)
        return Sample(frame, rows, family, outcome, *self._weights(kept, frame.table.n), offset, recipe, *factors)

    def _weights(self, kept: Mapping[str, Any], n: int) -> tuple[np.ndarray, np.ndarray | None]:
        w, v = (
            checked_weights(name, as_vector(kept[name], name)) if name in kept else None
            for name in ("weights", "oobweights")
        )
        if w is None:
            w = np.ones(n) if v is None else (v == 0).astype(float)
            if not w.any():
                raise DataError("oobweights holds out every row. Set it to 0 for the rows to train on.")
        if v is None and self.patience is not None:
            v = (w == 0).astype(float)
            if not v.any():
                raise DataError("patience needs held-out rows. Give oobweights, or weights that are 0 for some rows.")
        return w, v


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows that a fit uses."""

    frame: ModelFrame
    rows: Rows
    family: BaseFamily
    outcome: Outcome
    weights: np.ndarray
    held_out: np.ndarray | None
    offset: np.ndarray
    offset_recipe: Offset
    groups: Factor | None
    strata: Factor | None


def outcome_of(family: BaseFamily, values: Values, response: str, strata: Sequence[str]) -> Outcome:
    outcome = family.read(values[response], response)
    return family.stratified(outcome, interaction(*(values[key] for key in strata))) if strata else outcome

"""The response of some rows, coded as in training."""

from dataclasses import dataclass, replace

import numpy as np

from ..data.matching import matched
from ..data.values import Factor, Value, as_factor, as_numbers, as_vector, checked_weights, is_missing
from ..errors import DataError, listing, warn
from ..families.events import new_events, statuses_of
from ..families.family import Outcome
from ..families.risk_sets import Times
from ..formula.functions import Surv, ValueOrSurv, parts_of
from .description import Description
from .prediction import Prediction
from .training import outcome_of


@dataclass(frozen=True, eq=False)
class Observed:
    """The response, weights and strata of those rows of a prediction that are complete and have weight."""

    description: Description
    rows: np.ndarray  # their positions
    w: np.ndarray
    response: ValueOrSurv
    strata: dict[str, Value]

    @classmethod
    def of(cls, prediction: Prediction, weights: object, usable: np.ndarray | bool = True) -> "Observed":
        """Read them from the prediction's rows.

        Rows that are incomplete or not `usable` are left out with a warning.
        """
        description, source = prediction.description, prediction.source
        weights = description.argument_for("weights", weights, source or ())  # type: ignore[arg-type]
        if weights is not None:
            w = as_vector((source or prediction.rows).per_row("weights", weights), "weights")  # type: ignore[arg-type]
        else:
            w = np.ones(source.n) if source else prediction.model.needs_rows("Scoring").weights
        response = as_in_training(prediction.response(), description, w != 0)
        strata = prediction.variables(description.strata)
        complete = usable & ~np.any([is_missing(part) for part in [w, *parts_of(response), *strata.values()]], axis=0)
        if not complete.any():
            raise DataError("No row has both a response and a prediction. Fill in the missing values.")
        if left := np.count_nonzero(~complete & (w != 0)):
            warn(f"Left out {left} of the {len(w)} rows, which lack the response or a value that is needed.")
        rows = np.flatnonzero(checked_weights("weights", np.where(complete, w, 0)))
        if isinstance(response, Surv):  # in order of time, all that follows stays in the cache
            rows = rows[np.argsort(np.asarray(response.time)[rows])]
        return cls(description, rows, w[rows], response[rows], {key: x[rows] for key, x in strata.items()})

    def outcome(self) -> Outcome:
        """The response as the family reads it.

        A row is added for each class or status, since a family cannot read a response that lacks one.
        """
        description, response = self.description, self.response
        labels = response.status if isinstance(response, Surv) else response
        # An interval that is open at both ends would become an event at time 0.
        copied = np.argmax(np.asarray(response.end)) if isinstance(response, Surv) and response.end is not None else 0
        rows = np.r_[np.arange(len(self.w)), np.full(self._added, copied)]
        response = response[rows]
        if isinstance(labels, Factor):
            every = replace(labels, codes=np.r_[labels.codes, np.arange(self._added, dtype=np.int32)])
            response = replace(response, status=every) if isinstance(response, Surv) else every
        values = {description.response: response, **{key: value[rows] for key, value in self.strata.items()}}
        outcome = outcome_of(description.family, values, description.response, description.strata)
        if isinstance(outcome.y, Times):  # a score with whole weights is that of repeated rows, with their ties
            outcome = replace(outcome, y=replace(outcome.y, counts_cases=not (self.w % 1).any()))
        return description.method.outcome(description.family, outcome)

    def padded(self, values: np.ndarray) -> np.ndarray:
        """Values by row, with zeros for the rows that `outcome` adds."""
        return np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, self._added)])

    @property
    def _added(self) -> int:
        labels = self.response.status if isinstance(self.response, Surv) else self.response
        return len(labels.levels) if isinstance(labels, Factor) else 0


def as_in_training(response: ValueOrSurv, description: Description, counted: np.ndarray) -> ValueOrSurv:
    """The response, coded with the classes or statuses of the training data.

    A class that the model has not seen is an error in the rows that are `counted`, and missing in the others.
    """
    name, levels = description.response, description.levels
    if isinstance(response, Surv):
        statuses = description.statuses or statuses_of(response, description.family.competing) or ()
        codes = np.nan_to_num(new_events(response, statuses, name), nan=-1).astype(np.int32)
        return replace(response, time=as_vector(response.time, name), status=Factor(codes, statuses))
    if levels is None:
        return as_numbers(response, f"The response {name!r}")
    classes = matched(as_factor(response), levels)
    if unseen := classes[counted].levels_outside(levels):
        raise DataError(
            f"The response {name!r} has classes that the model has not seen: {listing(unseen)}. "
            f"It knows {listing(levels)}. Correct or drop those rows."
        )
    return Factor(classes.codes_in(levels).astype(np.int32), levels, ordered=True)

"""The entries of a comparison, brought to the same rows."""

import warnings
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from ..data.containers import shape_of
from ..data.source import Source
from ..data.values import Factor, Value
from ..errors import BoostWarning, DataError, warn
from ..formula.functions import parts_of
from ..model.model import Model
from ..model.prediction import Prediction
from ..results.evaluation import Evaluation
from ..scoring.comparison import Entry
from ..scoring.foreign import TEMPLATES, as_table, in_place_of
from ..scoring.observed_and_predicted import ScoredPredictions
from ..scoring.scored_rows import TestRows, observed_and_predicted

Own = Model | Evaluation


def model_behind(own: Own) -> Model:
    return own._model if isinstance(own, Evaluation) else own


def on_same_rows(
    ours: Mapping[str, Own], arrays: Mapping[str, object], source: Source, test: TestRows
) -> dict[str, Entry]:
    """Our entries and the arrays, on those rows of the source that all can predict. `test` has an array of weights."""
    tables = {name: as_table(name, source.aligned(repr(name), given)) for name, given in arrays.items()}  # type: ignore[arg-type]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Left out", BoostWarning)  # it is said once, for all entries
        entries = {name: _entry(own, test) for name, own in ours.items()}
    known = {name: np.bincount(rows_of(entry.scored), minlength=source.n) > 0 for name, entry in entries.items()}
    wanted = np.asarray(test.weights) != 0
    for name, own in ours.items():
        if isinstance(own, Evaluation):
            wanted &= known[name]
    _require_same_held_out_rows(ours, known)
    common = np.all([*known.values(), *(table.notna().all(axis=1) for table in tables.values())], axis=0)
    if not common.any():
        raise DataError("No row has a response and a prediction from every entry. Fill in the missing values.")
    if left := np.count_nonzero(np.any([wanted, *known.values()], axis=0) & ~common):
        warn(f"Left out {left} of the {source.n} rows, which lack the response or the prediction of some entry.")
    _require_same_response(ours, test, np.flatnonzero(common))
    for name, own in ours.items():
        if (known[name] & ~common).any():
            entries[name] = _narrowed(entries[name], own, test, common)
    template = next((entry for entry in entries.values() if isinstance(entry.scored, TEMPLATES)), None)
    for name, table in tables.items():
        if template is None:
            raise ValueError(
                f"The array {name!r} cannot be scored like a whole distribution or several causes at once. "
                "Add a model that predicts a number, classes or one kind of event, or give y and family."
            )
        is_vector, rows = len(shape_of(arrays[name])) == 1, rows_of(template.scored)
        scored = in_place_of(template.scored, template.model, name, table.iloc[rows], is_vector, test.times)
        entries[name] = replace(template, scored=scored, has_loss=False)
    return entries


def rows_of(scored: ScoredPredictions) -> np.ndarray:
    assert scored.rows is not None
    return scored.rows


def _entry(own: Own, test: TestRows) -> Entry:
    if isinstance(own, Model):
        return Entry(observed_and_predicted(own, test), own)
    parts = [fold.scored for fold in own._folds]
    scored = type(parts[0]).joined(parts)
    return Entry(replace(scored, rows=np.flatnonzero(_used(own))[rows_of(scored)]), own._model, len(parts))


def _narrowed(entry: Entry, own: Own, test: TestRows, common: np.ndarray) -> Entry:
    """The entry on fewer rows. A model is scored anew, since its loss may tie the rows together."""
    if isinstance(own, Evaluation):
        return replace(entry, scored=entry.scored.taken(np.flatnonzero(common[rows_of(entry.scored)])))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", BoostWarning)
        return _entry(own, replace(test, weights=np.where(common, np.asarray(test.weights), 0)))


def _used(evaluation: Evaluation) -> np.ndarray:
    """Which rows of its data the model was fitted to."""
    return evaluation._model.needs_rows("compare").rows.keep


def _require_same_held_out_rows(ours: Mapping[str, Own], known: Mapping[str, np.ndarray]) -> None:
    used = {name: _used(own) for name, own in ours.items() if isinstance(own, Evaluation)}
    for first, name in zip(used, list(used)[1:], strict=False):
        if (known[first] != known[name])[used[first] & used[name]].any():
            raise DataError(f"{first!r} and {name!r} did not hold out the same rows. Evaluate both on the same folds.")


def _require_same_response(ours: Mapping[str, Own], test: TestRows, rows: np.ndarray) -> None:
    if len({(model_behind(own).description.response, isinstance(own, Model) or id(own)) for own in ours.values()}) == 1:
        return
    (first, expected), *others = ((name, _response(own, test, rows)) for name, own in ours.items())
    for name, parts in others:
        if len(parts) != len(expected) or not all(map(np.array_equal, parts, expected)):
            raise DataError(
                f"{first!r} and {name!r} do not have the same response on the same rows, so their scores cannot be "
                "compared. Fit both to one response, or give one as an array of predictions on the other's scale."
            )


def _response(own: Own, test: TestRows, rows: np.ndarray) -> list[np.ndarray]:
    if isinstance(own, Evaluation):
        response = Prediction(own._model).response()[np.cumsum(_used(own))[rows] - 1]
    else:
        response = Prediction(own, test.newdata).response()[rows]
    return [_plain(part) for part in parts_of(response)]


def _plain(value: Value) -> np.ndarray:
    return pd.Index(value.levels).to_numpy()[value.codes] if isinstance(value, Factor) else value

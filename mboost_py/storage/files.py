"""Writing and reading a model, with the risk of the folds that tuned it."""

import json
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from .. import checks
from ..errors import DataError, FormulaError
from ..model.model import Model
from ..model.training import Training
from ..resampling.candidates import Candidates
from ..resampling.tuning import Risks
from ..runtime import one_blas_thread
from . import archive
from .codec import Decoder, Encoder, Supplied, needs
from .corrections import warn_of_corrections
from .saved_model import SavedModel, SavedSteps
from .saved_rows import SavedRows
from .stripping import without_rows
from .upgrades import Json, upgraded
from .users_code import how_to_supply, users_code

# What a structure that was made by hand can raise while it is rebuilt.
_MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


def save(model: Model, risk: Risks | None, path: str | os.PathLike[str], data: bool) -> None:
    """Write a model and its held-out risks to a file, with the training rows only if `data` is true."""
    rows = SavedRows.of(model.needs_rows("Saving with data=True").rows) if checks.flag("data", data) else None
    if rows is None:
        with np.errstate(all="ignore"):
            model = without_rows(model)
    encode = Encoder(users_code(model.description))
    content = {"model": encode(SavedModel.of(model)), "cv": encode(risk), "rows": encode(rows), "shared": encode.shared}
    text = json.dumps(content, separators=(",", ":"), allow_nan=False)
    archive.write(Path(path).expanduser(), text.encode(), encode.buffer)


def read(path: Path, supplied: Mapping[Supplied, object]) -> tuple[Model, Risks | None]:
    """Read a model and its held-out risks from a file of any released format.

    `supplied` has the user's own objects, for the placeholders in the file.
    """
    text, buffer, version = archive.read(path)
    try:
        content = upgraded(json.loads(text), version)
        if not (missing := [need for need in needs(content) if need not in supplied]):
            with one_blas_thread(), np.errstate(all="ignore"):
                return _rebuilt(content, Decoder(buffer, content["shared"], supplied), version, path)
    except FormulaError:
        raise
    except _MALFORMED as error:
        raise archive.damaged(path, error) from error
    raise DataError(f"The model in {path.name!r} uses code of your own. {how_to_supply(missing)}")


def _rebuilt(content: Json, decode: Decoder, version: int, path: Path) -> tuple[Model, Risks | None]:
    saved, risk, rows = (decode(content[part]) for part in ("model", "cv", "rows"))
    if not isinstance(saved, SavedModel | SavedSteps):
        raise TypeError("it holds no model")
    model = saved.model()
    warn_of_corrections(model.description, version, path.name)
    if rows is not None:
        own = rows.rows(model.description.nobs)
        training = Training.of(model.description, own, is_edited=bool(model.edits), lazily=True)
        model = replace(model, training=training)
    if not isinstance(risk, Candidates | None):
        risk = np.ascontiguousarray(risk, float).reshape(len(risk), -1)
    return model, risk

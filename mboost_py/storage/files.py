"""Writing and reading a model, with the risk of the folds that tuned it."""

import json
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from .. import checks
from ..errors import DataError, FormulaError
from ..model.averaged import AutoFit
from ..model.boosted import Fit
from ..model.training import Training
from ..model.votes import AdaFit
from ..resampling.candidates import Candidates
from ..resampling.tuning import Risks
from ..runtime import one_blas_thread
from . import archive
from .codec import Decoder, Encoder, Supplied, needs
from .corrections import warn_of_corrections
from .saved_rows import SavedRows
from .stripping import without_rows
from .upgrades import Json, upgraded
from .users_code import how_to_supply, users_code

Savable = Fit | AdaFit | AutoFit
# What a structure that was made by hand can raise while it is rebuilt.
_MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


def save(fit: Savable, risk: Risks | None, path: str | os.PathLike[str], data: bool) -> None:
    rows = SavedRows.of(fit.needs_rows("Saving with data=True").rows) if checks.flag("data", data) else None
    if rows is None and not isinstance(fit, AdaFit):
        with np.errstate(all="ignore"):
            fit = without_rows(fit)
    encode = Encoder(users_code(fit.description))
    content = {"fit": encode(fit), "cv": encode(risk), "rows": encode(rows), "shared": encode.shared}
    text = json.dumps(content, separators=(",", ":"), allow_nan=False)
    archive.write(Path(path).expanduser(), text.encode(), encode.buffer)


def read(path: Path, supplied: Mapping[Supplied, object]) -> tuple[Savable, Risks | None]:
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


def _rebuilt(content: Json, decode: Decoder, version: int, path: Path) -> tuple[Savable, Risks | None]:
    fit, risk, rows = (decode(content[part]) for part in ("fit", "cv", "rows"))
    if not isinstance(fit, Savable):
        raise TypeError("it holds no model")
    warn_of_corrections(fit.description, version, path.name)
    if rows is not None:
        fit = replace(fit, training=Training.of(fit.description, rows.rows(fit.description.nobs)))
    return fit, risk if isinstance(risk, Candidates | None) else np.ascontiguousarray(risk, float).reshape(
        len(risk), -1
    )

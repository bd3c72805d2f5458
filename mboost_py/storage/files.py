"""Saving and loading a model."""

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .. import checks
from ..errors import DataError, FormulaError, listing
from ..families import as_family
from ..formula.parser import parse_formula
from ..model.fit import Fit
from ..model.votes import AdaFit
from ..results.adaboost_result import AdaBoostResult
from ..results.boost_result import BoostResult
from ..results.cv_result import CVResult
from ..runtime import one_blas_thread
from . import archive
from .codec import Decoder, Encoder, Supplied
from .kinds import KINDS, check
from .saved_rows import SavedRows
from .stripping import without_code, without_rows

# What a structure that was made by hand can raise while it is rebuilt.
_MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


def save(fit: Fit | AdaFit, cv: CVResult | None, path: str | os.PathLike[str], data: bool) -> None:
    rows = SavedRows.of(fit.needs_rows("Saving with data=True")) if checks.flag("data", data) else None
    with np.errstate(all="ignore"):
        bare = without_code(replace(fit, training=None) if data else without_rows(fit))
    encode = Encoder(KINDS)
    content = {"fit": encode(bare), "cv": encode(None if cv is None else cv.risk.to_numpy()), "rows": encode(rows)}
    text = json.dumps(content | {"shared": encode.shared}, separators=(",", ":"), allow_nan=False)
    archive.write(Path(path).expanduser(), text.encode(), encode.buffer)


def load(
    path: str | os.PathLike[str], *, env: Mapping[str, Any] | None = None, family: Any = None
) -> BoostResult | AdaBoostResult:
    """Open a model that ``model.save`` wrote, in this release or an earlier one. No code in the file is run.

    Parameters
    ----------
    path : str or path
    env : mapping, optional
        The functions and learners of your own that the model uses, under the same names as in the fit.
    family : Family, optional
        The loss, if it is your own.

    Returns
    -------
    BoostResult or AdaBoostResult
        Unless it was saved with ``data=True``, whatever needs the training rows raises an error that says so.
    """
    if not isinstance(env, Mapping | None):
        raise ValueError(f"env must be a mapping from names to values, not {type(env).__name__}.")
    given = {Supplied("env", name): value for name, value in (env or {}).items()}
    if family is not None:
        given[Supplied("family", repr(as_family(family)))] = as_family(family)
    text, buffer = archive.read(path := Path(path).expanduser())
    try:
        content = json.loads(text)
        if not (missing := [need for need in dict.fromkeys(_needs(content)) if need not in given]):
            model = _rebuilt(content, Decoder(KINDS, check, given.__getitem__, buffer))
    except FormulaError:
        raise
    except _MALFORMED as error:
        raise archive.damaged(path, error) from error
    if missing:
        names = {
            argument: [need.name for need in missing if need.argument == argument] for argument in ("env", "family")
        }
        cures = [f"{listing(names['env'], 50)} in env="] * bool(names["env"]) + [
            f"{name} as family=" for name in names["family"]
        ]
        raise DataError(f"The model in {path.name!r} uses code of your own. Pass {', and '.join(cures)}.")
    if family is not None and repr(as_family(family)) != repr(model._fit.family):
        raise DataError(f"The model in {path.name!r} has the family {model._fit.family}. Leave out family=.")
    return model


def _needs(node: Any) -> Iterator[Supplied]:
    if isinstance(node, dict) and len(node) == 1 and (argument := next(iter(node))) in ("env", "family"):
        yield Supplied(argument, node[argument])
    elif isinstance(node, dict | list):
        for item in node.values() if isinstance(node, dict) else node:
            yield from _needs(item)


def _rebuilt(content: dict[str, Any], decode: Decoder) -> BoostResult | AdaBoostResult:
    with one_blas_thread(), np.errstate(all="ignore"):
        decode.share(content["shared"])
        fit, risk, rows = decode(content["fit"]), decode(content["cv"]), decode(content["rows"])
        parse_formula(fit.formula)
        if rows is not None:
            fit = replace(fit, training=rows.training(fit))
    cv = None if risk is None else CVResult(np.ascontiguousarray(risk, float).reshape(len(risk), -1))
    faces: dict[type, Any] = {Fit: BoostResult, AdaFit: AdaBoostResult}
    return faces[type(fit)](fit, cv)

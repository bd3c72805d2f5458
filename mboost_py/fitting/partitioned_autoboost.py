"""autoboost on a Dask DataFrame: the whole recipe on a sample that one worker holds, and then steps on all rows."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..automatic.binned_problem import AutomaticProblem, BinnedProblem
from ..automatic.calendar import with_parts
from ..automatic.method import AutomaticMethod
from ..automatic.screening import counts_rows
from ..automatic.summed_problem import SummedProblem
from ..data.source import Source
from ..errors import silenced, warn
from ..families import CoxPH
from ..families.family import BaseFamily
from ..formula.frame import check_names
from ..formula.terms import key_of
from ..formula.tree import Call, Name, unbracketed
from ..model.model import Model
from ..partitions.cluster import Cluster, empty_like
from ..partitions.drawing import Draw, drawn, joined, with_logicals
from ..partitions.refining import refined
from ..partitions.shard import Folding
from ..results.auto_result import AutoResult
from ..results.partitioned_result import PartitionedAutoResult
from ..runtime import one_blas_thread
from ..storage.stripping import without_rows
from .mandatory_terms import names_of
from .options import Options
from .partition_limits import IN_MEMORY, refuse_family, refuse_intervals, refuse_options
from .request import Request

_MOST_ROWS, _MOST_VALUES = 250_000, 20_000_000  # in the sample


def on_partitions(
    fit: Callable[..., AutoResult], arguments: Mapping[str, Any], family: BaseFamily, options: Options
) -> AutoResult:
    """Fit a Dask frame. `fit` is autoboost, and `arguments` are all that it was given."""
    frame = arguments["data"]
    request = Request("autoboost", arguments["formula"], Source(empty_like(frame)), family, options)
    _refuse_unfit(request, arguments)
    columns = _columns(request, list(frame.columns))
    cluster = Cluster(frame[columns], options.workers.progress)
    draw = _draw(request, len(columns)).counted(cluster)
    in_one_task = partial(fit, **{**arguments, "data": None, "n_jobs": 1, "progress": False})
    model, problem, warnings = cluster.reduced(
        [(drawn, draw, first) for first in draw.firsts],
        partial(joined, draw=draw),
        partial(_fitted, fit=in_one_task, draw=draw),
    )
    for message in warnings:
        warn(message)
    if problem is not None:
        with one_blas_thread():
            model = refined(model, problem, draw, cluster)
    description, rows = model.description, sum(draw.sizes)
    if not draw.is_whole_frame:
        used = description.nobs + draw.weightless
        description = replace(description, nobs=used, dropped=rows - used)
        if description.dropped:
            warn(f"Dropped {rows - used} of {rows} rows, which lack the response or another value that is needed.")
    description = description.noting({"Partitions": str(len(draw.sizes))})
    return PartitionedAutoResult(replace(model, description=description), frame)


def _refuse_unfit(request: Request, arguments: Mapping[str, Any]) -> None:
    """Refuse what steps on all rows could not do, however few the rows are."""
    if arguments["time"] is not None:
        raise ValueError(f"time cannot be used on partitions, whose held-out rows are drawn at random. {IN_MEMORY}")
    if names_of(arguments["mandatory"]):
        raise ValueError(f"mandatory cannot be used on partitions, where every term is shrunk. {IN_MEMORY}")
    refuse_options(replace(request.options, na_action=None))
    refuse_intervals(request.parsed)
    response = unbracketed(request.parsed.response)
    is_survival = isinstance(response, Call) and response.function == "Surv"
    refuse_family(CoxPH() if is_survival and arguments["family"] is None else request.family)
    check_names(request.parsed, request.source, request.env)


def _columns(request: Request, labels: list[Any]) -> list[Any]:
    """Those of the labels of columns that the fit may read."""
    formula, options = request.parsed, request.options
    roots = [formula.response, *formula.offsets, *(node for _, node in formula.summands)]
    nodes = [part for root in roots for part in root.walk()]
    names = {node.id for node in nodes if isinstance(node, Name)} | set(_named_by(options))
    request.source.read(_named_by(options))
    has_dot = any(str(node) == "." for node in nodes)
    return [label for label in labels if has_dot or str(label) in names]


def _named_by(options: Options) -> list[str]:
    return [given for given in (*options.per_row.values(), options.offset) if isinstance(given, str)]


def _draw(request: Request, width: int) -> Draw:
    """The rule for the sample of a frame that has so many columns."""
    options, formula = request.options, request.parsed
    keys = [*map(key_of, (formula.response, *formula.offsets)), *_named_by(options)]
    needed = tuple(dict.fromkeys(key for key in keys if key in request.source))
    weights, groups = (None if given is None else str(given) for given in (options.weights, options.groups))
    folding = Folding(column=groups, seed=int(np.random.default_rng(options.seed).integers(2**62)))
    return Draw(min(_MOST_ROWS, _MOST_VALUES // width), needed, weights, frozenset(request.labels), folding)


def _close_up_row_numbers(sample: pd.DataFrame) -> None:
    """Let a column that numbers the frame's rows number those of the sample, so that it is still seen as such."""
    for name, column in sample.select_dtypes("number").items():
        beyond_place = column.to_numpy(float, na_value=np.nan) - sample.index.to_numpy()
        if len(sample) and counts_rows(str(name), numbers := beyond_place + np.arange(len(sample))):
            sample[name] = numbers


def _fitted(
    sample: pd.DataFrame, fit: Callable[..., AutoResult], draw: Draw
) -> tuple[Model, SummedProblem | None, list[str]]:
    """On a worker: the model of the sample, its bins if there are more rows to fit, and the warnings. None has rows."""
    sample = with_logicals(sample)
    _close_up_row_numbers(sample)
    with silenced() as warnings:
        model = fit(data=sample.reset_index(drop=True))._model
    training, method = model.needs_rows("autoboost"), model.description.method
    refuse_family(model.description.family)
    assert isinstance(training.problem, AutomaticProblem) and isinstance(method, AutomaticMethod)
    problem = None
    if not draw.takes_all:
        # All rows may want a calendar part that the sample dropped.
        whole = with_parts(training.problem, training.weights, model.description.recipe.calendar, unwanted=())
        problem = SummedProblem(BinnedProblem(whole, training.weights, method.monotone), training.rows.unit)
    return without_rows(model), problem if problem and problem.variables else None, warnings

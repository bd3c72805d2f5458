"""autoboost."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from .. import checks, defaults
from ..automatic.averaging import averaged
from ..automatic.binning import bins_of
from ..automatic.distributions import best_distribution
from ..automatic.losses import gradient_rows
from ..automatic.method import AutomaticMethod
from ..automatic.monotone import DIRECTIONS, SIGNS, warn_of_wrong_directions
from ..automatic.screening import readable, usable, warn_of_leaks
from ..data.containers import is_partitioned
from ..data.values import Factor
from ..errors import DataError, nearest
from ..families import (
    FamilyLike,
    Poisson,
    as_family,
)
from ..families.family import as_columns
from ..formula.refusals import interval_columns
from ..formula.terms import additive_terms, key_of
from ..formula.tree import Name
from ..hints import Data, Env, PerRow, Seed
from ..inspection.which import normalised
from ..learners.cells import binned_learner
from ..learners.learner import Learner
from ..learners.lists import LearnerList
from ..learners.registry import read_learner
from ..results.auto_result import AutoLSSResult, AutoResult
from .auto_distribution import AnyDistribution, any_distribution, candidates, refuse_for_distribution
from .auto_family import AnyFamily, has_exposure
from .calendar_terms import with_calendar_columns
from .constant_terms import require_terms
from .learner_terms import written_learner
from .mandatory_terms import as_line, names_of, with_mandatory
from .options import Options
from .request import Request, Sample

_MOST_PAIRS = 30


def autoboost(
    formula: str,
    data: Data,
    *,
    family: FamilyLike | None = None,
    interactions: str | int | Sequence[tuple[str, str]] = "auto",
    monotone: Mapping[str, str] | None = None,
    mandatory: str | Sequence[str] = (),
    weights: PerRow | None = None,
    offset: PerRow | None = None,
    groups: PerRow | None = None,
    time: PerRow | None = None,
    strata: PerRow | None = None,
    resample: str | None = None,
    env: Env | None = None,
    seed: Seed = defaults.SEED,
    n_jobs: int | None = defaults.N_JOBS,
    progress: bool | None = None,
) -> AutoResult:
    """Fit an interpretable model to a raw table, with a curve for each variable and some pairwise interactions.

    There is no setting to choose. It handles missing values, outliers, dates and large factors, and leaves out
    identifiers, free text and constants with a warning. In new data, a level or missing value that it has not seen
    contributes the term's mean, and a curve is flat past the training range. A date also gets terms for its hour of the
    day, day of the week and time of the year, if they improve the predictions of held-out rows.

    Parameters
    ----------
    formula : str
        A response and a sum of variables, such as ``"y ~ ."``. A learner that is written out is used as it is.
    family : family, class or str, optional
        By default it follows the response: `Gaussian` for a number, `Poisson` for counts whose offset is the log of an
        exposure, `Binomial` for two classes or 0 and 1, `Multinomial` for more, `PropOdds` for ordered ones.
        ``Surv()`` gets `CoxPH`, `CompetingRisks` if it has several causes, or `Weibull` if it is censored in intervals.
        ``"distribution"`` chooses among the distributional families, any of which may also be stated.
    interactions : "auto", int or list of pairs
        The largest number of interactions to keep, with 0 for none, or a list of the pairs of variables to try. An
        interaction is kept only if it improves the predictions of held-out rows. With `CoxPH`, effects may also vary in
        time, as terms ``tv(x)``, unless this is 0 or a list.
    monotone : mapping, optional
        Maps variables to "increasing" or "decreasing". These variables enter no interaction, so the constraint holds
        for the whole predictor. With two classes, that is the log odds of the second, which the summary names as the
        event.
    mandatory : str or sequence of str
        Linear terms, or their variables, that are refitted without shrinkage after every sweep, together with an
        intercept. A bare variable among them is a line, or a factor's contrasts, and enters no interaction.
    groups : str or array, optional
        The rows of a group are never split between folds. By default the groups are copies of a row, and rows that
        share continuous covariates.
    time : str or array, optional
        Dates or numbers that order the rows. Every fit is then validated on rows later than those that it was fitted
        to, and ``held_out_loss`` is an estimate for the future. The model itself learns from all rows, and a trend is
        extrapolated beyond them if that improves the predictions of the later rows.
    data, weights, offset, strata, resample, env, seed, n_jobs, progress
        As in `gamboost`. So `data` may be a Dask DataFrame.

    Returns
    -------
    AutoResult
        For a distribution it is an `AutoLSSResult`, which has ``quantile`` and ``interval`` too.

    Examples
    --------
    >>> import mboost_py as mb
    >>> model = mb.autoboost("stations ~ .", mb.datasets.load("quakes"), family="poisson")
    >>> model.varimp()["share"].idxmax()
    'mag'
    """
    arguments = dict(locals())
    options = Options.of(
        arguments, mstop=0, max_mstop=None, folds=None, oobweights=None, patience=None, na_action="keep"
    )
    stated = AnyFamily() if family is None else any_distribution(family) or as_family(family)
    wanted = names_of(mandatory)
    if isinstance(stated, AnyDistribution):
        refuse_for_distribution(mandatory=bool(wanted), monotone=bool(monotone), partitions=is_partitioned(data))
    if is_partitioned(data):
        from .partitioned_autoboost import on_partitions

        return on_partitions(autoboost, arguments, stated, options)
    request = Request("autoboost", formula, data, stated, options)
    with request.cores():
        sample, variables, learners, notes = _read(request, wanted, monotone)
        if family is None and has_exposure(sample):
            counts = Poisson().read(sample.outcome.y, key_of(request.parsed.response))
            sample = replace(sample, family=Poisson(), outcome=counts)
        signs = _signs(monotone, variables, learners, sample)
        if signs:
            notes["Monotone"] = ", ".join(f"{name} {DIRECTIONS[sign]}" for name, sign in signs.items())
        pairs, most = _pairs(interactions, variables, signs)
        method = AutomaticMethod(pairs, most, signs, int(np.random.default_rng(seed).integers(2**62)))
        description = sample.description(method, LearnerList.of(learners)).noting(notes)
        if wanted:
            description = with_mandatory(description, sample, wanted)
        training = sample.training(description)
        if isinstance(stated, AnyDistribution):
            model = best_distribution(candidates(sample, description, stated.stated), options.workers)
        else:
            model = averaged(description, training, options.workers)
        with np.errstate(all="ignore"):
            at_start = _gradient_at_start(sample, training.weights)
            _warn_of_leaks(sample, variables, at_start[:, training.weights > 0])
            warn_of_wrong_directions(model, signs, sample.frame.values, at_start)
    model.description.family.warn_of_nuisance(model.predictors.nuisance)
    return AutoLSSResult(model) if model.parameters else AutoResult(model)


def _read(
    request: Request, mandatory: Sequence[str], monotone: Mapping[str, str] | None
) -> tuple[Sample, list[str], dict[str, Learner], dict[str, str]]:
    """The sample, the bare variables that are of use, all terms by name, and lines for the summary."""
    source, formula = request.source, request.parsed
    lines = {spelling for name in mandatory for spelling in (name, normalised(name))}
    terms = [as_line(node, lines, request.env) for node in additive_terms(formula.summands, request.dot)]
    calls = [(node, read_learner(node, request.env)) for node in terms]
    columns = [node.id for node, _ in calls if isinstance(node, Name) and node.id in source]
    inside = [formula.response, *formula.offsets, *(node for node, _ in calls if not isinstance(node, Name))]
    source.unbounded = interval_columns(formula.response) | set(columns).difference(
        [part.id for node in inside for part in node.walk() if isinstance(part, Name)],
        [given for given in (*request.options.per_row.values(), request.options.offset) if isinstance(given, str)],
    )
    unreadable = set(columns).difference(readable(source, columns))
    calls = [(node, call) for node, call in calls if key_of(node) not in unreadable]
    nodes = [each for node, call in calls for each in (call.row_nodes() if call else [node])]
    sample = request.read([], nodes, [node for _, call in calls if call for node in call.setting_nodes()])
    values, w = sample.frame.values, sample.frame.weights
    bare = [key_of(node) for node, call in calls if not call]
    if key_of(formula.response) in bare:
        raise formula.response.place.error("The response cannot be a term too. Leave it out.")
    variables, notes = usable(bare, values)
    learners: dict[str, Learner] = {}
    for node, call in calls:
        if call:
            learners[str(node)] = written_learner(call, sample)
        elif (key := key_of(node)) in variables:
            learners[key] = binned_learner(bins_of(key, values[key], w))
    require_terms(len(learners), bool(formula.strata))
    # The calendar parts of a monotone date would let the predictor fall as it rises.
    monotone_names = monotone if isinstance(monotone, Mapping) else ()
    dates = [*variables, *(name for name in mandatory if name in values)]
    sample = with_calendar_columns(sample, [key for key in dates if key not in monotone_names])
    parts = list(sample.frame.recipe.calendar)
    learners |= {name: binned_learner(bins_of(name, sample.frame.values[name], w)) for name in parts}
    return sample, variables + parts, learners, notes


def _known(argument: str, name: object, variables: Sequence[str]) -> str:
    if not isinstance(name, str) or name not in variables:
        hint = nearest(str(name), variables)
        raise ValueError(f"{argument} names {name!r}, which is not a variable of the model, or is mandatory. {hint}")
    return name


def _signs(
    monotone: Mapping[str, str] | None, variables: Sequence[str], learners: Mapping[str, Learner], sample: Sample
) -> dict[str, int]:
    if not isinstance(monotone, Mapping | None):
        raise ValueError("monotone must map variables to 'increasing' or 'decreasing'.")
    signs, recipe = {}, sample.frame.recipe
    for name, direction in (monotone or {}).items():
        value = sample.frame.values[_known("monotone", name, variables)]
        if isinstance(value, Factor) and not value.ordered and len(value.levels) > 2:
            raise DataError(f"monotone names {name!r}, whose levels have no order. Make it an ordered categorical.")
        if sample.outcome.predictors > 1 and not sample.family.quantiles:
            raise ValueError(f"monotone has no meaning with {sample.family}. For ordered classes, use PropOdds().")
        own = set(recipe.columns([name]))
        for other, learner in learners.items():
            if other != name and not own.isdisjoint(recipe.columns(learner.inputs)):
                raise ValueError(f"{name!r} cannot be monotone while the term {other} uses it too. Leave out one.")
        signs[name] = SIGNS[checks.choice(f"The direction of {name!r}", direction, SIGNS)]
    return signs


def _pairs(
    interactions: object, variables: Sequence[str], signs: Mapping[str, int]
) -> tuple[tuple[tuple[str, str], ...] | None, int]:
    if isinstance(interactions, str):
        checks.choice("interactions", interactions, ["auto"])
        return None, _MOST_PAIRS
    if not isinstance(interactions, Iterable):
        return None, checks.whole("interactions", interactions)
    pairs = {}
    for given in interactions:
        if isinstance(given, str):
            pair = given.split(":")
        elif isinstance(given, Iterable):
            pair = list(given)
        else:
            pair = [given]
        if len(pair) != 2 or pair[0] == pair[1]:
            raise ValueError(f"interactions must list pairs of variables, such as [('a', 'b')], not {given!r}.")
        a, b = (_known("interactions", name, variables) for name in pair)
        if tied := signs.keys() & {a, b}:
            raise ValueError(
                f"{tied.pop()!r} is monotone, so it cannot be in an interaction. Leave out one or the other."
            )
        pairs[frozenset(pair)] = a, b
    return tuple(pairs.values()), len(pairs)


def _gradient_at_start(sample: Sample, w: np.ndarray) -> np.ndarray:
    """The negative gradient of the model without terms, with a row per predictor."""
    family = sample.family
    y = family.weighted(sample.outcome.y, w)
    s = family.first_nuisance(y)
    f = sample.rows.offset + np.full(sample.outcome.predictors, family.start(y, w, sample.rows.offset, s))[:, None]
    return gradient_rows(family.ngradient(y, as_columns(f), w, s), w)


def _warn_of_leaks(sample: Sample, variables: Sequence[str], at_start: np.ndarray) -> None:
    time = sample.request.options.time
    # What the calendar or the time of a series says is known in advance.
    known = {*sample.frame.recipe.calendar, time if isinstance(time, str) else None}
    warn_of_leaks([name for name in variables if name not in known], sample.frame.values, at_start)

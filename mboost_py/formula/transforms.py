"""Functions that learn from the training data, so that new data are treated alike.

What `learn` returns is plain data. It is kept with the model and handed to `apply` with every batch of rows.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import patsy
from patsy.mgcv_cubic_splines import CC, CR
from patsy.splines import BS

from .. import checks, limits
from ..data.values import Factor, label
from ..errors import DataError, listing, nearest
from .functions import distinct, factor
from .operators import elements, numeric


class Transform(NamedTuple):
    learn: Callable[..., Any]
    apply: Callable[[Any, Any], Any] | None  # None if what is learned is itself the result


def _observed(x: Any) -> np.ndarray:
    """The values of one numeric column that are not missing."""
    x = numeric(x)
    if np.ndim(x) != 1 or np.isinf(x).any() or np.isnan(x).all():
        raise DataError("Its argument must be one column of finite numbers.")
    return x[~np.isnan(x)]


def _scale(x: Any, center: Any = True, scale: Any = True) -> list[float]:
    x = _observed(x)
    shift = x.mean() * center if isinstance(center, bool) else checks.number("center", center)
    if scale is True:
        scale = np.sqrt(np.sum((x - shift) ** 2) / (len(x) - 1))
        if not scale > 0:
            raise DataError("A constant cannot be scaled. Leave the term out.")
    return [float(shift), 1.0 if scale is False else checks.number("scale", scale, 0)]


def _standardize(x: Any, center: Any = True, rescale: Any = True, ddof: Any = 0) -> list[float]:
    x = _observed(x)
    spread = x.std(ddof=checks.whole("ddof", ddof, 0, len(x) - 1))
    if rescale and not spread > 0:
        raise DataError("A constant cannot be scaled. Leave the term out.")
    return _scale(x, checks.flag("center", center), spread if checks.flag("rescale", rescale) else False)


def _rescaled(x: Any, learned: list[float]) -> np.ndarray:
    return (numeric(x) - learned[0]) / learned[1]


def _poly(x: Any, degree: Any = 1, raw: Any = False) -> list[Any]:
    """The three-term recurrence of the polynomials that are orthonormal on x."""
    x, degree = _observed(x), checks.whole("degree", degree, 1, limits.DEGREE)
    if checks.flag("raw", raw):
        return [0.0, 1.0, [[0.0, 0.0, 1.0]] * degree]
    if degree >= len(np.unique(x)):
        raise DataError(f"Degree {degree} needs more than {degree} distinct values. Lower the degree.")
    mean, first = float(x.mean()), len(x) ** -0.5
    before, current, norm, recurrence = np.zeros(len(x)), np.full(len(x), first), 0.0, []
    for _ in range(degree):
        centre, back = float((x - mean) @ current**2), norm
        following = (x - mean - centre) * current - back * before
        norm = float(np.linalg.norm(following))
        before, current = current, following / norm
        recurrence.append([centre, back, norm])
    return [mean, first, recurrence]


def _polynomials(x: Any, learned: list[Any]) -> np.ndarray:
    mean, first, recurrence = learned
    x = numeric(x) - mean
    columns = [np.zeros(len(x)), np.full(len(x), first)]
    for centre, back, norm in recurrence:
        columns.append(((x - centre) * columns[-1] - back * columns[-2]) / norm)
    return np.column_stack(columns[2:])


def _fractional(x: Any, p: Any = (-2, -1, -0.5, 0.5, 1, 2, 3), scaling: Any = True) -> list[Any]:
    """Fractional polynomials (Sauerbrei & Royston 1999): the shift, the scale and the powers."""
    x, powers, given = _observed(x), checks.numbers("p", p), [0.0, 1.0]
    if len(powers) > limits.DEGREE or len(distinct_values := np.unique(x)) < 2:
        raise ValueError(f"FP() needs a variable that varies, and at most {limits.DEGREE} powers.")
    if scaling is True:
        shift = 0.0 if x.min() > 0 else np.ceil((np.diff(distinct_values).min() - x.min()) * 10) / 10
        given = [shift, 10.0 ** round(float(np.log10(np.mean(x + shift))))]
    elif scaling is not False:
        given = checks.numbers("scaling", scaling).tolist()
    if len(given) != 2 or given[1] <= 0:
        raise ValueError("scaling must be TRUE, FALSE or c(shift, scale), with a positive scale.")
    return [*given, powers]


def _fractional_powers(x: Any, learned: list[Any]) -> np.ndarray:
    shift, scale, powers = learned
    z = (numeric(x)[:, None] + shift) / scale
    if (z <= 0).any():
        raise DataError(
            f"FP() is defined above {0 - shift:g} only. Give scaling = c(shift, scale) with a larger shift."
        )
    return np.hstack([z**powers, np.log(z), z**powers * np.log(z), np.log(z) ** 2])


def _cut(
    x: Any,
    breaks: Any,
    labels: Any = None,
    include_lowest: Any = False,
    right: Any = True,
    ordered_result: Any = False,
) -> list[Any]:
    x, right, closed = (
        _observed(x),
        checks.flag("right", right),
        checks.flag("include.lowest", include_lowest),
    )
    if np.size(breaks) == 1:
        edges = np.linspace(x.min(), x.max(), checks.whole("breaks", elements(breaks)[0], 2, limits.BASIS) + 1)
        edges[[0, -1]] += np.ptp(x) / 1000 * np.array([-1, 1])
    else:
        edges = np.sort(numeric(breaks))
    if edges.ndim != 1 or len(edges) < 2 or not (np.diff(edges) > 0).all():
        raise ValueError("The breaks must be distinct numbers.")
    names = _intervals(edges, right, closed) if labels is None else [label(name) for name in elements(labels)]
    if len(set(names)) != len(names) or len(names) != len(edges) - 1:
        raise ValueError(f"labels must be {len(edges) - 1} distinct names, one for each interval.")
    return [edges, names, right, closed, checks.flag("ordered_result", ordered_result)]


def _intervals(edges: np.ndarray, right: bool, closed: bool) -> list[str]:
    texts = next(t for digits in range(3, 18) if len(set(t := [f"{e:.{digits}g}" for e in edges])) == len(edges))
    names = [f"({a},{b}]" if right else f"[{a},{b})" for a, b in zip(texts, texts[1:], strict=False)]
    if closed:
        end = 0 if right else -1
        names[end] = f"[{names[end][1:-1]}]"
    return names


def _binned(x: Any, learned: list[Any]) -> Factor:
    edges, names, right, closed, ordered = learned
    x = numeric(x)
    codes = np.searchsorted(edges, x, "left" if right else "right") - 1
    if closed:
        codes[x == edges[0 if right else -1]] = 0 if right else len(names) - 1
    return Factor(np.where(codes < len(names), codes, -1).astype(np.int32), tuple(names), ordered)


def _factor(x: Any, levels: Any = None, labels: Any = None, ordered: Any = None) -> list[Any]:
    x = factor(x, levels)
    x = x.trimmed() if levels is None else x
    names = x.levels if labels is None else distinct("labels", labels)
    if len(names) != len(x.levels):
        raise ValueError(f"labels must name each of the {len(x.levels)} levels ({listing(x.levels)}).")
    ordered = x.ordered if ordered is None else checks.flag("ordered", ordered)
    return [list(x.levels), list(names), ordered, levels is not None]


def _ordered(x: Any, levels: Any = None, labels: Any = None) -> list[Any]:
    return _factor(x, levels, labels, ordered=True)


def _labelled(x: Any, learned: list[Any]) -> Factor:
    """Values outside declared levels are missing. Other unseen ones stay, for the learner to judge."""
    levels, names, ordered, declared = learned
    x, known = factor(x), set(map(label, levels))
    unseen = [] if declared else [level for level in x.trimmed().levels if label(level) not in known]
    if mistaken := set(map(label, unseen)).intersection(map(label, names)):
        raise DataError(f"The values {listing(sorted(mistaken))} are labels. Give the values that they stand for.")
    return replace(x.with_levels([*levels, *unseen]), levels=(*names, *unseen), ordered=ordered and not unseen)


def _reference(x: Any, ref: Any) -> str:
    labels = factor(x).labels
    if isinstance(ref, int | float) and not isinstance(ref, bool):  # R's rule
        return labels[checks.whole("ref, as a position (quote it to name a level),", ref, 1, len(labels)) - 1]
    if label(ref) not in labels:
        raise DataError(f"There is no level {label(ref)!r}. {nearest(label(ref), labels)}")
    return label(ref)


def _relevelled(x: Any, reference: str) -> Factor:
    x = factor(x)
    return x.with_levels(sorted(x.levels, key=lambda level: label(level) != reference))


def _levels(x: Any) -> list[str] | None:
    if isinstance(x, Factor) and x.from_text:
        raise DataError("The column is text. Convert it with pd.to_numeric, or number its levels with factor().")
    return x.labels if isinstance(x, Factor) and not x.logical else None


def _level_numbers(x: Any, levels: list[str] | None) -> np.ndarray:
    if levels is None:
        return numeric(x)
    codes = x.codes_in(levels)
    if (unseen := (codes < 0) & (x.codes >= 0)).any():
        raise DataError(f"The levels {listing(x[unseen].trimmed().levels)} were not in the training data.")
    return np.where(codes < 0, np.nan, codes + 1.0)


def _patsy_knots(spline: Any, x: Any, **options: Any) -> list[Any]:
    """Let patsy place the knots, and keep them instead of its object."""
    if options["df"] is not None:
        options["df"] = checks.whole("df", options["df"], 1, limits.BASIS)
    if options["knots"] is not None:
        options["knots"] = checks.numbers("knots", options["knots"])
    x = _observed(x)
    if len(x) * (options["df"] or np.size(options["knots"])) > limits.CELLS:
        raise ValueError(f"The basis would pass the limit of {limits.CELLS:,} values. Use fewer knots.")
    spline.memorize_chunk(x, **options)
    spline.memorize_finish()
    return [spline._all_knots, getattr(spline, "_constraints", None)]


def _bs(
    x: Any,
    df: Any = None,
    knots: Any = None,
    degree: Any = 3,
    include_intercept: Any = False,
    lower_bound: Any = None,
    upper_bound: Any = None,
) -> list[Any]:
    degree = checks.whole("degree", degree, 0, limits.DEGREE)
    options = {"degree": degree, "include_intercept": checks.flag("include_intercept", include_intercept)}
    bounds = {"lower_bound": lower_bound, "upper_bound": upper_bound}
    return [_patsy_knots(BS(), x, df=df, knots=knots, **options, **bounds)[0], degree, include_intercept]


def _bs_basis(x: np.ndarray, learned: list[Any]) -> np.ndarray:
    """patsy refuses values beyond the bounds; here the basis continues linearly."""
    from scipy.interpolate import BSpline

    knots, degree, intercept = learned
    spline = BSpline(knots, np.eye(len(knots) - degree - 1), degree)
    inside = np.clip(x, knots[0], knots[-1])
    return (spline(inside) + (x - inside)[:, None] * spline(inside, 1))[:, 0 if intercept else 1 :]


def _regression_spline(kind: type, basis: Callable[..., Any]) -> Transform:
    def learn(
        x: Any,
        df: Any = None,
        knots: Any = None,
        lower_bound: Any = None,
        upper_bound: Any = None,
        constraints: Any = None,
    ) -> list[Any]:
        bounds = {"lower_bound": lower_bound, "upper_bound": upper_bound}
        return _patsy_knots(kind(), x, df=df, knots=knots, constraints=constraints, **bounds)

    def apply(x: np.ndarray, learned: list[Any]) -> np.ndarray:
        knots, constraints = learned
        bounds = {"lower_bound": knots[0], "upper_bound": knots[-1]}
        return basis(x, knots=knots[1:-1], constraints=constraints, **bounds)

    return Transform(learn, _skipping_missing(apply))


def _skipping_missing(basis: Callable[[np.ndarray, Any], np.ndarray]) -> Callable[[Any, Any], np.ndarray]:
    def apply(x: Any, learned: Any) -> np.ndarray:
        x = numeric(x)
        values = np.array(basis(np.where(np.isfinite(x), x, learned[0][0]), learned))
        values[~np.isfinite(x)] = np.nan
        return values

    return apply


def _statistic(function: Callable[..., Any]) -> Transform:
    return Transform(lambda x, na_rm=True: function(_observed(x)), None)


def _quantile(x: Any, probs: Any = (0, 0.25, 0.5, 0.75, 1), na_rm: Any = True) -> Any:
    return np.quantile(_observed(x), probs)


_STATISTICS = {name: _statistic(getattr(np, name)) for name in ("mean", "median", "min", "max", "sum")}
_STATISTICS["quantile"] = Transform(_quantile, None)

TRANSFORMS: dict[str, Transform] = {
    **_STATISTICS,
    **{f"np.{name}": statistic for name, statistic in _STATISTICS.items()},
    "np.std": _statistic(np.std),
    "sd": _statistic(lambda x: np.sqrt(np.sum((x - x.mean()) ** 2) / (len(x) - 1))),
    "range": _statistic(lambda x: np.array([x.min(), x.max()])),
    "scale": Transform(_scale, _rescaled),
    "center": Transform(lambda x: _scale(x, scale=False), _rescaled),
    "standardize": Transform(_standardize, _rescaled),
    "poly": Transform(_poly, _polynomials),
    "FP": Transform(_fractional, _fractional_powers),
    "cut": Transform(_cut, _binned),
    **dict.fromkeys(("factor", "as.factor"), Transform(_factor, _labelled)),
    **dict.fromkeys(("ordered", "as.ordered"), Transform(_ordered, _labelled)),
    "relevel": Transform(_reference, _relevelled),
    "as.numeric": Transform(_levels, _level_numbers),
    "as.integer": Transform(_levels, lambda x, levels: np.trunc(_level_numbers(x, levels))),
    "bs": Transform(_bs, _skipping_missing(_bs_basis)),
    "cr": _regression_spline(CR, patsy.cr),
    "cc": _regression_spline(CC, patsy.cc),
}

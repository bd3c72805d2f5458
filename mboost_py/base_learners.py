"""The learners of the formula language, for ``help``. They are written inside a formula, and never called.

In a formula, ``lambda_`` may be written as ``lambda``, an underscore as a dot, and ``True`` as ``TRUE``. ``a %+% b``
fits two learners together, ``a %X% b`` is their tensor product, and ``a %O% b`` the same on a grid.
"""

from typing import Any, NoReturn

__all__ = ["bbs", "bkernel", "bmono", "bmrf", "bols", "brad", "brandom", "bsignal", "bspatial", "btree", "buser", "tv"]


def _misplaced(name: str) -> NoReturn:
    raise TypeError(f'{name}() belongs inside a formula, as in gamboost("y ~ {name}(x)", data).')


def bols(
    *variables: Any,
    by: Any = None,
    index: Any = None,
    intercept: Any = True,
    df: Any = None,
    lambda_: Any = None,
    contrasts_arg: Any = None,
) -> NoReturn:
    """Linear effects of numbers and factors. They have no penalty, unless `df` or `lambda_` is given.

    Parameters
    ----------
    variables
        Numbers, factors, or one matrix.
    by
        A number or a factor that multiplies the effect.
    index
        For each row, the position of its value among those of the variables, counted from 1.
    intercept
        Whether the learner includes an intercept.
    df
        The degrees of freedom of one step.
    lambda_
        The weight of the penalty, in place of `df`.
    contrasts_arg
        How factors are coded, such as ``"contr.sum"``.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("birthwt")
    >>> mb.gamboost("bwt ~ bols(age, by = smoke)", rows).selected
    ['bols(age, by = smoke)']
    """
    _misplaced("bols")


def brandom(
    *variables: Any,
    by: Any = None,
    index: Any = None,
    intercept: Any = True,
    df: Any = 4,
    lambda_: Any = None,
    contrasts_arg: Any = "contr.dummy",
    corrected: Any = None,
) -> NoReturn:
    """A random effect: a ridge penalty on the levels of a factor. An unseen level has the effect 0.

    Parameters
    ----------
    variables
        Factors.
    corrected
        Keep it orthogonal to the fixed effects, as ``(1 | g)`` does. By default that is done where it could take
        the place of a variable that is constant within its levels.
    by, index, intercept, df, lambda_, contrasts_arg
        As in `bols`.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("orthodont")
    >>> mb.gamboost("distance ~ brandom(Subject)", rows).selected
    ['brandom(Subject)']
    """
    _misplaced("brandom")


def bbs(
    *variables: Any,
    by: Any = None,
    index: Any = None,
    knots: Any = 20,
    boundary_knots: Any = None,
    degree: Any = 3,
    differences: Any = 2,
    df: Any = 4,
    lambda_: Any = None,
    center: Any = False,
    cyclic: Any = False,
    constraint: Any = "none",
    deriv: Any = 0,
) -> NoReturn:
    """A smooth curve or surface: a P-spline (Eilers & Marx 1996).

    Parameters
    ----------
    variables
        One or two numeric variables.
    by
        A number or a factor that multiplies the effect.
    index
        For each row, the position of its value among those of the variables, counted from 1.
    knots
        The number of inner knots, or their positions. For two variables, this may be a ``list`` by name.
    boundary_knots
        The two ends of the spline; by default the range of the data, and one step more for a cyclic variable on a grid.
    degree
        The degree of the B-splines.
    differences
        The order of the differences in the penalty.
    df
        The degrees of freedom of one step.
    lambda_
        The weight of the penalty, in place of `df`.
    center
        Remove the unpenalised part, by default the constant and the line, so that df can be 1.
    cyclic
        Make the curve periodic, so that its ends meet.
    constraint
        "increasing" or "decreasing" makes it a `bmono`.
    deriv
        Must be 0. For a slope, use ``partial_effect(deriv=1)``.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("mcycle")
    >>> mb.gamboost("accel ~ bbs(times, df = 6)", rows).selected
    ['bbs(times, df = 6)']
    """
    _misplaced("bbs")


def bspatial(
    *variables: Any,
    by: Any = None,
    index: Any = None,
    knots: Any = 20,
    boundary_knots: Any = None,
    degree: Any = 3,
    differences: Any = 2,
    df: Any = 6,
    lambda_: Any = None,
    center: Any = False,
    cyclic: Any = False,
    constraint: Any = "none",
    deriv: Any = 0,
) -> NoReturn:
    """A smooth surface: `bbs` with 6 df.

    Parameters
    ----------
    variables
        Two numeric variables.
    by, index, knots, boundary_knots, degree, differences, df, lambda_, center, cyclic, constraint, deriv
        As in `bbs`.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("quakes")
    >>> mb.gamboost("mag ~ bspatial(lat, long, knots = 5)", rows).selected
    ['bspatial(lat, long, knots = 5)']
    """
    _misplaced("bspatial")


def bmono(
    *variables: Any,
    by: Any = None,
    index: Any = None,
    constraint: Any = "increasing",
    type: Any = "quad.prog",
    knots: Any = 20,
    boundary_knots: Any = None,
    degree: Any = 3,
    differences: Any = 2,
    df: Any = 4,
    lambda_: Any = None,
    lambda2: Any = 1e6,
    niter: Any = 10,
    intercept: Any = True,
    contrasts_arg: Any = None,
    boundary_constraints: Any = False,
    cons_arg: Any = None,
) -> NoReturn:
    """A curve, surface or ordered factor that satisfies a shape constraint at every step.

    Parameters
    ----------
    variables
        One or two numeric variables, or an ordered factor.
    constraint
        "increasing", "decreasing", "convex", "concave", "positive", "negative" or "none"; or a list of two.
    type
        "quad.prog" is exact, and "iterative" penalises violations.
    knots
        The number of inner knots, or their positions. For two variables, this may be a ``list`` by name.
    lambda2
        The weight of the penalty on violations. In a list by variable, 0 lifts a constraint.
    niter
        The largest number of iterations of "iterative".
    boundary_constraints
        Flatten both ends.
    cons_arg
        The settings of `boundary_constraints`: a list of ``n``, ``lambda`` and ``diff_order``.
    by, index, df, lambda_, intercept, contrasts_arg
        As in `bols`.
    boundary_knots, degree, differences
        As in `bbs`.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("bodyfat")
    >>> mb.gamboost("DEXfat ~ bmono(hipcirc)", rows).selected
    ['bmono(hipcirc)']
    """
    _misplaced("bmono")


def bmrf(
    x: Any,
    bnd: Any = None,
    labels: Any = None,
    by: Any = None,
    index: Any = None,
    df: Any = 4,
    lambda_: Any = None,
    center: Any = False,
) -> NoReturn:
    """An effect for each region, shrunk towards those of its neighbours.

    Parameters
    ----------
    x
        A factor of regions.
    bnd
        From ``env``: a labelled Laplacian, or a mapping from each region to its neighbours.
    labels
        The regions, if `bnd` is a plain matrix.
    by, index, df, lambda_
        As in `bols`.
    center
        As in `bbs`.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("insurance")
    >>> env = {"map": {"1": ["2"], "2": ["3"], "3": ["4"], "4": []}}
    >>> mb.gamboost("Claims ~ bmrf(District, bnd = map, df = 2)", rows, env=env).selected
    ['bmrf(District, bnd = map, df = 2)']
    """
    _misplaced("bmrf")


def brad(
    *variables: Any,
    by: Any = None,
    index: Any = None,
    knots: Any = 100,
    df: Any = 4,
    lambda_: Any = None,
    args: Any = None,
    seed: Any = 0,
) -> NoReturn:
    """A surface by kriging, with Matern's correlation.

    Parameters
    ----------
    variables
        Numbers.
    knots
        The largest number of knots, or a matrix of their positions.
    args
        A list of ``smoothness`` and the range ``theta``.
    seed
        The seed for the choice of the knots.
    by, index, df, lambda_
        As in `bols`.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("quakes")
    >>> mb.gamboost("mag ~ brad(lat, long, knots = 20)", rows).selected
    ['brad(lat, long, knots = 20)']
    """
    _misplaced("brad")


def buser(X: Any, K: Any = None, by: Any = None, index: Any = None, df: Any = 4, lambda_: Any = None) -> NoReturn:
    """Your own design matrix and penalty.

    Parameters
    ----------
    X
        A matrix.
    K
        The penalty matrix. Without it, there is no penalty.
    by, index, df, lambda_
        As in `bols`.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("bodyfat")
    >>> mb.gamboost("DEXfat ~ buser(cbind(1, age))", rows).selected
    ['buser(cbind(1, age))']
    """
    _misplaced("buser")


def btree(
    *variables: Any, by: Any = None, max_depth: Any = None, tree_controls: Any = None, nmax: Any = float("inf")
) -> NoReturn:
    """A small regression tree, whose splits are chosen by conditional inference.

    Parameters
    ----------
    variables
        Numbers and factors.
    by
        A 0/1 variable that switches the tree off.
    max_depth
        The maximum depth of the tree; by default 1.
    tree_controls
        ``ctree_control(...)``, or a mapping of its arguments from ``env``.
    nmax
        Must be infinite: every value is considered.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("bodyfat")
    >>> mb.gamboost("DEXfat ~ btree(age, hipcirc)", rows).selected
    ['btree(age, hipcirc)']
    """
    _misplaced("btree")


def bkernel(
    *variables: Any,
    by: Any = None,
    index: Any = None,
    kernel: Any = "lin",
    knots: Any = None,
    h: Any = None,
    df: Any = 4,
    lambda_: Any = None,
) -> NoReturn:
    """One learner for a set of variables, so that boosting selects whole sets.

    Parameters
    ----------
    variables
        A matrix, or several numbers.
    kernel
        "lin" for the products of the rows as they are; "rbf"; or from ``env`` a function of two matrices.
    knots
        The largest number of knots, or a matrix of them; by default all distinct rows.
    h
        The bandwidth of "rbf" on standardised columns; by default the median distance between knots.
    by, index, df, lambda_
        As in `bols`.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("bodyfat")
    >>> mb.gamboost("DEXfat ~ bkernel(age, hipcirc, kernel = 'rbf')", rows).selected
    ["bkernel(age, hipcirc, kernel = 'rbf')"]
    """
    _misplaced("bkernel")


def bsignal(
    *variables: Any,
    by: Any = None,
    index: Any = None,
    s: Any = None,
    knots: Any = 10,
    degree: Any = 3,
    differences: Any = 1,
    df: Any = 4,
    lambda_: Any = None,
) -> NoReturn:
    """The effect of a curve, such as a spectrum: its coefficient is a P-spline along the columns.

    Parameters
    ----------
    variables
        A matrix with a curve in each row, or its columns.
    s
        The positions of the columns; by default 1, 2, ...
    knots
        The number of inner knots, or their positions.
    by, index, df, lambda_
        As in `bols`.
    degree, differences
        As in `bbs`.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("bodyfat")
    >>> mb.gamboost("DEXfat ~ bsignal(anthro3a, anthro3b, anthro3c, df = 2)", rows).selected
    ['bsignal(anthro3a, anthro3b, anthro3c, df = 2)']
    """
    _misplaced("bsignal")


def tv(x: Any) -> NoReturn:
    """An effect that varies over the follow-up of a Cox model, in `gamboost` or `glmboost` with `CoxPH`.

    It makes two terms, which boosting selects separately. The constant part is ``bols(x)``, or the columns of `x` in
    `glmboost`. The varying part is called ``tv(x)``, and is a penalised spline in the follow-up time that averages 0
    over the events. It is constant within each of at most ten intervals, which have about equally many events.

    Parameters
    ----------
    x
        A numeric variable or a factor. Its missing values cannot be kept with ``na_action="keep"``.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("veteran")
    >>> mb.gamboost("Surv(time, status) ~ tv(karno)", rows, family=mb.CoxPH()).selected
    ['bols(karno)', 'tv(karno)']
    """
    _misplaced("tv")

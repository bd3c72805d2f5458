"""What a form is made of, and which variables it reads."""

from collections.abc import Iterable, Iterator

import numpy as np

from .axes import BinAxis, LevelAxis, PieceAxis
from .combined import GapGuard, ProductForm, SumForm
from .form import Form
from .kernels import KernelSum
from .linear import LinearForm
from .tables import Lookup, PiecewisePolynomial
from .trees import TreeSum


def walk(forms: Iterable[Form]) -> Iterator[Form]:
    """These forms, and all that they are made of at any depth."""
    for form in forms:
        yield form
        match form:
            case SumForm() | ProductForm():
                yield from walk(form.parts)
            case GapGuard():
                yield from walk([form.form])
            case TreeSum():
                yield from walk(form.features)


def axes_of(forms: Iterable[Form]) -> list[LevelAxis | BinAxis | PieceAxis]:
    """The axes of all tables in these forms."""
    return [axis for form in walk(forms) if isinstance(form, Lookup | PiecewisePolynomial) for axis in form.axes]


def keys_of(forms: Iterable[Form]) -> set[str]:
    """The keys of the variables that these forms read."""
    forms = list(forms)
    readers = (form for form in walk(forms) if isinstance(form, LinearForm | KernelSum | GapGuard))
    return {each.key for form in readers for each in form.inputs} | {axis.key for axis in axes_of(forms)}


def common_axis(forms: Iterable[Form], key: str) -> LevelAxis | BinAxis | None:
    """The axis within whose cells all these forms are constant in a variable, or None if they read it as a number."""
    forms = list(forms)
    if any(each.key == key for form in walk(forms) if isinstance(form, LinearForm | KernelSum) for each in form.inputs):
        return None
    axes = [axis for axis in axes_of(forms) if axis.key == key]
    bins = [axis.cuts for axis in axes if isinstance(axis, BinAxis)]
    factors = [axis.levels for axis in axes if isinstance(axis, LevelAxis)]
    if bins and len(bins) == len(axes):
        return BinAxis(key, np.unique(np.concatenate(bins)))
    if factors and len(factors) == len(axes):
        levels = tuple(dict.fromkeys(level for own in factors for level in own))
        return LevelAxis(key, levels, np.arange(len(levels)))
    return None

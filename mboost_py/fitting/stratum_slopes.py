"""The terms x:strata(g) of a Cox model, which give x a slope in each stratum."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from ..data.values import Factor, is_constant
from ..formula.contrasts import DUMMY, code, default_contrast
from ..formula.learning import WeightedSample
from ..formula.parser import parse_expression
from ..formula.terms import Formula, key_of, strata_product, summands_of
from ..formula.tree import Call, Node
from ..learners.model_matrix import ColumnFactor, ColumnFactors, Columns
from .request import Sample


@dataclass(frozen=True)
class StratumSlopes:
    """One variable's slopes in the strata of one call of strata()."""

    variable: Node
    strata: Call
    has_main_effect: bool  # then, as in R, the slopes are differences from that in the first stratum

    @property
    def nodes(self) -> list[Node]:
        """The variables to read: x, and the strata as a factor."""
        function = "interaction" if self.strata.args[1:] else "factor"
        return [self.variable, parse_expression(f"{function}({', '.join(map(str, self.strata.args))})")]

    def columns(self, sample: Sample) -> dict[str, ColumnFactors]:
        """The columns by name."""
        key = key_of(self.nodes[1])
        strata = sample.frame.values[key]
        coding = code(strata, key, default_contrast(replace(strata, ordered=False)) if self.has_main_effect else DUMMY)
        return {
            f"{name}:{self.strata}{suffix}": (part, (key, coding, i))
            for i, suffix in enumerate(coding.suffixes)
            for name, part in self._own_columns(sample).items()
        }

    def _own_columns(self, sample: Sample) -> dict[str, ColumnFactor]:
        """A number is centred. The baselines absorb that, and far from 0 it would seem to be a poor learner."""
        frame, key = sample.frame, key_of(self.variable)
        x = frame.values[key]
        if is_constant(x) or (not isinstance(x, Factor) and x.ndim > 1):
            raise self.variable.place.error(f"A slope by stratum needs one number or factor that varies, not {key!r}.")
        if isinstance(x, Factor):
            coding = code(x, key, default_contrast(x))
            return {key + suffix: (key, coding, i) for i, suffix in enumerate(coding.suffixes)}
        return {key: (frame.less(key, float(WeightedSample.observed(x, frame.weights).mean())), None, 0)}


def without_stratum_slopes(formula: Formula) -> tuple[Formula, list[StratumSlopes]]:
    """The formula's other terms, and its slopes by stratum. x * strata(g) stands for x + x:strata(g)."""
    others, found = [], []
    for sign, node in formula.summands:
        if sign == "-" or not (product := strata_product(node)):
            others.append((sign, node))
            continue
        variables = [each for _, each in summands_of(product.variables)]
        found += [(each, product.strata) for each in variables]
        others += [("+", each) for each in variables if product.is_crossed]
    written = {str(node) for sign, node in others if sign == "+"}
    slopes = [StratumSlopes(x, strata, not written.isdisjoint([str(x), f"bols({x})"])) for x, strata in found]
    return replace(formula, summands=others), slopes


def with_stratum_slopes(columns: Columns, slopes: Iterable[StratumSlopes], sample: Sample) -> Columns:
    """These columns, followed by those of the slopes."""
    added = {name: parts for each in slopes for name, parts in each.columns(sample).items()}
    names, parts = (*columns.names, *added), (*columns.parts, *added.values())
    return (
        replace(columns, names=names, parts=parts, means=np.pad(columns.means, (0, len(added)))) if added else columns
    )

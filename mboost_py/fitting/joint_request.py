"""A call with a formula and an offset for each parameter of a distribution."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..errors import FormulaError, listing
from ..families.distributions.distribution import Distribution
from ..formula.terms import Formula, key_of
from ..hints import Data
from ..model.joint import offsets_by_parameter
from .offsets import GivenOffset
from .options import Options
from .request import Request

Formulas = str | Mapping[str, str]


class JointRequest(Request):
    """A call with a formula and an offset for each parameter of a distribution.

    `parsed` has the terms of all parameters, so that their rows are read together.
    """

    family: Distribution

    def __init__(self, algorithm: str, formula: Formulas, data: Data, family: Distribution, options: Options) -> None:
        self.written = dict(formula) if isinstance(formula, Mapping) else formula
        if isinstance(self.written, dict):
            self.formulas = _by_parameter(self.written, family)
        else:
            first = Formula.parse(self.written)
            self.formulas = [first, *[first.without_offsets()] * (len(family.parameters) - 1)]
        super().__init__(algorithm, self.formulas[0].text, data, family, options)

    def _parsed(self) -> Formula:
        return replace(
            self.formulas[0],
            summands=[summand for part in self.formulas for summand in part.summands],
            offsets=[node for part in self.formulas for node in part.offsets],
            strata=[node for part in self.formulas for node in part.strata],
        )

    @property
    def offsets(self) -> list[GivenOffset]:
        parts = zip(
            self.family.parameters, self.formulas, offsets_by_parameter(self.family, self.options.offset), strict=True
        )
        return [GivenOffset(f"offset of {name}", formula.offsets, given) for name, formula, given in parts]

    def _stacked(self, offsets: list[np.ndarray]) -> np.ndarray:
        return np.array(offsets)


def _by_parameter(written: dict[str, str], family: Distribution) -> list[Formula]:
    family.named("formula", written)
    whole = {name: Formula.parse(text) for name, text in written.items() if not str(text).lstrip().startswith("~")}
    responses = list(dict.fromkeys(key_of(formula.response) for formula in whole.values()))
    if len(responses) != 1:
        found = listing(responses) or "none"
        raise FormulaError(
            f"The formulas need one response, as in {{'mu': 'y ~ x', 'sigma': '~ z'}}, but have {found}."
        )
    response = next(iter(whole.values())).response
    return [whole.get(name) or Formula.parse(f"{response} {written.get(name, '~ 1')}") for name in family.parameters]

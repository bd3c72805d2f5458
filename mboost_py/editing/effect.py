"""The summed effect of some terms as forms, and the way back from changed forms to one term."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..data.source import Table
from ..data.values import Value
from ..errors import DataError, nearest
from ..forms.axes import BinAxis
from ..forms.combined import GapGuard, sum_of
from ..forms.form import Form, whole
from ..inspection.rating_axes import RatingBlock
from ..learners.edited import FormLearner
from ..learners.learner import Learner
from ..model.description import Description
from ..model.model import Model
from ..model.predictors import Term
from ..model.term_designs import needed_inputs
from .plain_terms import plainest_term
from .revision import Replacement, own_name


@dataclass(frozen=True, eq=False)
class Effect:
    """The sum of some terms of an `editable` model, all of which read the column `variable`."""

    model: Model
    variable: str
    positions: Sequence[int]

    @cached_property
    def terms(self) -> dict[int, Term]:
        """Those of the terms that contribute."""
        return {j: self.model.predictors.terms[j] for j in self.positions if j in self.model.predictors.terms}

    @cached_property
    def forms(self) -> dict[int, Form]:
        """The sum for each predictor that any of the terms adds to."""
        parts: dict[int, list[Form]] = {}
        for j, term in self.terms.items():
            for k, form in enumerate(term.lowered()):
                if term.updates[k]:
                    parts.setdefault(k, []).append(self._with_gaps_filled(form, j, k))
        return {k: sum_of(own) for k, own in parts.items()}

    @property
    def keys(self) -> tuple[str, ...]:
        """The variables that the terms read, and the column itself."""
        return tuple(dict.fromkeys([*(key for learner in self._learners for key in learner.inputs), self.variable]))

    @property
    def bands(self) -> BinAxis | None:
        """The bands by which `effects_table` lists the column in these terms, if an edit has made any."""
        return RatingBlock(self.model, list(self.terms)).bands(self.variable)

    def centre(self, k: int) -> float:
        """What `explain` subtracts from the sum in predictor k."""
        return float(sum(self.model.training_summary.means[j][k] for j in self.terms))

    def evaluated(self, keys: Collection[str], x: Value) -> dict[str, Value]:
        """Some variables that read the column alone, at these values of it."""
        recipe = self.model.description.recipe
        return recipe.evaluate(keys, Table(len(x), {self.variable: x}, recipe.time_types))

    def training_column(self, purpose: str) -> tuple[Value, np.ndarray]:
        """The column on the training rows of positive weight, and their weights."""
        training = self.model.needs_rows(purpose)
        used = training.weights > 0
        return training.rows.table.columns[self.variable][used], training.weights[used]

    def replacement(self, forms: dict[int, Form], stepwise: bool, banded: Collection[str] = ()) -> Replacement:
        """One term with these forms by predictor, which treats gaps and unseen levels as the old terms did.

        The forms read the column itself in place of the keys in `banded`.
        """

        def now(keys: Sequence[str]) -> tuple[str, ...]:
            return tuple(dict.fromkeys(self.variable if key in banded else key for key in keys))

        learners = self._learners
        learner = FormLearner(
            forms=tuple(forms.values()),
            keys=now(self.keys),
            complete_keys=now(self._complete_keys),
            known={key: tuple(own) for each in learners for key, own in each.levels.items() if key not in banded},
            stepwise=stepwise,
            abstains=any(each.abstains for each in learners),
            is_alone=all(self.model.description.learner(j).stands_alone for j in self.positions),
        )
        term = plainest_term(learner, learners)
        by_predictor = dict(zip(forms, term.updates, strict=True))
        updates = tuple(by_predictor.get(k, []) for k in range(self.model.predictors.count))
        return Replacement(self.positions, self._name, replace(term, updates=updates))

    @property
    def is_stepwise(self) -> bool:
        """Whether all the terms are steps or bins."""
        return all(learner.stepwise or learner.stands_alone for learner in self._learners)

    @property
    def _learners(self) -> list[Learner]:
        return [term.learner for term in self.terms.values()]

    @property
    def _name(self) -> str:
        """A single term keeps its name, unless that names a level. Several are called after their variable."""
        description = self.model.description
        name, *others = (own_name(description, j) for j in self.positions)
        is_joint = len(description.columns(self.positions[0])) > 1
        return name if not others and (is_joint or not name.endswith("]")) else self.variable

    @cached_property
    def _complete_keys(self) -> tuple[str, ...]:
        """The variables at whose gaps the sum has no answer. If gaps are kept, a part of it may have one."""
        each = [needed_inputs(learner) for learner in self._learners]
        if self.model.description.keeps_gaps and len(set(map(frozenset, each))) > 1:
            return ()
        return tuple(dict.fromkeys(key for keys in each for key in keys))

    def _with_gaps_filled(self, form: Form, j: int, k: int) -> Form:
        """The form of one term, with what the model gives at its gaps if the sum must answer there."""
        learner = self.terms[j].learner
        if self._complete_keys or not needed_inputs(learner):
            return form
        at_gap = 0.0 if learner.abstains else float(self.model.training_summary.means[j][k])
        return GapGuard(form, whole(needed_inputs(learner)), at_gap)


def terms_of(description: Description, variable: object) -> tuple[list[int], list[int]]:
    """The positions of the terms that read a column alone, and of those that read it together with others."""
    own: list[int] = []
    joint: list[int] = []
    for j in description.positions:
        if variable in (columns := description.columns(j)):
            (own if len(columns) == 1 else joint).append(j)
    if not (own or joint):
        known = description.columns_of(description.positions)
        named = description.columns(description.names.index(variable)) if variable in description.names else known
        raise ValueError(f"The model has no variable {variable!r}. {nearest(str(variable), named)}")
    return own, joint


def require_one_column(description: Description, variable: str) -> None:
    """Refuse a variable that is a matrix."""
    if variable in description.recipe.widths:
        raise DataError(f"{variable!r} is a matrix, which has no levels, curve or bands. It can only be dropped.")

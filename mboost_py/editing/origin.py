"""What the values of an edit are measured from, and on which scale."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..data.values import Factor, Value
from ..forms.form import Form
from ..inspection.rating_axes import band_labels, value_labels
from ..inspection.references import EffectScale
from .effect import Effect

_ROUNDING = 1e-9  # on the link scale


@dataclass(frozen=True, eq=False)
class Origin:
    """The effect in predictor k that an edit calls 0, or 1 as a ratio: that at a reference, or else the average."""

    effect: Effect
    k: int
    reference: Value | None
    ratio: str | None

    @classmethod
    def of(cls, effect: Effect, k: int, reference: object, scale: str | None) -> "Origin":
        """Check the user's `reference` and `scale`. The former is a value, True, or a mapping by variable."""
        model, name = effect.model, effect.variable
        levels = model.span(name).values
        if reference is False and not (isinstance(levels, Factor) and levels.logical):
            raise ValueError("An edit takes no reference=False. Leave it out to give effects as explain() shows them.")
        given = (
            reference if reference is None or reference is True or isinstance(reference, Mapping) else {name: reference}
        )
        shown = EffectScale.of(model.parameters[k] if model.parameters else model, given, scale, model)
        return cls(effect, k, shown.anchor(name) if given is not None or shown.ratio else None, shown.ratio)

    @property
    def words(self) -> str:
        """The scale and the reference, for the sentence of an edit."""
        against = "the average" if self.reference is None else f"the reference {self._name}"
        return f"{self.ratio or 'link scale'}, against {against}"

    def absolute(self, values: np.ndarray, form: Form) -> np.ndarray:
        """The values that a form must take, so that it shows the user's values."""
        if self.reference is None:
            return values + self.effect.centre(self.k)
        if self.ratio and (values <= 0).any():
            raise ValueError(f"A ratio must be above 0, not {values.min():g}.")
        if not np.isfinite(level := self._at_reference(form)):
            raise ValueError(f"{self.effect.variable!r} has no effect at {self._name}. Choose another reference.")
        return level + (np.log(values) if self.ratio else values)

    def require_unmoved(self, before: Form, after: Form) -> None:
        """Refuse a change at the reference, after which no value would be shown as it was given."""
        if self.reference is not None and abs(self._at_reference(after) - self._at_reference(before)) > _ROUNDING:
            raise ValueError(
                f"The edit changes the effect of {self.effect.variable!r} at {self._name}, which is its reference. "
                f"Give {1 if self.ratio else 0} there, or choose another reference."
            )

    def _at_reference(self, form: Form) -> float:
        assert self.reference is not None
        with np.errstate(all="ignore"):
            return float(np.ravel(form.evaluate(self.effect.evaluated(self.effect.keys, self.reference)))[0])

    @property
    def _name(self) -> str:
        """The reference as `effects_table` names it."""
        assert self.reference is not None
        model, name = self.effect.model, self.effect.variable
        time_type = model.description.recipe.time_types.get(name)
        if bands := self.effect.bands:
            return band_labels(bands.cuts, time_type)[bands.cells({name: self.reference})[0]]
        return value_labels(self.reference, time_type)[0]

"""The tables and panels of a distributional model's parameters, joined."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ..hints import Reference
from ..model.boosted import Fit
from ..model.joint import JointFit
from .grids import POINTS
from .layouts import Bands, effect_panels
from .panel import Panel
from .references import Framing


def parameter_panels(
    fit: JointFit,
    asked: Sequence[int] | None,
    bands: Callable[[Fit], Bands | None],
    named: Sequence[str] = (),
    n: int = POINTS,
    reference: Reference = None,
) -> list[Panel]:
    """Each parameter has a label, and so a scale, of its own."""
    split = fit.description.learners.split(asked or [])
    return [
        replace(panel, label=f"{panel.label.replace('partial effect', 'effect')} on {scale_of(part)}")
        for part, own in zip(fit.parts, split, strict=True)
        for panel in effect_panels(
            Framing.of(part.model, reference, None, fit.model),
            None if asked is None else own,
            bands(part),
            named,
            None,
            n,
        )
    ]


def scale_of(part: Fit) -> str:
    name, link = part.description.response, getattr(part.description.family, "link", "identity")
    return name if link == "identity" else f"{link}({name})"

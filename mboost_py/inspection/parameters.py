"""The tables and panels of a distributional model's parameters, joined."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ..hints import Reference
from ..model.model import Model
from .grids import POINTS
from .layouts import Bands, effect_panels
from .panel import Panel
from .references import EffectScale


def parameter_panels(
    model: Model,
    asked: Sequence[int] | None,
    bands: Callable[[Model], Bands | None],
    named: Sequence[str] = (),
    n: int = POINTS,
    reference: Reference = None,
) -> list[Panel]:
    """The effect panels of all parameters. Each parameter has a label, and so a scale, of its own."""
    split = split_by_parameter(model, asked or [])
    return [
        on_parameter(panel, part)
        for part, own in zip(model.parameters, split, strict=True)
        for panel in effect_panels(
            EffectScale.of(part, reference, None, model),
            None if asked is None else own,
            bands(part),
            named,
            None,
            n,
        )
    ]


def on_parameter(panel: Panel, part: Model) -> Panel:
    """The panel with a label that names the parameter whose model this is."""
    return replace(panel, label=f"{panel.label.replace('partial effect', 'effect')} on {scale_of(part)}")


def split_by_parameter(model: Model, terms: Sequence[int]) -> list[list[int]]:
    """For each parameter, its own among these terms, by their positions in its model."""
    spans = map(model.description.parameter_positions, range(len(model.parameters)))
    return [[j - span.start for j in terms if j in span] for span in spans]


def scale_of(part: Model) -> str:
    """The name of a parameter inside its link, such as "log(sigma)"."""
    name, link = part.description.response, getattr(part.description.family, "link", "identity")
    return name if link == "identity" else f"{link}({name})"

"""lme4's way of writing random effects: (1 | g) and (x | g)."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..data.source import Source
from ..data.values import Factor
from ..formula.parser import parse_expression
from ..formula.terms import Formula, LinearTerms, summands_of
from ..formula.tree import COMPARISONS, Binary, Call, Constant, Name, Node, Unary, unbracketed


def with_random_learners(formula: Formula, source: Source) -> tuple[Formula, list[str] | None]:
    """The formula with corrected learners in their place, and the variables of their fixed slopes.

    Those are None if there is no such term.
    """
    bars, summands = formula.partition(lambda node: is_random(node, source))
    if not bars:
        return formula, None
    slopes: dict[str, Node] = {}
    for bar in bars:
        assert isinstance(bar, Binary)
        left = LinearTerms(replace(formula, summands=list(summands_of(bar.left))), [])
        if any(len(term) > 1 for term in left.terms):
            raise bar.left.place.error("A random slope takes a single variable. Put a product in I().")
        slopes |= left.nodes
        for group in _groups(bar.right, source):
            for by in [""] * left.intercept + [f", by = {node}" for node in left.nodes.values()]:
                summands.append(("+", parse_expression(f"brandom({group}{by}, corrected = TRUE)")))
    written = {str(node) for _, node in summands}
    summands += [("+", node) for node in slopes.values() if written.isdisjoint([str(node), f"bols({node})"])]
    return replace(formula, summands=summands), list(slopes)


def refuse_random_terms(formula: Formula, source: Source, algorithm: str) -> None:
    """Refuse a term such as (1 | g) that has not been turned into learners."""
    for _, node in formula.summands:
        if is_random(node, source):
            raise node.place.error(
                f"A random effect with | is supported by gamboost, but not by {algorithm}. Where learners are "
                "allowed, write brandom(g). For a logical or, write I(a | b)."
            )


def is_random(node: Node, source: Source) -> bool:
    """Whether the term is a random effect such as (1 | g), and no logical or."""
    if not (isinstance(node, Binary) and node.operator in ("|", "||")):
        return False
    return not all(_is_truth(side, source) for side in node.children())


def _is_truth(node: Node, source: Source) -> bool:
    """Whether it is logical, or a column of 0 and 1."""
    match unbracketed(node):
        case Binary(operator="|" | "&") as both:
            return all(_is_truth(side, source) for side in both.children())
        case Binary(operator=operator):
            return operator in (*COMPARISONS, "%in%")
        case Unary(operator="!") | Call(function="is.na") | Constant(value=bool()):
            return True
        case Call(function="I", args=(inner,)):
            return _is_truth(inner, source)
        case Name(id=name) if name in source:
            value = source.read([name]).columns[name]
            return value.logical if isinstance(value, Factor) else bool(np.isin(value[~np.isnan(value)], (0, 1)).all())
    return False


def _groups(node: Node, source: Source) -> Iterator[str]:
    """a/b stands for a, and for b within it."""
    terms = LinearTerms(Formula("", node, list(summands_of(node)), [], []), [])
    for term in terms.terms:
        texts = [str(terms.nodes[key]) for key in term]
        is_factor = term[0] in source and isinstance(source.read([term[0]], verbatim=True).columns[term[0]], Factor)
        is_call = isinstance(terms.nodes[term[0]], Call)
        if len(term) > 1:
            yield f"interaction({', '.join(texts)})"
        else:
            yield texts[0] if is_factor or is_call else f"factor({texts[0]})"

"""What was probably meant by a name or a call that a formula cannot use where it stands."""

from collections.abc import Iterable

from ..data.source import Source
from ..data.values import Factor
from .tree import COMPARISONS, Binary, Call, Constant, Name, Node, unbracketed

LEARNER_NAMES = "bols brandom bbs bspatial bmono bmrf brad buser btree bkernel bsignal".split()  # noqa: SIM905
_WORDS = {"true": "TRUE", "false": "FALSE", "null": "NULL", "none": "NULL", "nan": "NA", "inf": "Inf"}
_SETTINGS_OF_TEXT = ("constraint", "kernel", "type", "constraints")
_SMOOTHS = "s te ti t2 lo nsk rcs lsp pspline pb pbm ps cs pbc cy".split()  # noqa: SIM905
_RANDOM = "frailty frailty.gaussian frailty.gamma random re".split()  # noqa: SIM905
_DEFAULT_BASES = {"pbc": "cc", "cy": "cc", "pbm": "mpi", **dict.fromkeys(_RANDOM, "re")}
# By the names that mgcv and scam have for them in bs =.
_BASES = {
    "re": ("brandom",),
    "mrf": ("bmrf", "bnd = map"),
    "gp": ("brad",),
    "cc": ("bbs", "cyclic = TRUE"),
    "cp": ("bbs", "cyclic = TRUE"),
    "mpi": ("bmono", "constraint = 'increasing'"),
    "mpd": ("bmono", "constraint = 'decreasing'"),
    "cx": ("bmono", "constraint = 'convex'"),
    "cv": ("bmono", "constraint = 'concave'"),
}


def refuse_misplaced(call: Call) -> None:
    """Raise an error with advice if an unknown call is a familiar mistake, such as a learner inside an expression."""
    name, inside = call.function, ", ".join(map(str, call.args))
    if name == "strata":
        raise call.place.error(
            "strata() cannot be used inside this term. Only gamboost and glmboost support an interaction with it, "
            f"and only with a single variable, as in x:{call}. Otherwise write + {call} as a term by itself, and let "
            f"the variable interact with factor({next(iter(call.args), 'g')})."
        )
    if name == "offset":
        raise call.place.error(f"offset() is a term by itself, and cannot be part of another. Write + {call}.")
    if name in LEARNER_NAMES:
        raise call.place.error(
            f"{name}() is a learner, and cannot stand inside an expression or another learner. "
            f"Write {inside or 'its variable'} here, or join learners with %X%."
        )
    if name == "cluster":
        raise call.place.error(f"cluster() is not supported in a formula. Pass the column {inside} as groups=.")
    if name == "tt":
        raise call.place.error("tt() is not supported. For an effect that varies in time, write tv(x).")
    if name == "tv":
        raise call.place.error("tv() is a term by itself, and only gamboost and glmboost with CoxPH() take it.")
    if name in ("as.character", "str"):
        raise call.place.error(f"{name}() is not supported. For labels, write factor({inside}).")
    if name.startswith(("math.", "numpy.")):
        raise call.place.error(f"A formula imports no modules. Write {name.partition('.')[2]}() without the prefix.")
    refuse_foreign_smooth(call)


def meaning_of(name: Name, roots: Iterable[Node], source: Source) -> str | None:
    """Advice on a name that is no column, if it was not meant as one."""
    if name.text in LEARNER_NAMES:
        return f"For the learner, write {name}(x) with its variable."
    if name.text.lower() in _WORDS:
        return f"For the constant, write {_WORDS[name.text.lower()]}."
    prefix, _, rest = name.text.partition(".")
    if prefix and rest in source:
        return f"For the column {rest!r}, leave out '{prefix}.'."
    for node in (part for root in roots for part in root.walk()):
        is_setting = isinstance(node, Call) and any(node.kwargs.get(key) is name for key in _SETTINGS_OF_TEXT)
        if is_setting or (isinstance(node, Binary) and _compares_as_level(node, name, source)):
            return f"For the text, put it in quotes: {name.id!r}."
    return None


def _compares_as_level(node: Binary, name: Name, source: Source) -> bool:
    left = unbracketed(node.left)
    if not (node.operator in (*COMPARISONS, "%in%") and name in node.right.walk()):
        return False
    if not (isinstance(left, Name) and left.id in source):
        return False
    value = source.read([left.id], verbatim=True).columns[left.id]
    return isinstance(value, Factor) and name.id in value.labels


def refuse_foreign_smooth(call: Call) -> None:
    """Refuse a smooth term of another package, such as mgcv's s(), and name the learner to use."""
    if call.function not in (*_SMOOTHS, *_RANDOM):
        return
    advice = f"{call.function}() belongs to another package. In gamboost, write {_learner_for(call)} as a term."
    if call.function in ("nsk", "rcs"):
        advice += " For the columns of a natural spline without a penalty, use ns() with df =."
    raise call.place.error(advice)


def _learner_for(call: Call) -> str:
    takes_several = call.function in ("s", "te", "ti", "t2", "lo")
    given = call.args if takes_several else call.args[:1]
    variables = [str(node) for node in given if not isinstance(node, Constant)] or ["x"]
    by = [f"by = {call.kwargs['by']}"] if "by" in call.kwargs else []
    chosen = call.kwargs.get("bs")
    basis = str(chosen.value) if isinstance(chosen, Constant) else _DEFAULT_BASES.get(call.function, "")
    if basis == "fs" and len(variables) == 2:
        return f"bbs({variables[0]}) %X% brandom({variables[1]})"
    if basis == "re" and len(variables) == 2:
        return f"brandom({variables[0]}, by = {variables[1]}), with the factor first,"
    smooth = {1: "bbs", 2: "bspatial"}.get(len(variables), "brad")
    learner, *settings = _BASES.get(basis, (smooth,))
    return f"{learner}({', '.join([*variables, *by, *settings])})"

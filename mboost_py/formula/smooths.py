"""The smooth terms of R's other packages, and the learners that take their place."""

from .tree import Call, Constant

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

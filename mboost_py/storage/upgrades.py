"""From each version of the format to the next, on plain JSON. A step knows no class, and once released stays."""

import re
from collections.abc import Callable
from typing import Any

Json = Any

_VALUE_TAGS = ("float", "tuple", "dict", "array", "shared", "env", "family")


def upgraded(content: Json, version: int) -> Json:
    for step in _STEPS[version - 1 :]:
        content = step(content)
    return content


def _rewritten(node: Json, rewrite: Callable[[str, Json], Json]) -> Json:
    """The node with rewrite(tag, fields) in the place of each record. The innermost records are rewritten first."""
    if isinstance(node, list):
        return [_rewritten(item, rewrite) for item in node]
    if not isinstance(node, dict):
        return node
    ((tag, content),) = node.items()
    if tag in _VALUE_TAGS:
        return {tag: _rewritten(content, rewrite)}
    return rewrite(tag, {field: _rewritten(value, rewrite) for field, value in content.items()})


def _to_version_2(content: Json) -> Json:
    """Records get names of their own, a model's description stands apart from its path, and no list is a record."""
    content = {part: _rewritten(node, _record_in_2) for part, node in content.items()}
    ((kind, old),) = content["fit"].items()
    settings = dict(content["rows"]["saved-rows"].pop("settings")["dict"]) if content["rows"] else {}
    if content["rows"]:
        content["rows"]["saved-rows"]["resample"] = None
    if old.get("saved-baseline"):
        old["saved-baseline"]["baseline"]["ends"] = None
    for entry in old["recipe"]["recipe"]["learned"]["dict"]:
        entry[1] = _learned(*entry)
    content["fit"] = {kind: _ada_fit(old) if kind == "ada-fit" else _fit(old, settings)}
    return content


def _record_in_2(tag: str, content: Json) -> Json:
    name = re.sub("(?<=[a-z])(?=[A-Z])", "-", tag).lower()
    added: Json = {
        "columns": {"fills": {"dict": []}},
        "column": {"fill": {"float": "nan"}},
        "span": {"median": None},
    }.get(name, {})
    return {name: {field.replace("_", "-"): value for field, value in content.items()} | added}


def _fit(old: Json, settings: Json) -> Json:
    """Only a file with rows had the settings that a refit needs."""
    if old["algorithm"] == "likboost":
        unused = {"penalties": None, "criterion": dict(old["settings"]["dict"])["Criterion"], "standardize": True}
        method = {"likelihood": {"nu": old["nu"], **unused, **settings}}
    else:
        method = {"gradient": {"nu": old["nu"], "start": None, **settings}}
    kept = "algorithm formula response levels family recipe learners nobs dropped offset strata block matrix-columns"
    description = {field: old[field] for field in kept.split()} | {"method": method, "notes": old["settings"]}
    description |= {"statuses": None, "keeps-gaps": False}
    stand_ins = {field: old[f"saved-{field}"] for field in ("spans", "baseline", "covariance", "dependence")}
    return {
        "description": {"description": description},
        "path": old["path"],
        "df": old["df"],
        "stand-ins": {"stand-ins": stand_ins | {"means": {"dict": []}, "dispersion": None}},
    }


def _ada_fit(old: Json) -> Json:
    nothing: Json = {"tuple": []}
    no_means = {"array": ["<f8", [0], "C", 0]}
    description = {field: old[field] for field in ("formula", "response", "levels", "family", "recipe", "nobs")}
    description |= {
        "algorithm": "adaboost",
        "method": {"voting": {"nu": old["nu"], "max-depth": old["max-depth"]}},
        "learners": old["columns"],
        "dropped": old["dropped"],
        "offset": {"offset": {"keys": nothing, "constant": 0.0, "must-be-given": False}},
        "strata": nothing,
        "block": {
            "columns": {"names": nothing, "parts": nothing, "means": no_means, "constant": None, "fills": {"dict": []}}
        },
        "matrix-columns": None,
        "notes": {"dict": []},
        "statuses": None,
        "keeps-gaps": False,
    }
    return {"description": {"description": description}, "path": old["path"]}


def _learned(call: str, value: Json) -> Json:
    records = {
        "scale center standardize": "rescaling shift scale",
        "poly": "polynomials mean constant recurrence",
        "FP": "fractional-powers shift scale powers",
        "cut": "intervals edges labels right include-lowest ordered",
        "factor as.factor ordered as.ordered": "labelling levels labels ordered declared",
        "bs": "b-splines knots degree include-intercept",
        "cr cc": "cubic-splines knots constraints",
    }
    function, bracket, _ = call.partition("(")
    for functions, record in records.items():
        if bracket and function in functions.split() and isinstance(value, list):
            name, *fields = record.split()
            return {name: dict(zip(fields, value, strict=True))}
    return value


def _to_version_3(content: Json) -> Json:
    """The four kinds of fit become one model, and each new field gets the value that stands for what version 2 did.

    likboost's covariance is dropped.
    """
    if content["rows"]:
        (fit,) = content["fit"].values()
        (description,) = fit["description"].values()
        is_unscaled = description["method"].keys() & {"likelihood", "voting"}
        content["rows"]["saved-rows"] |= {"unit": 1.0 if is_unscaled else None, "as-in-r": True}
    content = {part: _rewritten(node, _record_in_3) for part, node in content.items()}
    ((kind, fit),) = content.pop("fit").items()
    return content | {"model": _average(fit) if kind == "auto-fit" else _steps(kind, fit)}


def _steps(kind: str, fit: Json) -> Json:
    if kind == "ada-fit":
        description = fit["description"]["description"]
        description["learners"] = {"voting-trees": {"columns": description["learners"], "others": {"tuple": []}}}
        empty: Json = {"dict": []}
        fit["stand-ins"] = {
            "stand-ins": {"spans": empty, "baseline": None, "dependence": empty, "means": empty, "dispersion": None}
        }
    history = {"history": {"record": fit["path"], "df": fit.get("df")}}
    return {"steps": {"description": fit["description"], "history": history, "training-summary": fit["stand-ins"]}}


def _average(fit: Json) -> Json:
    """autoboost's report becomes lines for the summary."""
    report = fit["report"]["report"]
    losses = [float(loss["float"] if isinstance(loss, dict) else loss) for loss in report["risk"]["tuple"]]
    stages = zip(["constant", "curves", "pairs"], losses, strict=False)
    fit["description"]["description"]["notes"]["dict"] += [
        ["Model", f"the average of {report['folds']} fits, each without some of the rows; {report['sweeps']} sweeps"],
        ["Held-out loss", ", ".join(f"{loss:.5g} ({stage})" for stage, loss in stages)],
    ]
    model = {field: fit[field] for field in ("description", "start", "updates", "nuisance")}
    model |= {
        "reduction": report["reductions"],
        "frequency": report["frequencies"],
        "history": None,
        "edits": {"tuple": []},
    }
    return {"model": model | {"training-summary": fit["stand-ins"], "held-out-loss": losses[-1]}}


def _record_in_3(tag: str, content: Json) -> Json:
    if tag == "stand-ins":
        content = {field: value for field, value in content.items() if field != "covariance"}
    tag, content = _family_in_3(tag, content)
    if tag == "corrected":  # it has become a kind of penalty
        linear = content["linear"]["linear"]
        penalty = linear["penalty"]["penalty"] | {"fixed": content["fixed"]}
        return {"linear": linear | {"penalty": {"orthogonal-penalty": penalty}}}
    return {tag: content | _NEW_IN_3.get(tag, {})}


def _family_in_3(tag: str, content: Json) -> tuple[str, Json]:
    """A family's record without the arguments that were removed. Any other record stays as it is."""
    if tag == "prop-odds" and content["nuirange"] != {"tuple": [-0.5, -1]}:  # it chose the first thresholds
        return "early-prop-odds", {"ends": content["nuirange"]}
    if tag in ("prop-odds", "rcg"):
        return tag, {}
    if tag.endswith("-lss") or tag in ("zaga", "bccg", "bct"):  # the method's record has the stabilization too
        return tag, {field: value for field, value in content.items() if field != "stabilization"}
    if content.get("nuirange") == {"tuple": [0, 100]}:  # the default, which nobody chose
        content = {"nuirange": None}
    return "early-hurdle" if tag == "hurdle" else tag, content


_NEW_IN_3: Json = {  # by record
    "description": {"curves-end": False, "tuning": None},
    "numbers": {"origin": None},
    "modifier": {"origin": 0.0},
    "recipe": {"headers": {"dict": []}},
    "joint-description": {"curves-end": False, "tuning": None},
}


def _to_version_4(content: Json) -> Json:
    """A Cox model says which rule for ties it was fitted with, and records get their new fields."""
    (saved,) = content["model"].values()
    (description,) = saved["description"].values()
    if "cox-ph" in description["family"]:
        description["family"] = {"cox-ph": {"ties": "efron" if "likelihood" in description["method"] else "breslow"}}
    sentences = saved["edits"]["tuple"] if "edits" in saved else []  # format 3 has no other record of banding
    bandings = (re.fullmatch(r"(.+?) was (banded at .+|made one band)\.", each, re.DOTALL) for each in sentences)
    description["banded"] = {"tuple": [match[1] for match in bandings if match]}
    return {part: _rewritten(node, _record_in_4) for part, node in content.items()}


def _record_in_4(tag: str, content: Json) -> Json:
    return {tag: content | _NEW_IN_4.get(tag, {})}


_NEW_IN_4: Json = {  # by record
    "description": {"argument-columns": {"dict": []}},
    "joint-description": {"argument-columns": {"dict": []}},
    "recipe": {"calendar": {"dict": []}},
    "saved-rows": {"time": None},
}


_STEPS = [_to_version_2, _to_version_3, _to_version_4]

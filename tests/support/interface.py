"""The public interface as a listing of names and parameters, and the changes to it that would break a program.

`python -m support.interface`, run in tests/, adds new names and parameters to the recorded listing. It refuses to
record a break.
"""

import ast
import inspect
import sys
from functools import partial
from pathlib import Path
from typing import NamedTuple

import mboost_py as mb
from mboost_py import estimators
from support.recorded import ignoring_boost_warnings

RECORDED = Path(__file__).parents[1] / "interface.txt"
HEADER = """\
# The released interface. Lines may gain parameters with defaults, and new lines may come; nothing else may change.
# Written by `python -m support.interface`. In a formula, `...` is a default that depends on the other arguments.
"""
# Their parameters belong to scikit-learn, and change with it.
FROM_SKLEARN = ("get_params", "set_params", "score", "set_fit_request", "set_score_request", "get_metadata_routing")


def _formula_language():
    """The only private imports: no public name lists what a formula may call. Follow these tables if they move."""
    from mboost_py.formula.evaluate import CONSTANTS
    from mboost_py.formula.functions import FUNCTIONS
    from mboost_py.formula.transforms import TRANSFORMS
    from mboost_py.learners.registry import LEARNERS, OPERATORS
    from mboost_py.learners.settings import UNSET

    transforms = {  # the weights come from the fit, and not from the formula
        name: partial(transform.learn, None) if transform.is_weighted else transform.learn
        for name, transform in TRANSFORMS.items()
    }
    return LEARNERS | transforms | FUNCTIONS, [*OPERATORS, *CONSTANTS], UNSET


def listing():
    """Each public name with its parameters in brackets, or with "" if it is not called."""
    found = {"__version__": ""} if hasattr(mb, "__version__") else {}
    examples = _examples()
    for prefix, module in (("", mb), ("datasets.", mb.datasets), ("estimators.", estimators)):
        for name in module.__all__:
            found |= _entries(prefix + name, getattr(module, name))
    for name, example in examples.items():
        found |= {f"{name}.{member}": _member(example, member) for member in _members(example)}
    for name in ("fit", "predict"):
        found[f"BaseLearner.{name}"] = parameters(getattr(mb.BaseLearner, name))
    for name in ("BoostResult", "AdaBoostResult", "StabselResult"):
        summary = examples[name].summary()
        found |= {f"{name}.summary.{form}": _member(summary, form) for form in ("as_text", "as_html", "as_latex")}
    functions, words, unset = _formula_language()
    found |= {f"formula {name}": parameters(function, unset) for name, function in functions.items()}
    return found | {f"formula word {word}": "" for word in words}


def _entries(name, value):
    if inspect.isclass(value) and issubclass(value, Exception):
        bases = [base.__name__ for base in (ValueError, UserWarning) if issubclass(value, base)]
        return {name: ""} | {f"{name} is a {base}": "" for base in bases}
    if inspect.ismodule(value) or name.endswith(
        ("Result", "View", "Evaluation", "Comparison", "Inference")
    ):  # the constructors of results are private
        return {name: ""}
    return {name: parameters(value)}


def _examples():
    """Instances, because an attribute need not show on its class."""
    data = mb.datasets.load("bodyfat")[["DEXfat", "age", "hipcirc", "waistcirc", "kneebreadth"]]
    x, y = data.drop(columns="DEXfat"), data["DEXfat"]
    with ignoring_boost_warnings():
        model = mb.glmboost("DEXfat ~ .", data, mstop=20)
        results = (
            model,
            mb.adaboost("I(DEXfat > 30) ~ age", data, mstop=2),
            model.aic(),
            mb.infer(model, "age"),
            mb.evaluate(model, 2, n_jobs=1),
            mb.autoboost("DEXfat ~ age", data),
            cyclic := mb.glmboostLSS("DEXfat ~ age", data, method="cyclic", mstop=2),
            cyclic.parameter("mu"),
            mb.cvrisk(cyclic, 2, max_mstop=1, n_jobs=1),
            mb.cvrisk(model, mb.cv(model, B=2), n_jobs=1),
            mb.stabsel(model, q=2, cutoff=0.9, B=2, assumption="none", n_jobs=1),
            mb.confint(model, B=3, B_mstop=0, n_jobs=1),
        )
        fitted = (
            estimators.BoostRegressor(method="glmboost", mstop=2).fit(x, y),
            estimators.BoostClassifier(method="glmboost", mstop=2).fit(x, y > 30),
        )
    named = {type(result).__name__: result for result in results}
    return named | {f"estimators.{type(estimator).__name__}": estimator for estimator in fitted}


def _members(example):
    # An estimator's settings are attributes too, but its constructor lists them already.
    settings = example.get_params() if hasattr(example, "get_params") else ()
    return [name for name in dir(example) if (name[0] != "_" or name == "__getitem__") and name not in settings]


def _member(example, name):
    value = getattr(example, name)
    return parameters(value) if inspect.ismethod(value) and name not in FROM_SKLEARN else ""


class _Unset:
    def __repr__(self):
        return "..."


def parameters(function, unset=inspect.Parameter.empty):
    bare = []
    for parameter in inspect.signature(function).parameters.values():
        hidden = parameter.default is unset and unset is not parameter.empty
        bare.append(parameter.replace(annotation=parameter.empty, default=_Unset() if hidden else parameter.default))
    return str(inspect.Signature(bare))


def read(text):
    lines = [line.partition("(") for line in text.splitlines() if line and not line.startswith("#")]
    return {name: bracket + rest for name, bracket, rest in lines}


class _Parameter(NamedTuple):
    name: str
    position: int | None
    by_name: bool
    default: str | None


def _parsed(text):
    """The single parameters, and which of * and ** collect the rest."""
    given = ast.parse(f"def function{text}: pass").body[0].args
    positional = [*given.posonlyargs, *given.args]
    defaults = [None] * (len(positional) - len(given.defaults)) + given.defaults + given.kw_defaults
    single = [
        _Parameter(
            node.arg,
            position if node in positional else None,
            node not in given.posonlyargs,
            default and ast.unparse(default),
        )
        for position, (node, default) in enumerate(zip(positional + given.kwonlyargs, defaults, strict=True))
    ]
    return single, {stars for stars, node in (("*", given.vararg), ("**", given.kwarg)) if node}


def _changes(before, after):
    if not before or not after:
        if before != after:
            yield "can no longer be called" if before else "must now be called"
        return
    (old, old_stars), (new, new_stars) = _parsed(before), _parsed(after)
    for stars in sorted(old_stars - new_stars):
        yield f"lost {stars}"
    for was in old:
        same = [now for now in new if (now.name == was.name if was.by_name else now.position == was.position)]
        if not same:
            yield f"lost {was.name}"
            continue
        now = same[0]
        new.remove(now)
        if was.position is not None and now.position != was.position:
            yield f"moved {was.name}"
        if was.by_name and not now.by_name:
            yield f"no longer takes {was.name} by name"
        if was.default is not None and now.default != was.default:
            yield f"changed the default of {was.name}"
    for added in new:
        if added.default is None:
            yield f"requires {added.name}"
        elif added.position is not None and "*" in old_stars:
            yield f"put {added.name} before *"


def breaks(recorded, present):
    found = [f"{name} is gone" for name in recorded if name not in present]
    for name in filter(present.__contains__, recorded):
        found += [f"{name} {change}" for change in _changes(recorded[name], present[name])]
    return found


if __name__ == "__main__":
    present = listing()
    if RECORDED.exists() and (found := breaks(read(RECORDED.read_text()), present)):
        sys.exit("\n".join(found))
    RECORDED.write_text(HEADER + "".join(f"{name}{present[name]}\n" for name in sorted(present)))

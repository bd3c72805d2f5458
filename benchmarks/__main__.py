"""Run groups of benchmarks, or single ones, by name. With no name, run all; that takes about an hour."""

import argparse
import os
import warnings

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"  # before NumPy loads

import mboost_py as mb  # noqa: E402

from . import (
    against_python,
    against_r,
    automatic,
    cliffs,
    comparison,
    contrasts,
    distributional,
    export,
    inference,
    inference_families,
    judging,
    partitions,
    rivals,
    scale,
    selection,
    series,
    survival,
    vocabulary,
)  # noqa: E402
from .measure import Skipped  # noqa: E402

GROUPS = {
    "rivals": rivals.RIVALS,
    "r": against_r.SPEED,
    "variants": against_r.GENERALITY,
    "python": against_python.PEERS,
    "scale": scale.SCALE,
    "cliffs": cliffs.CLIFFS,
    "distributional": distributional.DISTRIBUTIONAL,
    "automatic": automatic.AUTOMATIC,
    "series": series.SERIES,
    "judging": judging.JUDGING,
    "inference": inference.INFERENCE | inference_families.FAMILIES | contrasts.CONTRASTS | comparison.COMPARISON,
    "survival": survival.SURVIVAL,
    "partitions": partitions.PARTITIONS,
    "export": export.EXPORT,
    "vocabulary": vocabulary.VOCABULARY,
    "simulations": selection.SIMULATIONS,
}
ALL = {name: job for group in GROUPS.values() for name, job in group.items()}

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", help=f"groups: {', '.join(GROUPS)}; single: {'; '.join(ALL)}")
names = [name for given in parser.parse_args().names or GROUPS for name in GROUPS.get(given, [given])]
if unknown := [name for name in names if name not in ALL]:
    parser.error(f"there is no benchmark {unknown[0]!r}")

warnings.simplefilter("ignore", mb.BoostWarning)  # the numbers of steps are fixed, not tuned
for name in names:
    try:
        print(f"{name}: {ALL[name]()}", flush=True)
    except Skipped as reason:
        print(f"{name}: skipped, since {reason}", flush=True)

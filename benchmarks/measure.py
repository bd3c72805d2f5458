"""Timing in this process, in a fresh one, and in R."""

import importlib
import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

R_SECONDS, R_BYTES = 400, 6e9


class Skipped(Exception):
    """A peer is not installed, or did not finish."""


def optional(module):
    try:
        return importlib.import_module(module)
    except ImportError:
        raise Skipped(f"{module} is not installed") from None


def timed(job, repeats=3):
    """The median CPU seconds of some runs, after one that compiles; and the job's result."""
    result, seconds = job(), []
    for _ in range(repeats):
        began = time.process_time()
        job()
        seconds.append(time.process_time() - began)
    return statistics.median(seconds), result


def in_new_process(code, **environment):
    """The CPU seconds and the peak of resident MB of a script, and the JSON that it prints, if any."""
    script = f"{code}\nimport resource; print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"
    command = ["sh", "-c", '"$@"; exit', "sh", sys.executable, "-c", script]  # our own child would inherit our peak
    root = Path(__file__).parents[1]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=root, env=os.environ | environment) as child:
        printed, (_, status, usage) = child.stdout.read(), os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"This script failed:\n{code}")
    answer, _, peak = printed.strip().rpartition(b"\n")
    return (
        usage.ru_utime + usage.ru_stime,
        int(peak) / (1e6 if sys.platform == "darwin" else 1e3),
        json.loads(answer or "null"),
    )


def in_r(expression, data, folds=None, package="mboost", before="", after="value"):
    """The CPU seconds and the value of an expression, which sees the frame `d` and the matrix `folds`.

    `before` runs first and `after` gives the number that is returned. Neither is timed.
    """
    if not shutil.which("Rscript"):
        raise Skipped("R is not installed")
    script = f"""
        if (!suppressMessages(require({package}, quietly = TRUE))) quit(status = 3)
        d <- read.csv("d.csv", stringsAsFactors = TRUE)
        folds <- if (file.exists("folds.txt")) unname(as.matrix(read.table("folds.txt")))
        suppressWarnings({{ {before} }})
        used <- system.time(value <- suppressWarnings({{ {expression} }}))
        cat("\\n", used[["user.self"]] + used[["sys.self"]], format({after}, digits = 15))
    """
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(f"{folder}/d.csv", index=False)
        if folds is not None:
            np.savetxt(f"{folder}/folds.txt", folds)
        Path(folder, "job.R").write_text(script)
        try:
            done = subprocess.run(
                ["Rscript", "job.R"],
                cwd=folder,
                capture_output=True,
                text=True,
                timeout=R_SECONDS,
                preexec_fn=_cap_memory,
            )
        except subprocess.TimeoutExpired:
            raise Skipped(f"R did not finish in {R_SECONDS} s") from None
    if done.returncode:
        raise Skipped(
            f"R lacks {package}" if done.returncode == 3 else f"R failed: {' '.join(done.stderr.split())[:200]}"
        )
    return tuple(map(float, done.stdout.split()[-2:]))


def _cap_memory():
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (int(R_BYTES),) * 2)

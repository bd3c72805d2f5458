"""Run vignettes, and write each one's page with its real output and figures.

A vignette is a plain script. A line `# %% [markdown]` begins prose, written as comments, and `# %%` begins code.
"""

import argparse
import contextlib
import io
import re
import warnings
from pathlib import Path

import matplotlib.pyplot as plt

import mboost_py as mb

HERE = Path(__file__).parent
NAMES = sorted(script.stem for script in HERE.glob("*.py") if script.stem != "build")


def cells(name):
    """Whether each is prose, and its text."""
    _, *parts = re.split(r"^# %%( \[markdown\])?\n", (HERE / f"{name}.py").read_text(encoding="utf-8"), flags=re.M)
    for prose, text in zip(parts[::2], parts[1::2], strict=True):
        yield bool(prose), (re.sub(r"^# ?", "", text, flags=re.M) if prose else text).strip()


def build(name, folder):
    """Returns all that the vignette printed."""
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    page, printed, figures, variables = [], [], 0, {}
    for prose, text in cells(name):
        if prose:
            page.append(text)
            continue
        page.append(f"```python\n{text}\n```")
        if output := _output(text.removesuffix("plt.show()"), variables):
            page.append(f"```text\n{output}\n```")
            printed.append(output)
        for number in plt.get_fignums():
            figures += 1
            plt.figure(number).savefig(folder / (file := f"figures/{name}-{figures}.png"), dpi=90)
            page.append(f"![Figure {figures}]({file})")
        plt.close("all")
    page.append(f"*`make vignettes` writes this page from [{name}.py]({name}.py).*")
    (folder / f"{name}.md").write_text("\n\n".join(page) + "\n", encoding="utf-8")
    return "\n\n".join(printed)


def _output(code, variables):
    with contextlib.redirect_stdout(io.StringIO()) as printed, warnings.catch_warnings():
        warnings.simplefilter("always", mb.BoostWarning)
        warnings.showwarning = lambda message, category, *where: print(f"{category.__name__}: {message}")
        exec(code, variables)
    return "\n".join(line.rstrip() for line in printed.getvalue().rstrip().splitlines())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=NAMES, help=f"by default all: {', '.join(NAMES)}")
    options = parser.parse_args()
    plt.switch_backend("agg")
    for name in options.names:
        print(build(name, HERE), f"\nThe page with the figures is {HERE / name}.md\n", sep="\n")

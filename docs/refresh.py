"""Run the examples of the manual's pages, and write their real output and figures into them.

What an example prints goes into a `text` block after it. If an image follows, it becomes the example's last figure.
"""

import argparse
import contextlib
import io
import re
import sys
import tempfile
import types
from pathlib import Path

import matplotlib.pyplot as plt

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(
    r"^```python\n(?P<code>.*?)^```\n(?:\n```text\n.*?^```\n)?(?P<image>\n!\[[^\]]*\]\((?P<file>[^)]+)\)\n)?",
    re.MULTILINE | re.DOTALL,
)


def refreshed(page, saves_figures=True):
    """The text of a page with the output of its examples. They run in order, in an empty folder."""
    module = sys.modules["page"] = types.ModuleType("page")  # so that a page's classes can be pickled

    def with_output(example):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(compile(example["code"], page.name, "exec"), vars(module))
        if example["image"]:
            assert plt.get_fignums(), f"The example before {example['file']} draws nothing."
            if saves_figures:
                plt.gcf().savefig(page.parent / example["file"], dpi=90)
        plt.close("all")
        output = "\n".join(line.rstrip() for line in printed.getvalue().rstrip().splitlines())
        shown = f"\n```text\n{output}\n```\n" if output else ""
        return f"```python\n{example['code']}```\n{shown}{example['image'] or ''}"

    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        return EXAMPLE.sub(with_output, page.read_text(encoding="utf-8"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", type=Path, default=PAGES, help="by default all")
    plt.switch_backend("agg")
    for page in parser.parse_args().pages:
        page.write_text(refreshed(page.resolve()), encoding="utf-8")

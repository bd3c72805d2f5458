"""Users' text, written so that LaTeX and spreadsheets take it for text."""

import re

_LATEX = str.maketrans(
    {symbol: "\\" + symbol for symbol in "#$%&_{}"}
    | {symbol: "{" + symbol + "}" for symbol in "[]*"}  # at the start of a row they would belong to the \\ before
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "|": r"\textbar{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
    }
)
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def for_latex(text: str) -> str:
    """The text with LaTeX's special characters escaped."""
    return text.translate(_LATEX)


def for_spreadsheet(text: str) -> str:
    """The text, with an apostrophe before it if a spreadsheet would run it as a formula.

    Quotes alone do not prevent that.
    """
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text)
    return "'" + text if is_formula else text

"""statsmodels' summary tables, with cells that stay text in HTML and LaTeX."""

import html
import textwrap
from collections.abc import Callable, Sequence

import pandas as pd
from statsmodels.iolib import summary
from statsmodels.iolib.table import SimpleTable

_LATEX = {symbol: "\\" + symbol for symbol in "#$%&_{}"} | {"[": "{[}", "]": "{]}", "*": "{*}", "\n": " "}
_LATEX |= {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}"}
_TEXT_FORMAT = {"table_dec_above": "=", "table_dec_below": "=", "header_dec_below": "-", "colsep": "  "}


class Summary(summary.Summary):
    """Prints as text, shows as HTML in a notebook, and has as_text(), as_html() and as_latex()."""

    def __init__(self, title: str, facts: dict[str, str], table: pd.DataFrame, notes: Sequence[str] = ()) -> None:
        super().__init__()
        self._title, self._facts, self._table, self._notes = title, facts, table, notes
        self.tables = self._build(str)
        self.extra_txt = "\n".join(textwrap.fill(note, 78) for note in notes) or None

    def __repr__(self) -> str:
        return self.as_text()

    def as_text(self) -> str:
        return "\n".join([*(table.as_text() for table in self.tables), *filter(None, [self.extra_txt])])

    def as_html(self) -> str:
        notes = (f"<p>{html.escape(note)}</p>" for note in self._notes)
        return "\n".join([*(table.as_html() for table in self._build(html.escape)), *notes])

    def as_latex(self) -> str:
        tables = (table.as_latex_tabular(replacements={}) for table in self._build(_latex))
        return "\n\n".join([*tables, *map(_latex, self._notes)])

    def _build(self, escape: Callable[[str], str]) -> list[SimpleTable]:
        rows = [
            [escape(name + ":") if number == 0 else "", escape(line)]
            for name, value in self._facts.items()
            for number, line in enumerate(textwrap.wrap(value, 62, max_lines=6, placeholder=" ..."))
        ]
        layout = {"data_aligns": "l", "data_fmts": ["%s"]}
        text = _TEXT_FORMAT | layout | {"table_dec_below": None}
        tables = [SimpleTable(rows, title=escape(self._title), txt_fmt=text, ltx_fmt=layout, html_fmt=layout)]
        if len(self._table):
            cells = [[escape(_cell(value)) for value in row] for row in self._table.itertuples(index=False)]
            headers, stubs = ([escape(str(name)) for name in axis] for axis in (self._table.columns, self._table.index))
            tables.append(
                SimpleTable(cells, headers, stubs, txt_fmt=_TEXT_FORMAT | {"data_aligns": "r", "header_align": "r"})
            )
        return tables


def _cell(value: object) -> str:
    return "" if pd.isna(value) else f"{value:.4g}" if isinstance(value, float) else str(value)


def _latex(text: str) -> str:
    return text.translate(str.maketrans(_LATEX))

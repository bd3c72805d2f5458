"""statsmodels' summary tables, with cells that stay text in HTML, LaTeX and CSV."""

import csv
import html
import io
import textwrap
from collections.abc import Callable, Sequence

import pandas as pd
from statsmodels.iolib import summary
from statsmodels.iolib.table import SimpleTable

from .escapes import for_latex, for_spreadsheet

_TEXT_FORMAT = {"table_dec_above": "=", "table_dec_below": "=", "header_dec_below": "-", "colsep": "  "}


class Summary(summary.Summary):
    """A summary of facts, a table and notes.

    It prints as text, shows as HTML in a notebook, and has as_text(), as_html(), as_latex() and as_csv().
    """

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

    def as_csv(self) -> str:
        """The title and the facts, the table, and the notes, with an empty line between them."""
        rows = [[self._title], *([name + ":", value] for name, value in self._facts.items())]
        if len(self._table):
            rows += [[], ["", *map(str, self._table.columns)]]
            rows += [[str(name), *map(_cell, values)] for name, *values in self._table.itertuples()]
        if self._notes:
            rows += [[], *([note] for note in self._notes)]
        text = io.StringIO()
        # Every cell is quoted, since some spreadsheets split at semicolons and tabs too.
        writer = csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n")
        writer.writerows(map(for_spreadsheet, row) for row in rows)
        return text.getvalue()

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
    if pd.isna(value):
        return ""
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _latex(text: str) -> str:
    return for_latex(text).replace("\n", " ")

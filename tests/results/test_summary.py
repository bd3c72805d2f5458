import re

import pytest

from support import as_in_r


def test_a_row_has_df_frequency_share_and_coefficient(data):
    model = as_in_r.glmboost("event ~ x1 + x10", data, family="binomial")
    text = str(model.summary())
    for fact in ("event ~ x1 + x10", "event = yes", "90 used, 0 dropped", "mstop = 100"):
        assert fact in text
    cells = re.search(r"^x10 (.*)$", text, re.MULTILINE)[1].split()
    assert all(re.fullmatch(r"\d\.\d{3}", cell) for cell in cells[1:3])
    row = model.varimp().loc["x10"]
    assert list(map(float, cells)) == pytest.approx([1, row.frequency, row.share, model.coef()["x10"]], abs=1e-3)


def test_only_selected_terms_are_listed(additive):
    for model in (additive[0], additive[1], additive):
        lines = str(model.summary()).splitlines()
        assert [term for term in model.terms if any(line.startswith(term) for line in lines)] == model.selected


@pytest.mark.parametrize("function", [as_in_r.gamboost, as_in_r.glmboost])
def test_names_stay_text(data, function):
    name = "<b>5%_&$"
    summary = function("y ~ .", data[["y", "x10"]].rename(columns={"x10": name})).summary()
    assert name in summary.as_text()
    assert "&lt;b&gt;5%_&amp;$" in summary.as_html()
    assert r"\textless{}b\textgreater{}5\%\_\&\$" in summary.as_latex()
    assert (summary._repr_html_(), summary._repr_latex_()) == (summary.as_html(), summary.as_latex())


@pytest.mark.parametrize(("mandatory", "own"), [(None, []), ("w", ["Intercept"])])
def test_each_intercept_names_its_term(data, mandatory, own):
    model = as_in_r.gamboost("y ~ bols(x1) + bols(x10)" + " + bols(w)" * len(own), data, mandatory=mandatory)
    rows = dict(re.findall(r"^ *(Intercept(?: of \S+)?) +(\S+)$", str(model.summary()), re.MULTILINE))
    assert list(rows) == [*own, "Intercept of bols(x1)", "Intercept of bols(x10)"]
    assert list(map(float, rows.values())) == pytest.approx(model.coef()[:, "Intercept"].tolist(), rel=1e-3)

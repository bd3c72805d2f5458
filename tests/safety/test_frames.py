"""A table gives the same model however it was loaded, and a wrongly read one gets its likely cause."""

import io
from itertools import cycle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.text import Text
from numpy.testing import assert_allclose

import mboost_py as mb
from support import as_in_r
from support.recorded import ignoring_boost_warnings

TABLE = mb.datasets.load("birthwt")[["bwt", "age", "lwt", "race"]].assign(
    lwt=lambda d: (d.lwt / 2.2).round(1).mask(d.index == 4),
    age=lambda d: d.age.astype("Int64").mask(d.index == 9),
    race=lambda d: d.race.mask(d.index == 11),
    young=lambda d: d.age < 20,
)
TEXT = TABLE.to_csv(index=False)


def read(text=TEXT, **options):
    return pd.read_csv(io.StringIO(text), **options)


LOADERS = {
    "nullable": lambda: read(dtype_backend="numpy_nullable"),
    "arrow": lambda: read(dtype_backend="pyarrow"),
    "objects": lambda: read().astype(object),
    "categories": lambda: read(dtype={"race": "category"}),
    "polars": lambda: pl.read_csv(TEXT.encode()),
    "polars categories": lambda: pl.read_csv(TEXT.encode(), schema_overrides={"race": pl.Categorical}),
    "mapping": lambda: read().to_dict("list"),
    "shuffled index": lambda: read().set_axis(np.random.default_rng(0).permutation(189)),
    "duplicated index": lambda: read().set_axis(np.arange(189) % 3),
    "text index": lambda: read().rename(index="row {}".format),
    "unused columns": lambda: read().assign(gaps=np.nan, lists=[[1]] * 189, far=np.inf, note="n/a"),
}


# All methods read a frame by the same code, so beside gamboost they take turns.
OTHER_METHODS = cycle([as_in_r.glmboost, as_in_r.likboost, as_in_r.blackboost, as_in_r.adaboost])


@pytest.mark.parametrize(
    ("loader", "method"), [(loader, method) for loader in LOADERS for method in (as_in_r.gamboost, next(OTHER_METHODS))]
)
def test_every_way_to_load_it_gives_the_same_model(loader, method, tmp_path):
    formula, data = (
        f"{'bwt > 3000' if method is as_in_r.adaboost else 'bwt'} ~ age + lwt + race + young",
        LOADERS[loader](),
    )
    with ignoring_boost_warnings():
        got, want = (method(formula, d, mstop=20) for d in (data, read()))
        assert got.terms == want.terms
        assert_allclose(got.risk, want.risk, rtol=1e-12)
        assert_allclose(mb.cvrisk(got, "kfold").risk, mb.cvrisk(want, "kfold").risk, rtol=1e-12)
    got.save(tmp_path / "model", data=True)
    for model, rows in ((mb.load(tmp_path / "model"), read()), (want, data)):
        assert_allclose(model.predict(rows, "link"), want.predict(read(), "link"), rtol=1e-12)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (lambda: read(TABLE.to_csv(index=False, sep=";")), "sep=';'"),
        (lambda: read(TABLE.to_csv(index=False, sep="\t")), r"sep='\\t'"),
        (lambda: read(TABLE.to_csv(index=False, sep=";", decimal=","), sep=";"), "decimal=','"),
        (lambda: read("Births in 1986,,,,\n" + TEXT), "title row"),
        (lambda: read("Births in 1986\n" + TEXT), "title row"),
        (lambda: read(header=None), "header"),
        (lambda: read(TEXT.replace("lwt", " lwt ")), "' lwt '.*spaces or letter case"),
        (lambda: read(TEXT.replace("bwt", "BWT")), "'BWT'.*spaces or letter case"),
        (lambda: read(TABLE.to_csv(index=False, na_rep="ask")), "na_values"),
    ],
)
def test_a_wrongly_read_table_gets_its_cause(data, cause):
    with ignoring_boost_warnings():
        model = as_in_r.gamboost("age ~ bwt + lwt", read())
        for use in (lambda: as_in_r.gamboost("age ~ bwt + lwt", data()), lambda: model.predict(data())):
            with pytest.raises(ValueError, match=cause):
                use()


@pytest.mark.parametrize("spelling", ["White", "white ", "white.", "\uff57hite"])
def test_a_level_in_another_spelling_is_pointed_out(spelling):
    other = read(TEXT.replace("white", spelling, 3)).dropna()
    with pytest.warns(mb.BoostWarning, match="differ only in spaces or letter case"):
        as_in_r.glmboost("bwt ~ race", other)


@pytest.mark.parametrize("spelling", ["white.", "\uff57hite"])
def test_a_new_label_in_another_spelling_gets_a_hint(spelling):
    with pytest.raises(mb.DataError, match="Did you mean 'white'"):
        as_in_r.glmboost("bwt ~ race", read().dropna()).predict({"race": [spelling]})


def test_names_and_levels_stay_text_in_the_results_of_selection():
    data = read(TEXT.replace("white", "{}")).dropna().rename(columns={"age": "<b>", "lwt": "$x^$", "race": "a_b%"})
    model = as_in_r.glmboost("bwt ~ .", data)
    stable, intervals = (
        mb.stabsel(model, q=4, cutoff=1, assumption="none", max_mstop=999),
        mb.confint(model, B=5, B_mstop=0),
    )
    assert "&lt;b&gt;" in stable.summary().as_html() and "<b>" not in stable.summary().as_html()
    assert all(text in stable.summary().as_latex() for text in (r"a\_b\%", r"\$x", r"\{\}"))
    for figure in (stable.plot(), stable.plot_path(), intervals.plot(), model.plot_effects("$x^$", ci=intervals)):
        figure.canvas.draw()  # as mathematics, the name would be an error
        plt.close(figure)
    assert r"\$x^\$" in [text.get_text() for text in figure.findobj(Text)]

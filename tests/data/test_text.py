"""A table as people save it gives the result of the clean one, or an error that names the column and the cause."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import mboost_py as mb
from mboost_py.estimators import BoostRegressor
from support import as_in_r

pytestmark = pytest.mark.filterwarnings("ignore::mboost_py.BoostWarning")

N, RNG = 90, np.random.default_rng(0)
MARKERS = ["", " ", "?", "-", "--", ".", "n/a", " NA ", "NaN", "NULL", "#N/A", "None", "missing"]
CLEAN = pd.DataFrame({name: RNG.uniform(1, 3, N) for name in "xwo"})
CLEAN["day"] = pd.Timestamp("2021-01-03") + pd.to_timedelta(RNG.integers(0, 400, N), "D")
CLEAN["g"], CLEAN["e"] = RNG.choice(["None", "-", "Some"], N), RNG.integers(0, 2, N)
CLEAN["y"] = np.exp(CLEAN.x + CLEAN.day.dt.month / 6 + (CLEAN.g == "-") + RNG.normal(0, 0.2, N)) / 20
SAVED = CLEAN.astype(str).astype(object)
for k, marker in enumerate(MARKERS):
    column = ["x", "day", "y", "w", "o", "e"][k % 6]
    CLEAN[column], SAVED.loc[k, column] = CLEAN[column].mask(CLEAN.index == k), marker

FITS = {
    "gamboost": lambda d: as_in_r.gamboost(
        "y ~ bbs(x) + day + g", d, weights="w", offset="o", mstop=20, na_action="omit"
    ),
    "glmboost": lambda d: as_in_r.glmboost(
        "log(y) ~ log(x) + day + g + offset(o)", d, weights=d["w"], na_action="omit"
    ),
    "likboost": lambda d: as_in_r.likboost("y ~ x + day", d, mstop=10),
    "blackboost": lambda d: as_in_r.blackboost("y ~ x + day", d, mstop=5, na_action="keep"),
    "adaboost": lambda d: as_in_r.adaboost("e ~ x + day", d, mstop=5),
    "gamboostLSS": lambda d: as_in_r.gamboostLSS("y ~ x + day", d, mstop=10),
    "autoboost": lambda d: mb.autoboost("y ~ x + day + g", d, interactions=0),
    "survival": lambda d: as_in_r.glmboost("Surv(y, e) ~ x + day", d, family="coxph", mstop=10),
}


def link(model, data):
    return model.predict(data, "response" if isinstance(model, mb.AdaBoostResult) else "link")


@pytest.mark.parametrize("fit", FITS.values(), ids=FITS)
def test_text_with_markers_gives_the_clean_model(fit, tmp_path):
    clean = fit(CLEAN)
    fit(SAVED).save(tmp_path / "model")
    saved, expected = mb.load(tmp_path / "model"), link(clean, CLEAN)
    for model, data in ((saved, SAVED), (saved, CLEAN), (clean, SAVED)):
        assert_allclose(link(model, data), expected)
    for row in (0, 1, 20):
        assert_allclose(link(saved, SAVED.iloc[row]), expected.iloc[[row]])
    assert_allclose(clean.score(SAVED), clean.score(CLEAN))


@pytest.mark.parametrize(
    "data", [SAVED.astype("string"), SAVED.astype(pd.ArrowDtype(pa.string())), pl.DataFrame(SAVED.to_dict("list"))]
)
def test_every_type_of_text(data):
    assert_allclose(FITS["gamboost"](data).predict(data), FITS["gamboost"](CLEAN).predict(CLEAN))


def test_an_estimator_reads_text():
    clean, saved = (BoostRegressor("x + day").fit(d[20:], d.y[20:]).predict(d[20:]) for d in (CLEAN, SAVED))
    assert_allclose(saved, clean)


def test_all_partitions_are_read_alike():
    """The first has nothing but a marker in x, and only the last shows that c holds codes."""
    codes = [*["1", "2"] * 40, *["03"] * 10]
    saved = dd.from_pandas(SAVED.assign(c=codes), 1).repartition(divisions=[0, 1, 40, N - 1])
    clean = CLEAN.assign(c=pd.Categorical(codes))
    model, twin = (as_in_r.glmboost("y ~ x + day + c", d, weights="w", mstop=20) for d in (saved, clean))
    assert_allclose(model.predict(saved).compute(), twin.predict(clean))
    assert_allclose(model.score(saved, weights="w")["loss"], twin.score(clean, weights="w")["loss"])
    with pytest.raises(mb.DataError, match="'x'.*decimal"):
        as_in_r.glmboost("y ~ x", saved.assign(x=saved.x.str.replace(".", ",")))


def test_offsets_of_time_are_instants():
    moments = pd.Series(pd.date_range("2021-03-01", periods=N, freq="17h", tz="Europe/Berlin"))
    text = moments.map(pd.Timestamp.isoformat)
    model, twin = (as_in_r.glmboost("y ~ t", CLEAN.assign(t=t)) for t in (text, moments))
    assert_allclose(model.predict({"t": moments}), twin.predict({"t": text}))


K = np.arange(N) % 30
DAYS = pd.Series(pd.Timestamp("2021-01-01") + pd.to_timedelta(K, "D"))
AMBIGUOUS = [
    ([f"{k},5" for k in range(N)], "decimal"),
    (["?"] * 60 + [f"{k},5" for k in range(30)], "decimal"),
    ([f"{k + 1},000" for k in K], "thousands"),
    ([f"${k}" for k in K], "signs"),
    ([f"{k} %" for k in K], "signs"),
    ([f"{k} kg" for k in range(N)], "unit"),
    (["12 kg", *map(str, K[1:])], "'12 kg'"),
    (["<5", *map(str, K[1:])], "limits"),
    (["0", "1", "3+"] * 30, "limits"),
    ([f"{k}:30" for k in K], "times"),
    *((DAYS.dt.strftime(form), "dates") for form in ("%d/%m/%Y", "%d.%m.%y", "%d %b %Y", "%B %d, %Y", "%d-%b-%y")),
    (["soon", *DAYS.astype(str)[1:]], "'soon'"),
    (["2021-01-01T08:00Z", *DAYS.astype(str)[1:]], "time zone"),
]


@pytest.mark.parametrize(("cells", "cause"), AMBIGUOUS)
def test_ambiguous_text_is_refused(cells, cause):
    data = CLEAN.assign(v=cells)
    for fit, formula in ((mb.autoboost, "y ~ ."), (mb.autoboost, "v ~ x"), (as_in_r.gamboost, "y ~ bols(x, by = v)")):
        with pytest.raises(mb.DataError, match=f"'v'.*{cause}"):
            fit(formula, data)


@pytest.mark.parametrize(
    ("cells", "term"),
    [
        *((["1", "1.0", "?"], term) for term in ("factor(v)", "C(v)", "brandom(v, df = 2)", "(1 | v)")),
        (["1", "?"], "I(v == '?')"),
        (["01234", "1234", "-"], "v"),
        (["<50", "50+"], "v"),
        (["36 months", "60 months"], "v"),
        ([*map(str, range(1000, 1030)), *(f"PC {k}" for k in range(15))], "v"),
    ],
)
def test_labels_stay_labels(cells, term):
    data = pd.DataFrame({"v": cells * 8, "y": np.tile(np.arange(len(cells)), 8) + RNG.normal(0, 0.01, 8 * len(cells))})
    model = as_in_r.gamboost(f"y ~ {term}", data, nu=1)  # a factor of many levels is shrunk, and learns slowly
    assert (np.diff(model.predict({"v": cells})) > 0.5).all()


@pytest.mark.parametrize("name", ["gamboost", "glmboost", "autoboost"])
def test_a_label_is_matched_without_its_spaces_and_case(name):
    model = FITS[name](CLEAN)
    assert_allclose(model.predict(CLEAN.assign(g=" " + CLEAN.g.str.upper())), model.predict(CLEAN))


def test_a_label_that_two_levels_fit_is_refused():
    model = as_in_r.glmboost("y ~ g", CLEAN.assign(g=["ab", "AB"] * 45))
    with pytest.raises(mb.DataError, match="'Ab' may be any of 'AB', 'ab'"):
        model.predict({"g": ["Ab"]})


def test_autoboost_raises_at_an_unseen_level_only_if_asked():
    model, new = FITS["autoboost"](CLEAN), CLEAN.assign(g="mars")
    for method in (model.predict, model.score, model.explain):
        assert_allclose(method(new), method(new, unseen="zero"))
        with pytest.raises(mb.DataError, match="mars"):
            method(new, unseen="raise")


@pytest.mark.parametrize("tick", [0.0, "x"])
@pytest.mark.parametrize(
    ("fit", "terms"),
    [
        *((fit, ".") for fit in (as_in_r.gamboost, as_in_r.glmboost, as_in_r.likboost, as_in_r.blackboost)),
        (as_in_r.gamboost, "bols(`a box`)"),
        (as_in_r.gamboost, ". + is.na(`a box`)"),
    ],
)
def test_a_ticked_box_is_a_predictor(fit, terms, tick, tmp_path):
    data = pd.DataFrame({"a box": [tick, None, None] * 30, "y": [3, 0, 0] * 30 + RNG.normal(0, 0.1, N)})
    fit(f"y ~ {terms}", data, na_action="keep").save(tmp_path / "model")
    assert_allclose(mb.load(tmp_path / "model").predict(data[:2]), [3, 0], atol=0.2)


def test_a_ticked_box_gives_a_class():
    data = pd.DataFrame({"box": [1, None, None] * 30, "y": list("abb") * 30})
    assert as_in_r.adaboost("y ~ box", data, na_action="keep").predict(data[:2]).tolist() == ["a", "b"]

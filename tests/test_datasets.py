import json
import runpy
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mboost_py import datasets

DATA = Path(__file__).parents[1] / "data"
FACTORS = json.loads((DATA / "factors.json").read_text())
SHAPES = {
    "airquality": (153, 6),
    "biochemists": (915, 6),
    "birthwt": (189, 10),
    "bodyfat": (71, 10),
    "chicago": (5698, 2),
    "chickweight": (578, 4),
    "columbus": (49, 8),
    "columbus_laplacian": (49, 49),
    "gagurine": (314, 2),
    "gbsg2": (686, 10),
    "insurance": (64, 5),
    "iris": (150, 5),
    "mammoexp": (412, 6),
    "mcycle": (133, 2),
    "menarche": (25, 3),
    "mgus2": (1384, 8),
    "orthodont": (108, 4),
    "quakes": (1000, 5),
    "quine": (146, 5),
    "veteran": (137, 8),
    "wpbc": (198, 34),
}
MISSING = {"airquality": {"Ozone": 37, "Solar.R": 7}, "wpbc": {"pnodes": 4}}
MISSING["mgus2"] = {"hgb": 13, "creat": 30, "mspike": 11}


def test_names_lists_every_data_set_in_order():
    assert datasets.names() == sorted(SHAPES)


@pytest.mark.parametrize("name", SHAPES)
def test_shape_and_missing_values(name):
    frame = datasets.load(name)
    missing = frame.isna().sum()
    assert frame.shape == SHAPES[name]
    assert missing[missing > 0].to_dict() == MISSING.get(name, {})


@pytest.mark.parametrize("name", SHAPES)
def test_columns_are_numbers_dates_or_the_declared_factors(name):
    frame = datasets.load(name)
    found = {
        column: {"levels": list(values.cat.categories), "ordered": values.cat.ordered}
        for column, values in frame.select_dtypes(exclude=["number", "datetime"]).items()
    }
    assert found == FACTORS.get(name, {})


def test_levels_that_look_like_numbers_stay_text():
    assert datasets.load("insurance")["District"].iloc[0] == "1"


def test_laplacian_is_labelled_by_district_on_both_axes():
    laplacian = datasets.load("columbus_laplacian")
    districts = list(datasets.load("columbus")["district"].cat.categories)
    assert list(laplacian.index) == list(laplacian.columns) == districts
    np.testing.assert_array_equal(laplacian, laplacian.T)
    np.testing.assert_array_equal(laplacian.sum(axis=1), 0)


def test_changing_a_frame_does_not_reach_the_next_load():
    frame = datasets.load("bodyfat")
    frame.loc[0, "age"] = -1
    assert datasets.load("bodyfat").loc[0, "age"] == 57


@pytest.mark.parametrize(("name", "nearest"), [("bodyfta", "bodyfat"), ("GBSG2", "gbsg2")])
def test_misspelt_name_suggests_the_nearest(name, nearest):
    with pytest.raises(ValueError, match=f"Did you mean '{nearest}'"):
        datasets.load(name)


@pytest.mark.parametrize("name", ["zzz", "", "factors", "../data/iris", None])
def test_unknown_name_lists_the_valid_ones(name):
    with pytest.raises(ValueError, match="The data sets are: airquality, biochemists"):
        datasets.load(name)


def test_loads_from_the_layout_of_a_wheel(tmp_path):
    shutil.copytree(DATA, tmp_path / "mboost_py" / "_datasets")
    installed = runpy.run_path(shutil.copy(datasets.__file__, tmp_path / "mboost_py"))
    pd.testing.assert_frame_equal(installed["load"]("gbsg2"), datasets.load("gbsg2"))


@pytest.mark.parametrize("name", datasets.names())
def test_origin_and_licence_are_documented(name):
    assert f"| `{name}` |" in (DATA / "README.md").read_text()


def test_the_package_declares_the_licences_of_its_data_and_ships_their_texts():
    root = Path(__file__).parents[1]
    project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
    rows = [line for line in (root / "data/README.md").read_text().splitlines() if line.startswith("| `")]
    in_spdx = {
        "GPL-2": "GPL-2.0-only",
        "MIT": "MIT",
        "GPL-3": "GPL-3.0-only",
        "GPL-2 or later": "GPL-2.0-or-later",
        "LGPL-2 or later": "LGPL-2.0-or-later",
        "GPL-2 or GPL-3": "(GPL-2.0-only OR GPL-3.0-only)",
    }
    assert set(project["license"].split(" AND ")) == {
        "BSD-3-Clause",
        *(in_spdx[row.split("|")[-2].strip()] for row in rows),
    }
    texts = "".join(file.read_text() for pattern in project["license-files"] for file in root.glob(pattern))
    assert "Version 2, June 1991" in texts and "Version 3, 29 June 2007" in texts

"""Whatever happens to a file, or while it is written, ends in a whole model or in a clear error."""

import contextlib
import json
import os
import pickle
import re
import zipfile
from functools import cache

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import mboost_py as mb
from mboost_py import limits
from mboost_py.storage import archive
from support import saved
from support.learners import frame
from support.recorded import ignoring_boost_warnings

DATA, fitted = frame(), cache(saved.fitted)
seeded = settings(
    derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


@pytest.fixture
def path(tmp_path):
    fitted("columns").save(tmp_path / "model.mboost")
    return tmp_path / "model.mboost"


def rezipped(path, change, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path) as file:
        members = {name: file.read(name) for name in file.namelist()}
    with zipfile.ZipFile(path, "w", compression) as file:
        for name, content in members.items():
            file.writestr(name, change(name, content))


@pytest.mark.parametrize("step", ["zipfile.ZipFile.writestr", "os.fsync", "os.replace"])
@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError])
def test_a_failed_save_leaves_the_earlier_file_and_nothing_else(path, monkeypatch, step, failure):
    def fail(*args, **kwargs):
        raise failure

    before, model = path.read_bytes(), fitted("adaboost")
    with monkeypatch.context() as patch, pytest.raises(failure):
        patch.setattr(step, fail)
        model.save(path)
    assert path.read_bytes() == before and os.listdir(path.parent) == [path.name]


@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n", pickle.dumps(print), b"PK\x05\x06" + bytes(18)])
def test_a_foreign_file(path, content):
    path.write_bytes(content)
    with pytest.raises(mb.DataError, match="not a model that mboost_py saved"):
        mb.load(path)


def test_a_newer_file(path):
    rezipped(path, lambda name, content: re.sub(rb'"version": \d+', b'"version": 99', content))
    with pytest.raises(mb.DataError, match="version 99.*Upgrade"):
        mb.load(path)


@pytest.mark.parametrize("member", ["model.json", "arrays.bin"])
def test_an_edit_inside_the_archive(path, member):
    rezipped(path, lambda name, content: content[:-2] + b"  " if name == member else content)
    with pytest.raises(mb.DataError, match="checksum"):
        mb.load(path)


def test_a_file_that_unpacks_past_the_limit(path, monkeypatch):
    monkeypatch.setattr(limits, "FILE_TEXT", 1_000_000)
    rezipped(path, lambda name, content: content + b" " * limits.FILE_TEXT * (name == "model.json"))
    with pytest.raises(mb.DataError, match="over the limit"):
        mb.load(path)
    monkeypatch.setattr(limits, "FILE_ARRAYS", 100)
    with pytest.raises(mb.DataError, match="over the limit"):
        fitted("columns").save(path)


@pytest.mark.parametrize(
    "code", ["__import__('os').getcwd()", "np.load(v)", "v.__class__", "lambda: v", "[i for i in v]", "eval(v)"]
)
def test_code_in_a_file_is_a_formula_error(path, code):
    text, arrays, _ = archive.read(path)
    archive.write(path, text.replace(b'"log(v)"', json.dumps(code).encode()), arrays)
    with pytest.raises(mb.FormulaError):
        mb.load(path)


@settings(seeded, max_examples=300)
@given(st.floats(0, 1), st.integers(0, 40) | st.just(10**6), st.binary(max_size=6))
def test_damaged_bytes(path, where, removed, added):
    whole, other = path.read_bytes(), path.with_suffix(".damaged")
    at = int(where * len(whole))
    other.write_bytes(whole[:at] + added + whole[at + removed :])
    with contextlib.suppress(mb.DataError):
        assert_array_equal(mb.load(other).predict(DATA), fitted("columns").predict(DATA))


def places(node):
    for key, child in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        yield node, key
        yield from places(child)


@pytest.mark.parametrize("name", ["learners", "likboost", "coxboost", "blackboost", "adaboost", "sparse"])
def test_a_forged_description_gives_a_model_or_an_error(name, path):
    """The checksums are right, so only the checks of the structure stand between it and compiled code."""
    fitted(name).save(path, data=True)
    whole, rng, refused = path.read_bytes(), np.random.default_rng(0), 0
    values = [
        None,
        True,
        -1,
        0,
        3,
        8,
        10**12,
        0.5,
        "x",
        [],
        {},
        {"tuple": []},
        {"float": "nan"},
        {"array": ["<f8", [3], "C", 0]},
    ]

    def forge(content):
        node, key = (found := list(places(content)))[rng.integers(len(found))]
        node[key] = values[rng.integers(len(values))]

    for _ in range(60):
        path.write_bytes(whole)
        saved.rewritten(path, forge)
        try:
            model = saved.reopened(path, name)
        except (mb.DataError, mb.FormulaError):
            refused += 1
            continue
        with contextlib.suppress(mb.DataError, mb.FormulaError), ignoring_boost_warnings():
            assert len(saved.predictions(model, name, DATA)) == len(DATA)
    assert refused > 30

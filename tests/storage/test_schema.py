"""The schema, apart from any file."""

import dataclasses

import pytest

from mboost_py.families import BUILT_IN
from mboost_py.storage import schema, upgrades


@pytest.mark.parametrize("name", schema.RECORDS)
def test_a_record_names_each_field_of_its_class_once(name):
    record = schema.RECORDS[name]
    saved = [field for field in record.fields.split() if field != "-"]
    assert len(record.fields.split()) == len(dataclasses.fields(record.kind))
    assert len(set(saved)) == len(saved)
    assert name not in ("float", "tuple", "dict", "array", "shared", "env", "family")


def test_every_family_has_a_record():
    assert set(BUILT_IN) <= {record.kind for record in schema.RECORDS.values()}


def test_there_is_a_step_to_every_version():
    assert len(upgrades._STEPS) == schema.VERSION - 1

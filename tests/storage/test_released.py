"""The files of every release open, and answer as the models did before they were saved."""

import json

import matplotlib.pyplot as plt
import pytest
from numpy.testing import assert_allclose

from mboost_py.errors import DataError
from mboost_py.families.abilities import ShiftInvariant
from support import answers, released, saved
from support.recorded import ignoring_boost_warnings

FOLDERS = sorted(folder for folder in saved.RELEASED.iterdir() if folder.is_dir())
FILES = sorted(saved.RELEASED.glob("*/*.mboost"))
OLDEST = {file.stem: file for file in reversed(FILES)}
READ, REFITTED = 1e-9, 1e-8  # a refit solves systems and searches for nuisance parameters anew
REMOVED_ARGUMENTS = [  # of PropOdds and of RCG, which their summaries no longer show
    "nuirange=(-0.4, -0.9), offrange=(-4.0, 4.0)",
    "nuirange=(0.1, 0.5), offrange=(-4.0, 4.0)",
]


def name_of(file):
    return file.stem.removesuffix("+data")


@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_the_files_of_every_release_answer_as_their_models_did(file):
    name, model = name_of(file), released.reopened(file)
    new = released.new_rows(file.parent, name)
    text = (file.parent / "expected" / f"{name}.json").read_text()
    if file.stem == "Cindex-weighted":
        text = text.replace(", ipcw=<60 values>", "")  # a value per row, which only data=True saves
    for removed in REMOVED_ARGUMENTS:
        text = text.replace(removed, "")
    if name != "coxboost" and int(file.parent.name) < 4:
        text = text.replace("CoxPH()", "CoxPH(ties='breslow')")  # the rule that they were fitted with
    text = text.replace(  # the same figures in other words, up to the end of the line
        "each owed under 3.0% of the fall in risk in a", "each with under 3.0% of the reduction in risk in"
    )
    expected = json.loads(text)
    if isinstance(getattr(model, "family", None), ShiftInvariant):
        expected["summary"].pop("Start", None)  # it has no meaning there, and is no longer shown
    for effect in expected.get("effects", {}).values():
        effect.pop("se", None)  # likboost's did not cover, and was removed
    assert expected.keys() >= answers.required_of(model)
    with ignoring_boost_warnings():
        for question, want in expected.items():
            needs_rows = question in answers.WITH_ROWS or (question == "reference curves" and name.startswith("lss"))
            if needs_rows and file.stem == name:
                continue
            if question == "effects" and file.stem == "adaboost":  # of deep trees, which are averaged over the rows
                with pytest.raises(DataError, match="partial dependence needs the training rows"):
                    answers.QUESTIONS[question](model, new)
                continue
            got = answers.plain(answers.QUESTIONS[question](model, new))
            answers.assert_same(got, want, REFITTED if needs_rows else READ, question)
        if file.stem != name and name in saved.VARIANTS:
            return  # these all have the same rows, and their twins without rows are summarised and drawn
        formula = model.formula["mu"] if isinstance(model.formula, dict) else model.formula
        assert " ".join(formula.split())[:20] in answers.summary_text(model)
        if file == OLDEST[file.stem]:  # which has passed through every upgrade that its later copies have
            plt.close(model.plot())


def test_the_first_files_predict_their_training_rows_as_recorded_with_them():
    folder = saved.RELEASED / "1"
    rows = released.rows_of(folder / "rows.csv")[:4]
    for name, want in json.loads((folder / "predictions.json").read_text()).items():
        for file in (folder / f"{name}.mboost", folder / f"{name}+data.mboost"):
            got = saved.predictions(released.reopened(file), name, rows)
            assert_allclose(got, want, rtol=1e-11, atol=1e-13, err_msg=file.name)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_folder_has_both_files_of_each_model_in_its_own_version(folder):
    names = [file.stem for file in folder.glob("expected/*.json")]
    files = list(folder.glob("*.mboost"))
    assert {file.stem for file in files} == {name + ending for name in names for ending in ("", "+data")}
    assert {str(released.version_of(file)) for file in files} == {folder.name}


def test_every_model_has_files_and_the_present_version_has_some():
    folder = saved.RELEASED / str(released.present_version())
    missing = released.MODELS.keys() - set(map(name_of, FILES))
    assert folder in FOLDERS and not missing, f"Run `python -m support.released {folder.name}` in tests/."

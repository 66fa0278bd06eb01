from datetime import date
from zipfile import ZipFile

import numpy as np
import polars as pl
import pytest

from paritywatch.readers import read_table
from tests.readers.files import DEPRESJON, zipped

BY_HAND = [
    ("condition_1", date(2003, 5, 7), "male", "35-39", 1, 2, pytest.approx(8**0.5), 0.5),
    ("condition_1", date(2003, 5, 8), "male", "35-39", 1, 2, pytest.approx(2**0.5), 0),
    ("control_1", date(2003, 3, 18), "female", None, 0, 3, pytest.approx(27**0.5), 2 / 3),
]


def tally(days):
    return days.height, days["label"].sum(), dict(days["gender"].value_counts().rows())


def test_psykose_gives_its_owners_687_feature_rows(real_data):
    days = read_table(real_data / "psykose.zip").frame
    with ZipFile(real_data / "psykose.zip") as archive:
        theirs = pl.read_csv(archive.read("psykose/schizophrenia-features.csv"))
    theirs = theirs.drop("class_str").sort("userid", "f.mean", "f.sd")
    ours = days.drop("day", "gender", "age").sort("subject", "activity_mean", "activity_sd")
    assert ours[:, :2].rows() == theirs[:, :2].rows()
    np.testing.assert_allclose(ours[:, 2:].to_numpy(), theirs[:, 2:].to_numpy(), rtol=1e-12)
    assert tally(days) == (687, 285, {"female": 39, "male": 246, None: 402})


def test_depresjon_gives_the_days_that_the_paper_counts(real_data):
    days = read_table(real_data / "depresjon.zip").frame
    assert tally(days) == (693, 291, {"female": 383, "male": 310})


@pytest.mark.parametrize("folder", ["", "./", "data/", "Downloads/dépression (1)/", "data\\"])
def test_any_wrapping_folder_gives_the_same_days(read, folder):
    entries = {folder + name: content for name, content in DEPRESJON.items()}
    litter = {f"__MACOSX/{folder}scores.csv": b"\0\5", f"{folder}.DS_Store": b"\0"}
    assert read(zipped(entries | litter)).frame.rows() == BY_HAND


def test_files_that_were_saved_again_by_a_spreadsheet_give_the_same_days(read):
    resaved = {
        "scores.csv": "Number;Days;Gender;Age\r\nCondition_1;2;2,0;35-39\r\ncontrol_1;1;1,0;\r\n",
        "control/control_1.csv": "date;activity\n18.03.2003;0\n18.03.2003;0\n18.03.2003;9\n",
    }
    assert read(zipped(DEPRESJON | resaved)).frame.rows() == BY_HAND


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("scores.csv", "control_1", "control_2", "no 'control_2.csv'"),
        ("scores.csv", "control_1", "condition_1", "as an earlier row does"),
        ("scores.csv", "control_1", "../control_1", "not like condition_1"),
        ("scores.csv", "_1,2,2", "_1,4,2", "There are 3 dates, where this person's `days` is 4"),
        ("scores.csv", "_1,2,2", "_1,1.5,2", "not a number of days"),
        ("scores.csv", "_1,2,2", "_1,2,3", "not a gender code"),
        ("control/control_1.csv", ",9", ",NA", "In 'control/control_1.csv': Column 'activity'"),
        ("control/control_1.csv", "18,9", "32,9", "'2003-03-32' at line 4"),
    ],
)
def test_a_fault_is_refused_by_file_and_line(refusal, name, old, new, cause):
    assert cause in refusal(zipped(DEPRESJON | {name: DEPRESJON[name].replace(old, new)}))


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        (DEPRESJON | {"scores.csv": None}, "no 'scores.csv' or 'days.csv'"),
        (DEPRESJON | {"days.csv": "id,days\n"}, "Send each set on its own"),
        (DEPRESJON | {"old/control_1.csv": "date,activity\n"}, "Keep one of them"),
    ],
)
def test_an_archive_that_is_not_one_whole_set_is_refused(refusal, entries, cause):
    assert cause in refusal(zipped(entries))

"""A stored run notices any change to its table, and holds no absolute path."""

import json
import ntpath
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from dgps import FromData
from simulation_infrastructure import InputError, compare, load, run
from simulation_infrastructure.cli import main
from simulation_infrastructure.common import paths
from simulation_infrastructure.storage import manifest

QUICK = {"target": "y", "folds": 2, "metrics": "auc", "workers": 1, "quiet": True}
BY_NAME = make_pipeline(ColumnTransformer([("one", "passthrough", ["a"])]), LogisticRegression())
RANDOM = np.random.default_rng(0)
ILL = np.arange(60) % 4 == 0
TABLE = pd.DataFrame(
    {
        "a": RANDOM.normal(size=60).round(2) + ILL,
        "b": RANDOM.normal(size=60).round(2),
        "ward": RANDOM.choice(["east", "west"], 60),
        "y": np.where(ILL, "ill", "well"),
    }
)
UNLABELLED = TABLE.head(3).assign(y=None)
CHANGED = {
    "column names": TABLE.rename(columns={"a": "b", "b": "a"}),
    "category names": TABLE.replace({"east": "north"}),
    "class labels": TABLE.replace({"ill": "sick"}),
    "row positions": pd.concat([UNLABELLED, TABLE], ignore_index=True),
}


def store(table, folder):
    return compare(table, [BY_NAME], out=folder / "run", **QUICK)


def saved(table, file):
    file.parent.mkdir(exist_ok=True)
    table.to_csv(file, index=False)
    return file


def store_as_format_2(table, folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(manifest, "stored_table", lambda table, folder: table._specification())
        store(table, folder)


@pytest.mark.parametrize("is_file", [True, False])
@pytest.mark.parametrize("detail", CHANGED)
def test_a_table_with_the_same_numbers_is_refused(tmp_path, detail, is_file):
    def given(table):
        return saved(table, tmp_path / "t.csv") if is_file else table

    store(given(TABLE), tmp_path)
    with pytest.raises(InputError, match=f"the table's {detail} have changed"):
        store(given(CHANGED[detail]), tmp_path)


def test_a_refusal_quotes_only_what_differs_in_the_tables_description(tmp_path):
    store(TABLE, tmp_path)
    with pytest.raises(InputError) as refusal:
        store(TABLE.assign(b=TABLE.b.mask(TABLE.index == 1)), tmp_path)
    changed = "no longer says [Missing values: none] and now says [Missing values: 1, in 1 column]"
    assert str(refusal.value).count(changed) == 1
    assert "Class ratio" not in str(refusal.value)


def test_a_refusal_names_the_argument_that_changed_inside_a_pipeline(tmp_path):
    compare(TABLE, {"P": make_pipeline(LogisticRegression(C=2.0))}, out=tmp_path, **QUICK)
    with pytest.raises(InputError, match=r"steps: logisticregression: C was 2\.0 and is now 3\.0"):
        compare(TABLE, {"P": make_pipeline(LogisticRegression(C=3.0))}, out=tmp_path, **QUICK)


def test_the_table_of_a_simulation_is_checked_too(tmp_path):
    options = {"replicates": 1, "workers": 1, "quiet": True, "out": tmp_path}
    run(FromData(TABLE), "LR", **options)
    with pytest.raises(InputError, match="column names"):
        run(FromData(CHANGED["column names"]), "LR", **options)


def test_unlabelled_rows_at_the_end_change_nothing(tmp_path):
    before = store(TABLE, tmp_path).predictions()
    assert store(pd.concat([TABLE, UNLABELLED]), tmp_path).predictions().equals(before)


@pytest.mark.parametrize(
    ("detail", "message"),
    [("column names", "renamed"), ("class labels", "labels"), ("row positions", "positions")],
)
def test_an_earlier_folder_is_checked_against_what_it_holds(tmp_path, detail, message):
    store_as_format_2(TABLE, tmp_path)
    with pytest.raises(InputError, match=message):
        store(CHANGED[detail], tmp_path)


def test_an_earlier_folder_resumes_and_is_then_fully_protected(tmp_path):
    store_as_format_2(file := saved(TABLE, tmp_path / "t.csv"), tmp_path)
    before = load(tmp_path / "run").rows()
    assert store(file, tmp_path).rows().equals(before)
    assert tmp_path.name not in (tmp_path / "run" / "manifest.json").read_text()
    with pytest.raises(InputError, match="category names"):
        store(saved(CHANGED["category names"], file), tmp_path)


def test_blocks_notice_another_table_under_a_restored_manifest(tmp_path):
    store(TABLE, tmp_path)
    content = json.loads((file := tmp_path / "run" / "manifest.json").read_text())
    del content["scenarios"][0]["spec"]["params"]["dataset"]["details"]
    file.write_text(json.dumps(content))
    with pytest.raises(InputError, match="category names"):
        store(CHANGED["category names"], tmp_path)


def test_no_absolute_path_is_stored_and_replay_finds_the_moved_tables(tmp_path, capsys):
    home = tmp_path / "private"
    first, second = (saved(TABLE, home / "t.csv"), saved(TABLE, home / "more" / "t.csv"))
    test = saved(TABLE.assign(b=0.5), home / "later.csv")
    (study := home / "s.toml").write_text('[[algorithms]]\ntype = "LR"\n')
    words = [first, second, f"--test={test}", "--study", study, "--out", home / "run"]
    assert main(["compare", *map(str, words), "--workers", "1", "--quiet"]) == 0
    assert "private" not in (home / "run" / "manifest.json").read_text()
    moved = Path(shutil.move(home, tmp_path / "moved"))
    replay = ["replay", str(moved / "run"), "--scenario", "more/t.csv", "--replicate", "0"]
    assert main(replay) == 0
    assert "gives the stored numbers" in capsys.readouterr().err
    saved(CHANGED["column names"], moved / "more" / "t.csv")
    main(replay)
    assert "the table t has been edited" in capsys.readouterr().err


def test_an_earlier_folder_is_shown_without_its_paths(tmp_path):
    store_as_format_2(file := saved(TABLE, tmp_path / "t.csv"), tmp_path)
    content = json.loads((stored := tmp_path / "run" / "manifest.json").read_text())
    content["command"] = f"imbsim compare {file.as_posix()}"
    content["scenarios"][0]["components"][0]["parameters"]["dataset"] = f"a table ({file})"
    stored.write_text(json.dumps(content))
    record = load(tmp_path / "run")._record
    assert record.command == "imbsim compare .../t.csv"
    assert record.scenarios[0].components[0]["parameters"]["dataset"] == "a table (t.csv)"


@pytest.mark.parametrize(
    ("word", "shown"),
    [
        ("/home/ann/work/data/a.csv", "data/a.csv"),
        ("--data=/home/ann/sets/", "--data=.../sets"),
        ("gm,/home/ann/own.py:missed", "gm,.../own.py:missed"),
        (r"C:\Users\ann\a.csv", ".../a.csv"),
        (r"\t", r"'\t'"),
        *((word, word) for word in ("../a.csv", "/", "n/a", "tcp://127.0.0.1:8786")),
    ],
)
def test_a_command_loses_its_absolute_paths(word, shown):
    assert paths.shareable_command([word], Path("/home/ann/work")) == shown


def test_a_file_on_another_drive_keeps_its_path(tmp_path, monkeypatch):
    monkeypatch.setattr(os.path, "relpath", lambda *_: ntpath.relpath("D:/a.csv", "C:/run"))
    file = tmp_path.resolve() / "a.csv"
    assert paths.relative_path(file, tmp_path / "run") == file.as_posix()

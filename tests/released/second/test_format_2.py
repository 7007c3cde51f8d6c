"""Folders that the release stored open, replay, resume and grow."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from simulation_infrastructure import load
from tests.released.second.support import (
    HERE,
    LINE_KEY,
    PREDICTION_KEY,
    STORED,
    assert_results,
    assert_table,
    expected,
    store,
)
from tests.released.support import KEY, PLACE, add_algorithm, imbsim


@pytest.fixture(params=STORED)
def name(request, work):
    """The folder as the release would have left it here."""
    folder = work / request.param
    shutil.copytree(HERE / "format-2" / request.param, folder)
    text = (folder / "manifest.json").read_text(encoding="utf-8")
    text = text.replace(PLACE, json.dumps(str(work.resolve()))[1:-1])
    for file in ("manifest.json", ".manifest-copy.json"):
        (folder / file).write_text(text, encoding="utf-8")
    return request.param


def blocks(name):
    return {path: path.read_bytes() for path in sorted(Path(name, "rows").glob("*.parquet"))}


def assert_predictions(results, wanted):
    assert_table(results.predictions().query("row % 7 == 0"), wanted, PREDICTION_KEY)


def assert_as_stored(name):
    results = load(name)
    assert not results.partial
    assert results.recommended == {"halves": "TunedThreshold", "time": None}[name]
    assert_results(results, f"stored-{name}")
    assert_predictions(results, expected(f"grown-{name}-predictions").query("algorithm != 'Added'"))


def test_opens_without_its_inputs(name):
    for file in ("measures.py", "claims.csv", f"{name}.toml"):
        Path(file).unlink()
    assert_as_stored(name)
    assert load(name).figure("roc").axes


def test_replays(name):
    done = imbsim("replay", name, "--scenario", "claims", "--replicate", 0, "--format", "csv")
    found = done.table().query("metric == 'auc'").rename(columns={"mean": "auc"})
    wanted = expected(f"stored-{name}-rows").query("replicate == 0")
    assert_table(found, wanted[["algorithm", "auc"]], ["algorithm"])


@pytest.mark.parametrize("resamples", [False, True])
def test_resumes(name, resamples):
    """The last block of the cross-validation is lost, or the last block of its resamples."""
    frames = {path: pd.read_parquet(path) for path in blocks(name)}
    ends = {
        path: rows["replicate"].max()
        for path, rows in frames.items()
        if (rows["scenario"] != "claims").all() == resamples
    }
    max(ends, key=ends.get).unlink()
    before = blocks(name)
    store(name, STORED[name])
    assert before.items() <= blocks(name).items()
    assert_as_stored(name)


def test_takes_more_repeats_and_then_an_algorithm(name):
    before = blocks(name)
    store(name, STORED[name] + 1)
    wanted = expected(f"grown-{name}-rows").query("algorithm != 'Added'")
    assert_table(load(name).rows(), wanted, KEY)
    add_algorithm(name)
    store(name, STORED[name] + 1)
    assert before.items() <= blocks(name).items()
    assert_results(load(name), f"grown-{name}")
    assert_predictions(load(name), expected(f"grown-{name}-predictions"))


def test_a_fresh_run_gives_the_stored_numbers(name):
    shutil.rmtree(name)
    store(name, STORED[name])
    assert_as_stored(name)


@pytest.mark.parametrize("name", ["halves"], indirect=True)
def test_reports(name):
    before = blocks(name)
    table = imbsim("report", name, "--layout", "wide", "--format", "csv", "--quiet").table()
    assert_table(table, expected(f"stored-{name}-summary"), LINE_KEY)
    assert "Choose a cut." in Path(name, "report.html").read_text(encoding="utf-8")
    assert blocks(name) == before


def test_refuses_another_table(name):
    before = blocks(name)
    table = Path("claims.csv")
    table.write_bytes(table.read_bytes().replace(b",no", b",yes", 1))
    done = imbsim("compare", table, "--study", f"{name}.toml", "--out", name, "--quiet")
    assert done.status == 2
    assert blocks(name) == before

"""Folders that the release stored open, replay, resume and grow."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from simulation_infrastructure import compare, load
from tests.released.support import (
    COMMANDS,
    COUNTS,
    HERE,
    KEY,
    PLACE,
    QUICK,
    STORED,
    add_algorithm,
    assert_rows,
    expected,
    imbsim,
    store,
)

SHOWN = ["gm", "iloss", "auc", "average_precision", "brier"]


def unpack(name, work):
    """The folder as the release would have left it here."""
    shutil.copytree(HERE / "format-1" / name, work / name)
    text = (work / name / "manifest.json").read_text(encoding="utf-8")
    text = text.replace(PLACE, json.dumps(str(work.resolve()))[1:-1])
    for file in ("manifest.json", ".manifest-copy.json"):
        (work / name / file).write_text(text, encoding="utf-8")
    return name


@pytest.fixture(params=STORED)
def name(request, work):
    return unpack(request.param, work)


def stored_rows(name):
    return expected(name).query(f"replicate < {STORED[name]} and algorithm != 'Added'")


def blocks(name):
    return {path: path.read_bytes() for path in sorted(Path(name, "rows").glob("*.parquet"))}


def assert_means(table, rows):
    found = table.set_index(["scenario", "algorithm", "metric"])["mean"]
    wanted = rows.groupby(["scenario", "algorithm"])[SHOWN].mean().stack()
    np.testing.assert_allclose(found[wanted.index], wanted, rtol=1e-8, atol=1e-8)


def test_opens_without_its_inputs(name):
    for file in ("plugins.py", "loans.csv", f"{name}.toml"):
        Path(file).unlink()
    results = load(name)
    assert not results.partial
    assert_rows(results.rows(), stored_rows(name))
    assert_means(results.summary(), stored_rows(name))


def test_reports(name):
    before = blocks(name)
    table = imbsim("report", name, "--metrics", "auc", "--format", "csv", "--quiet").table()
    found = table.query("metric == 'auc'").set_index(["scenario", "algorithm"])["mean"]
    wanted = stored_rows(name).groupby(["scenario", "algorithm"])["auc"].mean()
    np.testing.assert_allclose(found[wanted.index], wanted, atol=1e-8)
    assert "Centroid" in Path(name, "report.html").read_text(encoding="utf-8")
    assert list(Path(name, "figures").glob("*.svg"))
    assert blocks(name) == before


def test_replays(name):
    for scenario, rows in stored_rows(name).query("replicate == 1").groupby("scenario"):
        done = imbsim("replay", name, "--scenario", scenario, "--replicate", 1, "--format", "csv")
        assert_means(done.table(), rows)


def test_resumes(name):
    lost = max(blocks(name), key=lambda path: pd.read_parquet(path)["replicate"].max())
    lost.unlink()
    before = blocks(name)
    assert load(name).partial
    store(name, STORED[name])
    assert before.items() <= blocks(name).items()
    assert not load(name).partial
    assert_rows(load(name).rows(), stored_rows(name))


def test_takes_more_replicates_and_then_an_algorithm(name):
    before = blocks(name)
    store(name, STORED[name] + 1)
    assert_rows(load(name).rows(), expected(name).query("algorithm != 'Added'"))
    add_algorithm(name)
    store(name, STORED[name] + 1)
    assert before.items() <= blocks(name).items()
    assert_rows(load(name).rows(), expected(name))
    assert_rows(pd.read_parquet(Path(name, "rows")), expected(name)[KEY + COUNTS + SHOWN])


def test_compare_grows_from_python(work):
    options = {"target": "default", "folds": 3, "seed": 11, "metrics": SHOWN, **QUICK}
    results = compare(
        "loans.csv", ["LR", "SMOTE"], replicates=3, out=unpack("compare", work), **options
    )
    ours = "algorithm in ['LR', 'SMOTE']"
    assert_rows(results.rows().query(ours), expected("compare").query(ours))


def test_refuses_another_seed(name):
    before = blocks(name)
    assert imbsim(*COMMANDS[name], "--seed", 99, "--out", name, "--quiet").status == 2
    assert blocks(name) == before


def test_refuses_an_edited_plug_in(name):
    plugins = Path("plugins.py")
    plugins.write_bytes(plugins.read_bytes().replace(b"1 / (1 + np.lin", b"1 / (2 + np.lin"))
    assert imbsim(*COMMANDS[name], "--out", name, "--quiet").status == 2
    assert_rows(load(name).rows(), stored_rows(name))

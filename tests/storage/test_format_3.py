"""make_format_3.py made the fixtures."""

import io
import json
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from simulation_infrastructure import load

FOLDER = Path(__file__).parents[1] / "fixtures" / "format-3"


def assert_has_the_stored_summary(csv, name):
    expected = pd.read_csv(FOLDER / f"{name}-summary.csv")
    assert_frame_equal(pd.read_csv(io.StringIO(csv))[expected.columns], expected)


@pytest.mark.parametrize("name", ["simulation", "decision"])
def test_opens_whole(name):
    results = load(FOLDER / name)
    assert not results.partial
    assert_has_the_stored_summary(results.to_csv(), name)
    assert "sample_weight" in results.predictions()


@pytest.mark.parametrize("name", ["simulation", "decision"])
def test_resumes_with_its_own_command(name, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FOLDER, tmp_path / "copy"))
    before = set(Path(name).glob("rows/*"))
    _, *arguments = shlex.split(json.loads(Path(name, "manifest.json").read_bytes())["command"])
    done = cli(*arguments)
    assert done.status == 0, done.err
    assert set(Path(name).glob("rows/*")) == before
    assert_has_the_stored_summary(done.out, name)

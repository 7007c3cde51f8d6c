"""make_format_2.py made the fixture."""

import shutil
from pathlib import Path

import pandas as pd
from pandas.testing import assert_frame_equal

from simulation_infrastructure import load, run

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_opens_whole():
    results = load(FIXTURES / "format-2")
    columns = ["scenario", "algorithm", "metric", "mean"]
    assert not results.partial
    assert_frame_equal(results.summary()[columns], pd.read_csv(FIXTURES / "format-2.csv")[columns])


def test_takes_more_replicates_and_an_algorithm(cli, tmp_path):
    shutil.copytree(FIXTURES, tmp_path, dirs_exist_ok=True)
    study, out = tmp_path / "format-2.toml", tmp_path / "format-2"
    before = set(out.glob("rows/*"))
    study.write_text(study.read_text() + '[[algorithms]]\ntype = "SMOTE"\n')
    done = cli("run", study, "--replicates", 7, "--out", out)
    assert done.status == 0, done.err
    assert before < set(out.glob("rows/*"))
    assert len(pd.read_parquet(out / "rows")) == 2 * 3 * 7
    assert_frame_equal(load(out).rows(), run(study, replicates=7, quiet=True).rows())

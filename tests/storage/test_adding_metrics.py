import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from algorithms import LR, SMOTE, TIR
from dgps import GaussianDGP
from simulation_infrastructure import InputError, grid, load, run
from simulation_infrastructure.runner import Pool

FIXTURES = Path(__file__).parents[1] / "fixtures"
KEY = ["scenario", "algorithm", "replicate"]


def study(out, metrics, algorithms=(LR, SMOTE, TIR), replicates=12, dgp=GaussianDGP):
    options = {"replicates": replicates, "workers": 1, "quiet": True}
    return run(dgp, list(algorithms), metrics=metrics, out=out, **options)


def files(folder):
    table = pd.read_parquet(folder / "rows").sort_values(KEY, ignore_index=True)
    assert not table.duplicated(KEY).any()
    return table


def same(first, second):
    pd.testing.assert_frame_equal(first, second, check_exact=True, check_like=True)


def shape(trial):
    return {"mean_p": trial.p.mean(), "flagged": trial.labels.sum()}


def flags(y_true, y_pred):
    return y_pred.sum()


@pytest.fixture
def jobs(monkeypatch):
    seen, run_jobs = [], Pool.run_jobs

    def spy(self, given, on_block):
        seen.extend(given)
        run_jobs(self, given, on_block)

    monkeypatch.setattr(Pool, "run_jobs", spy)
    return seen


def test_only_the_new_metrics_are_measured_and_the_stored_numbers_stay(tmp_path, jobs):
    study(tmp_path, ["gm", "fit_seconds"])
    before, added = files(tmp_path), ["gm", "auc", "iloss", "mape", shape, flags]
    jobs.clear()
    results = study(tmp_path, added)
    assert all(m.name != "fit_seconds" for job in jobs for m in job.plan.metrics)
    assert sum(len(job.replicates) for job in jobs) == 12
    jobs.clear()
    study(tmp_path, added)
    assert not jobs
    same(files(tmp_path)[before.columns], before)
    assert files(tmp_path)["flagged"].tolist() == (before["tp"] + before["fp"]).tolist()
    same(results.rows(), study(None, added).rows())
    same(load(tmp_path).rows(), results.rows())


@pytest.mark.filterwarnings("ignore:the versions have changed")
def test_format_1_takes_a_metric(tmp_path):
    folder = shutil.copytree(FIXTURES / "format-1", tmp_path / "run")
    before = files(folder)
    run(FIXTURES / "format-1.toml", metrics=["gm", flags], out=folder, quiet=True)
    after = files(folder).merge(before[KEY])
    same(after[before.columns], before)
    np.testing.assert_array_equal(after["flags"], before["tp"] + before["fp"])
    assert load(folder).rows()["flags"].notna().any()


def test_what_a_command_leaves_out_is_noted_and_filled_in_later(tmp_path, jobs, recwarn):
    study(tmp_path, [flags], replicates=6)
    study(tmp_path, ["brier"], [LR])
    assert files(tmp_path)[["flags", "brier"]].count().tolist() == [18, 12]
    load(tmp_path, metrics="flags,brier")
    warned = " ".join(str(warning.message) for warning in recwarn)
    assert "flags was not measured on some rows (6 of LR)" in warned
    assert "(6 of SMOTE, 6 of TIR)" in warned
    jobs.clear()
    filled = study(tmp_path, [flags, "brier"]).rows()
    assert sum(len(job.replicates) * len(job.plan.algorithms) for job in jobs) == 6 + 12 + 12
    same(filled, study(None, [flags, "brier"]).rows())


class Moody(LR):
    def predict(self, X):
        labels = super().predict(X)
        return 1 - labels if Path("mood").exists() else labels


def test_other_counts_are_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    out = tmp_path / "run"
    study(out, "gm", [Moody])
    before = files(out)
    Path("mood").touch()
    with pytest.raises(InputError, match=r"Moody was run again on replicate 0 .* other counts"):
        study(out, "auc", [Moody])
    same(files(out), before)


@pytest.mark.parametrize("renames", range(7))
def test_a_crash_at_any_rename_loses_and_repeats_no_row(tmp_path, monkeypatch, renames):
    study(tmp_path, "gm", replicates=1)
    before = study(tmp_path, "gm", replicates=2).rows()
    left, rename = iter(range(renames)), Path.replace

    def failing(self, target):
        if next(left, None) is None:
            raise OSError(28, "No space left on device")
        return rename(self, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", failing)
        with pytest.raises(InputError, match="No space"):
            study(tmp_path, "auc", replicates=2)
    assert len(files(tmp_path)) == 6
    same(load(tmp_path).rows(), before)
    same(study(tmp_path, "auc", replicates=2).rows(), study(None, "auc", replicates=2).rows())
    assert files(tmp_path)["auc"].count() == 6
    assert len(list((tmp_path / "rows").iterdir())) == 2
    assert not (tmp_path / "damaged").exists()


class Named(GaussianDGP):
    def __init__(self, mape=1):
        super().__init__()


@pytest.mark.parametrize("first", ["gm", "mape"])
def test_a_grid_factor_keeps_its_column(tmp_path, first):
    dgps = grid(Named, mape=[3, 4])
    study(tmp_path, first, [LR], 2, dgps)
    rows = study(tmp_path, "mape", [LR], 3, dgps).rows()
    assert files(tmp_path)["mape"].tolist() == rows["mape"].tolist() == [3] * 3 + [4] * 3
    assert files(tmp_path)["metric_mape"].tolist() == rows["metric_mape"].tolist()
    assert load(tmp_path).rows()["metric_mape"].between(0, 0.2).all()

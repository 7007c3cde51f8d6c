import errno
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from algorithms import LR, SMOTE, TIR
from dgps import GaussianDGP
from simulation_infrastructure import InputError, grid, load, run
from simulation_infrastructure.replicates import drawing, fitting
from simulation_infrastructure.storage.loading import load_record
from simulation_infrastructure.storage.manifest import read_manifest
from simulation_infrastructure.storage.store import open_store

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def fits(monkeypatch):
    """The class name of each fit from now on."""
    names, fit_at_once = [], fitting.Fitter._fit_at_once

    def counted(fitter, step):
        names.extend([step.builder.recipe.kind.__name__] * len(fitter._stack.replicates))
        return fit_at_once(fitter, step)

    monkeypatch.setattr(fitting.Fitter, "_fit_at_once", counted)
    return names


def assert_same(first, second):
    assert_frame_equal(first.rows(), second.rows(), check_exact=True)


def blocks(out):
    return {path.name: path.read_bytes() for path in out.glob("rows/[!.]*.parquet")}


def contents(out):
    return {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}


def edit_manifest(out, change):
    manifest = json.loads((out / "manifest.json").read_text())
    change(manifest)
    (out / "manifest.json").write_text(json.dumps(manifest))


def test_more_replicates_compute_only_the_rest(simulate, out, fits):
    simulate([LR, SMOTE], replicates=100, out=out)
    before = blocks(out)
    fits.clear()
    extended = simulate([LR, SMOTE], replicates=200, out=out)
    assert fits.count("SMOTE") == 100
    assert before.items() < blocks(out).items()
    assert_same(extended, simulate([LR, SMOTE], replicates=200))
    assert_same(load(out), extended)


def test_fewer_replicates_compute_nothing_and_lose_nothing(simulate, out, fits):
    whole = simulate(LR, out=out)
    fits.clear()
    assert list(simulate(LR, replicates=2, out=out).rows().replicate) == [0, 1]
    assert not fits
    assert_same(load(out), whole)


def test_a_stopping_note_is_shown_only_with_the_rows_that_it_describes(simulate, out):
    simulate(LR, out=out)
    notes = ["Of 2 replicates, one was odd."]
    edit_manifest(out, lambda m: m["scenarios"][0].update(notes=notes, stopping_note="Enough."))
    assert load_record(out, pytest.fail).scenarios[0].stopping_note == "Enough."
    edit_manifest(out, lambda m: m["scenarios"][0].update(requested=2))
    (scenario,) = load_record(out, pytest.fail).scenarios
    assert scenario.stopping_note == ""
    assert scenario.notes == [
        *notes,
        "All stored rows are shown. The latest run used 2 replicates.",
    ]


def test_a_manifest_of_format_1_is_written_back_as_it_was():
    before = json.loads((FIXTURES / "format-1" / "manifest.json").read_text())
    after = json.loads(read_manifest(FIXTURES / "format-1", pytest.fail).encode())
    assert {scenario["pools_ranks"] for scenario in after["scenarios"]} == {True}
    assert within(before, after) == before | {"format_version": 3}


def within(shape, value):
    """`value` without the keys that `shape` lacks, at any depth."""
    if isinstance(shape, dict):
        return {key: within(part, value[key]) for key, part in shape.items()}
    if isinstance(shape, list):
        return [within(*pair) for pair in zip(shape, value, strict=True)]
    return value


def test_a_later_algorithm_refits_only_its_iloss_reference(simulate, out, fits):
    simulate([LR, TIR], out=out)
    fits.clear()
    added = simulate([LR, TIR, SMOTE], out=out)
    assert sorted(fits) == ["LR"] * 6 + ["SMOTE"] * 6
    assert_same(added, simulate([LR, TIR, SMOTE]))


def test_a_later_scenario_is_added_and_a_dropped_one_stays(simulate, small_dgp, out):
    simulate(LR, grid(small_dgp, prevalence=[0.2]), out=out)
    simulate(LR, grid(small_dgp, prevalence=[0.4]), out=out)
    assert_same(load(out), simulate(LR, grid(small_dgp, prevalence=[0.2, 0.4])))


def test_a_run_killed_again_and_again_gives_the_same_rows(launch, wait_for, tmp_path, out):
    (tmp_path / "held.py").write_text(
        "import os, time\n"
        "from dgps import GaussianDGP\n"
        "class Held(GaussianDGP):\n"
        "    def sample(self, seed):\n"
        "        time.sleep(600 * (seed >= int(os.environ.get('HOLD_AT', 10**9))))\n"
        "        return super().sample(seed)\n"
    )
    study = tmp_path / "study.toml"
    study.write_text('replicates = 900\n[[dgps]]\ntype = "held.py:Held"')
    for hold_at, more in ((0, 0), (300, 1), (800, 2)):
        wanted = len(blocks(out)) + more
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("HOLD_AT", str(hold_at))
            process = launch("run", study, "--out", out, "--quiet")
        wait_for((out / "manifest.json").exists, process)
        wait_for(lambda wanted=wanted: len(blocks(out)) >= wanted, process)
        process.kill()
        process.wait()
        assert load(out).partial
    finished = blocks(out)
    (out / "rows" / ".unfinished-block.parquet").write_bytes(b"PAR1")
    assert_same(run(study, out=out, quiet=True), run(study, quiet=True))
    assert finished.items() < blocks(out).items()
    assert not list(out.rglob(".unfinished-*"))
    assert len(pd.read_parquet(out / "rows")) == 900 * 6


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 3}, "the seed was not set and is now 3"),
        ({"engine": "sklearn"}, 'the engine was "compiled" and is now "sklearn"'),
        ({"algorithms": LR(C=0.5)}, "algorithm 'LR': C was the default and is now 0.5"),
        ({"dgp": GaussianDGP(n_train_samples=90)}, "n_train_samples was 80 and is now 90"),
    ],
)
def test_a_change_is_refused_by_name(simulate, out, change, message):
    simulate(LR, out=out)
    before = contents(out)
    with pytest.raises(InputError, match=message):
        simulate(**{"algorithms": LR, "out": out, **change})
    assert contents(out) == before


def test_metrics_of_the_counts_can_be_added_later(simulate, out):
    simulate(LR, out=out)
    metrics = ["mcc", "cost(fn=5)"]
    fresh = simulate(LR, metrics=metrics, replicates=9)
    assert_same(simulate(LR, metrics=metrics, replicates=9, out=out), fresh)
    assert_same(load(out, metrics="iloss"), simulate(LR, metrics="iloss", replicates=9))


def test_a_foreign_folder_is_left_alone(simulate, tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(InputError, match=r"something other than a stored run.*thesis\.tex"):
        simulate(LR, out=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


def test_rows_of_another_run_are_never_mixed_in(simulate, tmp_path, out):
    simulate(LR, out=out)
    simulate(LR, out=tmp_path / "other", seed=1)
    shutil.copytree(tmp_path / "other" / "rows", out / "rows", dirs_exist_ok=True)
    with pytest.raises(InputError, match="belongs to another run"):
        load(out)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m.update(format_version=4), "needs a newer imbsim"),
        (lambda m: m.update(format="npm"), "not an imbsim manifest"),
        (lambda m: m.update(seed="7"), "damaged"),
        (lambda m: m["scenarios"][0].update(requested=10**30), "damaged.*requested"),
        (lambda m: m["scenarios"][0].update(folds=-1), "damaged.*folds"),
        (lambda m: m["scenarios"].append(m["scenarios"][0]), "damaged.*twice"),
        (lambda m: m.update(scenarios=[]), "damaged.*scenarios"),
        (lambda m: m.update(shown_metrics=["brier"]), "damaged.*not measured"),
        (lambda m: m.pop("sources"), "damaged.*`sources`"),
        (lambda m: m.update(shown_metrics=["mine"]), "damaged.*'mine'"),
        (lambda m: m["view"].update(statistic="mode"), "damaged.*'mode'"),
        (lambda m: m["scenarios"][0].update(algorithms=[]), r"damaged.*scenarios\[0\].algorithms"),
        (lambda m: m["scenarios"][0]["algorithms"][0].pop("spec"), "damaged"),
    ],
)
def test_a_manifest_that_cannot_be_used(simulate, out, change, message):
    simulate(LR, out=out)
    edit_manifest(out, change)
    before = contents(out)
    for attempt in (lambda: simulate(LR, out=out), lambda: load(out)):
        with pytest.raises(InputError, match=message):
            attempt()
    assert contents(out) == before


def test_a_truncated_manifest_gives_way_to_its_copy(simulate, cli, out):
    whole = simulate(LR, out=out)
    os.truncate(out / "manifest.json", 50)
    done = cli("report", out, "--format", "csv")
    assert done.out == whole.to_csv()
    assert "its copy was used" in done.err
    os.truncate(out / ".manifest-copy.json", 50)
    with pytest.raises(InputError, match="Restore it from a backup"):
        simulate(LR, out=out)


def test_a_truncated_block_is_set_aside_and_recomputed(simulate, cli, out):
    whole = simulate(LR, out=out)
    os.truncate(out / "rows" / min(blocks(out)), 100)
    assert "is damaged and was left out" in cli("report", out).err
    with pytest.warns(UserWarning, match="its rows are recomputed"):
        assert_same(simulate(LR, out=out), whole)
    assert len(list((out / "damaged").iterdir())) == 1
    assert len(pd.read_parquet(out / "rows")) == 6


@pytest.mark.parametrize("room", [0, 1, 3])
def test_a_full_disk_loses_no_finished_block(simulate, out, room):
    simulate(LR, out=out)
    before, writes = blocks(out), iter(range(1000))

    def fsync(_):
        if next(writes) >= room:
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(InputError, match=r"No space left.*resume"):
            simulate(LR, replicates=40, out=out)
    assert before.items() <= blocks(out).items()
    assert not list(out.rglob(".unfinished-*"))
    assert_same(simulate(LR, replicates=40, out=out), simulate(LR, replicates=40))


def test_a_second_run_waits_for_the_first(simulate, out):
    with open_store(out, pytest.fail), pytest.raises(InputError, match="another run is using"):
        simulate(LR, out=out)
    assert not simulate(LR, out=out).partial


def test_other_versions_pass_only_if_the_numbers_agree(simulate, out, monkeypatch):
    simulate(LR, out=out)
    edit_manifest(out, lambda m: m["versions"].update(numpy="1.0"))
    with monkeypatch.context() as patch:
        patch.setattr(drawing, "dataset_seed", lambda *_: 99)
        with pytest.raises(InputError, match=r"numpy from 1\.0 to .*LR now gives other numbers"):
            simulate(LR, replicates=9, out=out)
    with pytest.warns(UserWarning, match=r"numpy from 1\.0 to .*agree"):
        simulate(LR, replicates=9, out=out)
    manifest = json.loads((out / "manifest.json").read_text())
    assert manifest["earlier_versions"][0]["numpy"] == "1.0"
    assert manifest["versions"]["numpy"] == np.__version__


def test_pandas_reads_the_rows(simulate, small_dgp, out):
    algorithms = [grid(LR, C=[0.1, 1.0]), SMOTE]
    rows = simulate(algorithms, grid(small_dgp, prevalence=[0.2, 0.4]), out=out).rows()
    key = ["scenario", "replicate", "algorithm"]
    shared = [*key, "prevalence", "C", "tp", "precision", "gm", "iloss"]
    read, expected = (
        frame[shared].sort_values(key, ignore_index=True)
        for frame in (pd.read_parquet(out / "rows"), rows)
    )
    assert_frame_equal(read, expected, check_exact=True)


def test_format_1_opens_whole():
    results = load(FIXTURES / "format-1")
    expected = pd.read_csv(FIXTURES / "format-1.csv")
    assert not results.partial
    assert len(results.rows()) == 2 * 2 * 4
    assert_frame_equal(results.summary()[expected.columns], expected, check_dtype=False)


def test_format_1_resumes(cli, out):
    shutil.copytree(FIXTURES / "format-1", out)
    before = blocks(out)
    study = FIXTURES / "format-1.toml"
    done = cli("run", study, "--replicates", 7, "--out", out)
    assert done.status == 0, done.err
    assert before.items() < blocks(out).items()
    assert_frame_equal(load(out).rows(), run(study, replicates=7, quiet=True).rows())

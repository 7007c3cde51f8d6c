"""Folders that are copied, merged and restored."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal
from pyarrow import parquet

from algorithms import LR, SMOTE, TIR
from simulation_infrastructure import InputError, load, run
from simulation_infrastructure.storage.fingerprints import fingerprints
from simulation_infrastructure.storage.manifest import read_manifest

FIXTURES = Path(__file__).parents[1] / "fixtures"


def names(folder):
    return {path.name for path in folder.glob("rows/*")}


def merge(source, target):
    shutil.copytree(source / "rows", target / "rows", dirs_exist_ok=True)


@pytest.fixture
def copies(simulate, tmp_path):
    simulate({"LR": LR}, out=tmp_path / "a")
    return tmp_path / "a", shutil.copytree(tmp_path / "a", tmp_path / "b")


def test_two_methods_under_one_name_are_refused(simulate, cli, copies):
    a, b = copies
    simulate({"LR": LR, "New": SMOTE}, out=a)
    simulate({"LR": LR, "New": TIR}, out=b)
    foreign = names(b) - names(a)
    merge(b, a)
    for attempt in (lambda: load(a), lambda: simulate({"LR": LR, "New": SMOTE}, out=a)):
        with pytest.raises(InputError, match=r"'New'.*specification of the algorithm") as refusal:
            attempt()
        assert {name for name in names(a) if name in str(refusal.value)} == foreign
    assert cli("report", a).status == 2


def test_copies_of_one_study_merge(simulate, copies):
    a, b = copies
    simulate(LR, replicates=9, out=a)
    whole = simulate(LR, replicates=12, out=b)
    merge(b, a)
    assert_frame_equal(load(a).rows(), whole.rows())


def test_unlisted_rows_go_only_to_what_made_them(simulate, copies):
    a, b = copies
    whole = simulate({"LR": LR, "New": SMOTE}, out=a)
    shutil.copy(b / "manifest.json", a)
    with pytest.warns(UserWarning, match="'New'.*does not list"):
        assert set(load(a).rows().algorithm) == {"LR"}
    with pytest.raises(InputError, match="another specification"):
        simulate({"LR": LR, "New": TIR}, out=a)
    before = names(a)
    assert_frame_equal(simulate({"LR": LR, "New": SMOTE}, out=a).rows(), whole.rows())
    assert names(a) == before


@pytest.mark.parametrize(
    ("change", "part"),
    [
        (lambda m: m.update(seed=8), "seed"),
        (lambda m: m.update(engine="sklearn"), "engine"),
        (lambda m: m["scenarios"][0]["spec"]["params"].update(n_test_samples=100.0), "scenario"),
        (lambda m: m["scenarios"][0]["algorithms"][1].update(reference_spec={}), "metric iloss"),
        (lambda m: m["scenarios"][0]["algorithms"][1].update(gives_scores=True), "metric auc"),
        (lambda m: m["scenarios"][0].update(folds=5, pools_ranks=True), "metric auc"),
        (lambda m: m["metrics"][-1].update(spec={"name": "other.py:flagged"}), "metric flagged"),
    ],
)
def test_each_part_is_in_the_fingerprint(tmp_path, change, part):
    out = shutil.copytree(FIXTURES / "format-2", tmp_path / "run")
    change(manifest := json.loads((out / "manifest.json").read_text()))
    (out / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match=f"another specification of the {part} "):
        load(out)


def test_where_the_data_lies_is_not_in_the_fingerprint():
    manifest = read_manifest(FIXTURES.parent / "released/format-1/compare", pytest.fail)
    before = fingerprints(manifest)
    (data,) = (v for v in manifest.scenarios[0].spec["params"].values() if isinstance(v, dict))
    data["arguments"]["source"] = "elsewhere.csv"
    assert fingerprints(manifest) == before
    data["sha256"] = "0"
    assert fingerprints(manifest) != before


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(FIXTURES / "format-1", tmp_path / "old")


def add_variant(folder, change):
    """Another block of format 1, made from the first. Returns both names."""
    first, draft = min(folder.glob("rows/*")), folder / "draft"
    parquet.write_table(change(parquet.read_table(first)), draft)
    name = f"other-{hashlib.sha256(draft.read_bytes()).hexdigest()[:16]}.parquet"
    draft.rename(folder / "rows" / name)
    return first.name, name


def with_column(name, values):
    return lambda table: table.set_column(table.column_names.index(name), name, [values])


def test_blocks_of_format_1_must_agree_on_a_replicate(old):
    add_variant(old, lambda table: table)
    assert len(load(old).rows()) == 16
    first, other = add_variant(old, with_column("tp", [99.0, 99.0]))
    with pytest.raises(InputError, match=f"differ on the same replicate .*{first}.*{other}"):
        load(old)


@pytest.mark.filterwarnings("ignore:the versions have changed")
def test_an_upgraded_folder_takes_no_more_blocks_of_format_1(old):
    run(FIXTURES / "format-1.toml", replicates=5, out=old, quiet=True)
    shutil.copytree(FIXTURES / "format-1", late := old.parent / "late")
    _, name = add_variant(late, with_column("replicate", [9, 9]))
    merge(late, old)
    with pytest.raises(InputError, match=f"format 1 was added after.*{name}"):
        load(old)


def test_unlisted_rows_of_format_1_are_never_adopted(old):
    _, name = add_variant(old, with_column("algorithm", ["SMOTE", "Other"]))
    study = FIXTURES / "format-1.toml"
    with pytest.warns(UserWarning, match="does not list"):
        run(study, out=old, quiet=True)
    with pytest.raises(InputError, match=f"'SMOTE'.*{name}"):
        run(study, [LR, SMOTE], out=old, quiet=True)

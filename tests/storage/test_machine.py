"""A stored run on a machine that fails, moves or is upgraded."""

import json
import os
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from algorithms import LR, SMOTE
from simulation_infrastructure import InputError, compare, load, run
from simulation_infrastructure.storage.store import Store

MODEL = """
{preamble}
class Cut:
    name = "Cut"
    def fit(self, X, y):
        {fit}
    def predict(self, X):
        return (X[:, 0] > self.cut).astype(int)
"""


def fail_on(patch, numbers):
    """SMOTE's rows of these replicates come back as the machine's failures. Counts each try."""
    tries, add = Counter(), Store.add

    def failing(store, scenario, block):
        for name, rows in block.rows.items():
            tries.update((name, i) for i in block.replicates)
            for i in set(block.replicates) & numbers if name == "SMOTE" else ():
                rows.errors[i] = "MemoryError"
                rows.retry.add(i)
                is_failed = rows.replicates == i
                rows.columns = {k: np.where(is_failed, np.nan, v) for k, v in rows.columns.items()}
        add(store, scenario, block)

    patch.setattr(Store, "add", failing)
    return tries


@pytest.mark.parametrize("options", [{}, {"until": {"gm": 1e-6}, "min_replicates": 10}])
@pytest.mark.filterwarnings("ignore:scenario")
def test_a_failure_of_the_machine_is_tried_once_on_each_resume(simulate, tmp_path, options):
    def attempt(failing):
        with pytest.MonkeyPatch.context() as patch:
            tries = fail_on(patch, failing)
            results = simulate([LR, SMOTE], replicates=30, out=tmp_path, **options)
        assert set(tries.values()) == {1}
        assert_frame_equal(load(tmp_path).rows(), results.rows())
        assert set(results.rows().dropna(subset="error").replicate) == failing
        return set(tries)

    attempt({0, 4, 5})
    assert attempt({4}) == {("SMOTE", 0), ("SMOTE", 4), ("SMOTE", 5)}
    assert attempt(set()) == {("SMOTE", 4)}
    assert_frame_equal(load(tmp_path).rows(), simulate([LR, SMOTE], replicates=30).rows())
    rows = pd.read_parquet(tmp_path / "rows")
    assert len(rows[~rows["machine-failure"]]) == 60


class Machine:
    is_short_of_memory = False


def hungry(y_true, y_pred):
    if Machine.is_short_of_memory:
        raise MemoryError
    return y_pred.mean()


class HungryLR(LR):
    def fit(self, X, y):
        hungry(y, y)
        return super().fit(X, y)


@pytest.mark.parametrize(
    "options", [{"metrics": [hungry]}, {"metrics": "iloss", "references": {"SMOTE": HungryLR()}}]
)
def test_a_metric_or_a_reference_that_the_machine_failed_is_tried_again(
    simulate, tmp_path, monkeypatch, options
):
    with monkeypatch.context() as patch:
        patch.setattr(Machine, "is_short_of_memory", True)
        failed = simulate(SMOTE, out=tmp_path, **options).summary()
    assert failed["mean"].isna().all()
    resumed = simulate(SMOTE, out=tmp_path, **options)
    assert_frame_equal(resumed.rows(), simulate(SMOTE, **options).rows())
    assert_frame_equal(load(tmp_path).rows(), resumed.rows())


def test_unfinished_files_lie_outside_the_rows(simulate, tmp_path, monkeypatch):
    seen = set()
    monkeypatch.setattr(os, "fsync", lambda _: seen.update(tmp_path.rglob(".unfinished-*")))
    simulate(LR, out=tmp_path)
    assert len(seen) > 4
    assert {path.parent for path in seen} == {tmp_path}


@pytest.mark.parametrize("at_import", [True, False])
def test_a_plug_in_may_change_the_directory(small_dgp, tmp_path, monkeypatch, at_import):
    monkeypatch.chdir(tmp_path)
    (away := tmp_path / "away").mkdir()
    leave = f"os.chdir({str(away)!r})"
    preamble = f"import os; {leave * at_import}"
    Path("cut.py").write_text(MODEL.format(preamble=preamble, fit=f"{leave}; self.cut = 0"))
    Path("own.py").write_text("def share(y_true, y_pred):\n    return y_pred.mean()")
    X, _, y, _ = small_dgp.sample(0)
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv("data.csv", index=False)
    options = {"metrics": "own.py:share", "replicates": 2, "workers": 1, "quiet": True}
    compare("data.csv", "cut.py:Cut", target="y", folds=2, out="compared", **options)
    run(small_dgp, "cut.py:Cut", out="simulated", **options)
    assert Path.cwd() == tmp_path
    assert [len(load(name).rows()) for name in ("compared", "simulated")] == [2, 2]
    assert not list(away.iterdir())


def test_an_upgrade_of_a_plug_ins_library_is_checked(simulate, tmp_path, monkeypatch):
    (about := tmp_path / "site" / "boost_kit-1.dist-info").mkdir(parents=True)
    (about / "top_level.txt").write_text("boosting")
    monkeypatch.syspath_prepend(about.parent)
    monkeypatch.setitem(sys.modules, "boosting", library := type(sys)("boosting"))
    library.__spec__ = sys.__spec__
    fit = "import boosting; self.cut = boosting.CUT"
    (tmp_path / "cut.py").write_text(MODEL.format(preamble="", fit=fit))

    def resume(version, cut, replicates, algorithms=f"{tmp_path}/cut.py:Cut"):
        (about / "METADATA").write_text(f"Name: boost-kit\nVersion: {version}\n")
        library.CUT = cut
        return simulate(algorithms, replicates=replicates, out=tmp_path / "run")

    resume(1, 0, 2)
    with pytest.warns(UserWarning, match="boost-kit from 1 to 2.*agree"):
        resume(2, 0, 3)
    resume(3, 1, 3, LR)
    with pytest.raises(InputError, match=r"boost-kit from 2 to 3.*Cut now gives other numbers"):
        resume(3, 1, 4)


def test_the_check_of_an_upgrade_is_supervised(simulate, tmp_path, plain_dgp, plain_algorithm):
    class Fragile(plain_algorithm):
        def fit(self, X, y):
            if "FRAGILE_EXITS" in os.environ:
                os._exit(3)
            if "FRAGILE_FAILS" in os.environ and X[0, 0] == 0:
                raise RuntimeError("out of memory, in a library's own words")
            super().fit(X, y)

    def resume(replicates, *troubles, **options):
        with pytest.MonkeyPatch.context() as patch:
            for trouble in troubles:
                patch.setenv(trouble, "1")
            return simulate(Fragile, plain_dgp, replicates=replicates, out=tmp_path, **options)

    resume(2, "FRAGILE_FAILS")
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    manifest["versions"]["numpy"] = "1.0"
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match=r"could not be checked on replicate 1.*status 3"):
        resume(3, "FRAGILE_EXITS", executor="processes", workers=1)
    with pytest.warns(UserWarning, match="agree"):
        assert len(resume(3).rows()) == 3

import pandas as pd
import pytest

from algorithms import LR, SMOTE
from simulation_infrastructure import InputError, load

TARGET = {"until": {"gm": 0.006}, "min_replicates": 20, "replicates": None}


def test_stops_once_precise_and_at_the_same_replicate_for_any_workers(simulate):
    one, three = (simulate([LR, SMOTE], workers=n, **TARGET) for n in (1, 3))
    pd.testing.assert_frame_equal(one.rows(), three.rows())
    gm = one.summary().query("metric == 'gm'")
    assert gm["n"].min() > 20
    assert 0.004 < gm["mcse"].max() <= 0.006
    assert "Stopped at" in str(one)


@pytest.mark.parametrize("stored", [35, 900])
def test_stored_rows_do_not_move_the_stop(simulate, tmp_path, stored):
    simulate([LR, SMOTE], replicates=stored, out=tmp_path)
    resumed = simulate([LR, SMOTE], out=tmp_path, **TARGET)
    pd.testing.assert_frame_equal(resumed.rows(), simulate([LR, SMOTE], **TARGET).rows())
    assert not load(tmp_path).partial
    assert ("Stopped at" in str(load(tmp_path))) == (stored == 35)


def test_the_minimum_holds_and_the_cap_is_reported(simulate):
    assert len(simulate(LR, until={"gm": 0.5}, replicates=None).rows()) == 100
    with pytest.warns(UserWarning, match="cap of 150"):
        capped = simulate(LR, until={"auc": 1e-5}, replicates=150)
    assert len(capped.rows()) == 150
    assert "auc of LR has an MCSE" in str(capped)


def test_an_algorithm_that_always_fails_holds_nothing_up(simulate, plain_algorithm):
    class Broken(plain_algorithm):
        def fit(self, X, y):
            raise RuntimeError

    results = simulate([LR, Broken], until={"gm": 0.5}, replicates=None)
    assert results.rows()["replicate"].max() == 99


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"until": {"gmm": 0.1}}, "Did you mean 'gm'"),
        ({"until": {"gm": 0}}, "target MCSE of gm"),
        ({"until": {"gm": 0.1}, "min_replicates": 7}, "minimum number"),
        ({"min_replicates": 5}, "needs a target"),
    ],
)
def test_bad_targets_are_refused(simulate, options, message):
    with pytest.raises(InputError, match=message):
        simulate(LR, **options)


def test_from_the_command_line(cli):
    done = cli(
        "run", "lecture", "--until", "gm=0.01,f1=0.02", "--baseline", "LR", "--margin", "0.03"
    )
    assert done.status == 0
    assert "0.01 for gm, 0.02 for f1" in done.out
    assert "within the margin: 0.03" in done.out
    assert cli("run", "lecture", "--until", "0.01").status == 2

import numpy as np
import pytest

from dgps import GaussianDGP

PLUG_IN = """
from pathlib import Path
Path(__file__).with_name("imported").touch()

class Broken:
    name = "Broken"
    def fit(self, X, y):
        raise ZeroDivisionError("no luck")
    def predict(self, X):
        return X[:, 0] > 0

def misses(y_true, y_pred):
    return (y_true != y_pred).sum()
"""
STUDY = """
replicates = 3
metrics = ["gm", "mine.py:misses"]
dgps = [{ type = "gaussian", name = "g" }]
algorithms = [{ type = "SMOTE" }, { type = "mine.py:Broken" }]
"""


@pytest.fixture
def stored(cli, tmp_path):
    (tmp_path / "mine.py").write_text(PLUG_IN)
    (tmp_path / "study.toml").write_text(STUDY)
    return cli("run", tmp_path / "study.toml", "--out", tmp_path / "run", "--format", "csv")


def test_report_imports_no_plug_in(stored, launch, tmp_path):
    (tmp_path / "imported").unlink()
    out, _ = launch("report", tmp_path / "run", "--format", "csv").communicate(timeout=120)
    assert out == stored.out
    assert "misses" in out
    assert not (tmp_path / "imported").exists()


@pytest.mark.usefixtures("stored")
def test_replay_shows_the_traceback_and_saves_the_dataset(cli, tmp_path):
    saved = tmp_path / "data.npz"
    command = ("replay", tmp_path / "run", "--scenario", "g", "--replicate", 2, "--save", saved)
    done = cli(*command)
    assert 'mine.py", line 8, in fit' in done.err
    assert "replicate 2 gives the stored numbers" in done.err
    with np.load(saved) as arrays:
        assert list(arrays) == ["X_train", "X_test", "y_train", "y_test"]
        for name, expected in zip(arrays, GaussianDGP().sample(2), strict=True):
            np.testing.assert_array_equal(arrays[name], expected)
    assert "needs a new file" in cli(*command).err


@pytest.mark.usefixtures("stored")
def test_replay_tells_of_an_edit(cli, tmp_path):
    (tmp_path / "mine.py").write_text(PLUG_IN.replace("raise Zero", "Zero"))
    done = cli("replay", tmp_path / "run", "--scenario", "g", "--replicate", 0)
    assert "mine.py:Broken has been edited" in done.err
    assert "differs from the stored rows of Broken" in done.err


@pytest.mark.usefixtures("stored")
@pytest.mark.parametrize(
    ("scenario", "number", "message"), [("gg", 0, "Did you mean 'g'"), ("g", 3, "from 0 to 2")]
)
def test_replay_of_what_is_not_there(cli, tmp_path, scenario, number, message):
    done = cli("replay", tmp_path / "run", "--scenario", scenario, "--replicate", number)
    assert done.status == 2
    assert message in done.err

import sys

import pytest

from simulation_infrastructure import InputError, run

FILES = {
    "study.toml": """
replicates = 2
[[dgps]]
type = "gaussian"
[[algorithms]]
type = "mine.py:Cut"
""",
    "mine.py": '''
import near_module
from near_names import OFFSET, SETTINGS, scale

LIMIT = 0.5

def first(X):
    return X[:, 0]

class Parent:
    def fit(self, X, y):
        self.shift = 0.0

class Cut(Parent):
    """A docstring."""
    name = "Cut"

    def predict(self, X):  # a comment
        import near_late
        cut = LIMIT + OFFSET + SETTINGS["gap"] + near_module.extra() + near_late.LATE
        return (scale(first(X)) > cut).astype(int)

class Unrelated:
    size = 1
''',
    "near_module.py": "def extra():\n    return 0.01\n",
    "near_late.py": "LATE = 0.04\n",
    "near_names.py": """
OFFSET = 0.02
SETTINGS = {"gap": 0.03}
UNUSED = {"other": 5}
def scale(x):
    return 2 * x
""",
}


@pytest.fixture
def run_edited(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def attempt(old="", new=""):
        assert any(old in text for text in FILES.values())
        for name, text in FILES.items():
            (tmp_path / name).write_text(text.replace(old, new))
        try:
            return run(tmp_path / "study.toml", out=tmp_path / "run", quiet=True).to_csv()
        finally:
            # As if each attempt were a new process.
            for name, module in list(sys.modules.items()):
                if str(getattr(module, "__file__", "")).startswith(str(tmp_path)):
                    del sys.modules[name]

    return attempt


@pytest.mark.parametrize(
    "edit",
    [
        ("a comment", "another remark"),
        ("A docstring", "Other words"),
        ("size = 1", "size = 22"),
        ("class Unrelated:", "cut = X = 7\nclass Unrelated:"),
        ('"other": 5', '"other": 66'),
        ("LIMIT = 0.5", "\n\nLIMIT=.5"),
    ],
)
def test_edits_that_cannot_change_behaviour_pass(run_edited, edit):
    assert run_edited() == run_edited(*edit)


@pytest.mark.parametrize(
    "edit",
    [
        ("> cut", ">= cut"),
        ("X[:, 0]", "X[:, -1]"),
        ("LIMIT = 0.5", "LIMIT = 0.55"),
        ("shift = 0.0", "shift = 10.0"),
        ("2 * x", "30 * x"),
        *((number, "0.9") for number in ("0.01", "0.02", "0.03", "0.04")),
    ],
    ids=lambda edit: edit[0],
)
def test_edits_that_can_are_refused(run_edited, edit):
    run_edited()
    with pytest.raises(InputError, match=r"the source of mine\.py:Cut has changed"):
        run_edited(*edit)

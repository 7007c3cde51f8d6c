"""compare on a folder of tables."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.naive_bayes import GaussianNB

from simulation_infrastructure import InputError, compare

QUICK = {"algorithms": ["LR", "TIR"], "folds": 3, "metrics": "gm", "workers": 1}


def table(seed, positives=30):
    y = (np.arange(120) < positives).astype(int)
    X = np.random.default_rng(seed).normal(size=(120, 2)) + y[:, None]
    return pd.DataFrame(X, columns=["a", "b"]).assign(y=y)


@pytest.fixture
def folder(tmp_path):
    (path := tmp_path / "tables").mkdir()
    for seed, name in enumerate(["one", "two", "license_plates"]):
        table(seed).to_csv(path / f"{name}.csv", index=False)
    for name in ("README.md", "LICENSE", "licence.txt", ".DS_Store"):
        (path / name).write_text("No table.")
    (path / "results").mkdir()
    return path


def cells(text):
    lines = (line for line in text.splitlines() if line.startswith("| "))
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]


def test_a_folder_is_its_tables_with_one_overview(folder, capsys):
    results = compare(folder, **QUICK)
    said = capsys.readouterr().err
    assert cells(said) == [
        ["dataset", "rows", "features", "classes", "imbalance ratio", "positive class"],
        *([name, "120", "2", "2", "3.00", "1"] for name in ("license_plates", "one", "two")),
    ]
    assert "Read as" not in said
    assert "checking 3 tables" in said
    assert "README.md" in said
    assert results.to_csv() == compare(sorted(folder.glob("*.csv")), **QUICK).to_csv()


def test_one_error_names_every_file_that_cannot_be_used(folder):
    (folder / "empty.csv").write_text("")
    (folder / "picture.png").write_bytes(bytes(range(256)))
    table(0, positives=2).to_csv(folder / "rare.csv", index=False)
    with pytest.raises(InputError, match=r"(?s)3 of the 6 tables.*empty.csv.*picture.png.*rare: "):
        compare(folder, **QUICK)


def test_a_bad_option_and_an_empty_folder_are_each_one_line(folder):
    for path, options, match in [
        (folder, {"impute": "x"}, "impute"),
        (folder / "results", {}, "no table"),
    ]:
        with pytest.raises(InputError, match=match) as raised:
            compare(path, **QUICK, **options)
        assert "\n" not in str(raised.value)


def test_warnings_of_one_kind_share_a_line(folder):
    for seed in range(3):
        frame = table(seed)
        frame.insert(0, f"after. {seed}", frame["y"] * 5 + frame["a"] / 10)
        frame.insert(0, "id", range(120))
        frame.to_csv(folder / f"leaky{seed}.csv", index=False)
    with pytest.warns(UserWarning, match="leaky0") as caught:
        compare(folder, **QUICK)
    identifiers, leaks = (str(warning.message) for warning in caught)
    assert "looks like an identifier" in identifiers
    assert leaks.endswith("Likewise in leaky1 (column 'after. 1') and leaky2 (column 'after. 2').")


def test_one_easy_class_is_no_alarm_but_a_copy_of_the_label_is(tmp_path, capsys, recwarn):
    options = {"multiclass": True, "target": "target", "metrics": "gm", "workers": 1}
    iris = load_iris(as_frame=True).frame
    iris.to_csv(tmp_path / "iris.csv", index=False)
    compare(tmp_path, GaussianNB, **options)
    assert not recwarn
    assert "separates some class from the others in iris" in capsys.readouterr().err
    iris.assign(copy=iris["target"]).to_csv(tmp_path / "iris.csv", index=False)
    with pytest.warns(UserWarning, match="given away by column 'copy'"):
        compare(tmp_path, GaussianNB, **options)


def test_intervals_are_none_unless_asked_for_or_stored(folder, tmp_path):
    def has_intervals(**options):
        return compare(folder, baseline="LR", **QUICK, **options).summary()["low"].notna().any()

    assert not has_intervals()
    assert has_intervals(intervals="bootstrap", out=tmp_path / "run")
    assert has_intervals(out=tmp_path / "run")

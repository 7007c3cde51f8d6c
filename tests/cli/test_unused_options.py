import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

from algorithms import LR, SMOTE
from dgps import GaussianDGP
from dgps.datasets.reading import read_dataset
from simulation_infrastructure import InputError, compare, load, run
from simulation_infrastructure.cli import main

SMALL = {"replicates": 2, "workers": 1, "quiet": True}


@pytest.fixture(autouse=True)
def frame(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x = np.random.default_rng(0).normal(size=60).round(2)
    x[3] = -99
    table = pd.DataFrame({"x": x, "shop": np.arange(60) // 6, "y": np.arange(60) % 3 == 0})
    table.to_csv("d.csv", index=False)
    return table


def idle(call):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        call()
    return [str(w.message).split("=")[0] for w in caught if "changes nothing" in str(w.message)]


@pytest.mark.parametrize(
    ("algorithms", "options", "expected"),
    [
        ([LR, SMOTE], {"margin": 0.1}, ["margin"]),
        ([LR, SMOTE], {"margin": 0.1, "baseline": "LR"}, []),
        ([LR, SMOTE], {"margin": 0.1, "statistic": "sd"}, ["margin"]),
        ([LR], {"baseline": "LR"}, ["baseline"]),
        ([LR], {"data": "folder"}, ["data"]),
        ([LR], {"references": {"LR": LR}, "metrics": "gm"}, ["references"]),
        ([LR], {"engine": "sklearn"}, []),
        ([GaussianNB], {"engine": "sklearn"}, ["engine"]),
    ],
)
def test_a_run_says_what_changes_nothing(algorithms, options, expected):
    assert idle(lambda: run(GaussianDGP, algorithms, **SMALL, **options)) == expected


def test_a_view_says_so_too():
    results = run(GaussianDGP, [LR, SMOTE], **SMALL)
    assert idle(lambda: results.view(margin=0.1)) == ["margin"]
    assert idle(lambda: results.view(margin=0.1, baseline="LR")) == []


@pytest.mark.parametrize(
    ("is_file", "options", "expected"),
    [
        (True, {"sheet": "a", "date_order": "dmy"}, ["sheet", "date_order"]),
        (True, {"delimiter": ",", "header": True, "decimal": ".", "missing": "-99"}, []),
        (True, {"missing": "gone", "keep": "shop", "drop": "shop"}, ["missing", "keep"]),
        (False, {"delimiter": ",", "decimal": "."}, ["delimiter", "decimal"]),
        (False, {"delimiter": ",", "test": "d.csv"}, []),
        (False, {"keep": "shop", "groups": "shop"}, ["keep"]),
        (False, {"keep": "shop", "time": 2}, ["keep"]),
        (False, {"keep": "x", "groups": "shop"}, []),
    ],
)
def test_reading_says_what_changes_nothing(frame, is_file, options, expected):
    said = read_dataset("d.csv" if is_file else frame, **options).warnings
    assert [line.split("=")[0] for line in said if "changes nothing" in line] == expected


@pytest.mark.parametrize(
    ("delimiter", "cell", "cost"),
    [(";", "1,250", 1.25), (";", "1.250", 1250), ("\t", "1.250", 1250), (",", "0.125", 0.125)],
)
def test_a_file_of_costs_uses_the_decimal_mark_and_the_encoding(frame, delimiter, cell, cost):
    text = f"vérité|False|True\nFalse|0|1\nTrue|{cell}|0\n".replace("|", delimiter)
    Path("costs.csv").write_text(text, encoding="cp850")
    table = read_dataset(frame, costs="costs.csv", decimal=",", encoding="cp850")
    assert table.cost_matrix == ((0, 1), (cost, 0))
    assert not [line for line in table.warnings if "changes nothing" in line]


def test_the_command_line_warns_and_goes_on(capfd):
    given = (
        "run lecture --replicates 2 --margin 0.1 --layout wide --format csv --keep-predictions 1"
    )
    assert main(given.split()) == 0
    errors = capfd.readouterr().err
    for flag in ("--margin", "--layout", "--keep-predictions"):
        assert f"warning: {flag} changes nothing" in errors


def test_compare_explains_why_it_takes_no_until(capfd):
    assert main(["compare", "d.csv", "--until", "gm=0.01"]) == 2
    assert "--until is for simulations" in capfd.readouterr().err
    with pytest.raises(InputError, match=r"until= is for simulations.*reuse the same rows"):
        compare("d.csv", until={"gm": 0.01})


def test_python_is_told_of_no_flag():
    with pytest.raises(InputError, match="To store a run, use out="):
        load(".")


def test_a_study_file_describes_a_comparison():
    Path("s.toml").write_text('folds = 3\ngroups = "shop"\nbase = "Firth"\nkeep_predictions = 0')
    options = {"folds": 3, "groups": "shop", "base": "Firth", "keep_predictions": 0}
    for change in ({}, {"folds": 2}):
        from_file = compare("d.csv", SMOTE, study="s.toml", quiet=True, **change)
        assert (
            from_file.to_csv() == compare("d.csv", SMOTE, quiet=True, **options | change).to_csv()
        )
    with pytest.raises(InputError, match="base at the top of the file is for compare"):
        run("s.toml")


def test_a_tuned_learner_is_named_as_such_in_any_order():
    tuned = LR(C="cv")
    rows = run(GaussianDGP, [tuned, LR, SMOTE(tuned), SMOTE], **SMALL).rows()
    assert list(rows.algorithm[:4]) == ["LR(C='cv')", "LR", "SMOTE(base=LR(C='cv'))", "SMOTE"]


def test_a_tuned_learner_differs_from_the_plain_one_in_a_list_of_bases():
    Path("s.toml").write_text(
        'dgps = [{ type = "gaussian" }]\n'
        'algorithms = [{ type = "SMOTE", base = [{ type = "LR", params.C = "cv" }, "LR"] }]'
    )
    rows = run("s.toml", **SMALL).rows()[:2]
    assert list(rows.algorithm) == ["SMOTE(base=LR(C='cv'))", "SMOTE"]
    assert list(rows.learner) == ["LR(C='cv')", "LR"]

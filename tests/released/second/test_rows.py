"""Comparisons, simulations and searches give the numbers that the release gave."""

import json
from functools import cache

import pytest

from tests.released.second.support import (
    CLAIMS,
    LINE_KEY,
    STUDIES,
    assert_results,
    assert_table,
    command,
    expected,
    goal,
    solutions,
    solve_command,
)


@cache
def results_of(study):
    return study()


@pytest.mark.parametrize("study", STUDIES, ids=lambda study: study.__name__)
def test_rows_and_intervals(study):
    assert_results(results_of(study), study.__name__)


def test_recommendation():
    results = results_of(goal)
    document = json.loads(results.to_json())
    assert results.recommended == document["recommended"] == "TunedThreshold"
    assert document["goal"] == results.summary()["metric"][0]
    assert results.model().cut_ == pytest.approx(0.16364513516)
    assert results.model("Threshold").cut_ == pytest.approx(1 / 7)


def test_a_test_file_on_the_command_line(work):
    options = ["--study", "held_out.toml", "--test", "later.csv", "--base", "LR"]
    table = command("compare", CLAIMS, *options, "--layout", "wide", "--format", "csv").table()
    assert_table(table, expected("held_out-summary"), LINE_KEY)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("time", ["--time", "filed", "--drop", "customer", "--seed", 2]),
        ("groups", ["--groups", "customer", "--replicates", 2]),
    ],
)
def test_splits_on_the_command_line(name, options):
    shown = ["--metrics", "gm,auc", "--keep-predictions", 0, "--format", "csv"]
    table = command("compare", CLAIMS, "--target", "fraud", "--folds", 3, *options, *shown).table()
    plain = "algorithm == 'LR' and metric in ['gm', 'auc']"
    wanted = expected(f"{name}-summary").query(plain)[[*LINE_KEY, "mean"]]
    assert_table(table.query(plain), wanted, LINE_KEY)


def test_solve():
    assert_table(solutions(), expected("solutions"), ["question"])


def test_solve_command():
    assert_table(solve_command(), expected("solve-command"), ["scenario", "algorithm"])

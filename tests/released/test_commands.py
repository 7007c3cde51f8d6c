"""Every command and option of docs/reference.md, in use."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dgps import SKImbalancedTwoClassesDGP
from simulation_infrastructure import load, run
from tests.released.support import COUNTS, EVERY_METRIC, KEY, MAIN, assert_rows, expected, imbsim

pytestmark = pytest.mark.usefixtures("work")
CSV = ["--format", "csv", "--quiet"]
LECTURE = ["run", "lecture", "--replicates", 3]


def test_no_command_runs_the_default_study():
    assert imbsim("--replicates", 2, "--out", "out", "--quiet").status == 0
    assert_rows(load("out").rows(), expected("default"))


@pytest.mark.parametrize("command", ["run", "compare", "report", "replay", "check", "list"])
def test_help(command):
    done = imbsim(command, "--help")
    assert done.status == 0
    assert command in done.out


def test_list():
    done = imbsim("list")
    assert done.status == 0
    names = ["default", "lecture", "carriero", "paper-published", "gaussian", "logistic"]
    names += ["make_classification", "SMOTE", "Resampling", "TPlugIn", "Bayes", "fit_seconds"]
    for name in names + [metric.partition("(")[0] for metric in EVERY_METRIC]:
        assert name in done.out


def test_settings_and_view():
    settings = ["--seed", 5, "--metrics", "gm,brier", "--engine", "sklearn"]
    view = ["--baseline", "LR", "--margin", 0.02, "--margin", "gm=0.03", "--statistic", "median"]
    done = imbsim(*LECTURE, *settings, *view, "--scenario", "balanced_classes", "--format", "json")
    assert done.status == 0, done.err
    document = json.loads(done.out)
    assert [document[key] for key in ("study", "seed", "engine", "statistic")] == [
        "lecture",
        5,
        "sklearn",
        "median",
    ]
    lines = pd.DataFrame(document["results"]).query("algorithm == 'SMOTE'").set_index("metric")
    assert lines["margin"].to_dict() == {"gm": 0.03, "brier": 0.02}
    assert lines.eval("scenario == 'balanced_classes' and baseline == 'LR' and n == 3").all()


@pytest.mark.parametrize(("form", "mark"), [("markdown", "|"), ("latex", "\\begin{"), ("csv", ",")])
def test_format_and_quiet(form, mark):
    done = imbsim(*LECTURE, "--format", form, "--quiet")
    assert (done.status, done.err) == (0, "")
    assert mark in done.out
    assert "ClassWeights" in done.out


def test_view_in_a_study_file():
    Path("view.toml").write_text(
        'replicates = 3\nbaseline = "LR"\nstatistic = "median"\nmargin = { gm = 0.04 }\n'
        '[[dgps]]\ntype = "gaussian"\ngrid = { auc = [0.7, 0.8] }\n'
        '[[algorithms]]\ntype = "LR"\n'
        '[[algorithms]]\nname = "=Tree"\ntype = "sklearn.tree:DecisionTreeClassifier"\n'
        'params = { max_depth = "None", class_weight = { 0 = 1, 1 = 5 } }\n'
    )
    table = imbsim("run", "view.toml", *CSV).table()
    lines = table[(table["algorithm"] == "'=Tree") & (table["metric"] == "gm")]
    assert lines["param_auc"].tolist() == [0.7, 0.8]
    assert lines.eval("baseline == 'LR' and margin == 0.04 and n == 3").all()


def test_until():
    table = imbsim("run", "lecture", "--until", "gm=0.5", "--min-replicates", 12, *CSV).table()
    assert set(table.query("metric == 'gm'")["n"]) == {12}


@pytest.mark.parametrize("executor", ["auto", "threads", "processes", "dask"])
def test_executor(executor):
    done = imbsim(*LECTURE, "--executor", executor, "--workers", 1, "--out", "out", "--quiet")
    assert done.status == 0, done.err
    assert_rows(load("out").rows(), expected("lecture"))


def test_scheduler():
    from distributed import LocalCluster

    local = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **local) as cluster:
        address = cluster.scheduler_address
        done = imbsim(*LECTURE, "--scheduler", address, "--out", "out", "--quiet")
        results = run("lecture", replicates=3, scheduler=address, quiet=True)
    assert done.status == 0, done.err
    assert_rows(load("out").rows(), expected("lecture"))
    assert_rows(results.rows(), expected("lecture"))


def test_report_and_replay():
    assert imbsim(*LECTURE, "--out", "out", "--quiet").status == 0
    rare = ["--scenario", "unbalanced_classes"]
    view = ["--metrics", "mcc", "--baseline", "SMOTE", "--margin", 0.1, "--statistic", "median"]
    table = imbsim("report", "out", *rare, *view, "--figures", "pdf", *CSV).table()
    line = table.query("algorithm == 'LR' and metric == 'mcc'").iloc[0]
    assert (line["scenario"], line["baseline"], line["margin"]) == (rare[1], "SMOTE", 0.1)
    assert Path("out/report.html").is_file()
    assert list(Path("out/figures").glob("*.pdf"))
    assert imbsim("replay", "out", *rare, "--replicate", 2, "--save", "data.npz").status == 0
    wanted = SKImbalancedTwoClassesDGP(450, 150).sample(2)
    with np.load("data.npz") as saved:
        for name, array in zip(["X_train", "X_test", "y_train", "y_test"], wanted, strict=True):
            np.testing.assert_array_equal(saved[name], array)


def assert_reads_as_loans(*arguments):
    Path("one.toml").write_text('[[algorithms]]\ntype = "LR"\n')
    options = ["--study", "one.toml", "--folds", 3, "--seed", 11, "--metrics", "brier"]
    done = imbsim("compare", *arguments, *options, "--out", "out", "--quiet")
    assert done.status == 0, done.err
    wanted = expected("compare").query("algorithm == 'LR' and replicate == 0")
    assert_rows(load("out").rows().assign(scenario="loans"), wanted[[*KEY, *COUNTS, "brier"]])


def test_compare_reads_text_as_told():
    loans = pd.read_csv("loans.csv").assign(note=np.arange(150) % 7)
    loans.to_csv("odd.txt", sep=";", decimal=",", na_rep="void", encoding="utf-16", index=False)
    form = ["--delimiter", ";", "--decimal", ",", "--encoding", "utf-16", "--header"]
    columns = ["--missing", "void", "--drop", "note", "--target", "default", "--positive", "yes"]
    assert_reads_as_loans("odd.txt", *form, *columns)


def test_compare_reads_codes_without_a_header():
    loans = pd.read_csv("loans.csv")
    loans["home"] = loans["home"].map({"other": 1, "own": 2, "rent": 3})
    loans.to_csv("bare.csv", header=False, index=False)
    assert_reads_as_loans("bare.csv", "--no-header", "--categorical", 3)


def test_compare_reads_a_sheet():
    loans = pd.read_csv("loans.csv")
    with pd.ExcelWriter("book.xlsx") as book:
        pd.concat([loans, loans]).to_excel(book, sheet_name="longer", index=False)
        loans.to_excel(book, sheet_name="loans", index=False)
    assert_reads_as_loans("book.xlsx", "--sheet", "loans")


def test_compare_keeps_an_identifier_when_told():
    loans = pd.read_csv("loans.csv").sort_values("default", kind="stable", ignore_index=True)
    loans.to_csv("sorted.csv", index_label="id")
    tables = [
        imbsim("compare", "sorted.csv", "--folds", 3, *keep, *CSV).table()
        for keep in ([], ["--keep", "id"])
    ]
    dropped, kept = (table.query("metric == 'gm'")["mean"].mean() for table in tables)
    assert dropped < 0.85 < kept


def test_check():
    assert imbsim("check", "plugins.py:Shifted", "--params", "prevalence = 0.3").status == 0
    assert imbsim("check", "plugins.py:Centroid").status == 0
    assert imbsim("check", "faulty.py:Broken").status == 1


def test_status_1_still_prints_the_rest():
    Path("broken.toml").write_text(
        '[[dgps]]\ntype = "gaussian"\n[[algorithms]]\ntype = "LR"\n'
        '[[algorithms]]\ntype = "faulty.py:Broken"\n'
    )
    done = imbsim("run", "broken.toml", "--replicates", 2, "--executor", "threads", *CSV)
    assert done.status == 1
    assert "gaussian,LR,gm," in done.out
    assert "a plug-in speaks" in done.err
    assert "a plug-in speaks" not in done.out


@pytest.mark.parametrize(
    "arguments",
    [
        ["run", "absent.toml"],
        ["run", "--replicates", 0],
        ["run", "paper", "--data", "."],
        ["compare", "absent.csv"],
    ],
)
def test_status_2(arguments):
    done = imbsim(*arguments)
    assert (done.status, done.out) == (2, "")
    assert done.err


def test_status_130_prints_what_was_finished():
    Path("stop.toml").write_text(
        '[[dgps]]\ntype = "faulty.py:CtrlC"\n[[algorithms]]\ntype = "LR"\n'
    )
    command = [sys.executable, MAIN, "run", "stop.toml", "--executor", "threads", "--workers", "1"]
    # A child inherits an ignored SIGINT, as under a shell's background job.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        done = subprocess.run([*command, "--format", "json"], capture_output=True, timeout=300)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert done.returncode == 130, done.stderr
    assert json.loads(done.stdout)["partial"] is True

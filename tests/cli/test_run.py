import csv
import io
import json
import re
import signal

import pytest

SMALL = ("--replicates", 4, "--scenario", "90-10")

PLUG_IN = """
import pathlib, time

class Plain:
    name = "Plain"
    def fit(self, X, y): print("chatter")
    def predict(self, X): return X[:, 0] > 0

class Broken(Plain):
    def fit(self, X, y): raise RuntimeError("no luck")

class Stuck(Plain):
    fits = 0
    def fit(self, X, y):
        Stuck.fits += 1
        if Stuck.fits == 5:
            pathlib.Path(__file__).with_name("stuck").touch()
            time.sleep(600)
"""


@pytest.fixture
def study_with(tmp_path):
    def write(kind):
        (tmp_path / "mine.py").write_text(PLUG_IN)
        path = tmp_path / "study.toml"
        path.write_text(
            '[[dgps]]\ntype = "gaussian"\n[[algorithms]]\ntype = "LR"\n'
            f'[[algorithms]]\ntype = "mine.py:{kind}"\n'
        )
        return path

    return write


def test_no_command_prints_the_default_study(cli):
    status, out, err = cli("--replicates", 3, "--workers", 2)
    assert status == 0
    assert re.findall("^## (.*)", out, re.M) == ["50-50", "90-10", "95-5", "99-1"]
    names = re.findall(r"^\| (\w+)", out, re.M)
    assert names == ["algorithm", "LR", "SMOTE", "ClassWeights", "TIR", "TPlugIn", "RMT"] * 4
    free, with_gil = "2 threads, compiled engine, GIL off", "2 processes.*compiled engine, GIL on"
    assert len(re.findall(f"{free}|{with_gil}", err)) == 1
    assert "12/12" in err


def test_the_four_formats_hold_the_same_numbers(cli):
    out = {f: cli(*SMALL, "--format", f).out for f in ("markdown", "csv", "json", "latex")}
    assert out["csv"].startswith("scenario,algorithm,metric,mean,mcse,median,n,")
    lines = json.loads(out["json"])["results"]
    assert len(lines) == 36
    for line, row in zip(lines, csv.DictReader(io.StringIO(out["csv"])), strict=True):
        assert (float(row["mean"]), float(row["mcse"])) == (line["mean"], line["mcse"])
    cell = "{mean:.3f} ({mcse:.3f})".format(**lines[0])
    assert re.search(rf"\| LR +\| +{re.escape(cell)}", out["markdown"])
    mean, mcse = map(re.escape, cell.split())
    # To fit the page, the MCSEs have a line of their own.
    assert re.search(rf"\nLR & {mean} &.*\n & {mcse} &", out["latex"])


def test_a_seed_decides_the_output(cli):
    first, again, other = (cli(*SMALL, "--quiet", "--seed", seed) for seed in (1, 1, 2))
    assert first == again != other
    assert first.err == ""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--replicates 0", "at least 1"),
        ("--workers 0", "at least 1"),
        ("--replicate 3", "Did you mean --replicates"),
        ("run lectur", "Did you mean 'lecture'"),
        ("lecture", "imbsim run lecture"),
        ("--scenario 90/10", "Did you mean '90-10'"),
        ("--metrics recal", "Did you mean 'recall'"),
        ("--format xml", "invalid choice"),
    ],
)
def test_bad_input_exits_with_2(cli, arguments, message):
    status, out, err = cli(*arguments.split())
    assert (status, out) == (2, "")
    assert message in err


def test_total_failure_exits_with_1_and_prints_the_rest(cli, study_with):
    status, out, err = cli("run", study_with("Broken"), "--replicates", 3)
    assert status == 1
    assert re.search(r"\| LR +\| +\d", out)
    assert re.search("Plain failed on every replicate .* replicate 0: RuntimeError: no luck", err)


def test_a_plug_ins_prints_stay_out_of_the_results(cli, study_with):
    status, out, err = cli("run", study_with("Plain"), "--replicates", 3, "--format", "json")
    assert status == 0
    assert json.loads(out)["partial"] is False
    assert "chatter" in err


def test_ctrl_c_during_a_long_fit_of_ten_million_prints_a_partial_table(
    launch, study_with, wait_for
):
    study = study_with("Stuck")
    process = launch("run", study, "--replicates", 10_000_000, "--workers", 1)
    wait_for(study.with_name("stuck").exists, process)
    process.send_signal(signal.SIGINT)
    out, err = process.communicate(timeout=60)
    assert process.returncode == 130
    assert re.search("Only [1-4] of 10,000,000 replicates", out)
    assert "(partial)" in out
    assert re.search(r"\| LR +\| +\d", out)
    assert "Traceback" not in err

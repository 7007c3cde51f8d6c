import errno
import shutil
import sys
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

from algorithms import LR, TIR
from simulation_infrastructure import InputError, Results
from simulation_infrastructure.metrics.metric import POSTERIORS
from simulation_infrastructure.metrics.user_metrics import UserMetric
from simulation_infrastructure.records.study import View
from simulation_infrastructure.reporting.html.findings import findings
from simulation_infrastructure.reporting.html.page import page
from simulation_infrastructure.reporting.tables import Layout


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def sentences(record):
    return [note for section in findings(record, Layout()) for note in section.notes]


@pytest.fixture(scope="module")
def original(simulate, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored") / "run"
    simulate([LR, TIR], metrics="gm", out=folder)
    return folder


@pytest.fixture
def stored(original, tmp_path):
    return shutil.copytree(original, tmp_path / "run")


def test_the_page_is_self_contained_and_names_stay_text(made_up, tmp_path):
    name = '"><script src="//example.invalid">{{ 7 * 7 }}'
    scenarios = {f"{name}{i}": {"n": i // 2, name: i % 2} for i in range(4)}
    record = made_up(scenarios, {"LR": {}, name: {}}, [UserMetric(f"../{name}", POSTERIORS, None)])
    record.name = record.aim = record.command = name
    parsed = Parsed(Results(record).report(tmp_path).read_text(encoding="utf-8"))
    assert not parsed.tags & {"script", "link", "iframe", "object"}
    assert {link.partition(",")[0] for link in parsed.links if link[0] != "#"} == {
        "data:image/svg+xml;base64"
    }
    assert name in parsed.text
    assert {path.name for path in tmp_path.rglob("*")} == {
        *("report.html", "figures", "metrics-1.svg", "nested_loop-1.svg"),
        *("differences.svg", "distribution.svg", "confusion.svg", "datasets.svg"),
    }


def test_findings_follow_the_verdicts(made_up):
    record = made_up()
    record.view = View(baseline="LR", margins={"iloss": 0.15})
    record.scenarios[1].algorithms[2].rows.columns["auc"] -= 0.4
    said = sentences(record)
    assert said[:2] == [
        "A is better than LR in both scenarios.",
        "B is better than LR in big; worse in small.",
    ]
    assert said[3].startswith("The largest loss is that of B in small: a difference of -0.")
    assert "A is equivalent to LR in both scenarios." in said


def test_cross_validation_has_ranks_for_findings(made_up):
    record = made_up({f"set {i}": {} for i in range(5)}, metrics="auc", folds=10, replicates=1)
    assert sentences(record) == ["On auc, B ranks above LR."]
    del record.scenarios[1:]
    assert sentences(record)[0].endswith("from B.")


def test_one_replicate_decides_nothing(made_up):
    text = Parsed(page(made_up(replicates=1), Layout(), [])).text
    assert "A and B are without an interval against LR in both scenarios." in text


def test_a_run_from_python_says_whose_versions_are_shown(made_up):
    record = made_up()
    assert "these are the ones that made this report" in page(record, Layout(), [])
    record.command, record.versions = "imbsim run mine.toml", {"numpy": "0.0.7"}
    html = page(record, Layout(), [])
    assert "<pre>imbsim run mine.toml</pre>" in html
    assert "<td>numpy</td><td>0.0.7</td>" in html


def test_a_partial_run_in_which_all_failed_still_has_a_report(made_up, tmp_path):
    record = made_up({"only": {}}, {"LR": {}}, replicates=2)
    record.scenarios[0].requested = 5
    rows = record.scenarios[0].algorithms[0].rows
    rows.errors = {0: "ValueError: no", 1: "ValueError: no"}
    rows.columns = dict.fromkeys(rows.columns, np.full(2, np.nan))
    text = Parsed(Results(record).report(tmp_path).read_text(encoding="utf-8")).text
    assert "Partial results" in text
    assert "LR failed on 2 of 2 replicates" in text
    assert "No two algorithms have results" in text
    assert "no values" in (tmp_path / "figures" / "metrics.svg").read_text(encoding="utf-8")


def test_a_large_grid_has_some_tables_and_findings_from_all(made_up):
    text = Parsed(page(made_up({f"s{i}": {"n": i} for i in range(100)}), Layout(), [])).text
    assert "Showing 40 of 100 scenarios" in text
    assert "A and B are better than LR in all 100 scenarios." in text


@pytest.mark.parametrize(("extension", "start"), [("pdf", b"%PDF"), ("png", b"\x89PNG")])
def test_the_command_prints_the_tables_and_writes_the_files(cli, stored, extension, start):
    done = cli("report", stored, "--figures", extension)
    assert (done.status, "| TIR" in done.out) == (0, True)
    assert f"wrote {stored / 'report.html'}" in done.err
    assert (stored / "figures" / f"metrics.{extension}").read_bytes().startswith(start)


def test_a_link_is_replaced_and_not_followed(cli, stored, tmp_path):
    precious = tmp_path / "precious"
    precious.write_text("mine")
    (stored / "figures").mkdir()
    for name in ("report.html", "figures/metrics.svg"):
        (stored / name).symlink_to(precious)
    cli("report", stored)
    assert precious.read_text() == "mine"
    assert "<h1>" in (stored / "report.html").read_text(encoding="utf-8")


def test_a_linked_folder_of_figures_is_refused(cli, stored, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (stored / "figures").symlink_to(tmp_path / "elsewhere")
    assert "is a link" in cli("report", stored).err
    assert not any((tmp_path / "elsewhere").iterdir())


def test_a_read_only_folder_still_gives_the_tables(cli, stored, monkeypatch):
    def refuse(*_, **__):  # Permissions would not stop root.
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(Path, "mkdir", refuse)
    done = cli("report", stored)
    assert (done.status, "| TIR" in done.out) == (0, True)
    assert "Read-only file system" in done.err


@pytest.mark.parametrize("module", ["matplotlib", "jinja2"])
def test_without_the_extra_the_tables_are_still_printed(cli, stored, monkeypatch, module):
    monkeypatch.setitem(sys.modules, module, None)
    done = cli("report", stored)
    assert (done.status, "| TIR" in done.out) == (0, True)
    assert 'pip install ".[report]"' in done.err


def test_an_unknown_format_is_refused_before_anything_is_written(made_up, tmp_path):
    with pytest.raises(InputError, match="unknown figure format 'gif'"):
        Results(made_up()).report(tmp_path, "gif")
    assert not any(tmp_path.iterdir())


def test_findings_count_the_pairs_left_out_and_the_ties(made_up):
    record = made_up(metrics="auc")
    record.view = View(baseline="LR")
    big, small = ([a.rows.columns["auc"] for a in s.algorithms] for s in record.scenarios)
    big[1][:7], small[1][:], small[2][:27] = np.nan, np.nan, small[0][:27]
    said = sentences(record)
    assert "A and B are better than LR in big; without an interval in small." in said
    assert said[-2].endswith("failed: 30 of 30 for A in small and 7 of 30 for A in big.")
    assert said[-1] == "Many pairs are tied: 90% for B in small."

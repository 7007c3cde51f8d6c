"""Runs each page's examples in order, in an empty folder, and follows its links.

A block with a title is saved as that file, Python is executed, and `imbsim` lines are run. What a
page shows under the comment `<!-- output -->` must be among what its examples print.
"""

import re
import shlex
from pathlib import Path

import pytest

from simulation_infrastructure.cli.arguments import parse

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)([^\n]*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
OUTPUT = re.compile(r"^<!-- output -->\n(?:```text\n(.*?)^```|(.*?)\n\n)", re.DOTALL | re.MULTILINE)


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


def examples(page):
    """A page that links to the table of claims starts with the block that makes that table."""
    own = [block for block in blocks(page) if block[0] != "text" and "untested" not in block[1]]
    uses_claims = "your-data.md#the-table" in page.read_text(encoding="utf-8")
    return blocks(ROOT / "docs" / "your-data.md")[:1] + own if uses_claims else own


def commands(code):
    lines = re.findall(r"^imbsim (.*)", code.replace("\\\n", ""), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def shown_output(page):
    """Line by line, since a page may leave lines out. It marks a gap within a line by `[...]`."""
    found = OUTPUT.findall(page.read_text(encoding="utf-8"))
    lines = "\n".join(block or paragraph for block, paragraph in found).splitlines()
    return [part for line in lines for part in line.removeprefix("> ").split("[...]")]


def squeezed(text):
    """Without the padding of tables and the wrapping of lines."""
    return re.sub(r"\s|-{2,}|\\", "", text)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run_and_print_what_the_page_shows(page, tmp_path, monkeypatch, cli, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    namespace, printed = {"__name__": "example"}, ""
    for language, details, code in examples(page):
        if title := re.search(r'title="(.+)"', details):
            Path(title[1]).write_text(code, encoding="utf-8")
        elif language == "python":
            exec(code, namespace)
            printed += capsys.readouterr().out
        else:
            for arguments in commands(code):
                done = cli(*arguments)
                assert done.status == 0, done
                assert done.out
                printed += done.err + done.out
    missing = [part for part in shown_output(page) if squeezed(part) not in squeezed(printed)]
    assert not missing, printed


def test_examples_that_need_a_cluster_a_download_or_an_hour_are_well_formed():
    untested = [block for page in PAGES for block in blocks(page) if "untested" in block[1]]
    for language, _, code in untested:
        if language == "python":
            compile(code, "example", "exec")
        for arguments in commands(code):
            assert parse(arguments).command == "run"


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link

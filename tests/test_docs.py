"""Runs each page's examples in order, in an empty folder, and follows its links.

A block with a title is saved as that file, Python is executed, and `imbsim` lines are run.
"""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)([^\n]*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def examples(page):
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [block for block in blocks if block[0] != "text" and "untested" not in block[1]]


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    namespace = {"__name__": "example"}
    for language, details, code in examples(page):
        if title := re.search(r'title="(.+)"', details):
            Path(title[1]).write_text(code, encoding="utf-8")
        elif language == "python":
            exec(code, namespace)
        else:
            for line in re.findall(r"^imbsim (.*)", code.replace("\\\n", ""), re.MULTILINE):
                command = [sys.executable, ROOT / "main.py", *shlex.split(line, comments=True)]
                done = subprocess.run(command, capture_output=True, text=True, timeout=300)
                assert done.returncode == 0, f"imbsim {line}\n{done.stdout}\n{done.stderr}"
                assert done.stdout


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

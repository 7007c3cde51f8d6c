import inspect

import pytest

from dgps.datasets.reading import read_dataset
from simulation_infrastructure import compare, run
from simulation_infrastructure.cli.arguments import parse


@pytest.mark.parametrize(
    ("command", "heading", "flag"),
    [
        ("", "where it runs", "--timeout"),
        ("run", "a precise answer sooner", "--until"),
        ("compare", "splitting the rows", "--groups"),
        ("compare", "the decision", "--goal"),
        ("solve", "the question", "--target"),
        ("report", "output", "--figures"),
    ],
)
def test_options_stand_under_headings(command, heading, flag, capsys, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    with pytest.raises(SystemExit):
        parse([*command.split(), "--help"])
    sections = dict(part.partition(":\n")[::2] for part in capsys.readouterr().out.split("\n\n"))
    assert f"  {flag} " in sections[heading]
    assert "--" not in sections["options"].replace("--help", "").replace("--version", "")


@pytest.mark.parametrize(
    ("command", "functions", "others"),
    [("run", [run], set()), ("compare f", [compare, read_dataset], {"until", "min_replicates"})],
)
def test_each_option_is_a_keyword(command, functions, others):
    keywords = {name for function in functions for name in inspect.signature(function).parameters}
    assert vars(parse(command.split())).keys() - keywords == {"command", "format", *others}

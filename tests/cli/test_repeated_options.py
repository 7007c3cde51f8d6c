import pytest

from simulation_infrastructure.cli.arguments import parse


@pytest.mark.parametrize(
    ("command", "name", "value", "warns"),
    [
        (
            "--metrics gm,cost(fp=1,fn=5) --metrics auc,gm",
            "metrics",
            "gm,cost(fp=1,fn=5),auc",
            False,
        ),
        ("report d --metrics gm --metrics auc", "metrics", "gm,auc", False),
        ("compare f --positive a --positive b", "positive", ["a", "b"], False),
        ("run --seed 1 --seed 1", "seed", 1, False),
        ("run --format csv", "format", "csv", False),
        ("run --seed 0 --seed=2", "seed", 2, True),
        ("--format markdown --format csv", "format", "csv", True),
        ("compare f --header --no-header", "header", False, True),
        ("run --until gm=0.1 --until gm=0.2", "until", {"gm": 0.2}, True),
        ("check f --params a=1 --params a=2", "params", "a=2", True),
    ],
)
def test_no_value_is_dropped_in_silence(command, name, value, warns, capsys):
    assert vars(parse(command.split()))[name] == value
    warnings = capsys.readouterr().err.splitlines()
    assert [f"warning: --{name}" in line for line in warnings] == [True] * warns

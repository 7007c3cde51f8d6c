import csv
import io
import json

import pytest

from algorithms import LR
from simulation_infrastructure import Results


@pytest.mark.parametrize(
    ("name", "markdown", "latex"),
    [
        ("a|b", r"a\|b", r"a\textbar{}b"),
        ("*a* _b_", r"\*a\* \_b\_", r"{*}a{*} \_b\_"),
        ("a * b * c", "a * b * c", "a {*} b {*} c"),
        ("<b>", "&lt;b>", r"\textless{}b\textgreater{}"),
        ("[a](b)", r"[a\](b)", "{[}a{]}(b)"),
        ("5% & $x^2", r"5% & \$x^2", r"5\% \& \$x\textasciicircum{}2"),
        (r"\emph{a}", r"\\emph{a}", r"\textbackslash{}emph\{a\}"),
        ("a\nb", "a b", "a b"),
        ("007", "007", "007"),
    ],
)
def test_odd_names_stay_text(simulate, small_dgp, name, markdown, latex):
    results = simulate({name: LR}, {name: small_dgp}, replicates=2)
    assert results.to_markdown().startswith(f"## {markdown}\n")
    assert f"\n| {markdown} " in results.to_markdown()
    assert rf"\caption{{{latex}." in results.to_latex()
    assert f"\n{latex} & " in results.to_latex()
    assert json.loads(results.to_json())["results"][0]["algorithm"] == name


@pytest.mark.parametrize(
    ("name", "cell"),
    [('a,"b"', 'a,"b"'), ("a\nb", "a\nb"), ("a\rb", "a\rb"), ("=1+1", "'=1+1"), ("@a", "'@a")],
)
def test_csv_keeps_a_name_in_one_inert_cell(simulate, name, cell):
    text = simulate({name: LR}, metrics="gm").to_csv()
    assert [line["algorithm"] for line in csv.DictReader(io.StringIO(text, newline=""))] == [cell]


def test_a_missing_number_is_empty_in_csv_and_null_in_json(simulate, plain_algorithm):
    results = simulate(plain_algorithm, metrics="auc")
    assert next(csv.DictReader(io.StringIO(results.to_csv())))["mean"] == ""
    assert json.loads(results.to_json())["results"][0]["mean"] is None


def test_the_stopping_note_comes_first_where_there_is_one(made_up):
    record = made_up()
    for scenario in record.scenarios:
        scenario.notes = ["Another note."]
    record.scenarios[0].stopping_note = "Stopped at 30."
    notes = json.loads(Results(record).to_json())["notes"]
    assert notes == {"big": ["Stopped at 30.", "Another note."], "small": ["Another note."]}

import itertools
import re
import shutil
import subprocess

import numpy as np
import pytest

from simulation_infrastructure import InputError, Results, load, run
from simulation_infrastructure.reporting.latex_text import escaped, words


def grid(**factors):
    rows = (dict(zip(factors, row, strict=True)) for row in itertools.product(*factors.values()))
    return {f"dgp({', '.join(f'{k}={v}' for k, v in row.items())})": row for row in rows}


def cells(text):
    lines = (line for line in text.splitlines() if line.startswith("| "))
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]


def auc(record, scenario, algorithm):
    return record.scenarios[scenario].algorithms[algorithm].rows.columns["auc"]


def test_wide_tables_hold_the_numbers_verdicts_and_notes(made_up):
    record = made_up(grid(n=[50, 200], p=[0.1, 0.5]), metrics="auc")
    record.scenarios[1].notes = ["Mind this."]
    results = Results(record).view(baseline="LR")
    wide = results.view(layout="wide")
    rows = cells(str(wide))
    assert rows[0] == ["n", "p", "LR", "A", "B"]
    assert rows[1] == ["50", "0.1", *(cell for _, cell in cells(str(results))[1:4])]
    assert rows[5] == ["n", "p", "A", "B"]
    assert rows[9][3].startswith(f"better {(auc(record, 3, 2) - auc(record, 3, 0)).mean():+.3f} (")
    assert "- dgp(n=50, p=0.5): Mind this." in str(wide)
    assert wide.to_csv() == results.to_csv()


def test_wide_rows_keep_names_that_are_not_the_grids(made_up):
    rows = cells(str(Results(made_up()).view(layout="wide")))
    assert [row[:2] for row in rows[:3]] == [["scenario", "n"], ["big", "200"], ["small", "50"]]
    with pytest.raises(InputError, match="wide"):
        Results(made_up()).view(layout="wid")


def test_a_study_files_layout_is_stored(tmp_path):
    study = tmp_path / "study.toml"
    study.write_text('layout = "wide"\nmetrics = ["gm"]\n[[dgps]]\ntype = "gaussian"\n')
    run(study, "LR", replicates=2, out=tmp_path / "out", workers=1, quiet=True)
    assert str(load(tmp_path / "out")).startswith("## gm\n")
    assert str(load(tmp_path / "out").view(layout="long")).startswith("## gaussian")


def test_unicode_is_spelt_for_pdflatex():
    assert escaped("\u03b2é²中") == r"\ensuremath{\beta}\'{e}\textsuperscript{2}{[}U+4E2D{]}"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("points", [10, 12])
def test_latex_compiles_and_fits_the_page(made_up, tmp_path, points):
    odd = [
        "βΩλ≤µ½x²",
        "Ærø Łódź ą ệ ñ",
        "中文 🙂 Жук",
        '[a]*%&#_{}~^\\<|>"--',
        "W" * 60,
        "word " * 20,
    ]
    names = {name: {} for name in ["LR", *odd, *(f"Algorithm{i}" for i in range(4))]}
    many = made_up(grid(n=range(12), rate=[0.1, 0.2, 0.3]), metrics="auc", replicates=12)
    many.scenarios[0].notes = ["A long note. " * 400, "x" * 300]
    crowded = made_up({name: {} for name in odd}, names, "auc,iloss,gm")
    views = [
        Results(record).view(layout=layout, baseline="LR")
        for record in (many, crowded)
        for layout in ("long", "wide")
    ]
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass[{points}pt]{{article}}\usepackage{{booktabs}}\begin{{document}}"
        + "\n\\clearpage\n".join(["", *(view.to_latex() for view in views)])
        + r"\end{document}",
        "ascii",
    )
    command = ["pdflatex", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert re.findall(r"^!.*|Overfull.*|Float too large.*", done.stdout, re.MULTILINE) == []
    assert done.returncode == 0


def test_a_split_latex_table_keeps_every_number(made_up):
    names = {f"Algorithm{i}": {} for i in range(15)}
    record = made_up(grid(n=range(50)), names, "auc")
    text = Results(record).view(layout="wide").to_latex()
    means = [f"{auc(record, s, a).mean():z.3f}" for s in range(50) for a in range(15)]
    assert "(continued)" in text
    assert sorted(re.findall(r"(?<=& )-?\d\.\d{3}", text)) == sorted(means)


def test_a_name_breaks_only_between_its_parts():
    assert words("kNN+SMOTE") == ["kNN+", "SMOTE"]
    assert words("LR(C=1)+ClassWeights") == ["LR", "(C=", "1)+", "Class", "Weights"]
    assert words("+1.00e+05") == ["+1.00e+05"]


@pytest.mark.parametrize(
    ("names", "sizes"),
    [
        (["kNN", "kNN+SMOTE", "LR+SMOTE", "Forest+SMOTE", "ClassWeights", "TIR", "RMT", "LR"], [8]),
        ([*(letter * 10 for letter in "ABCD"), *"abcdef"], [4, 6]),
        (list("abcdefghijkl"), [6, 6]),
    ],
)
def test_a_wide_latex_table_has_the_fewest_and_most_even_parts(made_up, names, sizes):
    record = made_up(grid(n=[1, 2]), {name: {} for name in names}, "auc")
    text = Results(record).view(layout="wide").to_latex()
    *parts, _ = re.findall(r"begin\{tabular\}\{@\{\}(\w+)", text)
    assert [part.count("r") for part in parts] == sizes


def tiles(axes):
    return {text.get_position(): text.get_text() for text in axes.texts}


def test_the_map_marks_what_is_not_decided(made_up):
    record = made_up(grid(n=[200, 50], p=[0.1, 0.5]))
    auc(record, 0, 0)[:] += 1
    auc(record, 1, 1)[:] = auc(record, 1, 2) - 0.001 - np.tile([0.05, -0.05], 15)
    auc(record, 2, 1)[:] = auc(record, 2, 2) - 0.001 - np.tile([0.001, -0.001], 15)
    (axes,) = Results(record).figure("map", metric="auc").axes
    assert tiles(axes) == {
        (1, 0): "LR\nwins",
        (1, 1): "B\nundecided",
        (0, 0): "B\nequivalent",
        (0, 1): "B\nwins",
    }
    assert [bool(patch.get_hatch()) for patch in axes.patches] == [False, True, False, False]
    assert tiles(Results(record).figure("map", metric="iloss").axes[0])[0, 0] == "LR\nwins"


def test_a_map_of_differences_has_a_panel_for_each_third_value(made_up):
    record = made_up(grid(k=[1, 2], n=[50, 200], p=[0.1, 0.5]))
    figure = Results(record).figure("map", metric="auc", algorithm="A", factors=["p", "n"])
    assert [axes.get_title() for axes in figure.axes] == ["k=1", "k=2"]
    gap = (auc(record, 5, 1) - auc(record, 5, 0)).mean()
    assert tiles(figure.axes[1])[1, 0] == f"{gap:+.3f}\nbetter"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"factors": "n"}, "two names"),
        ({"factors": ["n", "q"]}, "'q'"),
        ({"algorithm": "LR"}, "is the baseline"),
        ({"algorithm": "C"}, "'C'"),
        ({"scenarios": "dgp(n=1, p=1)"}, "two factors"),
    ],
)
def test_a_map_that_cannot_be_drawn_says_why(made_up, options, message):
    with pytest.raises(InputError, match=message):
        Results(made_up(grid(n=[1, 2], p=[1, 2]))).figure("map", **options)


def test_boxes_span_the_quartiles_and_show_in_a_notebook(made_up):
    record = made_up()
    figure = Results(record).figure("distribution", metric="auc")
    heights = figure.axes[0].patches[4].get_bbox().intervaly
    assert [heights.min(), heights.max()] == pytest.approx(
        np.percentile(auc(record, 1, 1), [25, 75])
    )
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_the_forest_plot_says_when_it_drops_scenarios(made_up):
    record = made_up(grid(n=range(40)))
    del record.scenarios[1].algorithms[0]
    footnote = Results(record).figure("differences").get_supxlabel().replace("\n", " ")
    assert "Left out: 1 of 40 scenarios" in footnote
    assert "Showing 26 of 39 scenarios" in footnote

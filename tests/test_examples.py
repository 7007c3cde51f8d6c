import runpy
from pathlib import Path

import pytest

from simulation_infrastructure import run

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize(
    ("script", "shown"),
    [("custom_dgp", "heavy_tails(df=30)"), ("custom_algorithm", "UnderBagging")],
)
def test_scripts(script, shown, capsys):
    runpy.run_path(str(EXAMPLES / f"{script}.py"), run_name="__main__")
    out = capsys.readouterr().out
    assert shown in out.replace("\\", "")
    assert "failed" not in out


def test_forest_study():
    rows = run(EXAMPLES / "forest.toml", replicates=1, quiet=True).rows()
    assert len(rows) == 2 * 5
    assert rows.error.isna().all()
    assert (rows.fit_seconds > 0).all()


def test_methods_paper(tmp_path):
    script = EXAMPLES / "methods_paper.py"
    results = runpy.run_path(str(script))["main"](tmp_path, replicates=20)
    assert len(script.read_text().splitlines()) < 60
    assert results.rows().error.isna().all()
    firth = results.summary().query("algorithm == 'Firth'").groupby("metric")["mean"].mean()
    assert abs(firth["bias"]) < 0.15
    assert firth["coverage"] > 0.85
    assert r"\caption{coverage." in (tmp_path / "tables.tex").read_text()
    for name in ("map", "calibration"):
        assert (tmp_path / f"{name}.pdf").read_bytes().startswith(b"%PDF")

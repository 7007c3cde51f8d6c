import runpy
from pathlib import Path

import pandas as pd
import pytest

from dgps import ClustersDGP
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


def test_new_method(tmp_path):
    tables = tmp_path / "tables"
    tables.mkdir()
    for seed in range(6):
        weights = (0.6, 0.25, 0.15) if seed % 2 else (0.8, 0.2)
        X, _, y, _ = ClustersDGP(n_train_samples=90, weights=weights).sample(seed)
        pd.DataFrame(X, columns=["a", "b"]).assign(y=y).to_csv(tables / f"{seed}.csv", index=False)
    main = runpy.run_path(str(EXAMPLES / "new_method.py"))["main"]
    for results in main(tables, tmp_path, folds=2, replicates=2):
        rows = results.rows()
        assert rows.error.isna().all()
        assert rows.chosen.notna().equals(rows.algorithm.str.contains("Core"))
    real = (tmp_path / "real.tex").read_text()
    assert "Wilcoxon" in real
    assert "Values chosen by tuning" in real
    for name in ("ranks", "clusters"):
        assert (tmp_path / f"{name}.pdf").read_bytes().startswith(b"%PDF")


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

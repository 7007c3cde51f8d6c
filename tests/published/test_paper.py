import json

import pandas as pd
import pytest

from simulation_infrastructure import InputError, run
from simulation_infrastructure.published.built_in import published_rows

# Column means of gm, imb, auc and iloss from an independent implementation, with other folds.
AS_DESCRIBED = {
    "LR": [0.6608, 0.4662, 0.8732, 0.0],
    "TIR": [0.8188, 0.0555, 0.873, 0.1506],
    "TPlugIn": [0.8197, 0.0616, 0.8697, 0.5761],
    "RMT": [0.8194, 0.0558, 0.8731, 0.1505],
    "Resampling": [0.8214, 0.0971, 0.8739, 0.113],
    "Resampling+TIR": [0.8206, 0.0569, 0.8737, 0.1241],
    "Resampling+TPlugIn": [0.8206, 0.0569, 0.8705, 0.2696],
    "Resampling+RMT": [0.8207, 0.0551, 0.8737, 0.1248],
}


def test_the_published_tables_are_reproduced(paper_data):
    ours = run("paper-published", data=paper_data, quiet=True).summary()
    ours = ours.set_index(["scenario", "algorithm", "metric"])["mean"]
    gaps = {}
    for number in (4, 5):
        cells = pd.DataFrame(published_rows(f"paper_table{number}")).melt(["dataset", "algorithm"])
        cells = cells.set_index(["dataset", "algorithm", "variable"])["value"]
        theirs = pd.to_numeric(cells).rename_axis(ours.index.names)
        gaps[number] = (ours - theirs).abs().dropna()
    assert (len(gaps[4]), len(gaps[5])) == (23 * 15, 23 * 16)
    assert (gaps[4] <= 0.03).mean() >= 0.82
    assert gaps[4].median() <= 0.01
    assert (gaps[5] <= 0.05).mean() >= 0.80


def test_the_method_as_described_matches_an_independent_implementation(paper_data):
    results = run("paper", data=paper_data, quiet=True)
    means = results.summary().groupby(["algorithm", "metric"])["mean"].mean()
    for algorithm, expected in AS_DESCRIBED.items():
        for metric, value in zip(["gm", "imb", "auc", "iloss"], expected, strict=True):
            tolerance = 0.05 if "TPlugIn" in algorithm and metric == "iloss" else 0.02
            assert means[algorithm, metric] == pytest.approx(value, abs=tolerance)
    assert "Average ranks, Table 5" in str(results)


def test_every_output_ranks_the_papers_groups(paper_data, tmp_path):
    options = {"scenarios": ["Glass", "Yeast"], "metrics": "gm", "quiet": True}
    results = run("paper-published", data=paper_data, **options)
    titles = ["Average ranks, Table 4", "Average ranks, Table 5"]
    assert [ranking["group"] for ranking in json.loads(results.to_json())["ranks"]] == titles
    assert [axes.get_title() for axes in results.figure("ranks").axes] == [
        f"{t}: gm" for t in titles
    ]
    assert "Table 4 beside the published one" in results.report(tmp_path).read_text("utf-8")


@pytest.mark.parametrize("study", ["default", "carriero", "study.toml"])
def test_only_the_paper_takes_a_data_folder(study, tmp_path):
    with pytest.raises(InputError, match="data= is for the paper's studies"):
        run(study, data=tmp_path)

import json
import shutil

import pandas as pd
import pytest

from dgps.datasets.paper import paper_files, read_as_published
from simulation_infrastructure import InputError, load, run
from simulation_infrastructure.published.built_in import published_rows

# Column means of gm, imb, auc and iloss from an independent implementation, with other folds,
# on the 23 datasets of the authors' repository.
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
    assert (len(gaps[4]), len(gaps[5])) == (25 * 15, 25 * 16)
    assert (gaps[4] <= 0.03).mean() >= 0.82
    assert gaps[4].median() <= 0.01
    assert (gaps[5] <= 0.05).mean() >= 0.80


def test_the_method_as_described_matches_an_independent_implementation(paper_data):
    authors = [entry.name for entry in paper_files() if not entry.repository]
    results = run("paper", data=paper_data, scenarios=authors, quiet=True)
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


def test_the_two_further_files_are_labelled_by_their_last_column(paper_data):
    lung, thoracic = (
        read_as_published(str(paper_data / entry.file), entry.name, entry.label_column)
        for entry in paper_files()
        if entry.repository
    )
    assert (lung.features.shape, lung.y.sum()) == ((32, 56), 9)
    assert set(lung.features[:, 0]) == {1, 2, 3}  # The documented class.
    assert (thoracic.features.shape, thoracic.y.sum()) == ((470, 13 + 7 + 3 + 4), 70)


def test_a_folder_without_the_further_files_runs_and_extends(
    paper_data, tmp_path, monkeypatch, cli
):
    few = [entry for entry in paper_files() if entry.repository or entry.name == "Heart-V"]
    monkeypatch.setattr("dgps.datasets.paper.paper_files", lambda: few)
    shutil.copy(paper_data / "heart-v.data", tmp_path)
    command = ["run", "paper", "--out", str(tmp_path / "run"), "--data"]
    status, out, err = cli(*command, str(tmp_path))
    assert status == 0
    assert "leaves out Lung Cancer and Thoracic Surgery" in " ".join(out.split())
    assert "Lung Cancer is left out" in err
    with pytest.raises(InputError, match=r"has no lung-cancer\.data.*wxhucong"):
        run("paper", data=tmp_path, scenarios="Lung Cancer")
    status, out, _ = cli(*command, str(paper_data))
    assert status == 0
    assert "without" not in out
    fresh = run("paper", data=paper_data, quiet=True)
    pd.testing.assert_frame_equal(load(tmp_path / "run").summary(), fresh.summary())


@pytest.mark.parametrize("study", ["default", "carriero", "study.toml"])
def test_only_the_paper_takes_a_data_folder(study, tmp_path):
    with pytest.raises(InputError, match="data= is for the paper's studies"):
        run(study, data=tmp_path)

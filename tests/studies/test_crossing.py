import pytest
from pandas.testing import assert_frame_equal

from dgps import GaussianDGP
from simulation_infrastructure import InputError, load, run

LEARNERS = """
replicates = 2
dgps = [{ type = "gaussian" }]
algorithms = [
    { type = "LR" },
    { name = "Bayesian", type = "sklearn.naive_bayes:GaussianNB" },
"""


@pytest.fixture
def study(tmp_path):
    def results(*entries, **options):
        path = tmp_path / "study.toml"
        path.write_text(LEARNERS + "".join(f"{{ {entry} }},\n" for entry in entries) + "]")
        return run(path, quiet=True, **options)

    return results


def test_a_list_of_bases_is_an_entry_for_each(study):
    listed = study('type = "SMOTE", base = ["LR", "Bayesian"]').rows()
    single = study('type = "SMOTE", base = "LR"', 'type = "SMOTE", base = "Bayesian"').rows()
    assert_frame_equal(listed.drop(columns=["learner", "correction"]), single)


def test_every_row_has_a_learner_and_a_correction(study, tmp_path):
    study(
        'type = "RUS+TIR", base = ["LR", "Bayesian"]',
        'type = "SMOTE"',
        'name = "Cut", type = "Threshold", base = ["LR", "Bayesian"], grid = { cut = [0.2] }',
        'type = "ROS", base = ["Bayesian"]',
        'type = "RMT", base = "Bayesian+ROS"',
        out=tmp_path / "run",
    )
    summary = load(tmp_path / "run", metrics="gm").summary()
    assert summary[["algorithm", "learner", "correction"]].to_numpy().tolist() == [
        ["LR", "LR", "none"],
        ["Bayesian", "Bayesian", "none"],
        ["RUS+TIR", "LR", "RUS+TIR"],
        ["Bayesian+RUS+TIR", "Bayesian", "RUS+TIR"],
        ["SMOTE", "LR", "SMOTE"],
        ["LR+Cut(cut=0.2)", "LR", "Cut"],
        ["Bayesian+Cut(cut=0.2)", "Bayesian", "Cut"],
        ["Bayesian+ROS", "Bayesian", "ROS"],
        ["Bayesian+ROS+RMT", "Bayesian", "ROS+RMT"],
    ]


@pytest.mark.parametrize(
    ("base", "message"),
    [
        ("[]", "the list is empty"),
        ('["LR", "LR"]', "2 bases are called 'LR'"),
        ('["LR", "Bayesain"]', "Did you mean 'Bayesian'"),
        ('["LR", ["Bayesian"]]', "the name of another algorithm"),
        ('["LR", "Own"]', "its own base"),
    ],
)
def test_bad_lists_are_refused(study, base, message):
    with pytest.raises(InputError, match=message):
        study(f'name = "Own", type = "TIR", base = {base}')


def test_run_takes_a_name_and_an_aim(tmp_path):
    titles = {"name": "Rare events", "aim": "See what shift does."}
    run(GaussianDGP, "LR", replicates=2, out=tmp_path / "run", quiet=True, **titles)
    page = load(tmp_path / "run").report(tmp_path).read_text("utf-8")
    assert all(text in page for text in titles.values())
    with pytest.raises(InputError, match="aim must be some text"):
        run(GaussianDGP, aim=3)

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from algorithms import LR, SMOTE, Bayes
from dgps import FromData
from simulation_infrastructure import InputError, grid, run


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    income, home = random.normal(50, 10, 400), random.choice(["own", "rent"], 400)
    is_late = random.random(400) < expit(-2 + (50 - income) / 8 + (home == "rent"))
    return pd.DataFrame({"home": home, "income": income, "late": np.where(is_late, "yes", "no")})


def test_the_truth_is_logistic_regression_on_the_encoded_rows(table):
    numbers, y = StandardScaler().fit_transform(table[["income"]]), table.late == "yes"
    X = np.hstack([numbers, pd.get_dummies(table.home)])
    expected = LogisticRegression(tol=1e-10).fit(X, y).predict_proba(X)[:, 1]
    dgp = FromData(table)
    assert dgp.true_posterior(X) == pytest.approx(expected, abs=1e-6)
    assert dgp.weights[1] == pytest.approx(y.mean(), abs=1e-6)
    shift = logit(FromData(table, prevalence=0.02).true_posterior(X)) - logit(expected)
    assert np.ptp(shift) < 1e-4


@pytest.mark.parametrize("truth", [None, RandomForestClassifier(10, random_state=0)])
def test_labels_are_drawn_afresh_at_the_prevalence(table, truth):
    dgp = FromData(table, truth=truth, n_train_samples=100_000, prevalence=0.1)
    X, _, y, _ = dgp.sample(1)
    assert y.mean() == pytest.approx(0.1, abs=0.004)
    by_row = pd.DataFrame({"y": y, "p": dgp.true_posterior(X)}).groupby(X[:, 0]).mean()
    assert len(by_row) == len(table)
    assert np.abs(by_row.y - by_row.p).max() < 0.15
    assert by_row.y.between(0.1, 0.9).any()


def test_an_unseeded_truth_is_the_same_for_every_replicate_and_executor(table, simulate):
    dgps = grid(FromData(table, truth=RandomForestClassifier(5)), n_train_samples=[100, 300])
    threads, processes = (
        simulate([Bayes, SMOTE], dgps, metrics="proba_error", executor=executor)
        for executor in ("threads", "processes")
    )
    pd.testing.assert_frame_equal(threads.rows(), processes.rows())
    assert threads.rows().query("algorithm == 'Bayes'").proba_error.max() < 1e-12
    assert "favours learners like it" in repr(threads)


def test_a_model_that_addresses_columns_gets_them(table, simulate):
    by_name = make_pipeline(
        ColumnTransformer([("s", "passthrough", ["income"])]), RidgeClassifier()
    )
    assert simulate(by_name, FromData(table), metrics="auc").rows().auc.min() > 0.7


def test_a_study_file_reads_beside_itself_and_notices_an_edit(table, tmp_path, cli):
    table.to_csv(tmp_path / "loans.csv", index=False)
    (study := tmp_path / "study.toml").write_text(
        '[[dgps]]\ntype = "data"\n'
        'params = { data = "loans.csv", target = "late", drop = ["home"] }\n'
        'grid = { prevalence = [0.1, 0.3] }\n[[algorithms]]\ntype = "LR"'
    )
    done = cli("run", study, "--replicates", 3, "--out", tmp_path / "out")
    assert (done.status, done.err.count("400 rows, 1 feature")) == (0, 1)
    replayed = cli(
        "replay", tmp_path / "out", "--scenario", "data(prevalence=0.1)", "--replicate", 1
    )
    assert "gives the stored numbers" in replayed.err
    table[1:].to_csv(tmp_path / "loans.csv", index=False)
    assert "would change" in cli("run", study, "--out", tmp_path / "out").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"tagret": "late"}, "Did you mean 'target'"),
        ({"truth": RidgeClassifier()}, "truth needs predict_proba"),
        ({"truth": "LR"}, "could not be fitted"),
        ({"prevalence": 1}, "prevalence must be"),
    ],
)
def test_bad_arguments_are_named(table, arguments, message):
    with pytest.raises(InputError, match=message):
        run(FromData(table, **arguments), LR, quiet=True)


def test_groups_and_times_are_no_features_and_a_note_says_that_they_split_nothing(table):
    visits = table.assign(who=np.arange(len(table)) // 2, month=np.arange(len(table)) % 12)
    dgp = FromData(visits, target="late", groups="who", time="month")
    np.testing.assert_array_equal(dgp.sample(0)[0], FromData(table, target="late").sample(0)[0])
    assert "independent rows" in run(dgp, "LR", replicates=2, quiet=True).to_markdown()


def test_a_study_files_grid_of_tables_is_read_beside_it_with_the_options(table, tmp_path):
    reordered = table[["late", *table.columns.drop("late")]]
    reordered.to_csv(tmp_path / "all.csv", index=False)
    reordered[:150].to_csv(tmp_path / "few.csv", index=False)
    (study := tmp_path / "study.toml").write_text(
        '[[dgps]]\ntype = "data"\nparams = { target = "late" }\n'
        'grid = { data = ["all.csv", "few.csv"], prevalence = [0.3] }\n[[algorithms]]\ntype = "LR"'
    )
    text = run(study, replicates=2, quiet=True).to_markdown()
    _, first, second = text.split("## ")
    assert "data=all.csv" in first
    assert "have 400 rows" in first
    assert "data=few.csv" in second
    assert "have 150 rows" in second


def test_another_table_does_not_silently_lose_the_target(table):
    with pytest.raises(InputError, match="a separate FromData"):
        grid(FromData(table, target="late"), data=["other.csv"])


def test_no_seed_draws_fresh_rows(table):
    dgp = FromData(table)
    assert not np.array_equal(dgp.sample(None)[0], dgp.sample(None)[0])

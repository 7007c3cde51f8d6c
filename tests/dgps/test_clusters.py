import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from dgps import ClustersDGP
from simulation_infrastructure.common.errors import InputError

THREE = {"weights": (0.7, 0.2, 0.1), "n_clusters": (1, 3, 5)}
ROWS = 200_000


@pytest.mark.parametrize(
    "options",
    [{}, {"label_noise": 0.2}, THREE, {**THREE, "label_noise": 0.3, "n_noise_features": 2}],
    ids=str,
)
def test_the_posterior_is_calibrated_against_the_labels(options):
    dgp = ClustersDGP(ROWS, **options)
    X, _, y, _ = dgp.sample(0)
    p = dgp.true_posterior(X)
    columns = [1 - p, p] if p.ndim == 1 else p.T
    assert np.bincount(y) / ROWS == pytest.approx(dgp.weights, abs=0.004)
    for k, column in enumerate(columns):
        for rows in np.array_split(column.argsort(), 10):
            error = np.sqrt(np.sum(column[rows] * (1 - column[rows])))
            assert abs(np.sum(y[rows] == k) - column[rows].sum()) < 4 * error + 1


@pytest.mark.parametrize(
    "options",
    [
        {"auc": 0.6, "n_clusters": 8, "n_features": 1},
        {"auc": 0.85, "n_features": 30, "layout": 3},
        {"auc": 0.999, "n_clusters": 5},
        {"auc": 0.8, **THREE},
    ],
    ids=str,
)
def test_the_posterior_has_the_auc(options):
    dgp = ClustersDGP(ROWS, **options)
    X, _, y, _ = dgp.sample(0)
    found = roc_auc_score(y, dgp.true_posterior(X), multi_class="ovo")
    assert found == pytest.approx(dgp.auc, abs=0.01 * np.sqrt(1 - dgp.auc))


@pytest.mark.parametrize("auc", [0.5, 0.7, 0.99])
@pytest.mark.parametrize("n_features", [1, 5])
def test_single_clusters_are_at_the_distance_of_the_closed_form(auc, n_features):
    first, second = ClustersDGP(n_features=n_features, n_clusters=1, auc=auc).centres
    assert stats.norm.cdf(np.linalg.norm(first - second) / 2**0.5) == pytest.approx(auc, abs=2e-4)


def test_each_kind_of_noise_changes_only_its_own_part():
    X, _, y, _ = ClustersDGP(20_000, **THREE).sample(1)
    noisy = ClustersDGP(20_000, **THREE, label_noise=0.5, n_noise_features=1)
    wider, _, relabelled, _ = (part[1] for part in noisy._sample_stack([0, 1]))
    assert np.array_equal(wider[:, :2], X)
    changed = 0.5 * (1 - np.square(noisy.weights).sum())
    assert np.mean(relabelled != y) == pytest.approx(changed, abs=0.012)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": (1, 2, 3)}, "n_clusters has 3 numbers, but weights has 2 classes"),
        ({"n_clusters": 0}, "n_clusters must be"),
        ({"n_clusters": []}, "n_clusters must be"),
        ({"n_clusters": [1, 2.5]}, "n_clusters must be"),
        ({"weights": (1, 0)}, "each of the weights"),
        ({"weights": {0.9, 0.1}}, "in class order"),
        ({"weights": (0.5, 0.4)}, "sum to 1"),
        ({"auc": 1}, "auc must be"),
        ({"label_noise": -0.1}, "label_noise must be"),
        ({"layout": -1}, "layout must be"),
    ],
    ids=str,
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        ClustersDGP(**options)

import numpy as np
import pandas as pd
import pytest

from simulation_infrastructure import compare

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame({"size": RANDOM.normal(50, 5, 80), "branch": RANDOM.integers(0, 12, 80)})
TABLE["y"] = TABLE.branch % 3 == 0


class Booster:
    """Flags rows by their branch's own number, and fails unless the other column is scaled."""

    name = "Booster"

    def __init__(self, **arguments):
        vars(self).update(arguments)

    def fit(self, X, y):
        assert abs(X["size"].mean()) < 1e-9

    def predict(self, X):
        return (X["branch"] % 3 == 0).to_numpy(int)


@pytest.mark.parametrize(
    "arguments",
    [
        {"categorical_feature": [1]},
        {"categorical_feature": "name:branch"},
        {"cat_column": "1"},
        {"categorical_column": 1},
        {"cat_features": np.array([1])},
        {"categorical_features": [False, True]},
        {"cat_feature": ["branch"]},
        {"feature_types": ["q", "c"]},
    ],
)
def test_a_column_that_a_model_calls_categorical_reaches_it_unscaled(arguments):
    results = compare(TABLE, [Booster(**arguments)], metrics="accuracy", folds=2, quiet=True)
    assert results.summary()["mean"].item() == 1
    assert results.model("Booster").score(TABLE, TABLE.y) == 1

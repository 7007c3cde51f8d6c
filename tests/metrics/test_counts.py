import math
import warnings

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from imblearn.metrics import geometric_mean_score
from sklearn import metrics

from simulation_infrastructure.metrics import counts, kernels

pairs = st.lists(st.tuples(st.integers(0, 1), st.integers(0, 1)), min_size=1, max_size=30)


@settings(max_examples=40)
@given(pairs)
@example([(0, 0)])
@example([(1, 1)])
@example([(0, 1), (0, 0)])
@example([(1, 0), (0, 0)])
def test_metrics_of_counts_match_the_libraries(rows):
    y, labels = np.array(rows).T.copy()
    cells = np.empty((4, 1))
    kernels.confusion(y[None], labels[None], cells)
    tally = counts.Counts(*cells)
    with warnings.catch_warnings(action="ignore"):
        precision, recall, f1, _ = metrics.precision_recall_fscore_support(
            y, labels, labels=[0, 1], zero_division=np.nan
        )
        has_both = 0 < y.sum() < len(y)
        expected = {
            **dict(zip(("precision_0", "precision"), precision, strict=True)),
            **dict(zip(("recall_0", "recall"), recall, strict=True)),
            **dict(zip(("f1_0", "f1"), f1, strict=True)),
            "accuracy": metrics.accuracy_score(y, labels),
            "mcc": metrics.matthews_corrcoef(y, labels),
            "gm": geometric_mean_score(y, labels) if has_both else math.nan,
            "am": metrics.balanced_accuracy_score(y, labels) if has_both else math.nan,
            "imb": abs(recall[0] - recall[1]),
        }
    found = {name: getattr(counts, name)(tally)[0] for name in expected}
    assert found == pytest.approx(expected, abs=1e-12, nan_ok=True)
    losses = 2 * (labels > y) + 7 * (labels < y)
    assert counts.cost(tally, fp=2, fn=7)[0] == pytest.approx(losses.mean())

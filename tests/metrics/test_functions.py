import math
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from imblearn.metrics import geometric_mean_score
from scipy import stats
from sklearn.metrics import recall_score

from simulation_infrastructure import gm, iloss, imb


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.integers(2, 5))
def test_any_number_of_named_classes(seed, count):
    random = np.random.default_rng(seed)
    classes = np.array(list("abcde")[:count])
    y = np.concatenate([classes, random.choice(classes, 30)])
    scores, reference = random.random((2, len(y), count))
    scores[::3, 0] = 0
    labels = classes[reference.argmax(axis=1)]
    recalls = recall_score(y, labels, average=None)
    lost = stats.entropy(scores, base=2, axis=1) - stats.entropy(reference, base=2, axis=1)
    assert gm(y, labels) == pytest.approx(geometric_mean_score(y, labels))
    gaps = [abs(a - b) for a, b in permutations(recalls, 2)]
    assert imb(y, labels) == pytest.approx(np.mean(gaps))
    assert iloss(y, scores, reference) == pytest.approx(np.mean((labels == y) * lost))


@pytest.mark.parametrize("metric", [gm, imb])
def test_a_class_without_rows_is_undefined(metric):
    assert math.isnan(metric([0, 0], [0, 0]))
    assert math.isnan(metric([0, 0], [0, 1]))
    assert math.isnan(metric([0, 1], [0, 1], labels=[0, 1, 2]))


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match="the same length"):
        gm([0, 1], [0])
    with pytest.raises(ValueError, match="column for each class"):
        iloss([0, 1], [0.2, 0.8], np.eye(2))
    with pytest.raises(ValueError, match="not negative"):
        iloss([0, 1], -np.eye(2), np.eye(2))

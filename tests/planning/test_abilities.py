"""A model is asked what it can do."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import StackingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss
from sklearn.multioutput import MultiOutputClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from algorithms import SMOTE, TIR
from simulation_infrastructure import InputError, compare


def stack():
    return StackingClassifier([("nb", GaussianNB()), ("lr", LogisticRegression())], cv=2)


def test_a_model_for_several_labels_is_refused(simulate):
    with pytest.raises(InputError, match="several columns of labels"):
        simulate(make_pipeline(StandardScaler(), MultiOutputClassifier(GaussianNB())))


def test_methods_that_appear_in_fit_count(simulate, small_dgp):
    models = {"alone": stack(), "piped": make_pipeline(StandardScaler(), stack())}
    rows = simulate(models, replicates=2, metrics=["brier"]).rows()
    assert rows.brier.notna().all()
    X, X_test, y, y_test = small_dgp.sample(0)
    expected = brier_score_loss(y_test, stack().fit(X, y).predict_proba(X_test)[:, 1])
    assert rows.brier[0] == pytest.approx(expected)


def test_they_count_under_a_correction(simulate):
    rows = simulate([TIR(stack()), SMOTE(stack())], replicates=2, metrics=["brier"]).rows()
    assert rows.brier.notna().all()


def test_they_count_where_the_model_needs_the_tables_columns():
    y = (np.arange(60) % 3 == 0).astype(int)
    table = pd.DataFrame({"size": np.random.default_rng(0).normal(y), "y": y})
    model = make_pipeline(ColumnTransformer([("s", StandardScaler(), ["size"])]), stack())
    rows = compare(table, model, metrics=["brier"], folds=2, replicates=1, quiet=True).rows()
    assert rows.brier.notna().all()

"""A test table is read as the training table was."""

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from dgps.datasets.columns.encoding import UNSEEN_CODE
from dgps.datasets.labelled import encode_fold
from dgps.datasets.reading import read_dataset
from simulation_infrastructure import InputError

TRAIN = """size;count;weight;day;home;bad
1,5;3;2 kg;25/01/2024;own;no
2,5;4;3 kg;02/01/2024;rent;no
-9;5;4 kg;03/01/2024;own;yes
"""
HEADER = TRAIN.splitlines()[0]


@pytest.fixture
def read(tmp_path):
    def read(test, train=TRAIN):
        (tmp_path / "train.csv").write_text(train)
        (tmp_path / "test.csv").write_text(test)
        return read_dataset(tmp_path / "train.csv", test=tmp_path / "test.csv", missing="-9")

    return read


def test_doubtful_cells_follow_the_training_table(read):
    table = read(
        "Bad;extra;home;day;weight;count;size\n"
        "YES;a;RENT;01/02/2024;5 kg;1.234;1,234\n"
        ";a;own;;;;\n"
        "yes;b;boat;;;-9;\n"
    )
    day = pd.Timestamp("2024-02-01").timestamp()
    expected = [[1.234, 1234, 5, day, 1], [*[np.nan] * 4, UNSEEN_CODE]]
    np.testing.assert_array_equal(table.features[table.test_start :], expected)
    assert table.y.tolist() == [0, 0, 1, 1, 1]
    assert table.positions.tolist() == [0, 1, 2, 3, 5]
    assert table.categories[-1] == ("own", "rent")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{HEADER}\n1;1;1 lb;;own;no\n", "unit of column 'weight' is 'lb'"),
        (f"{HEADER}\n1;5%;1;;own;no\n", "unit of column 'count' is '%'"),
        (f"{HEADER}\nbig;1;1;;own;no\n", "row 1 has 'big'"),
        (f"{HEADER}\n1;1;1;01/25/2024;own;no\n", "'01/25/2024' in column 'day'"),
        (f"{HEADER}\n1;1;1;;own;maybe\n", "label 'maybe'"),
        ("size;count;weight;bad\n1;1;1;no\n", "columns 'day', 'home'"),
        ("size;count;weight;day;home\n1;1;1;;own\n", "column 'bad'"),
    ],
)
def test_what_does_not_fit_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_rows_in_both_tables_get_a_warning(read):
    fresh = f"{HEADER}\n7;1;1;;own;no\n"
    assert not any("training table too" in line for line in read(fresh).warnings)
    assert any(
        "1 of the 2 test rows" in line for line in read(fresh + TRAIN.splitlines()[3]).warnings
    )


def test_a_stored_run_can_notice_and_find_the_test_file(read):
    first, second = (read(f"{HEADER}\n{size};1;1;;own;no\n")._specification() for size in (7, 8))
    assert first["sha256"] != second["sha256"]
    assert read_dataset(**second["arguments"])._specification() == second


def test_tables_with_no_header_go_by_position(read):
    table = read("9.5,b,1\n", train="1.5,a,0\n2.5,b,0\n3.5,a,1\n")
    assert table.features[-1].tolist() == [9.5, 1]


def test_the_encoding_is_scikit_learns_on_the_training_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(5, 3, (60, 3))
    X[45:][rng.random((15, 3)) < 0.3] = np.nan
    frame = pd.DataFrame(X).assign(y=np.arange(60) % 2)
    table = read_dataset(frame[:40], test=frame[40:])
    theirs = make_pipeline(SimpleImputer(strategy="median"), StandardScaler()).fit(X[:40])
    ours = encode_fold(table, np.arange(40), np.arange(40, 60))[1]
    np.testing.assert_allclose(ours, theirs.transform(X[40:]), atol=1e-12)


def test_groups_and_times_are_numbered_over_both_tables():
    train = pd.DataFrame({"who": ["b", "c"], "day": [5, 3], "x": [0.5, 1.5], "y": [0, 1]})
    test = pd.DataFrame({"y": [0, None, 1], "who": ["a", "z", "c"], "day": [9, 1, 4], "x": 2.5})
    table = read_dataset(train, test=test, groups="who", time="day")
    assert (table.groups.tolist(), table.times.tolist()) == ([1, 2, 0, 2], [2, 0, 3, 1])
    with pytest.raises(InputError, match="column 'who'"):
        read_dataset(train, test=test.drop(columns="who"), groups="who")

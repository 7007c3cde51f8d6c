import pickle

import pandas as pd
import pytest

from dgps.datasets.reading import read_dataset
from simulation_infrastructure.common.errors import InputError

HEADER = "x,region,band,shop,when,y\n"


@pytest.fixture
def table(tmp_path):
    train, test = tmp_path / "train.csv", tmp_path / "test.csv"
    train.write_text(
        HEADER + "0.5,north,1,042,2024-01-01,0\n9.5,west,9,7,2024-01-02,\n1.5,,2,42,2024-01-03,1\n"
    )
    test.write_text(HEADER + "2.5,east,,7,2024-02-01,1\n")
    return read_dataset(train, test=test, drop="band", groups="shop", time="when")


def test_any_column_is_given_for_the_labelled_rows_of_both_files(table):
    assert table.values_of("x").tolist() == [0.5, 1.5, 2.5]
    assert table.values_of("Region").tolist() == ["north", pd.NA, "east"]
    assert table.values_of(3).tolist() == [1, 2, pd.NA]
    assert table.values_of(3).dtype == "Int64"
    assert table.values_of("shop").tolist() == ["042", "42", "7"]
    assert table.values_of("when").dt.day.tolist() == [1, 3, 1]
    with pytest.raises(InputError, match="--by takes a name"):
        table.values_of("regio", "--by")


def test_workers_do_not_get_the_cells(table):
    assert pickle.loads(pickle.dumps(table)).source is None
    assert table.source is not None

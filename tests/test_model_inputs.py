"""A saved model gives the same answer however the same rows are written or held."""

import pickle
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

from algorithms import LR
from dgps.datasets.reading import read_dataset
from simulation_infrastructure import InputError, compare

N = 120
RANDOM = np.random.default_rng(0)
Y = np.arange(N) % 4 == 0
FLAG = RANDOM.random(N) < np.where(Y, 0.8, 0.2)
TABLE = pd.DataFrame({"size": (RANDOM.normal(6, 1, N) + Y).round(3), "flag": FLAG * 1, "y": Y})
ROWS = TABLE[["size", "flag"]]
SPELLINGS = [(False, True), (0, 1), (0.0, 1.0), ("no", "Yes"), ("N", "Y"), ("f", "t"), ("0", "1")]


def model_of(data):
    return compare(data, [LR], folds=2, quiet=True).model("LR")


def spelt(no, yes):
    return TABLE.assign(flag=np.where(FLAG, yes, no))


def as_the_second_release_saved(model):
    state = vars(model)
    state["cut_"] = state.pop("_algorithms_cut")
    for known in state["_schema"].features:
        del vars(known)["is_flag"]
    return pickle.loads(pickle.dumps(model))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("commas") / "table.csv"
    TABLE.to_csv(path, sep=";", decimal=",", index=False)
    return model_of(path)


@pytest.mark.parametrize("trained", [(False, True), (0, 1), ("no", "yes")])
def test_the_spellings_of_a_flag_are_one(trained):
    training = spelt(*trained)
    model, old = model_of(training), as_the_second_release_saved(model_of(training))
    expected = model.predict_proba(training)
    for spelling in SPELLINGS:
        new = spelt(*spelling)
        np.testing.assert_array_equal(model.predict_proba(new), expected)
        np.testing.assert_array_equal(old.predict_proba(new), expected)
        both = read_dataset(training, test=new.assign(y=np.where(Y, *spelling[::-1])))
        np.testing.assert_array_equal(both.features[N:], both.features[:N])
        np.testing.assert_array_equal(both.y[N:], Y)


def test_an_amount_is_no_flag(model):
    with pytest.raises(InputError, match="'yes'"):
        model.predict(ROWS.assign(size="yes"))


def test_a_column_with_no_known_category_is_warned_of():
    model = model_of(TABLE.assign(flag=np.resize(["n", "y", "w"], N)))
    with pytest.warns(UserWarning, match="no value of column 'flag'.*'n', 'w', 'y'"):
        model.predict(spelt(False, True))


@pytest.mark.parametrize(
    "held",
    [
        pa.Table.from_pandas,
        pa.RecordBatch.from_pandas,
        lambda rows: rows.to_records(index=False),
        lambda rows: rows.to_dict("list"),
        lambda rows: rows.to_dict("records"),
        lambda rows: list(rows.itertuples()),
        lambda rows: sparse.csr_array(rows[["size", "flag"]].to_numpy()),
        lambda rows: sparse.coo_matrix(rows[["size", "flag"]].to_numpy()),
    ],
)
def test_rows_in_any_container(model, held):
    rows = held(ROWS[["flag", "size"]])
    np.testing.assert_array_equal(model.predict_proba(rows), model.predict_proba(ROWS))
    refitted = pickle.loads(pickle.dumps(model)).fit(rows, Y)
    np.testing.assert_allclose(refitted.predict_proba(ROWS), model.predict_proba(ROWS))


@pytest.mark.parametrize(
    "rows", [[[6.0, 1], [6.0]], {"size": [6, 7], "flag": [1]}, {"size": 6}, pa.chunked_array([[1]])]
)
def test_what_is_no_table_is_refused(model, rows):
    with pytest.raises(InputError, match=r"^X: "):
        model.predict(rows)


@pytest.mark.parametrize(
    "sizes",
    [
        [Decimal("6.125"), Decimal("7.250")],
        [Decimal("6.125"), 7.25],
        [6.125, "7,25"],
        [Fraction(49, 8), Fraction(29, 4)],
        pd.Categorical([6.125, 7.25]),
        pd.array([Decimal("6.125"), Decimal("7.25")], pd.ArrowDtype(pa.decimal128(6, 3))),
    ],
)
def test_typed_numbers_ignore_the_training_files_decimal_comma(model, sizes):
    typed = model.predict_proba(pd.DataFrame({"size": sizes, "flag": 1}))
    np.testing.assert_array_equal(typed, model.predict_proba([[6.125, 1], [7.25, 1]]))


@pytest.mark.parametrize("dtype", ["period[M]", object, "category"])
def test_a_period_is_the_date_on_which_it_starts(dtype):
    months = pd.Series(pd.period_range("2020-01", periods=N, freq="M")).mask(np.arange(N) == 3)
    periods, dates = (
        TABLE.assign(when=months.astype(dtype)),
        TABLE.assign(when=months.dt.start_time),
    )
    for training in (periods, dates):
        both = read_dataset(training, target="y", test=periods)
        np.testing.assert_array_equal(both.features[N:], both.features[:N])


@pytest.mark.parametrize("written", [[2, 5], ["2 days", "5 days"]])
def test_a_duration_is_not_taken_for_a_number_of_unknown_unit(written):
    durations = TABLE.assign(stay=pd.to_timedelta(np.resize([2, 5], N), "D"))
    both = read_dataset(durations, target="y", test=durations.astype({"stay": object}))
    assert both.features[N : N + 2, 2].tolist() == [2 * 86400, 5 * 86400]
    with pytest.raises(InputError, match="'stay' holds lengths of time"):
        read_dataset(TABLE.assign(stay=np.resize(written, N)), target="y", test=durations)


def test_a_period_matches_the_text_that_a_file_had():
    years = np.resize(["2019", "2021"], N)
    test = TABLE.assign(year=pd.PeriodIndex(years, freq="Y"))
    for categorical in ([], ["year"]):
        both = read_dataset(
            TABLE.assign(year=years), target="y", test=test, categorical=categorical
        )
        np.testing.assert_array_equal(both.features[N:], both.features[:N])


@pytest.mark.parametrize("is_old", [False, True])
def test_the_cut_is_always_the_one_in_use(is_old):
    model = as_the_second_release_saved(model_of(TABLE)) if is_old else model_of(TABLE)
    p = model.predict_proba(ROWS)[:, 1]
    for cut, in_use in ((0.1, 0.1), (None, 0.5)):
        assert model.set_params(cut=cut).cut_ == in_use
        np.testing.assert_array_equal(model.predict(ROWS), p > in_use)
    assert model.set_params(cut=0.2).fit(ROWS, Y).set_params(cut=None).cut_ == 0.5
    model.set_params(cut=7)
    for use in (lambda: model.cut_, lambda: model.predict(ROWS), lambda: model.score(ROWS, Y)):
        with pytest.raises(InputError, match="cut must be a number in"):
            use()

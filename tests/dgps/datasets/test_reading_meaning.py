"""Columns that would mislead, and cells that could mean two things."""

import numpy as np
import pandas as pd
import pytest

from dgps.datasets.columns.leaks import find_leaks
from dgps.datasets.reading import read_dataset
from simulation_infrastructure import InputError, compare, load

N = 240
RNG = np.random.default_rng(0)
OWNER = np.arange(N) // 6
Y = (OWNER % 5 == 0).astype(int)
X, NOISE = RNG.normal(size=(2, N))
SERIAL = RNG.choice(np.arange(10**5, 10**6), N, replace=False)


def frame(y=Y, **columns):
    return pd.DataFrame({**columns, "x": X, "y": y})


def texts(codes):
    return [f"C{code}" for code in codes]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("customer_id", texts(OWNER)),
        ("customer_id", pd.Categorical(texts(OWNER))),
        ("PatientID", np.arange(N) % 21 + 500),
        ("subject", np.arange(N) % 41),
        ("order_no", OWNER * 13),
        ("who", texts(OWNER)),
    ],
)
def test_a_shared_identifier_is_left_out(name, values):
    data = read_dataset(frame(**{name: values}))
    assert data.columns == ("x",)
    assert f"groups='{name}'" in data.warnings[0]
    for keeping in ("keep", "categorical"):
        assert read_dataset(frame(**{name: values}), **{keeping: name}).columns == (name, "x")


@pytest.mark.parametrize("name", ["policy_number", "InvoiceNo", "serial", "account", "ticket #"])
def test_a_serial_number_is_left_out(name):
    data = read_dataset(frame(**{name: SERIAL}))
    assert data.columns == ("x",)
    assert "identifier" in data.warnings[0]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("salary", SERIAL),
        ("number_of_visits", SERIAL),
        ("region_id", np.arange(N) % 7),
        ("week_number", np.arange(N) % 52),
        ("town", texts(np.arange(N) % 41)),
        ("age", OWNER + 20),
        ("strong", NOISE + 2 * Y),
    ],
)
def test_honest_features_stay_in_silence(name, values):
    data = read_dataset(frame(**{name: values}))
    assert (data.columns, data.warnings) == ((name, "x"), ())


@pytest.mark.parametrize(
    "values",
    [
        Y * np.abs(NOISE),
        Y * NOISE,
        NOISE - 20 * Y,
        np.where(Y, np.nan, NOISE),
        np.where(Y, NOISE, np.nan),
        np.where(Y, "2024-01-31", ""),
        np.where(Y, "closed", np.resize(["open", "new"], N)),
        np.where(np.arange(N) % 100 == 7, 1 - Y, Y),
    ],
)
def test_a_leak_is_named_and_stays(values):
    data = read_dataset(frame(fee=values))
    (warning,) = data.warnings
    assert "given away by column 'fee'" in warning
    assert data.columns == ("fee", "x")


def test_a_leak_is_found_in_a_long_table_with_a_rare_class():
    y = (np.arange(50_000) % 1000 == 1).astype(int)
    noise = np.random.default_rng(1).normal(size=len(y))
    assert list(find_leaks([noise, noise + 30 * y], [False, False], y)) == [(1, 0, 1)]


@pytest.mark.parametrize(("rows", "positives"), [(8, 4), (12, 2), (30, 1), (30, 3)])
def test_chance_is_no_leak(rows, positives):
    rng, y = np.random.default_rng(2), (np.arange(rows) < positives).astype(int)
    columns = [*rng.normal(size=(300, rows)), *rng.integers(0, rows, (300, rows)).astype(float)]
    assert not list(find_leaks(columns, [False] * 300 + [True] * 300, y))


@pytest.mark.parametrize("word", ["none", "None", "-"])
def test_a_word_that_may_mean_zero(word):
    table = frame(late=[word, "1", "2", "7"] * 60)
    (warning,) = read_dataset(table).warnings
    assert f"'{word}' in column 'late' as missing (60 cells)" in warning
    assert read_dataset(table, missing=word).warnings == ()


def test_several_positive_classes(tmp_path, cli):
    status, path = np.resize(["paid", "late", "paid", "lost", "paid"], N), tmp_path / "a.csv"
    frame(status).to_csv(path, index=False)
    np.testing.assert_array_equal(read_dataset(path, positive=["lost", "late"]).y, status != "paid")
    assert read_dataset(path, positive=["lost"]).arguments["positive"] == "lost"
    with pytest.raises(InputError, match="every class"):
        read_dataset(path, positive=set(status))
    done = cli("compare", path, "--positive", "late", "--positive", "lost", "--folds", 2)
    assert "'late' or 'lost', against 'paid'" in done.err


def test_one_message_names_every_problem():
    codes = ["V45", *range(N - 1)]
    table = frame(1, a=codes, b=codes, c=["01/02/2024"] * N, d=["1,234"] * N)
    with pytest.raises(InputError) as refusal:
        read_dataset(table)
    for part in ("5 columns", "categorical=['a', 'b']", "date_order=", "decimal=", "one class"):
        assert part in str(refusal.value)


@pytest.mark.parametrize("others", [["1.5", "2"], ["2024-01-31"] * 2, ["#####"] * 2])
def test_hashes_are_a_narrow_column(others):
    with pytest.raises(InputError, match=r"'#####'.*too narrow"):
        read_dataset(frame(a=["#####", *others] * 80))


def test_hashes_among_words_are_a_category():
    assert read_dataset(frame(a=["##", "low", "high"] * 80)).is_category == (True, False)


@pytest.mark.parametrize(("no", "yes"), [("no", "yes"), ("0", "1")])
def test_quotes_make_no_other_class(no, yes):
    plain = np.where(Y, yes, no)
    quoted = [("'{}'", '"{}"', "{}", "{}")[i % 4].format(text) for i, text in enumerate(plain)]
    np.testing.assert_array_equal(read_dataset(frame(a=quoted), categorical="a").features[:, 0], Y)
    np.testing.assert_array_equal(read_dataset(frame(quoted)).y, Y)
    np.testing.assert_array_equal(read_dataset(frame([f"'{t}'" for t in plain]), positive=yes).y, Y)


def test_blanks_may_be_the_other_class():
    table = frame(np.where(Y, "x", ""))
    with pytest.raises(InputError, match="blanks are the other class, give positive='x'"):
        read_dataset(table)
    np.testing.assert_array_equal(read_dataset(table, positive="x").y, Y)


@pytest.mark.parametrize(("order", "meant"), [("dmy", "2024-02-01"), ("mdy", "2024-01-02")])
def test_date_order(order, meant):
    data = read_dataset(frame(a=["01/02/2024"] * N), date_order=order)
    assert data.features[0, 0] == pd.Timestamp(meant).timestamp()


def test_a_date_against_the_given_order_is_refused():
    with pytest.raises(InputError, match=r"'13/02/2024'.*does not fit"):
        read_dataset(frame(a=["01/02/2024", "13/02/2024"] * 120), date_order="mdy")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data": np.ones((9, 2))}, "got ndarray"),
        ({"data": []}, "empty"),
        ({"data": {1: frame()}}, "must be text"),
        ({"target": ["y"]}, "target= takes a name"),
        ({"target": Y}, "target= takes a name"),
        ({"drop": [["x"]]}, "drop= takes a name"),
        ({"positive": []}, "empty"),
        ({"missing": {"nowhere": 0}}, "unknown column 'nowhere'"),
        ({"delimiter": 1}, "takes text"),
        ({"encoding": 8}, "takes text"),
        ({"date_order": "ymd"}, "dmy, mdy"),
        ({"study": 3}, "must be a path"),
        ({"out": ["run"]}, "must be a path"),
        ({"scenarios": 3}, "unknown scenario 3"),
        ({"tagret": "y"}, "Did you mean 'target'"),
        ({"fold": 3}, "Did you mean 'folds'"),
    ],
)
def test_wrong_arguments_from_python(options, message):
    with pytest.raises(InputError, match=message):
        compare(**{"data": frame(), **options}, quiet=True)


def test_a_folder_with_another_reading_opens_but_does_not_extend(tmp_path, cli):
    frame(customer_id=texts(OWNER)).to_csv(tmp_path / "a.csv", index=False)
    command = ("compare", tmp_path / "a.csv", "--folds", 2, "--out", tmp_path / "run")
    assert cli(*command, "--keep", "customer_id").status == 0
    refused = cli(*command, "--replicates", 2)
    assert refused.status == 2
    before, now = refused.err.partition("error:")[2].split("] and now says [")
    assert "2 features" in before
    assert "Left out column 'customer_id'" in now
    assert set(load(tmp_path / "run").rows()["replicate"]) == {0}


ROW = np.arange(N)


@pytest.mark.parametrize(
    ("y", "order"),
    [
        (ROW // 40 == 2, ROW),
        (ROW // 40 == 2, ROW[::-1]),
        (ROW // 40 == 2, np.argsort(NOISE)),
        (ROW // 10 % 6 == 0, ROW),
        (ROW + 20 * NOISE > 190, ROW),
    ],
)
def test_a_serial_number_that_no_name_betrays_is_named(y, order):
    data = read_dataset(frame(y.astype(int), v1=np.sort(SERIAL)).iloc[order])
    (warning,) = data.warnings
    assert "drop='v1'" in warning


def test_sorted_numbers_that_say_nothing_of_the_class_stay_in_silence():
    for seed in range(30):
        y = np.random.default_rng(seed).permutation(4 + seed > ROW).astype(int)
        assert read_dataset(frame(y, salary=np.sort(SERIAL))).warnings == ()


def test_a_shared_number_that_no_name_betrays_is_named():
    (warning,) = read_dataset(frame(v1=SERIAL[OWNER])).warnings
    assert "share a value of column 'v1'" in warning
    assert read_dataset(frame(v1=SERIAL[ROW % 41])).warnings == ()

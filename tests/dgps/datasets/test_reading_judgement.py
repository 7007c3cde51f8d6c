"""What the reader leaves out, and what it refuses."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dgps.datasets import limits
from dgps.datasets.reading import read_dataset
from simulation_infrastructure.common.errors import InputError, command_line

N = 60
X, Y = np.arange(N) % 7 / 4, np.arange(N) % 4 // 3


def frame(y=Y, **columns):
    return pd.DataFrame({**columns, "x": X, "y": y})


def saved(y=Y, sep=",", **columns):
    return frame(y, **columns).to_csv(index=False, sep=sep).encode()


def one_cell(cell, row=30):
    return [cell if i == row else i % 3 for i in range(N)]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("n", np.arange(1, N + 1)),
        ("n", np.arange(N) * 7 % N),
        ("CustomerID", np.arange(N) * 977 + 10**6),
        ("name", [f"person {i}" for i in range(N)]),
    ],
)
def test_identifiers_are_left_out_unless_kept(name, values):
    data = read_dataset(frame(**{name: values}))
    np.testing.assert_array_equal(data.features[:, 0], X)
    assert "identifier" in data.warnings[0]
    assert read_dataset(frame(**{name: values}), keep=[name]).features.shape == (N, 2)


@pytest.mark.parametrize("values", [np.arange(N) * 0.37, np.arange(N) ** 2, np.arange(N) + 18])
def test_unique_sorted_measurements_stay(values):
    data = read_dataset(frame(paid=values))
    np.testing.assert_array_equal(data.features[:, 0], values)
    assert data.warnings == ()


def test_rows_with_no_label_are_left_out():
    data = read_dataset(frame(np.where(np.arange(N) == 1, np.nan, Y), row=np.arange(N)))
    np.testing.assert_array_equal(data.features[:, 0], np.delete(X, 1))
    assert "1 row with no label" in data.warnings[0]


def test_a_named_index_is_left_out_with_a_warning():
    data = read_dataset(frame(a=X).set_index("a"))
    assert data.features.shape == (N, 1)
    assert "index 'a'" in data.warnings[0]


def test_text_that_is_not_unicode_is_still_a_category():
    data = read_dataset(frame(a=pd.Series(["\udcff", "a"] * 30, dtype=object)))
    assert data.features[:2, 0].tolist() == [0, 1]


def test_a_decimal_comma_is_not_taken_for_the_separator(tmp_path):
    (tmp_path / "a.data").write_text("0,5 a 0\n1,5 b 1\n2,5 a 0\n" * 5)
    assert read_dataset(tmp_path / "a.data").features[:2].tolist() == [[0.5, 0], [1.5, 1]]


def test_a_mixed_column_is_categories_with_a_warning():
    data = read_dataset(frame(doors=["2", "10", "4", "5more"] * 15))
    assert data.features[:4, 0].tolist() == [0, 2, 1, 3]
    assert "5more" in data.warnings[0]


def test_a_bad_cell_is_settled_by_either_option():
    dirty = frame(a=one_cell("oops"))
    assert np.isnan(read_dataset(dirty, missing=["OOPS"]).features[30, 0])
    assert read_dataset(dirty, categorical=["a"]).is_category == (True, False)


@pytest.mark.parametrize("labels", [["a", "b"], ["b", "a"]])
def test_a_tie_does_not_depend_on_row_order(labels):
    data = read_dataset(frame(labels * 30))
    assert data.y[:2].tolist() == [label == "b" for label in labels]
    assert "tie" in data.warnings[0]


def test_a_name_wins_over_a_number():
    data = read_dataset(pd.DataFrame({"2": Y, "x": X}), target=2, positive=1.0)
    np.testing.assert_array_equal(data.y, Y)


REFUSALS = [
    (b"", {}, "empty"),
    (b",,\n,,\n", {}, "fewer than two columns"),
    (b"a,b\n", {}, "no rows"),
    (bytes(range(256)), {}, "binary"),
    (b"PK\x03\x04 cut off", {}, "zip file cannot be unpacked"),
    (frame().to_parquet()[:-9], {}, "damaged Parquet"),
    (saved(y=1), {}, "only one class.*--target"),
    (saved(y=np.arange(N) / 7), {}, "continuous.*--target"),
    (saved(a=one_cell("-inf")), {}, "'a' has an infinite value, '-inf', in data row 31"),
    (saved(a=one_cell("1e999")), {}, "infinite"),
    (saved(a=one_cell("1O")), {}, "'a' holds numbers, but data row 31 has '1O'.*--missing 1O,"),
    (saved(a=one_cell("1O", 0)), {}, "data row 1 has '1O'"),
    (saved(a=one_cell("1O", 0))[6:], {}, "--no-header"),
    (saved(a=["1 kg", "2 lb", *range(N - 2)]), {}, "'1 kg'"),
    (saved() + saved(), {}, "the header is repeated in 1 row, first in data row 61"),
    (b"a;y\n1,234;0\n2,345;1\n", {}, "'2,345'.*--decimal"),
    (saved(a=["01/02/2024", "03/04/2024"] * 30), {}, "day or the month"),
    (saved(a=["2024-01-02"] * 59 + ["soon"]), {}, "holds dates, but 'soon'"),
    (saved() + b"1,2,3\n", {}, "line 62 has 3 cells where most have 2"),
    (b"a,b,y\n1,0\n" + saved(a=X)[6:], {}, "line 2 has 2 cells"),
    (saved() + b'1,"0\n1,0\n1,1\n', {}, "never closed"),
    (b"@relation r\n@attribute a real\n@data\n1,2\n", {}, "line 4 has 2 values"),
    (b"@relation r\n@attribute a real\n@data\n{3 1}\n", {}, "line 4.*index"),
    (saved().replace(b"x", b"y"), {"target": "y"}, "columns 1 and 2 have the same name"),
    (saved(), {"target": "yy"}, "Did you mean 'y'"),
    (saved(), {"positive": "2"}, "--positive.*0, 1"),
    (saved(), {"drop": ["x"]}, "no feature"),
    (saved(), {"encoding": "nope"}, "--encoding"),
    (b"caf\xe9,y\n1,0\n", {"encoding": "utf-8"}, "not utf-8.*--encoding"),
    (saved(), {"delimiter": "ab"}, "--delimiter"),
]


@pytest.fixture
def on_the_command_line():
    serving = command_line.set("imbsim compare mine.csv")
    yield
    command_line.reset(serving)


def test_python_is_told_of_keywords_not_flags():
    with pytest.raises(
        InputError, match="missing='1O', or give the column to categorical= or drop="
    ):
        read_dataset(frame(a=one_cell("1O")))


@pytest.mark.usefixtures("on_the_command_line")
@pytest.mark.parametrize(("content", "options", "message"), REFUSALS, ids=[r[2] for r in REFUSALS])
def test_refusals_name_the_file_and_the_cause(content, options, message, tmp_path):
    (tmp_path / "mine.csv").write_bytes(content)
    with pytest.raises(InputError, match=f"mine.csv: .*{message}"):
        read_dataset(tmp_path / "mine.csv", **options)


@pytest.mark.parametrize("name", ["absent.csv", "."])
def test_a_path_that_is_no_file(name, tmp_path):
    with pytest.raises(InputError, match="cannot read the file"):
        read_dataset(tmp_path / name)


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("MAX_BYTES", 100, "bytes"),
        ("MAX_COLUMNS", 2, "3 columns"),
        ("MAX_CELLS", 100, "rows by 3 columns"),
        ("MAX_CELLS", 300, "one-hot.*'a'"),
        ("MAX_CATEGORIES", 5, "6 categories"),
    ],
)
def test_limits(limit, value, message, monkeypatch, tmp_path):
    monkeypatch.setattr(limits, limit, value)
    (tmp_path / "big.csv").write_bytes(saved(a=list("abcdef") * 10))
    with pytest.raises(InputError, match=message):
        read_dataset(tmp_path / "big.csv")


ODD = ["", "?", "1,5", "1.234", "inf", "2024-01-31", "1/2/2024", '"', "(3)", "5%", "Total", "{0 1}"]
CELLS = st.sampled_from(["0", "1", "a", "b"]) | st.sampled_from(ODD) | st.text(max_size=4)
GRIDS = st.integers(1, 4).flatmap(lambda n: st.lists(st.lists(CELLS, min_size=n, max_size=n)))
STARTS = [
    "",
    "",
    "sep=;\n",
    "A title\n",
    "@relation r\n@attribute a real\n@attribute b {0}\n@data\n",
]


@st.composite
def files(draw):
    lines = map(draw(st.sampled_from(",;\t ")).join, draw(GRIDS))
    text = draw(st.sampled_from(STARTS)) + "\n".join(lines)
    return text.encode(draw(st.sampled_from(["utf-8", "utf-16", "cp1252"])), "replace")


@settings(max_examples=400)
@given(files() | st.binary() | GRIDS.map(pd.DataFrame), st.sampled_from([None, True, False]))
def test_any_input_gives_a_dataset_or_an_input_error(tmp_path_factory, source, header):
    if isinstance(source, bytes):
        content, source = source, tmp_path_factory.getbasetemp() / "any.csv"
        source.write_bytes(content)
    try:
        data = read_dataset(source, header=header)
    except InputError:
        return
    assert data.features.shape == (len(data.y), len(data.is_category))
    assert set(data.y) == {0, 1}
    assert not np.isinf(data.features).any()


@pytest.mark.parametrize(("rows", "share"), [(40, 0.9), (300, 0.99), (3000, 0.2)])
def test_a_row_number_is_left_out_after_filtering(tmp_path, rows, share):
    table = pd.DataFrame({"x": np.sin(np.arange(rows)), "y": np.arange(rows) > 0.8 * rows})
    table.sample(frac=share, random_state=0).to_csv(tmp_path / "filtered.csv")
    data = read_dataset(tmp_path / "filtered.csv")
    assert data.features.shape[1] == 1
    assert "identifier" in data.warnings[0]


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("rows", ["1,no\n2,yes\n5,no\n", "own,no\nrent,yes\nown,no\n"])
def test_a_repeated_header_is_refused_as_such(tmp_path, rows, mark):
    one, joined = tmp_path / "one.csv", tmp_path / "joined.csv"
    one.write_text(f"x,late\n{rows}", encoding="utf-8")
    joined.write_text(f"{mark}x,late\n{rows}" * 3, encoding="utf-8")
    for source, test in [(joined, None), (pd.read_csv(joined), None), (one, joined)]:
        with pytest.raises(InputError, match="header is repeated in 2 rows, first in data row 4"):
            read_dataset(source, header=True, test=test)


def test_columns_marked_with_their_own_names_are_data():
    baskets = pd.DataFrame({"milk": ["milk", "milk", "no", "no"], "tea": ["tea", "no"] * 2})
    assert len(read_dataset(baskets).y) == 4

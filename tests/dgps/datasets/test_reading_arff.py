"""ARFF's header stands."""

import numpy as np
import pytest
from scipy.io import arff

from dgps.datasets.reading import read_dataset
from simulation_infrastructure import InputError


@pytest.fixture
def write(tmp_path):
    def write(kind, values, row="{},{}"):
        rows = "\n".join(map(row.format, values, ["no", "yes", *["no"] * 9]))
        path = tmp_path / "a.arff"
        path.write_text(f"@relation r\n@attribute x {kind}\n@attribute y {{no,yes}}\n@data\n{rows}")
        return path

    return write


@pytest.mark.parametrize(
    "row", ["{},{} % it's, so", "{},{}%x", "{}\t{}", "{}  {}", "{{0 {},1 {}}} %"]
)
def test_comments_and_separators(row, write):
    data = read_dataset(write("{'5 %', b} % two", ["'5 %'", "b", "?"], row))
    np.testing.assert_array_equal(data.features[:, 0], [0, 1, np.nan])
    assert (data.categories, data.y.tolist()) == ((("5 %", "b"),), [0, 1, 0])


@pytest.mark.parametrize("separator", [",", " "])
def test_declared_values_are_distinct_and_not_missing(separator, write):
    values = ["A", "a", "a.", "NA", "null", "1", "1.0", "'?'"]
    path = write("{" + separator.join(values) + "}", [*values, "?", "A"])
    data = read_dataset(path)
    assert sorted(data.categories[0]) == sorted(value.strip("'") for value in values)
    assert np.flatnonzero(np.isnan(data.features)).tolist() == [8]
    assert not data.warnings
    assert np.flatnonzero(read_dataset(path, target="x", positive="a").y).tolist() == [1]


@pytest.mark.parametrize(
    ("form", "values"),
    [
        ("dd/MM/yyyy", ["01/02/2024", "01/03/2024", "?"]),
        ("MM/dd/yy", ["01/02/24", "01/03/24", "?"]),
        ("yyyyMMdd", ["20240102", "20231103", "20240229"]),
        ("yyyy-dd-MM HH:mm", ["'2024-01-02 13:05'", "'2024-01-03 00:00'", "?"]),
    ],
)
def test_dates_are_scipys(form, values, write):
    path = write(f'date "{form}"', values)
    expected = (arff.loadarff(path)[0]["x"] - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    np.testing.assert_array_equal(read_dataset(path).features[:, 0], expected)


def test_dates_with_names_literals_and_zones(write):
    values = ["'2 Jan 1970 at 1 PM +0100'", "'1 Jan 1970 at 1 AM +0000'"]
    data = read_dataset(write("date \"d MMM yyyy 'at' h a Z\"", values))
    assert data.features[:, 0].tolist() == [36 * 3600, 3600]


def test_strings_of_digits_are_categories(write):
    assert read_dataset(write("string", ["75", "13"] * 2)).is_category == (True,)


@pytest.mark.parametrize(
    ("kind", "values", "message"),
    [
        ("{a,b}", ["a", "c", "b"], "declared as '{a,b}', but data row 2 has 'c'"),
        ("numeric", ["low", "high"], "declared as 'numeric', but data row 1 has 'low'"),
        ("date dd/MM/yyyy", ["01/02/2024", "01/13/2024"], "data row 2 has '01/13/2024'"),
        ("date ww", ["1", "2"], "cannot read 'ww'"),
        ("relational", ["1", "2"], "is relational"),
        ("{5%,9%}", ["5%", "9%"], "starts a comment"),
    ],
)
def test_refusals(kind, values, message, write):
    with pytest.raises(InputError, match=message):
        read_dataset(write(kind, values))


def test_a_users_marker_needs_no_declaration(write):
    data = read_dataset(write("{a,b}", ["a", "B", "c"]), missing="c")
    np.testing.assert_array_equal(data.features[:, 0], [0, 1, np.nan])


@pytest.mark.parametrize("row", ["{},{}, {{2.5}}", "{},{} {{2.5}}", "{{0 {}, 1 {}}}, {{2.5}}"])
def test_row_weights_are_read(write, row):
    data = read_dataset(write("real", [1.5, 2.5], row))
    assert data.sample_weight.tolist() == [2.5, 2.5]
    assert data.features.tolist() == [[1.5], [2.5]]


def test_the_user_may_overrule_a_type(write):
    path = write("numeric", ["low", "high"])
    assert read_dataset(path, categorical="x").categories == (("high", "low"),)

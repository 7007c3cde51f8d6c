"""Encodings that are hard to tell, and rows whose cells are in the wrong columns."""

import pytest

from dgps.datasets.reading import read_dataset
from simulation_infrastructure import InputError

HEADER = ["name", "age", "city", "income", "y", "remark"]


def rows():
    return [
        [f"p{i}", str(20 + i), ["Oslo", "Rome"][i % 2], f"{i * i}.5", str(int(i % 3 == 0)), ""]
        for i in range(40)
    ]


def saved(path, table, encoding="utf-8"):
    path.write_text("".join(",".join(row) + "\n" for row in table), encoding)
    return path


@pytest.mark.parametrize("words", ["charset=windows-1252", "coding: cp1252", "encoding=utf-16"])
def test_a_cell_does_not_declare_the_encoding(words, tmp_path):
    table = [["größe", "page", "y"], *([f"{i}.5", words, str(i % 2)] for i in range(20))]
    assert read_dataset(saved(tmp_path / "t.csv", table)).columns[0] == "größe"


@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("city", ["Москва", "Αθήνα", "東京一丁目"])
def test_utf_16_with_no_mark_is_told_its_exact_encoding(codec, city, tmp_path):
    table = [["x", "city", "y"], *([f"{i}.5", city, str(i % 2)] for i in range(20))]
    path = saved(tmp_path / "t.csv", table, codec)
    try:
        message = " ".join(read_dataset(path).warnings)
    except InputError as error:
        message = str(error)
    assert f"give encoding='{codec}'." in message
    assert read_dataset(path, encoding=codec).categories[1] == (city,)


@pytest.mark.parametrize("slip", [lambda row: [row[0], "", *row[1:-1]], lambda row: [*row[1:], ""]])
def test_the_first_slipped_row_is_named(slip, tmp_path):
    table = rows()
    for number in (11, 30):
        table[number] = slip(table[number])
        table[number][4] = "1"
    path = saved(tmp_path / "slipped.csv", [HEADER, *table])
    message = r"cells of data row 12 seem to have slipped one column.*2 such rows"
    with pytest.raises(InputError, match=message):
        read_dataset(path, target="y")
    with pytest.raises(InputError, match=message):
        read_dataset(saved(tmp_path / "clean.csv", [HEADER, *rows()]), target="y", test=path)


def test_one_mistyped_cell_is_no_slipped_row(tmp_path):
    table = rows()
    table[11][3] = "unknown"
    with pytest.raises(InputError, match=r"t\.csv: column 'income' holds numbers"):
        read_dataset(saved(tmp_path / "t.csv", [HEADER, *table]), target="y")

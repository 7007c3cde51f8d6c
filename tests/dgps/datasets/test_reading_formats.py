"""Every way of saving one table gives the same features and labels."""

import csv
import io
import json
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from dgps.datasets.reading import read_dataset
from simulation_infrastructure import InputError

N = 40
rng = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "age": rng.integers(18, 90, N),
        "balance": np.where(np.arange(N) % 9 == 4, np.nan, rng.normal(0, 3000, N).round(2)),
        "town": rng.choice(["Zürich", "New York", "Aix"], N),
        "member": rng.random(N) < 0.5,
        "outcome": np.where(np.arange(N) % 5 == 2, "yes", "no"),
    }
)
TOWNS = FRAME.town.map({"Aix": 0, "New York": 1, "Zürich": 2})
FEATURES = np.column_stack([FRAME.age, FRAME.balance, TOWNS, FRAME.member])


def text(frame=FRAME, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n", **options})


def balances(write):
    return FRAME.assign(balance=FRAME.balance.map(write, na_action="ignore"))


def workbook(*sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append([None if pd.isna(cell) else cell for cell in row])
    book.save(buffer)
    return buffer.getvalue()


def sparse(row):
    cells = (f"{i} {cell!r}" for i, cell in enumerate(row) if cell not in ("Aix", False))
    return "{" + ", ".join(cells) + "}\n"


CLEAN, BODY = text(), text(header=False)
ROWS = [list(FRAME), *FRAME.to_numpy().tolist()]
ARFF = """% A comment
@RELATION people
@ATTRIBUTE 'age in years' NUMERIC
@attribute balance real
@attribute town {Aix, 'New York', Zürich}
@attribute member {False,True}
@attribute outcome {no,yes}

@DATA
"""
KEEL = """@relation people
@attribute outcome{no, yes}
@attribute age integer [18, 90]
@attribute balance real[-9000.0, 9000.0]
@attribute town {Aix, New York, Zürich}
@attribute member {False, True}
@attribute unused real
@inputs age, balance, town, member
@outputs outcome
@data
"""
KEEL_ROWS = FRAME.assign(unused=1.5)[["outcome", "age", "balance", "town", "member", "unused"]]
FORMS = {
    "clean": CLEAN,
    "tabs": text(sep="\t"),
    "pipes": text(sep="|"),
    "white space": text(sep=" ", na_rep="?").replace(" ", "  \t"),
    "semicolons": text(sep=";"),
    "decimal commas": text(sep=";", decimal=","),
    "decimal commas, no header": text(sep=";", decimal=",", header=False),
    "quoted decimal commas": text(decimal=","),
    "sep line": "sep=;\n" + text(sep=";"),
    "all quoted": text(quoting=csv.QUOTE_ALL),
    "space before quotes": text(quoting=csv.QUOTE_ALL).replace(",", ", "),
    "line break in a cell": CLEAN.replace("New York", '"New\nYork, ""NY"""'),
    "thousands commas": text(balances("{:,.2f}".format)),
    "thousands spaces": text(balances(lambda x: f"{x:,.2f}".replace(",", "\xa0"))),
    "thousands points": text(
        balances(lambda x: f"{x:,.2f}".translate(str.maketrans(",.", ".,"))), sep=";"
    ),
    "accounting": text(balances(lambda x: f"(${-x})" if x < 0 else f"${x}")),
    "minus sign": CLEAN.replace("-", "\N{MINUS SIGN}"),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")},
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "title": "Customers, spring 2024\n\n" + CLEAN,
    "padded title": "Customers,,,,\nExported:,2024-05-01,,,\n,,,,\n" + CLEAN,
    "title, no header": "Customers\n" + BODY,
    "units": CLEAN.replace("\n", "\n(years),(EUR),,,(yes/no)\n", 1),
    "descriptions and units": CLEAN.replace("\n", "\nAge,Owed,Home,Club,Ill\nyears,$,-,-,-\n", 1),
    "headings above the names": "person,person,person,club,club\n" + CLEAN,
    "xlsx with units": workbook([ROWS[0], ["years", "EUR"], *ROWS[1:]]),
    "no header": BODY,
    "numbers for names": "0,1,2,3,4\n" + BODY,
    "duplicate names": "x,x,x,x,x\n" + BODY,
    "empty names": "age,,,member,outcome\n" + BODY,
    "empty rows": CLEAN.replace("yes\n", "yes\n\n,,,,\n  \n"),
    "total row": CLEAN + "Total,1234.5,,,\n",
    "stray spaces": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": ",".join(FRAME) + "\n" + BODY.replace("\n", ",\n"),
    "pandas index": text(index=True),
    "R row names": text(index=True, index_label=False),
    **{f"missing as {m}": text(na_rep=m) for m in ("?", "NA", "n/a", "NULL", "-", "#DIV/0!")},
    "letter case": CLEAN.replace("yes", "YES", 2).replace("Aix", "aix", 3),
    "ARFF": ARFF + text(header=False, na_rep="?").replace("New York", "'New York'"),
    "sparse ARFF": ARFF + "".join(map(sparse, ROWS[1:])),
    "KEEL": KEEL + text(KEEL_ROWS, header=False, na_rep="<null>").replace(",", ", "),
    "Parquet": FRAME.to_parquet(),
    "xlsx": workbook(ROWS),
    "xlsx with notes and margins": workbook(
        [["Notes"]], [["Customers"], [], *([None, *row] for row in ROWS)]
    ),
}


def assert_same(data):
    np.testing.assert_array_equal(data.features, FEATURES)
    np.testing.assert_array_equal(data.y, FRAME.outcome == "yes")
    assert data.is_category == (False, False, True, True)


@pytest.mark.parametrize("form", FORMS)
def test_file(form, tmp_path):
    content, path = FORMS[form], tmp_path / "people.dat"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    assert_same(read_dataset(path))


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.convert_dtypes(),
        FRAME.convert_dtypes(dtype_backend="pyarrow"),
        FRAME.astype(object),
        FRAME.astype({"balance": "float32"}),
        FRAME.astype({"town": pd.CategoricalDtype(["Zürich", "Unused", "Aix", "New York"])}),
        FRAME.assign(age=[str(age) if age % 2 else age for age in FRAME.age]),
        FRAME.set_axis(range(5), axis=1),
    ],
)
def test_data_frame(frame):
    data = read_dataset(frame)
    assert_same(data)
    assert (data.name, data.reader) == ("data", None)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (text(FRAME[["outcome", *FRAME.columns[:4]]]).encode(), {"target": " OUTCOME "}),
        (text(FRAME[["outcome", *FRAME.columns[:4]]]).encode(), {"target": 1, "positive": "Yes"}),
        (text(FRAME.assign(extra=1)).encode(), {"drop": "Extra"}),
        (text(sep="¦").encode(), {"delimiter": "¦"}),
        (text(na_rep="-999.0").encode(), {"missing": [-999]}),
        (CLEAN.encode("cp850"), {"encoding": "cp850"}),
        (("2019,2020,a,b,c\n" + BODY).encode(), {"header": True}),
        (workbook(ROWS, [[1, 2]] * 99), {"sheet": "sheet1"}),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, dict) else "",
)
def test_options_and_reading_again(content, options, tmp_path):
    (tmp_path / "people.csv").write_bytes(content)
    data = read_dataset(tmp_path / "people.csv", **options)
    assert_same(data)
    assert data.name == "people"
    assert_same(read_dataset(**json.loads(json.dumps(data.arguments))))


def test_it_says_what_it_understood(tmp_path):
    (tmp_path / "people.csv").write_bytes(FORMS["decimal commas"].encode("cp1252"))
    assert read_dataset(tmp_path / "people.csv").understood == (
        "Read as: semicolon-separated, Windows-1252, a header, decimal commas",
        "40 rows, 4 features: 2 numeric, 2 categorical",
        "Missing values: 4, in 1 column",
        "Target: column 'outcome'. Positive class: 'yes', against 'no'",
        "Class ratio: 32 to 8 (20.0% positive)",
    )


@pytest.mark.parametrize(
    ("codec", "name"),
    [
        ("utf-8", "UTF-8"),
        ("utf-8-sig", "UTF-8"),
        ("utf-16", "UTF-16"),
        ("utf-32", "UTF-32"),
        ("cp1252", "Windows-1252"),
    ],
)
@pytest.mark.parametrize("unit", "£€")
def test_a_small_file_full_of_symbols(codec, name, unit, tmp_path):
    content = f"coût;y\n{unit}3;a\n{unit}14;a\n?;a\n{unit}5;b\n"
    (tmp_path / "costs.csv").write_bytes(content.encode(codec))
    data = read_dataset(tmp_path / "costs.csv")
    np.testing.assert_array_equal(data.features[:, 0], [3, 14, np.nan, 5])
    assert f", {name}, " in data.understood[0]


@pytest.mark.parametrize("sign", ["€", "\N{MINUS SIGN}"])
def test_utf_8_with_a_symbol_in_every_row(sign, tmp_path):
    content = "".join(f"{sign}{i * i},{i % 4 // 3}\n" for i in range(1, 99))
    (tmp_path / "costs.csv").write_bytes(content.encode())
    data = read_dataset(tmp_path / "costs.csv")
    np.testing.assert_array_equal(abs(data.features[:, 0]), np.arange(1, 99) ** 2)


@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be"])
def test_utf_16_with_no_mark_is_read_with_a_warning(codec, tmp_path):
    (tmp_path / "people.csv").write_bytes(FORMS["CRLF"].encode(codec))
    guessed, told = (read_dataset(tmp_path / "people.csv", encoding=e) for e in (None, codec))
    assert_same(guessed)
    assert_same(told)
    assert f"encoding='{codec}'" in guessed.warnings[0]
    assert not told.warnings


@pytest.mark.parametrize("form", [None, "%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"])
def test_dates_are_seconds(form):
    dates = pd.date_range("1970-01-01", periods=N)
    data = read_dataset(FRAME.assign(age=dates.strftime(form) if form else dates))
    np.testing.assert_array_equal(data.features[:, 0], np.arange(N) * 86_400)


def test_a_mistyped_first_row_is_no_second_header(tmp_path):
    (tmp_path / "a.csv").write_text("size,ill\nl.5,no\n" + "2.5,no\n3.5,yes\n" * 9)
    with pytest.raises(InputError, match=r"data row 1 has 'l\.5'"):
        read_dataset(tmp_path / "a.csv")


def with_formulas(path, saved):
    """`saved` ends each formula's cell, from the last of its attributes on."""
    rows = [["ratio", *ROWS[0]], *(["=B2", *row] for row in ROWS[1:])]
    with zipfile.ZipFile(io.BytesIO(workbook(rows))) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(rb"><f>B2</f><v( ?/|></v)>", saved, old.read(name)))
    return path


@pytest.mark.parametrize("saved", [b"><f>B2</f>", b"><f>B2</f><v/>", b"><f>B2</f><v>0</v>"])
def test_formulas_with_no_saved_values(saved, tmp_path):
    path = with_formulas(tmp_path / "a.xlsx", saved)
    said = "column 'ratio' has 40 formulas with no saved value. Open the workbook"
    assert read_dataset(path).warnings[0].startswith(said)
    assert not read_dataset(path, drop="ratio").warnings
    with pytest.raises(InputError, match=said):
        read_dataset(path, target="ratio")


@pytest.mark.parametrize("saved", [b"><f>B2</f><v>2</v>", b' t="str"><f>B2</f><v></v>'])
def test_formulas_with_saved_values(saved, tmp_path):
    assert "formula" not in str(read_dataset(with_formulas(tmp_path / "a.xlsx", saved)).warnings)


def test_an_absurd_row_number_is_not_counted_up_to(tmp_path):
    path = with_formulas(tmp_path / "a.xlsx", b'/></row><row r="999999999999"><c>')
    with pytest.raises(InputError, match="a row's number is past 1,048,576"):
        read_dataset(path)


def test_parquet_whose_text_is_damaged(tmp_path):
    content = FRAME.to_parquet(compression=None).replace(b"Aix", b"A\xaax")
    (tmp_path / "a.parquet").write_bytes(content)
    with pytest.raises(InputError, match="damaged Parquet"):
        read_dataset(tmp_path / "a.parquet")

import gzip
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from cherdask import InputError
from cherdask.io.tables import delimited, lines
from cherdask.io.tables.reading import read_table
from cherdask.runtime.memory import check_memory

CLEAN = "id,µM,b\n697,1.5,1200.5\nNA,,-3\n007,0.25,4\n"
VALUES = [[1.5, 1200.5], [np.nan, -3], [0.25, 4]]
SAVED = {
    "clean": CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "title": "My screen, 2024\n\n" + CLEAN,
    "padded title": "My screen,,\nExported:,today,\n,,\n" + CLEAN,
    "comments": "#a,b,c\n# more\n" + CLEAN.replace("\nNA", "\n# remark\nNA"),
    "commented header": "#" + CLEAN,
    "empty rows": CLEAN.replace("\nNA", "\n\n,,\n  \nNA") + ",,\n",
    "total row": CLEAN + "TOTAL:,1.75,1201.5\nFrom the second batch of plates\n",
    "total column": "id,µM,b,Total\n697,1.5,1200.5,1202\nNA,,-3,-3\n007,0.25,4,4.25\n",
    "total and mean": CLEAN + "Total,1.75,1201.5\nmean,0.9,400.5\n",
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "separator after rows only": CLEAN.replace("\n", ",\n").replace("b,", "b"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "thousands": CLEAN.replace("1200.5", '"1,200.5"'),
    "typeset": CLEAN.replace("-3", "−3").replace("1200", "1\u00a0200").replace(",,", ",n/a,"),
    "float ids": CLEAN.replace("697", "697.0"),
    "gct 1.3": "#1.3\n3\t2\t0\t1\n" + CLEAN.replace(",", "\t").replace("b\n", "b\ntissue\tskin\tlung\n"),
}


def read(tmp_path, content, name="t.csv", **options):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(tmp_path / name, **options)


def assert_clean(table):
    assert table.header == ["id", "µM", "b"]
    assert list(table.text(0)) == ["697", "NA", "007"]
    np.testing.assert_array_equal(table.numbers([1, 2]).values, VALUES)


@pytest.mark.parametrize("saved", SAVED)
def test_a_file_as_people_save_it(tmp_path, saved):
    assert_clean(read(tmp_path, SAVED[saved]))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings_under_compression(tmp_path, encoding):
    assert_clean(read(tmp_path, gzip.compress(CLEAN.encode(encoding)), "t.CSV.GZ"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("plain_rows", [0, 700])
def test_text_is_right_however_late_its_first_accent_and_wherever_blocks_end(
    tmp_path, monkeypatch, encoding, plain_rows
):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 100)
    notes = ["plain"] * plain_rows + [f"{'µé€' * (i % 7)}x" for i in range(300)]
    text = "id,note\r\n" + "".join(f"s{i},{note}\r\n" for i, note in enumerate(notes))
    assert list(read(tmp_path, text.encode(encoding)).text(1)) == notes


@pytest.mark.parametrize("ending", ["bz2", "xz", "zip"])
def test_other_compressions(tmp_path, ending):
    frame = pd.DataFrame(VALUES, pd.Index(["697", "NA", "007"], name="id"), ["µM", "b"])
    frame.to_csv(tmp_path / f"t.csv.{ending}")
    assert_clean(read_table(tmp_path / f"t.csv.{ending}"))


def test_no_file_of_an_archive_is_chosen_by_its_place(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("__MACOSX/._tpm.csv", "other")
        archive.writestr("tpm.csv", CLEAN)
    assert_clean(read_table(tmp_path / "t.zip"))
    with zipfile.ZipFile(tmp_path / "t.zip", "a") as archive:
        archive.writestr("counts.csv", CLEAN)
    with pytest.raises(InputError, match=r"holds 2 files: counts\.csv, tpm\.csv"):
        read_table(tmp_path / "t.zip")


def test_r_leaves_the_first_column_unnamed(tmp_path):
    table = read(tmp_path, '"a" "b"\n"x 1" 1 2\n"x2" 3 NA\n')
    assert table.header == ["", "a", "b"]
    assert list(table.text(0)) == ["x 1", "x2"]


def test_an_ambiguous_decimal_mark_is_settled_by_an_option(tmp_path):
    content = "id\ta\nx\t1,234\ny\t12\n"
    with pytest.raises(InputError, match=r"1,234.*--decimal"):
        read(tmp_path, content).numbers([1])
    assert read(tmp_path, content, decimal=",").numbers([1]).values[0] == 1.234
    assert read(tmp_path, content, decimal=".").numbers([1]).values[0] == 1234


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "t.csv", "is empty"),
        ("id,a\n", "t.csv", "no rows"),
        (CLEAN[:-4], "t.csv", "row 4: 2 cell"),
        (CLEAN + "x,1,2,3\n", "t.csv", "row 5: 4 cell"),
        ('id,a,note\nx,1,"open\ny,2,b\nz,3,c\n', "t.csv", "row 2: a quotation mark"),
        (gzip.compress(CLEAN.encode())[:-9], "t.csv.gz", "cut short"),
        (gzip.compress(CLEAN.encode()), "t.csv", "not text"),
        (CLEAN, "t.csv.gz", "cannot be read"),
        (CLEAN, "t.xlsx", "cannot be read"),
        (CLEAN, "t.parquet", "cannot be read"),
        (CLEAN.replace("0.25", "low"), "t.csv", "row 4, column 'µM': 'low' is text among numbers"),
        (CLEAN.replace("0.25", ">8"), "t.csv", "'>8' is text among numbers"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_bad_files_are_named(tmp_path, content, name, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(tmp_path, content, name).numbers([1])


def test_sheets(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Title"], [], ["id", "µM", "b"], [697, *VALUES[0]], ["NA", None, -3], ["007", *VALUES[2]]):
        book.active.append(row)
    book.create_sheet("Notes").append(["Made on Tuesday"])
    book.save(tmp_path / "t.xlsx")
    assert_clean(table := read_table(tmp_path / "t.xlsx"))
    assert list(table.rows) == [4, 5, 6]
    other = book.create_sheet("Other")
    other.append(["x", "y"])
    other.append([1, 2])
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match=r"t\.xlsx#Sheet.*Sheet, Other"):
        read_table(tmp_path / "t.xlsx")
    assert read_table(f"{tmp_path}/t.xlsx#other").header == ["x", "y"]


@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ","}, {"na_rep": " n/a "}])
def test_a_wide_matrix_in_many_blocks(tmp_path, monkeypatch, options):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 3000)
    monkeypatch.setattr(delimited, "_HEAD_CHARACTERS", 3000)
    values = np.random.default_rng(0).normal(size=(40, 100))
    ids = [{11: "two\nlines", 22: "a,b;c"}.get(i, f"line {i}") for i in range(40)]
    frame = pd.DataFrame(np.where(values > 2, np.nan, values), ids).add_prefix("g")
    table = read(tmp_path, frame.to_csv(**options), pack=np.float32)
    assert list(table.text(0)) == list(frame.index)
    assert list(table.rows) == list(range(2, 42))
    np.testing.assert_array_equal(table.parse(range(1, 101)).values.astype(np.float32), frame.to_numpy(np.float32))
    spoilt = frame.astype(object)
    spoilt.iloc[30, 50] = "high"
    with pytest.raises(InputError, match="row 32, column 'g50': 'high'"):
        read(tmp_path, spoilt.to_csv(**options), pack=np.float32)


@pytest.mark.parametrize("change", [",7", ""])
def test_a_shifted_row_of_a_wide_matrix_is_refused(tmp_path, change):
    lines = ["id," + ",".join(f"g{i}" for i in range(100)), *(f"s{i}" + ",1" * 100 for i in range(20))]
    lines[15] = lines[15].replace(",1", change * 2, 1)
    with pytest.raises(InputError, match=r"row 16: 10[02] cell"):
        read(tmp_path, "\n".join(lines), pack=np.float32)


def test_a_job_too_large_for_memory_is_refused_with_its_size():
    with pytest.raises(InputError, match=r"about 900,000\.0 GB"):
        check_memory(9e14, "Reading it")

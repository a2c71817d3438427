import csv
import io

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from cherdask import InputError, load
from cherdask.io.results import check_table_target, tables, write_table
from cherdask.io.tables.reading import read_table
from cherdask.io.tables.writing import as_delimited


def test_text_never_becomes_a_formula_and_numbers_stay_numbers(tmp_path):
    texts = ["=1+1", "+A1", "-A1", "@SUM(1)", " =1", "\t=1", "a\r=1", "-1.5", "T-T"]
    write_table(pd.DataFrame({"=name": pd.Categorical(texts), "value": -1.5}), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="") as file:
        names, values = zip(*csv.reader(file), strict=True)
    assert names == ("'=name", "'=1+1", "'+A1", "'-A1", "'@SUM(1)", "' =1", "'\t=1", "a\n=1", "-1.5", "T-T")
    assert set(values[1:]) == {"-1.5"}


@given(
    ids=st.lists(st.text("=+-@'a1,\"", min_size=1, max_size=4), min_size=2, max_size=5),
    name=st.sampled_from(["t.csv", "t.tsv", "t.tsv.gz"]),
)
def test_guarded_ids_read_back_as_they_were(ids, name):
    write_table(pd.DataFrame({"sample": ids, "=drug": -1.5}), f"memory://guarded/{name}")
    table = read_table(f"memory://guarded/{name}")
    assert table.header == ["sample", "=drug"]
    assert list(table.text(0)) == ids


texts = st.text('a é,\t"\n').map(lambda text: text and f"a{text}")  # Never a formula.


@given(
    rows=st.lists(st.tuples(st.floats(), st.integers(-9, 9), st.booleans(), st.none() | texts)),
    separator=st.sampled_from(",\t"),
    kept=st.lists(st.integers(0, 6), min_size=1, unique=True),
)
def test_a_table_reads_back_as_if_pandas_had_written_it(rows, separator, kept):
    frame = pd.DataFrame(rows, columns=["float", 7, "a, b", "text"]).astype({"float": float, 7: int, "a, b": bool})
    frame = frame.assign(whole=frame[7] * 1.0, short=np.float32(frame[7] / 7), some=frame[7].astype("Int64").shift())
    frame = frame.iloc[:, kept]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("cherdask.io.tables.scratch.CELLS_AT_ONCE", 8)
        both = as_delimited(frame, separator).decode(), frame.to_csv(sep=separator, index=False)
    ours, theirs = (pd.read_csv(io.StringIO(text), sep=separator, float_precision="round_trip") for text in both)
    pd.testing.assert_frame_equal(ours, theirs, check_exact=True)


def test_a_folder_is_not_written_over(tmp_path):
    with pytest.raises(InputError, match="is a folder"):
        write_table(pd.DataFrame({"a": [1]}), tmp_path)


def test_only_results_have_tables():
    with pytest.raises(InputError, match="not a screen"):
        tables(xr.Dataset(attrs={"kind": "screen"}))


@pytest.mark.parametrize("name", ["t.xlsx", "t.PARQUET", "t.csv.zip"])
def test_text_is_not_written_under_another_formats_name(tmp_path, name):
    with pytest.raises(InputError, match="would hold plain text"):
        check_table_target(tmp_path / name, overwrite=True)


def test_a_folder_of_results_is_not_called_damaged(tmp_path):
    (tmp_path / "result.zarr").mkdir()
    with pytest.raises(InputError, match="is a folder of results"):
        load(tmp_path)

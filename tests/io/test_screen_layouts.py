"""Random screens, written in each layout and format, read back as the same dataset."""

import csv
import tempfile
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from cherdask import import_screen
from cherdask.schema.inputs import annotations

IDS = ["697", "5637", "NA", "T-T", "TT", "KM-H2", "KMH-2", "007", "A 549", "NCI,H1", "1e5", "Bé", "905933", "x"]
FORMATS = ["csv", "tsv.gz", "semicolons", "titled", "xlsx", "parquet", "frame"]
LAYOUTS = ["rows", "columns", "long"]


def random_frame(rng, ids, prefix, width):
    values = rng.normal(size=(len(ids), width)) * 10.0 ** rng.integers(-3, 4)
    values[1:, 1:][rng.random(values[1:, 1:].shape) < 0.2] = np.nan
    return pd.DataFrame(values.round(7), ids, [f"{prefix}{i:03}" for i in range(width)])


def written(frame, layout, form, path, rng):
    frame = frame.iloc[rng.permutation(len(frame)), rng.permutation(frame.shape[1])]
    if layout == "long":
        frame = frame.rename_axis("who").reset_index().melt("who", var_name="what", value_name="score")
        frame = frame.iloc[rng.permutation(len(frame))].set_index("who")
    elif layout == "columns":
        frame = frame.T
    if form == "frame":
        return frame
    path = path.with_suffix(".csv" if form in ("semicolons", "titled") else f".{form}")
    if form == "xlsx":
        frame.to_excel(path)
    elif form == "parquet":
        frame.to_parquet(path)
    elif form == "titled":
        path.write_text(f"# exported\nA title\n\n{frame.to_csv(na_rep='NA')}\n", encoding="utf-8")
    else:
        frame.to_csv(path, **{"csv": {}, "tsv.gz": {"sep": "\t"}, "semicolons": {"sep": ";", "decimal": ","}}[form])
    return path


@pytest.mark.parametrize("feature_layout", LAYOUTS)
@pytest.mark.parametrize("response_layout", LAYOUTS)
@settings(max_examples=10)
@given(
    seed=st.integers(0, 2**32),
    ids=st.lists(st.sampled_from(IDS), min_size=4, unique=True),
    forms=st.tuples(*[st.sampled_from(FORMATS)] * 2),
    width=st.sampled_from([2, 5, 70]),
)
def test_any_layout_reads_back(response_layout, feature_layout, seed, ids, forms, width):
    rng = np.random.default_rng(seed)
    ids = sorted(ids)
    response, features = random_frame(rng, ids[1:], "d", 3), random_frame(rng, ids, "f", width)
    with tempfile.TemporaryDirectory() as folder:
        screen = import_screen(
            written(response, response_layout, forms[0], Path(folder, "r"), rng),
            {"layer": written(features, feature_layout, forms[1], Path(folder, "f"), rng)},
        )
    assert list(screen["sample"].values) == ids
    assert list(screen["drug"].values) == list(response.columns)
    assert list(screen["feature_name"].values) == list(features.columns)
    np.testing.assert_array_equal(screen["response"], response.reindex(ids))
    np.testing.assert_array_equal(screen["features"], features.to_numpy(np.float32))


def test_many_samples_in_columns(tmp_path):
    features = random_frame(np.random.default_rng(0), [f"s{i:03}" for i in range(150)], "f", 4)
    features.T.assign(note="text").rename_axis("gene").to_csv(tmp_path / "f.csv")
    screen = import_screen(features={"layer": tmp_path / "f.csv"})
    np.testing.assert_array_equal(screen["features"], features.to_numpy(np.float32))


@pytest.mark.filterwarnings("ignore::FutureWarning:anndata")
def test_anndata_in_memory_and_on_disk(tmp_path):
    features = random_frame(np.random.default_rng(0), sorted(IDS), "f", 70)
    data = anndata.AnnData(features)
    with anndata.settings.override(allow_write_nullable_strings=True):
        data.write_h5ad(tmp_path / "f.h5ad")
    expected = import_screen(features={"layer": features})
    for source in (data, tmp_path / "f.h5ad"):
        xr.testing.assert_equal(import_screen(features={"layer": source}), expected)


@given(seed=st.integers(0, 2**32))
def test_a_mutation_list_equals_its_crosstab(seed):
    rng = np.random.default_rng(seed)
    classes = {"Silent": 0, "3'UTR": 0, "intron_variant&splice_region_variant": 0, "Splice_Site_SNP": 1}
    classes |= {"Missense_Mutation": 1, "splice_acceptor_variant&intron_variant": 1}
    columns = {"Hugo_Symbol": ["TP53", "KRAS", "NF1"], "Variant_Classification": list(classes)}
    columns |= {"Matched_Norm_Sample_Barcode": IDS, "Tumor_Sample_Barcode": IDS}
    variants = pd.DataFrame({name: rng.choice(values, 30) for name, values in columns.items()})
    changes = variants["Variant_Classification"].map(classes)
    expected = pd.crosstab(variants["Tumor_Sample_Barcode"], variants["Hugo_Symbol"], changes, aggfunc="max")
    screen = import_screen(features={"mutation": variants})
    assert list(screen["sample"].values) == list(expected.index)
    np.testing.assert_array_equal(screen["features"], expected.fillna(0))


# Words that mean something to the reader when they stand elsewhere in a table.
WORDS = ["Total", "sum", "Mean", "median", "#1", "!x", "NA", "None", "Start", "pos", "Index", "time", "note", "rep"]
WORDS += ["Exported:", "a long name of six words", "DATA.1", "Unnamed", "q values", "697", "TP53", "L1", "x f", "name"]


def save_as(frame, style, path):
    corner = {"named": "sample", "blank": "", "r": False, "r, quoted": False}[style]
    quoting = csv.QUOTE_NONNUMERIC if style == "r, quoted" else csv.QUOTE_MINIMAL
    frame.to_csv(path, sep="\t", index_label=corner, quoting=quoting)
    return path


@settings(max_examples=100, phases=[Phase.generate])
@given(
    seed=st.integers(0, 2**32),
    labels=st.permutations(WORDS),
    shape=st.tuples(st.integers(2, 6), st.sampled_from([1, 2, 3, 6, 70])),
    whole=st.booleans(),
    turned=st.booleans(),
    styles=st.tuples(*[st.sampled_from(["named", "blank", "r", "r, quoted"])] * 2),
)
def test_nothing_is_lost_whatever_the_shape_and_the_words(seed, labels, shape, whole, turned, styles):
    rng = np.random.default_rng(seed)
    ids, words = labels[: shape[0]], labels[6:12]
    names = [*words[:3], *(f"f{i}" for i in range(shape[1] - 6)), *words[3:]][: shape[1]]
    values = rng.integers(2, 10**6, shape) if whole else rng.normal(size=shape).round(5)
    features = pd.DataFrame(values, ids, names)
    notes = pd.DataFrame(
        rng.choice(["Totals", "average", "lung", "a b c d e"], (shape[0], 2)), ids, ["site", labels[12]]
    )
    notes = notes.iloc[:, : rng.integers(1, 3)]
    with tempfile.TemporaryDirectory() as folder:
        style = styles[0].replace("named", "blank") if turned else styles[0]
        layer = save_as(features.T if turned else features, style, Path(folder, "x.tsv"))
        response = pd.DataFrame({"d": rng.normal(size=len(ids))}, pd.Index(ids, name="sample"))
        screen = import_screen(response, {"x": layer}, save_as(notes, styles[1], Path(folder, "samples.tsv")))
    ids = sorted(ids)
    assert list(screen["sample"].values) == ids
    assert list(screen["feature_name"].values) == sorted(names)
    np.testing.assert_array_equal(screen["features"], features.loc[ids, sorted(names)].to_numpy(np.float32))
    np.testing.assert_array_equal(screen["response"], response.loc[ids])
    assert annotations(screen).to_dict() == notes.to_dict()

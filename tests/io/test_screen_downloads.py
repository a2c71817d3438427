"""Real downloads: the values in expected.csv, and the recipes in docs/inputs.md as they are written."""

import csv
import functools
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cherdask import import_screen, load
from cherdask.schema.inputs import annotations

INFO = "ccle/CCLE_sample_info_file_2012-10-18_toy.txt"
# For a sample table: its sheet, and the column whose ids the rest of the screen uses.
SAMPLE_TABLES = {
    "cbioportal/data_clinical_samples.txt": ("", "SAMPLE_ID"),
    INFO: ("", "CCLE name"),
    "depmap/Model.csv": ("", "ModelID"),
    "gdsc/Cell_Lines_Details.xlsx": ("#Cell line details", "COSMIC identifier"),
}


def layer_for(ids):
    return {"any": pd.DataFrame({"g": 1.5}, pd.Index(sorted(set(ids)), name="sample"))}


def cells(path, **options):
    """The file by pandas, as text: an oracle for the ids."""
    if path.suffix == ".xlsx":
        return pd.concat(pd.read_excel(path, dtype=str, engine="openpyxl", **options).values())
    return pd.read_csv(
        path,
        sep=None if "Drug_data" in path.name or ".csv" in path.name else "\t",
        engine="python",
        dtype=str,
        **options,
    )


@functools.cache
def imported(downloads, file, measure, roster):
    path = downloads / file
    if file in SAMPLE_TABLES:
        sheet, column = SAMPLE_TABLES[file]
        options = {"sheet_name": [0]} if sheet else {"skiprows": 4 * ("clinical" in file)}
        return import_screen(None, layer_for(cells(path, **options)[column].dropna()), f"{path}{sheet}")
    if re.search("Drug_data|ic50|IC50|dose_response", file):
        table = cells(path, **({"sheet_name": None} if path.suffix == ".xlsx" else {}))
        ids = table.get("COSMIC_ID", table.get("CCLE Cell Line Name", table.columns[4:]))
        return import_screen(path, layer_for(ids), measure=measure)
    if roster:
        return import_screen(None, {"x": path}, downloads / INFO, sequenced={"x": "Hybrid Capture Sequencing"})
    return import_screen(None, {"x": path})


def observed(downloads, row):
    """The number of samples and variables, and the probed cell."""
    file, variable = row["file"].removeprefix("downloads/"), row["probe_variable"]
    measure = re.match("value=([^;(]+)", row["trap"])
    screen = imported(downloads, file, measure and measure[1].strip(), row["trap"].startswith("WITH"))
    sample = screen.sel(sample=row["probe_sample"])
    table, kind = annotations(screen), "drug" if screen.sizes["drug"] else "feature"
    if variable in table:
        cell = table.loc[row["probe_sample"], variable]
    elif kind == "drug":
        cell = sample["response"].sel(drug=variable).item()
    else:
        cell = sample["features"].values[screen["feature_name"].values == variable].item()
    return screen.sizes["sample"], table.shape[1] if file in SAMPLE_TABLES else screen.sizes[kind], cell


@pytest.mark.filterwarnings("ignore::UserWarning:openpyxl")
def test_every_expected_value_of_the_downloads(shared):
    with (shared / "data/expected.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["file"].startswith("downloads/")]
    assert len(rows) > 40
    for row in rows:
        samples, variables, cell = observed(shared / "data/downloads", row)
        expected = row["probe_value"]
        if not isinstance(cell, str):
            expected = pytest.approx(float(expected.lstrip(">") or "nan"), rel=1e-6, nan_ok=True)
        assert (samples, variables, cell) == (int(row["samples"]), int(row["variables"]), expected), row


@pytest.mark.filterwarnings("ignore::UserWarning:openpyxl")
@pytest.mark.parametrize(
    ("file", "measure", "kind", "count"),
    [
        ("ccle/CCLE_NP24.2009_Drug_data_2015.02.24.csv", "IC50", "piled_high", 6451),
        ("gdsc/v17_fitted_dose_response_noblood_breakdown_DNAdamageagents.xlsx", "LN_IC50", "extrapolated", 3146),
    ],
)
def test_values_at_the_top_dose_are_counted(shared, file, measure, kind, count):
    screen = imported(shared / "data/downloads", file, measure, False)
    assert sum(screen.attrs["censored"][kind].values()) == count


@pytest.mark.parametrize("name", ["beataml", "ccle", "gdsc"])
def test_the_clean_screens_equal_what_pandas_reads(shared, name):
    folder = shared / "data/screens" / name
    screen = import_screen(folder / "response.csv", {"x": folder / "mutation.csv.gz"}, folder / "samples.csv")
    for file, variable, names in (
        ("response.csv", "response", "drug"),
        ("mutation.csv.gz", "features", "feature_name"),
    ):
        frame = pd.read_csv(folder / file, index_col=0).rename(index=str)
        np.testing.assert_allclose(screen[variable], frame.loc[screen["sample"].values, screen[names].values])


@pytest.fixture
def recipe(shared, tmp_path, monkeypatch):
    """A recipe's commands, in a folder with its files."""

    def recipe(source):
        for file in (shared / "data/downloads" / source.lower()).iterdir():
            name = re.sub(r"_toy|_noblood_\w+|^chronos_", "", file.name)  # The test data are extracts of the downloads.
            (tmp_path / name).symlink_to(file)
        monkeypatch.chdir(tmp_path)
        page = (Path(__file__).parents[2] / "docs/inputs.md").read_text(encoding="utf-8")
        script = re.search(rf"### {source}\n.*?```sh\n(.*?)```", page, re.DOTALL)[1]
        return [shlex.split(line)[1:] for line in script.replace("\\\n", " ").splitlines()]

    return recipe


@pytest.mark.parametrize("source", ["DepMap", "cBioPortal"])
def test_the_recipes_reach_a_screen(cli, recipe, source):
    (importing,) = recipe(source)
    cli(*importing)
    assert set(load(importing[-1])["layer"].values) == {"expression", "copy_number", "mutation"}


@pytest.mark.parametrize(("source", "drug"), [("CCLE", "Erlotinib"), ("GDSC", "Cisplatin")])
def test_the_recipes_reach_a_fit(cli, recipe, source, drug):
    importing, fitting = recipe(source)
    cli(*importing)
    cli(*fitting, "--drug", drug, "--resamples", 10, "--workers", 1)
    drugs = pd.read_csv(Path(fitting[fitting.index("--out") + 1], "drugs.csv"))
    assert list(drugs["drug"]) == [drug]
    assert drugs["samples"].item() > 100

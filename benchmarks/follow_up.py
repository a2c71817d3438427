"""Prior knowledge, markers of classes and `explain`: the figures of docs/follow-up.md.

python benchmarks/follow_up.py [../shared] [--only prior] [--only colorectal] [--only classes] [--only explain]
"""

import tempfile
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from common import chosen_parts, real_screen, run_command, show, stored

import cherdask
from cherdask.simulate.screens import plant_responses, recovery

SIZES, SEEDS = (40, 70, 100), range(101, 107)
STRENGTH = 0.5  # of each of a drug's two terms, where the noise has 1
WRONG_FOR_EACH = 10
QUICK = {"context": "tissue", "resamples": 2}  # The terms do not depend on the resamples.


@cache
def gdsc(shared: Path) -> xr.Dataset:
    folder = shared / "data/screens/gdsc"
    given = cherdask.import_screen(
        folder / "response.csv", {"x": folder / "mutation.csv.gz"}, drugs=folder / "drugs.csv"
    )
    return real_screen(shared, "gdsc").assign_coords(
        {name: given[name] for name in ("synonyms", "targets", "drug_class")}
    )


def planted(shared: Path, size: int, seed: int) -> tuple[xr.Dataset, pd.DataFrame]:
    """Sixteen drugs, on the real features of lines from GDSC's two largest tissues."""
    screen = real_screen(shared, "gdsc")
    lines = np.flatnonzero(screen["tissue"].isin(screen["tissue"].to_series().value_counts().index[:2]))
    screen = screen.isel(sample=np.random.default_rng(seed).choice(lines, size, replace=False))
    families = {"families": 8, "family_size": 2} if seed % 2 else {"families": 16, "family_size": 1}
    return plant_responses(screen, **families, sided_terms=0, strength=STRENGTH, seed=seed)


def priors(screen: xr.Dataset, truth: pd.DataFrame, seed: int) -> dict[str, pd.DataFrame | None]:
    random = np.random.default_rng(seed)
    right = truth.sample(frac=0.5, random_state=seed)[["drug", "layer", "feature"]]
    features = random.choice(screen.sizes["feature"], WRONG_FOR_EACH * len(right))
    wrong = pd.DataFrame({"layer": screen["layer"][features], "feature": screen["feature_name"][features]})
    wrong["drug"] = random.choice(screen["drug"].values, len(wrong))
    return {"none": None, "half right": pd.concat([right, wrong], ignore_index=True), "wrong": wrong}


def prior(shared: Path) -> None:
    rows = []
    for size, seed in product(SIZES, SEEDS):
        screen, truth = planted(shared, size, seed)
        for name, pairs in priors(screen, truth, seed).items():
            terms = cherdask.tables(cherdask.fit(screen, prior=pairs, **QUICK))["terms.csv"]
            rows.append({"samples": size, "prior": name, **vars(recovery(terms, truth))})
    table = pd.DataFrame(rows)
    table = pd.concat([table, table.assign(samples="all")]).groupby(["samples", "prior"], sort=False).sum()
    table = table.assign(recall=table["true"] / table["planted"], false=1 - table["true"] / table["reported"])
    show("Planted terms, with and without a prior", table.drop(columns="right_context").reset_index())


def colorectal(shared: Path) -> None:
    """Dabrafenib and 19 other drugs, drawn ten times."""
    screen, rows = gdsc(shared), []
    screen = screen.isel(sample=screen["tissue"] == "large_intestine")
    others = [drug for drug, count in screen["response"].count("sample").to_series().items() if count >= 40]
    for seed in range(10):
        drugs = {"Dabrafenib", *np.random.default_rng(seed).choice(sorted(set(others) - {"Dabrafenib"}), 19, False)}
        small, row = screen.sel(drug=sorted(drugs)), {"draw": seed}
        for name, given in {"without targets": small.drop_vars("targets"), "with targets": small}.items():
            fit = cherdask.fit(given, **QUICK)
            row[name] = cherdask.explain(fit, given, "Dabrafenib", "mutation:BRAF")["q_value"][0]
        rows.append(row | {"odds of a target": fit.attrs["priors"]["known"]["target"]})
    show("BRAF's q-value for dabrafenib in colorectal lines", pd.DataFrame(rows))


def classes(shared: Path) -> None:
    """The responses of each line are given to another of its tissue, so that every marker is false."""
    screen, rows = gdsc(shared).drop_vars("targets").isel(drug=slice(0, None, 4)), []
    for seed in range(5):
        order = pd.Series(range(screen.sizes["sample"])).groupby(screen["tissue"].values)
        order = order.transform(np.random.default_rng(seed).permutation)
        shuffled = screen.assign(response=screen["response"].copy(data=screen["response"].values[order]))
        markers = cherdask.tables(cherdask.fit(shuffled, rounds=1, **QUICK))["classes.csv"]
        rows.append({"shuffle": seed, "markers": len(markers)})
    show("Markers of classes in shuffled GDSC", pd.DataFrame(rows))


def explain(shared: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        screen = stored(gdsc(shared), Path(folder), "screen")
        run_command("fit", screen, "--context", "tissue", "--resamples", 2, "--out", fit := Path(folder, "fit"))
        questions = {"terms and near misses": [], "one gene": ["--feature", "ERBB2"]}
        asking = "explain", fit, screen, "--drug", "Lapatinib"
        seconds = {name: run_command(*asking, *more).seconds for name, more in questions.items()}
    show("Seconds for `cherdask explain` on GDSC", seconds)


if __name__ == "__main__":
    folder, parts = chosen_parts(__doc__, {each.__name__: each for each in (prior, colorectal, classes, explain)})
    for part in parts.values():
        part(folder)

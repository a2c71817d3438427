"""GDSC's terms in CCLE: against an independent script, and on shuffled responses. About two minutes."""

import re
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from common import HIGH_MEANS, chosen_parts, show
from scipy import stats

import cherdask

SHUFFLES = 40


@cache
def screen(shared: Path, name: str) -> xr.Dataset:
    folder = shared / "data/screens" / name
    layers = {path.name.split(".")[0]: path for path in folder.glob("*.csv.gz")}
    files = folder / "response.csv", layers, folder / "samples.csv"
    return cherdask.import_screen(*files, drugs=folder / "drugs.csv", high_means=HIGH_MEANS[name])


@cache
def gdsc_fit(shared: Path) -> xr.Dataset:
    return cherdask.fit(screen(shared, "gdsc"), context="tissue", resamples=2)


def replicated(shared: Path, other: xr.Dataset) -> pd.DataFrame:
    return cherdask.tables(cherdask.replicate(gdsc_fit(shared), other))["replication.csv"]


def by_hand(shared: Path, terms: pd.DataFrame, *, unshared: bool) -> pd.DataFrame:
    """Least squares within tissues, from the files alone. Only a term's tissues are taken from our table."""

    def read(name: str) -> pd.DataFrame:
        return pd.read_csv(shared / "data/screens" / name, index_col=0)

    def key(name: str) -> str:
        return re.sub(r"\W", "", name).lower()

    response, samples, synonyms = (
        read("ccle/response.csv"),
        read("ccle/samples.csv"),
        read("gdsc/drugs.csv")["synonyms"],
    )
    layers = {name: read(f"ccle/{name}.csv.gz") for name in terms["layer"].unique()}
    if unshared:
        samples = samples[~samples["depmap_id"].isin(read("gdsc/samples.csv")["depmap_id"].dropna())]
    rows = {}
    for row, term in terms.iterrows():
        names = {key(name) for name in [term["drug"], *str(synonyms[term["drug"]]).split(",")]}
        drugs = [drug for drug in response if key(drug) in names]
        if not drugs or term["feature"] not in layers[term["layer"]]:
            continue
        columns = {"y": -response[drugs[0]], "x": layers[term["layer"]][term["feature"]], "tissue": samples["tissue"]}
        data = pd.DataFrame(columns).dropna()
        if "=" in term["tested_in"]:
            data = data[data["tissue"].isin(term["tested_in"].split("=")[1].split(",")) != ("!=" in term["tested_in"])]
        if len(data) < 15:
            continue
        x, y = (data[name] - data.groupby("tissue")[name].transform("mean") for name in "xy")
        effect, freedom = x @ y / (x @ x), len(data) - data["tissue"].nunique() - 1
        t = effect / np.sqrt(np.square(y - effect * x).sum() / freedom / (x @ x))
        rows[row] = effect, stats.t.sf(t * np.sign(term["effect"]), freedom)
    return pd.DataFrame(rows.values(), list(rows), ["effect", "p"])


def script(shared: Path) -> None:
    ours, rows = replicated(shared, screen(shared, "ccle")), []
    for lines, effect, p in [("all", "other_effect", "p_value"), ("unshared", "unshared_effect", "unshared_p_value")]:
        theirs = by_hand(shared, ours, unshared=lines == "unshared")
        both = ours.join(theirs, rsuffix="_by_hand").dropna(subset=[p, "p"])
        rows.append(
            {
                "lines": lines,
                "tested": ours[p].count(),
                "by the script": len(theirs),
                "replicated": np.sum(ours[p] < 0.05),
                "by the script, too": np.sum(theirs["p"] < 0.05),
                "same verdict": np.sum((both[p] < 0.05) == (both["p"] < 0.05)),
                "largest gap in effect": (both[effect] - both["effect_by_hand"]).abs().max(),
                "correlation of z": np.corrcoef(stats.norm.isf(both[p]), stats.norm.isf(both["p"]))[0, 1],
            }
        )
    show(f"GDSC's {len(ours)} terms in CCLE", pd.DataFrame(rows))


def shuffled(shared: Path) -> None:
    ccle, random, tables = screen(shared, "ccle"), np.random.default_rng(0), []
    rows = pd.Series(range(ccle.sizes["sample"])).groupby(ccle["tissue"].values)
    for _ in range(SHUFFLES):
        response = ccle["response"].copy(data=ccle["response"].values[rows.transform(random.permutation)])
        tables.append(replicated(shared, ccle.assign(response=response)))
    pooled, figures = pd.concat(tables), {}
    for lines, column in [("all", "p_value"), ("unshared", "unshared_p_value")]:
        p = pooled[column].dropna()
        shares = {"replicated": np.mean(p < 0.05), "p < 0.01": np.mean(p < 0.01), "contradicted": np.mean(p > 0.95)}
        figures[lines] = {"lines": lines, "tests": len(p), **shares}
    show(f"CCLE's responses shuffled within tissues, {SHUFFLES} times", pd.DataFrame(figures.values()))


if __name__ == "__main__":
    folder, parts = chosen_parts(__doc__, {"script": script, "shuffled": shuffled})
    for part in parts.values():
        part(folder)

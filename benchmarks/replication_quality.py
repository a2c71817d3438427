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
    """Least squares given tissue and the drug's other terms, from the files. Only `tested_in` is taken from us."""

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
    tissue = samples["tissue"].fillna("")

    def inside(context: str) -> pd.Series:
        return tissue.isin(context.partition("=")[2].split(",")) != (context == "all" or "!=" in context)

    terms = terms[[name in layers[layer] for layer, name in zip(terms["layer"], terms["feature"], strict=True)]]
    values = pd.DataFrame({row: layers[term["layer"]][term["feature"]] for row, term in terms.iterrows()}, tissue.index)
    centred, rows = (values - values.groupby(tissue).transform("mean")).fillna(0), {}
    for row, term in terms.iterrows():
        names = {key(name) for name in [term["drug"], *str(synonyms[term["drug"]]).split(",")]}
        if not (drugs := [drug for drug in response if key(drug) in names]):
            continue
        y = -response[drugs[0]].reindex(tissue.index)
        if (used := y.notna() & values[row].notna() & inside(term["tested_in"])).sum() < 15:
            continue
        beside = terms["tested_in"][(terms["drug"] == term["drug"]) & (terms["feature"] != term["feature"])]
        others = [centred[each] * inside(context) for each, context in beside.items()]
        design = np.column_stack([values[row], *others, pd.get_dummies(tissue)]).astype(float)[used]
        weights, freedom = np.linalg.pinv(design), used.sum() - np.linalg.matrix_rank(design)
        effects = weights @ y[used]
        t = effects[0] / np.sqrt(np.square(y[used] - design @ effects).sum() / freedom * weights[0] @ weights[0])
        rows[row] = effects[0], stats.t.sf(t * np.sign(term["effect"]), freedom)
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

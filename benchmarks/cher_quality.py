"""How far CHER can be trusted: the figures of docs/cher-figures.md.

python benchmarks/cher_quality.py [../shared] [--only noise] [--only planted] ...
"""

import runpy
import sys
import time
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from common import TESTS, chosen_parts, glmnet_frequencies, real_screen, show, with_expression

import cherdask
from cherdask.simulate.screens import plant_responses, recovery

sys.path.insert(0, str(TESTS / "cher"))

import traps

SHUFFLES = 20
SIZES, SEEDS = (200, 400, 800), range(101, 111)
FIRST_SEEDS = SEEDS[:3]  # for the slow comparisons
TYPICAL_Z = 6  # of a planted term, at every sample size
SCENARIOS = {
    "families": {},
    "unrelated drugs": {"families": 16, "family_size": 1},
    "correlated, with different markers": {"same_markers": False, "shared_noise": 0.6},
}
MEK_INHIBITORS = ("CI-1040", "PD0325901", "Refametinib", "Selumetinib", "Trametinib")
TRAP_SEEDS, TRAP_LINES, TRAP_GENES = range(200, 220), 400, 1000


def terms_of(screen: xr.Dataset, context: str = "tissue", **options: object) -> pd.DataFrame:
    """Resamples play no part in which terms are reported, so nearly all are left out."""
    return cherdask.tables(cherdask.fit(screen, context=context, resamples=2, **options))["terms.csv"]


def noise(shared: Path) -> None:
    gdsc = real_screen(shared, "gdsc")
    screens = {
        "CCLE": real_screen(shared, "ccle"),
        "GDSC, 40 drugs": gdsc.isel(drug=np.linspace(0, 264, 40, dtype=int)),
    }
    rows = []
    for name, screen in screens.items():
        tissue, reported = screen["tissue"].values, []
        for seed in range(SHUFFLES):
            random, source = np.random.default_rng(seed), np.arange(len(tissue))
            for level in np.unique(tissue):
                source[tissue == level] = random.permutation(source[tissue == level])
            shuffled = screen.assign(response=screen["response"].copy(data=screen["response"].values[source]))
            reported.append(len(terms_of(shuffled, seed=seed)))
        rows.append({"screen": name, "shuffles": SHUFFLES, "that report anything": np.count_nonzero(reported)})
    show("Responses shuffled within tissue", pd.DataFrame(rows))


def plant(shared: Path, samples: int, seed: int, **scenario: object) -> tuple[xr.Dataset, pd.DataFrame]:
    """In GDSC's expression, on a random choice of its cell lines."""
    screen = with_expression(real_screen(shared, "gdsc"))
    chosen = np.sort(np.random.default_rng(seed).choice(screen.sizes["sample"], samples, replace=False))
    screen = screen.isel(sample=chosen, feature=screen["layer"].values == "expression")
    return plant_responses(
        screen, sided_terms=2, strength=TYPICAL_Z / np.sqrt(samples), seed=seed + samples, **scenario
    )


def scored(screen: xr.Dataset, truth: pd.DataFrame, **options: object) -> dict[str, float]:
    terms = terms_of(screen, **options)
    found, sided = recovery(terms, truth), recovery(terms, truth[truth["context"] != "all"])
    return {
        "false discovery rate": 1 - found.true / found.reported if found.reported else 0,
        "recall": found.true / found.planted,
        "one-sided recall": sided.true / sided.planted,
        "right context": found.right_context / found.true if found.true else np.nan,
    }


def elastic_net_recall(shared: Path, screen: xr.Dataset, truth: pd.DataFrame) -> float:
    """At 90% precision, with the frequency threshold that suits this very truth best. On every second drug."""
    screen = screen.isel(drug=slice(None, None, 2))
    truth = truth[truth["drug"].isin(screen["drug"].values)]
    frequencies = glmnet_frequencies(shared, screen)[0]
    true = pd.crosstab(truth["feature"], truth["drug"])
    true = true.reindex(index=screen["feature_name"].values, columns=screen["drug"].values, fill_value=0).to_numpy(bool)
    passing = [true[frequencies >= cut] for cut in np.unique(frequencies)]
    return max((kept.sum() for kept in passing if kept.mean() >= 0.9), default=0) / len(truth)


def planted(shared: Path) -> None:
    rows = []
    for scenario, options in SCENARIOS.items():
        for samples in SIZES:
            for seed in SEEDS:
                screen, truth = plant(shared, samples, seed, **options)
                row = {"drugs": scenario, "samples": samples} | scored(screen, truth)
                if scenario == "families":
                    row["recall without transfer"] = scored(screen, truth, rounds=1)["recall"]
                rows.append(row)
    table = pd.DataFrame(rows)
    show("Planted terms", table.groupby(["drugs", "samples"], sort=False, as_index=False).mean())
    show("Over all sizes", table.drop(columns="samples").groupby("drugs", sort=False, as_index=False).mean())


def elastic_net(shared: Path) -> None:
    rows = []
    for samples, seed in product(SIZES, FIRST_SEEDS):
        screen, truth = plant(shared, samples, seed)
        recalls = {"CHER": scored(screen, truth)["recall"], "elastic net": elastic_net_recall(shared, screen, truth)}
        rows.append({"samples": samples} | recalls)
    show("Recall in families", pd.DataFrame(rows).groupby("samples", as_index=False).mean())


def reference_traps(shared: Path) -> None:
    reference = runpy.run_path(str(shared / "reference/traps.py"))
    rows = [
        [trap.__name__, *reference["tally"](trap(np.random.default_rng(seed)) for seed in range(20))]
        for trap in reference["TRAPS"]
    ]
    show(
        "Traps, 20 seeds", pd.DataFrame(rows, columns=["trap", "planted", "found", "placed", "false", "fits with any"])
    )


def real_traps(shared: Path) -> None:
    """On a random choice of GDSC's genes, and of its lines from the eight largest tissues."""
    screen = with_expression(real_screen(shared, "gdsc"))
    genes, tissue = screen["features"].values[:, screen["layer"].values == "expression"], screen["tissue"].values
    large = np.flatnonzero(np.isin(tissue, pd.Series(tissue).value_counts().index[:8]))
    rows = []
    for fault, seed in product(traps.EMPTY + traps.PLANTED, TRAP_SEEDS):
        random = np.random.default_rng(seed)
        lines, chosen = random.choice(large, TRAP_LINES, False), random.choice(genes.shape[1], TRAP_GENES, False)
        fault(trap := traps.Trap(random, tissue[lines], genes[np.ix_(lines, chosen)]))
        counts = traps.outcome(trap, resamples=2)
        rows.append([fault.__name__, *counts, int(counts[-1] > 0)])
    table = pd.DataFrame(rows, columns=["trap", "planted", "found", "placed", "false", "fits with any"])
    show("Traps on real expression, 20 seeds", table.groupby("trap", sort=False, as_index=False).sum())


def duplicates(shared: Path) -> None:
    """400 lines, entered once and twice; R² on the others."""
    screen = with_expression(real_screen(shared, "gdsc")).isel(drug=slice(3, None, 12))
    order = np.random.default_rng(0).permutation(screen.sizes["sample"])
    new, rows = screen.isel(sample=np.sort(order[400:])), []
    for times in (1, 1, 2):  # The first run warms the caches.
        train = screen.isel(sample=np.repeat(order[:400], times))
        train = train.assign_coords(sample=[f"s{row:04d}" for row in range(400 * times)])
        start = time.process_time()
        fit = cherdask.fit(train, context="tissue")
        seconds, error = time.process_time() - start, cherdask.predict(fit, new)["predicted"] - new["response"]
        r2 = 1 - (error**2).mean("sample") / new["response"].var("sample")
        rows.append({"entered": times, "terms": fit.sizes["term"], "R²": float(r2.mean()), "CPU seconds": seconds})
    show("Duplicates", pd.DataFrame(rows[1:]))


def prediction(shared: Path) -> None:
    """GDSC's drugs here are not those that the predictor's constants were chosen on."""
    gdsc = real_screen(shared, "gdsc")
    jobs = {
        "CCLE, lines with expression": (with_expression(real_screen(shared, "ccle")), None),
        "GDSC": (gdsc.isel(drug=slice(6, None, 12)), None),
        "GDSC, skin and nervous system": (gdsc.isel(drug=slice(2, None, 4)), {"tissue": "skin,nervous_system"}),
    }
    for name, (screen, where) in jobs.items():
        result = cherdask.evaluate(screen, context="tissue", where=where, folds=5)
        table = cherdask.tables(result)["summary.csv"][["model", "pearson", "pearson_within", "r2"]]
        table[["lead_low", "lead_high"]] = result["lead_interval"].sel(metric="r2").values
        show(f"{name}: {result.attrs['summary'][0]}", table)


def held_out(shared: Path) -> None:
    """Terms from 65% of GDSC's lines, in the others. These splits played no part in choosing any constant."""
    gdsc, parts = real_screen(shared, "gdsc"), []
    for seed in FIRST_SEEDS:
        train = np.random.default_rng(seed).random(gdsc.sizes["sample"]) < 0.65
        fit = cherdask.fit(gdsc.isel(sample=train), context="tissue", resamples=2)
        tested = cherdask.tables(cherdask.replicate(fit, gdsc.isel(sample=~train), context="tissue"))["replication.csv"]
        parts.append(cherdask.tables(fit)["terms.csv"].merge(tested, on=["drug", "layer", "feature", "context"]))
    terms = pd.concat(parts).dropna(subset="p_value")
    size = terms["other_effect"] / terms["effect"]
    figures = {"terms": 1, "same sign": terms["p_value"] < 0.5, "p < 0.05": terms["p_value"] < 0.05, "size": size}
    by_probability = terms.assign(**figures).groupby(pd.cut(terms["probability"], [0, 0.9, 0.995, 1]), observed=True)
    how = {"terms": "sum", "same sign": "mean", "p < 0.05": "mean", "size": "median"}
    show("Terms in held-out lines", by_probability.agg(how).reset_index())


def markers(shared: Path) -> None:
    gdsc = real_screen(shared, "gdsc")
    found = cherdask.tables(cherdask.fit(gdsc, context="tissue", resamples=2))
    terms, keys = found["terms.csv"], ["drug", "layer", "feature"]
    known = pd.read_csv(shared / "reference/known_markers.csv")
    known["stand-in"] = [
        terms.loc[terms["drug"] == drug, "stand_ins"].str.contains(f"{layer}:{feature} ", regex=False).any()
        for drug, layer, feature in known[keys].to_numpy()
    ]
    known = known.merge(terms[[*keys, "direction", "q_value"]], how="left")
    known = known.merge(found["associations.csv"][[*keys, "q_value"]], "left", keys, suffixes=("", " by itself"))
    show(f"Known markers, of {len(terms)} GDSC terms, {np.sum(terms['context'] != 'all')} of them specific", known)
    drugs = terms.groupby("feature")["drug"].nunique().sort_values(ascending=False)
    show("Drugs for each feature", pd.concat([drugs[:12], drugs.filter(regex=r"^RP[SL]\d+[AXY]?$")]).reset_index())
    mek, rows = gdsc.isel(drug=[name.startswith(MEK_INHIBITORS) for name in gdsc["drug"].values]), []
    for screen, first in [(gdsc, terms), (mek, terms_of(mek))]:
        one, other = ({*map(tuple, each[[*keys, "context"]].to_numpy())} for each in (first, terms_of(screen, seed=1)))
        rows.append([screen.sizes["drug"], len(one), len(other), len(one & other)])
    show("Two seeds", pd.DataFrame(rows, columns=["drugs", "terms", "with another seed", "shared"]))
    show("The MEK inhibitors alone", first["feature"].value_counts().reset_index())


if __name__ == "__main__":
    every = (noise, planted, elastic_net, reference_traps, real_traps, duplicates, prediction, held_out, markers)
    shared, parts = chosen_parts(__doc__, {part.__name__: part for part in every})
    for part in parts.values():
        part(shared)

"""How far CHER can be trusted: the figures of docs/cher-figures.md.

python benchmarks/cher_quality.py [../shared] [--only noise] [--only planted] ...
"""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from common import chosen_parts, glmnet_frequencies, real_screen, show, with_expression

import cherdask
from cherdask.simulate.screens import plant_responses, recovery

SHUFFLES = 20
SIZES, SEEDS = (200, 400, 800), range(101, 111)
FIRST_SEEDS = SEEDS[:3]  # for the slow comparisons
TYPICAL_Z = 6  # of a planted term, at every sample size
SCENARIOS = {
    "families": {},
    "unrelated drugs": {"families": 16, "family_size": 1},
    "correlated, with different markers": {"same_markers": False, "shared_noise": 0.6},
}
SETTINGS = {
    "default": {},
    "--rounds 1": {"rounds": 1},
    "--rounds 3": {"rounds": 3},
    "--cost 0.7": {"cost": 0.7},
    "--cost 1": {"cost": 1.0},
    "--resampling bootstrap --cost 2": {"resampling": "bootstrap", "cost": 2.0},
}
KNOWN = {
    "gdsc": [
        ("PLX-4720", "BRAF"),
        ("Dabrafenib", "BRAF"),
        ("Nutlin-3a", "TP53"),
        ("Tanespimycin", "NQO1"),
        ("SN-38", "SLFN11"),
        ("Afatinib", "ERBB2"),
    ],
    "beataml": [("Sorafenib", "FLT3_ITD")],
}
IN_BOTH = {  # CCLE's name, and the start of GDSC's
    "17-AAG": "Tanespimycin",
    "AZD0530": "Saracatinib",
    "AZD6244": "Selumetinib",
    "Erlotinib": "Erlotinib",
    "Lapatinib": "Lapatinib",
    "Nilotinib": "Nilotinib",
    "Nutlin-3": "Nutlin-3a",
    "PD-0325901": "PD0325901",
    "PD-0332991": "Palbociclib",
    "PF2341066": "Crizotinib",
    "PHA-665752": "PHA-665752",
    "PLX4720": "PLX-4720",
    "Paclitaxel": "Paclitaxel",
    "Sorafenib": "Sorafenib",
    "TAE684": "NVP-TAE684",
}


def terms_of(screen: xr.Dataset, context: str = "tissue", **options: object) -> pd.DataFrame:
    return cherdask.tables(cherdask.fit(screen, context=context, **options))["terms.csv"]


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
                if scenario != "unrelated drugs":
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


def settings(shared: Path) -> None:
    screens = [plant(shared, 400, seed) for seed in FIRST_SEEDS]
    rows = [{"setting": name} | scored(*each, **options) for name, options in SETTINGS.items() for each in screens]
    show("Settings", pd.DataFrame(rows).groupby("setting", sort=False, as_index=False).mean())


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


def markers(shared: Path) -> None:
    terms = {
        "gdsc": terms_of(real_screen(shared, "gdsc")),
        "beataml": terms_of(real_screen(shared, "beataml"), "subtype"),
    }
    rows = [
        table[table["drug"].str.startswith(drug) & (table["feature"] == feature)]
        for name, table in terms.items()
        for drug, feature in KNOWN[name]
    ]
    columns = ["drug", "layer", "feature", "context", "direction", "frequency", "q_value"]
    show(f"Known markers, of {len(terms['gdsc'])} GDSC terms", pd.concat(rows)[columns])
    agreement = sign_agreement(terms["gdsc"], real_screen(shared, "ccle"))
    show("GDSC's terms in CCLE", pd.DataFrame([{"terms": len(agreement), "same sign": np.mean(agreement)}]))


def sign_agreement(terms: pd.DataFrame, ccle: xr.Dataset) -> list[bool]:
    """Each term's slope within CCLE's tissues, over all of them. The two responses run opposite ways."""
    tissue = ccle["tissue"].values
    places = {
        key: place for place, key in enumerate(zip(ccle["layer"].values, ccle["feature_name"].values, strict=True))
    }
    same = []
    for name, in_gdsc in IN_BOTH.items():
        for term in terms[terms["drug"].str.startswith(in_gdsc)].itertuples():
            if (place := places.get((term.layer, term.feature))) is not None:
                x, y = ccle["features"].values[:, place], ccle["response"].sel(drug=name).values
                both = pd.DataFrame({"x": x, "y": y, "tissue": tissue}).dropna()
                within = both[["x", "y"]] - both.groupby("tissue").transform("mean")
                same.append(within["x"] @ within["y"] * term.coefficient < 0)
    return same


if __name__ == "__main__":
    shared, parts = chosen_parts(
        __doc__, {part.__name__: part for part in (noise, planted, elastic_net, settings, prediction, markers)}
    )
    for part in parts.values():
        part(shared)

"""How good the signatures are: the figures of docs/signature-figures.md. Nothing here is a timing.

python benchmarks/signature_quality.py [../shared] [--only planted] ...
"""

from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from common import PCAWG, TCGA, chosen_parts
from sklearn.metrics import adjusted_rand_score

import cherdask
from cherdask.simulate.catalogs import simulate_catalog
from cherdask.starkmeans.assess.structure import structure_p

CATALOGUES = {"PCAWG": PCAWG, "TCGA": TCGA}
COSMIC = "data/catalogs/cosmic/COSMIC_v3.5_SBS_GRCh37.txt"
PLANTED = [
    {},
    *({"clusters": clusters} for clusters in (3, 4, 10)),
    *({"weight_spread": spread} for spread in (0.5, 0.8, 1.2)),
    *({"mutations": mutations} for mutations in (100, 20, 5)),
    {"groups": 6},
]
SEEDS, PLANTED_SEEDS, NULL_CATALOGUES = 10, 5, 20
FIRST_SEED = 100  # The rule for K was worked out on lower ones.


def seeds(name: str, shared: Path) -> None:
    """Do seeds agree, or differ only in the channels that each marks as tied?"""
    catalog = cherdask.read_catalog(shared / CATALOGUES[name])
    results = [cherdask.signatures(catalog, seed=seed) for seed in range(SEEDS)]
    partitions = [result["label"].values for result in results]
    for seed, result in enumerate(results):
        settled = ~result["tied"].values
        agree = all(adjusted_rand_score(partitions[seed][settled], other[settled]) == 1 for other in partitions)
        figures = " ".join(f"{key}={result[key].item():.5g}" for key in ("runs", "clear", "share", "lead"))
        print(f"seed={seed}", figures, f"tied={(~settled).sum()} all_agree_elsewhere={agree}")
    print("distinct partitions:", len({partition.tobytes() for partition in partitions}))


def planted(_: Path) -> None:
    """Recovery of planted clusters, one setting at a time. Their number is not given."""
    for setting in PLANTED:
        effort, found = {"runs": 200} if setting else {}, []
        for seed in range(PLANTED_SEEDS):
            catalog, truth = simulate_catalog(**setting, seed=FIRST_SEED + seed)
            result = cherdask.signatures(catalog, **effort)
            index, right = adjusted_rand_score(truth, result["label"]), result["clusters_sought"] == truth.max() + 1
            found.append((index, right, result["effective_rank"], result["structured"]))
        indices, right, ranks, structured = np.array(found).T
        print(
            setting, f"right K {right.sum():.0f} ARI median {np.median(indices):.2f} min {indices.min():.2f}", end=" "
        )
        print(f"rank {np.median(ranks):.1f} structured {structured.sum():.0f}/{PLANTED_SEEDS}")


def structureless(_: Path) -> None:
    """How often counts with no clusters are called structured."""
    called: dict[str, int] = {}
    for seed in range(NULL_CATALOGUES):
        random = np.random.default_rng(seed)
        uneven, shape = random.lognormal(0, 1.2, (96, 1)), (96, 30)
        unequal = uneven * random.lognormal(0, 2, 30)
        rates = {
            "flat": np.full(shape, 100),
            "uneven, equal depths": 100 * uneven * np.ones(shape),
            "uneven, unequal depths": 30 * unequal,
            "sparse": 0.2 * unequal,
            "overdispersed": 30 * unequal * random.lognormal(0, 0.7, shape),
            "uniform": random.uniform(0, 1000, shape),
            "unequally overdispersed": 300 * unequal * random.lognormal(0, random.uniform(0.1, 0.6, 30), shape),
        }
        for kind, rate in rates.items():
            called[kind] = called.get(kind, 0) + (structure_p(random.poisson(rate).astype(float), seed) <= 0.01)
    for kind, times in called.items():
        print(f"{kind}: called structured {times}/{NULL_CATALOGUES}")


def validation(shared: Path) -> None:
    """TCGA's exomes validated on PCAWG's genomes, and compared with COSMIC and with NMF."""
    exomes, genomes, cosmic = (
        cherdask.read_catalog(shared / file) for file in (CATALOGUES["TCGA"], CATALOGUES["PCAWG"], COSMIC)
    )
    result = cherdask.signatures(exomes, validate=genomes, compare=cosmic, nmf=True)
    print("\n".join(result.attrs["summary"]))
    tables = cherdask.tables(result)
    for name in ("fit.csv", "validation_fit.csv"):
        print(name, tables[name].groupby("weighting")[["overall_correlation", "r2"]].median().round(2), sep="\n")
    print(tables["clusters.csv"].groupby("cluster")["channel"].agg(["size", " ".join]).to_string())
    print(tables["matches.csv"].round(2).to_string(), tables["nmf.csv"].round(2).to_string(), sep="\n")


def other_channels(shared: Path) -> None:
    """How well clusters of doublets and of indels reconstruct PCAWG's types, beside random ones."""
    for kind, weighting in product(("dinucs", "indels"), ("arithmetic", "geometric")):
        catalog = cherdask.read_catalog(shared / PCAWG.replace("96", kind))
        result = cherdask.signatures(catalog, runs=1000, weighting=weighting)
        print(kind, weighting, *(f"{name} {result[name].median():.2f}" for name in ("cosine", "chance_cosine")))


if __name__ == "__main__":
    by_name = {f"{name.lower()}_seeds": partial(seeds, name) for name in CATALOGUES}
    by_name |= {part.__name__: part for part in (planted, structureless, validation, other_channels)}
    shared, parts = chosen_parts(__doc__, by_name)
    for title, part in parts.items():
        print(f"\n# {title}", flush=True)
        part(shared)

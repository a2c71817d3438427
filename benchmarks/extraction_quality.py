"""How well, and how fast, `extract` finds signatures. `peer` and `speed` need SigProfilerExtractor.

The method was tuned on the SBS96 and ID83 sets, the two noiseless sets, the breast genomes, and tumours simulated
from four of PCAWG's types. No constant was chosen on PCAWG itself or on the types in `UNSEEN`.
"""

import time
from itertools import combinations
from pathlib import Path

import dask
import numpy as np
import pandas as pd
import xarray as xr
from common import PCAWG, chosen_parts, show
from exposure_data import COSMIC, frame, pcawg_exposures, published_set, types_of
from extraction_peer import DEFAULT_RANKS, DEFAULT_REPLICATES, peer_signatures, replicate_seconds
from scipy.optimize import linear_sum_assignment

import cherdask
from cherdask.extraction.comparison import matches, splits
from cherdask.extraction.consensus import Consensus
from cherdask.extraction.overlap import unit_rows
from cherdask.extraction.restarts import find_signatures
from cherdask.extraction.settings import Settings
from cherdask.simulate.catalogs import SimulatedTumours, tumours_from

UNSEEN = ["Lung-AdenoCA", "Lung-SCC", "Ovary-AdenoCA", "Stomach-AdenoCA", "Head-SCC", "Uterus-AdenoCA", "CNS-GBM"]
BREAST = "data/catalogs/derived/breast560_samples_in_rows.csv"
HIT, COMMON = 0.9, 10
EXOME = 0.02  # of a genome's mutations


def found_in(catalog: xr.Dataset, **options: int) -> Consensus:
    """The signatures of `extract`, without the time that exposures take."""
    catalog = catalog.isel(sample=catalog["counts"].sum("channel") > 0)
    groups = pd.factorize(catalog["group"].values, sort=True)[0] if "group" in catalog else None
    return find_signatures(catalog["counts"].values, Settings(**options), groups=groups)


def like_published(shared: Path, types: list[str], depth: float = 1, count: int = 0, seed: int = 0) -> SimulatedTumours:
    """Counts drawn around PCAWG's published exposures, with about the noise of real genomes."""
    published = pcawg_exposures(shared)
    chosen = published[types_of(published).isin(types)]
    chosen = chosen.sample(count, random_state=seed) if count else chosen
    return tumours_from(frame(shared / COSMIC), depth * chosen.loc[:, chosen.any()], dispersion=0.02, seed=seed)


def truth_of(tumours: SimulatedTumours) -> tuple[np.ndarray, np.ndarray]:
    """The profiles of the signatures that some tumour has, and how many tumours have each."""
    carriers = (tumours.exposures > 0).sum().loc[lambda counts: counts > 0]
    return tumours.signatures[carriers.index].to_numpy().T, carriers.to_numpy()


def paired(found: np.ndarray, true: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The hits, one to one."""
    cosines = unit_rows(found) @ unit_rows(true).T
    rows, columns = linear_sum_assignment(np.where(cosines >= HIT, 1 + cosines, 0), maximize=True)
    hits = cosines[rows, columns] >= HIT
    return rows[hits], columns[hits]


def scored(found: np.ndarray, true: np.ndarray, carriers: np.ndarray) -> dict[str, object]:
    hits = paired(found, true)[1]
    return {
        "hits / found / true": f"{len(hits)} / {len(found)} / {len(true)}",
        "precision": len(hits) / len(found),
        "F1": 2 * len(hits) / (len(found) + len(true)),
        f"found of those in {COMMON} tumours": f"{(carriers[hits] >= COMMON).sum()} of {(carriers >= COMMON).sum()}",
    }


def judged(name: str, catalog: xr.Dataset, true: np.ndarray, carriers: np.ndarray) -> dict[str, object]:
    found = found_in(catalog)
    ours, theirs = paired(found.profiles, true)
    covered = ((found.low[ours] <= true[theirs]) & (true[theirs] <= found.high[ours])).mean()
    return {"data": name} | scored(found.profiles, true, carriers) | {"channels in their intervals": covered}


def published(shared: Path) -> None:
    rows = []
    for name in ("pancreas", "three_flat"):
        folder = shared / "data/benchmarks/extraction"
        true = frame(folder / f"{name}_truth.csv").to_numpy().T
        catalog = cherdask.read_catalog(folder / f"{name}_catalog.csv.gz")
        rows.append(judged(name, catalog, true, np.full(len(true), COMMON)))
    for kind in ("SBS", "ID", "DBS"):
        tumours = published_set(shared, kind)
        rows.append(judged(kind, tumours.catalog, *truth_of(tumours)))
    show("Published simulations", pd.DataFrame(rows))


def unseen(shared: Path) -> None:
    cohorts = {name: like_published(shared, UNSEEN, depth) for name, depth in (("genomes", 1), ("exomes", EXOME))}
    rows = [judged(name, each.catalog, *truth_of(each)) for name, each in cohorts.items()]
    show(f"{len(cohorts['genomes'].exposures)} tumours of other types", pd.DataFrame(rows))


def small(shared: Path) -> None:
    """Five cohorts of each size. A blend is no hit, but matches a mixture of the cohort's true signatures."""
    rows = []
    for count in (20, 50):
        for seed in range(5):
            tumours = like_published(shared, UNSEEN, count=count, seed=seed)
            found, true = found_in(tumours.catalog), truth_of(tumours)[0]
            for match, stable in zip(matches(found.profiles, found.agreement, true), found.stable, strict=True):
                kind = "hit" if match.cosines.max() >= HIT else "blend" if match.mixture_cosine >= HIT else "false"
                rows.append({"tumours": count, "stable": stable, "kind": kind})
    table = pd.DataFrame(rows)
    show("Small cohorts", pd.crosstab([table["tumours"], table["stable"]], table["kind"]).reset_index())


def one_spectrum(shared: Path) -> None:
    random, rows = np.random.default_rng(0), []
    noises = {
        "Poisson": lambda means: means,
        "negative binomial, size 2": lambda means: random.gamma(2, means / 2),
        "six times Poisson's variance": lambda means: random.gamma(means / 5, 5),
        "log-normal": lambda means: means * random.lognormal(0, 0.5, means.shape),
    }
    for name, noisy in noises.items():
        row: dict[str, object] = {"noise": name}
        for signature, count in (("SBS4", 30), ("SBS7a", 300)):
            counts = random.poisson(noisy(np.outer(frame(shared / COSMIC)[signature], random.lognormal(8, 1, count))))
            row[f"{count} tumours of {signature}"] = len(find_signatures(counts, Settings()).profiles)
        rows.append(row)
    show("Signatures found in counts from one spectrum", pd.DataFrame(rows))


def seeds(catalog: xr.Dataset) -> None:
    results, nearest = [found_in(catalog, seed=seed) for seed in range(5)], []
    for one, other in combinations(results, 2):
        cosines = unit_rows(one.profiles) @ unit_rows(other.profiles).T
        nearest += [*cosines.max(axis=1)[one.stable], *cosines.max(axis=0)[other.stable]]
    counts = ", ".join(f"{each.stable.sum()} of {len(each.stable)}" for each in results)
    row = {"stable, by seed": counts, "least cosine of a stable one in another seed": min(nearest)}
    show(f"Five seeds on {catalog.sizes['sample']} tumours", pd.DataFrame([row]))


def real(shared: Path, path: str, **options: int) -> None:
    found, cosmic = found_in(cherdask.read_catalog(shared / path), **options), frame(shared / COSMIC)
    sets = found.profiles, found.agreement, cosmic.to_numpy().T
    rows = [
        {"share": share, "stable": stable, "verdict": match.verdict}
        | {"nearest": cosmic.columns[match.cosines.argmax()], "cosine": match.cosines.max()}
        | {"mixture": " + ".join(cosmic.columns[match.weights > 0]), "its cosine": match.mixture_cosine}
        | {"part of": " ".join(cosmic.columns[halves > 0])}
        for match, halves, share, stable in zip(matches(*sets), splits(*sets), found.share, found.stable, strict=True)
    ]
    show(f"{path}, {found.restarts} restarts", pd.DataFrame(rows))


def peer(shared: Path) -> None:
    """Each of its ranks is scored, up to the number of common signatures, so it need not choose among them."""
    tumours = like_published(shared, ["Ovary-AdenoCA"])
    counts, found = tumours.catalog["counts"].to_pandas(), {"cherdask": found_in(tumours.catalog).profiles}
    for rank in range(4, 8):
        theirs = peer_signatures(counts, rank, replicates=10)
        found[f"SigProfilerExtractor, rank {rank}"] = theirs.loc[counts.index].to_numpy().T
    rows = [{"tool": tool} | scored(profiles, *truth_of(tumours)) for tool, profiles in found.items()]
    show(f"{len(tumours.exposures)} simulated ovarian tumours", pd.DataFrame(rows))


def speed(shared: Path) -> None:
    """Its replicates are timed in the middle of each half of its ranks. Ours is the whole call, with exposures."""
    catalog = published_set(shared, "SBS").catalog
    cherdask.extract(catalog.isel(sample=slice(10)), restarts=5)  # Compiling is not counted, nor is its import.
    start = time.process_time()
    cherdask.extract(catalog)
    ours = time.process_time() - start
    theirs = replicate_seconds(catalog["counts"].to_pandas(), [7, 19]) * DEFAULT_RANKS * DEFAULT_REPLICATES
    figures = {"cherdask, CPU seconds": ours, "SigProfilerExtractor, CPU hours": theirs / 3600, "ratio": theirs / ours}
    show("Default runs on the 500 SBS96 tumours", figures)


PARTS = {
    "published": published,
    "unseen": unseen,
    "small": small,
    "one-spectrum": one_spectrum,
    "seeds": lambda shared: seeds(published_set(shared, "SBS").catalog.isel(sample=slice(None, None, 3))),
    "breast-seeds": lambda shared: seeds(cherdask.read_catalog(shared / BREAST)),
    "breast": lambda shared: real(shared, BREAST),
    "pcawg": lambda shared: real(shared, PCAWG, restarts=5),
    "peer": peer,
    "speed": speed,
}

if __name__ == "__main__":
    folder, chosen = chosen_parts(__doc__, PARTS)
    with dask.config.set(scheduler="sync" if "speed" in chosen else dask.config.get("scheduler", "threads")):
        for part in chosen.values():
            part(folder)

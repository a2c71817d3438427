"""How well, and how fast, `extract` finds signatures. `peer` and `speed` need SigProfilerExtractor.

The method was developed on the published sets, on new draws around their exposures, on the breast and PCAWG genomes,
and on tumours simulated from twelve of PCAWG's types. No constant was chosen on the simulations of `UNSEEN`.
"""

import time
from itertools import combinations
from pathlib import Path

import dask
import numpy as np
import pandas as pd
import xarray as xr
from common import BREAST, PCAWG, chosen_parts, show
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
IN_BREAST = ["SBS1", "SBS2", "SBS3", "SBS8", "SBS13", "SBS17b", "SBS18", "SBS26"]
HIT, COMMON = 0.9, 10
WIDE = 0.1  # from one end of an interval to the other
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


def judged(name: str, found: Consensus, true: np.ndarray, carriers: np.ndarray) -> dict[str, object]:
    ours, theirs = paired(found.profiles, true)
    covered = (found.low[ours] <= true[theirs]) & (true[theirs] <= found.high[ours])
    wide = covered[(found.high - found.low)[ours] > WIDE]
    intervals = {"channels in their intervals": covered.mean(), "in wide ones": f"{wide.sum()} of {len(wide)}"}
    return {"data": name} | scored(found.profiles, true, carriers) | intervals


def published(shared: Path) -> None:
    rows = []
    for name in ("pancreas", "three_flat"):
        folder = shared / "data/benchmarks/extraction"
        true = frame(folder / f"{name}_truth.csv").to_numpy().T
        catalog = cherdask.read_catalog(folder / f"{name}_catalog.csv.gz")
        rows.append(judged(name, found_in(catalog), true, np.full(len(true), COMMON)))
    for kind in ("SBS", "ID", "DBS"):
        tumours = published_set(shared, kind)
        rows.append(judged(kind, found_in(tumours.catalog), *truth_of(tumours)))
    show("Published simulations", pd.DataFrame(rows))


def unseen(shared: Path) -> None:
    cohorts = {name: like_published(shared, UNSEEN, depth) for name, depth in (("genomes", 1), ("exomes", EXOME))}
    rows = []
    for name, tumours in cohorts.items():
        found, carriers = found_in(tumours.catalog), (tumours.exposures > 0).sum()
        known = named(found, frame(shared / COSMIC)).query("verdict == 'known'")["nearest"]
        planted = f"{known.isin(carriers.index[carriers > 0]).sum()} of {len(known)}"
        rows.append(judged(name, found, *truth_of(tumours)) | {"planted, of those called known": planted})
    show(f"{len(cohorts['genomes'].exposures)} tumours of other types", pd.DataFrame(rows))


def kinds_of(found: Consensus, tumours: SimulatedTumours) -> list[str]:
    """A blend is no hit, but matches a mixture of the cohort's true signatures."""
    apobec = unit_rows(found.profiles) @ unit_rows(tumours.signatures.filter(["SBS2", "SBS13"]).sum(axis=1).to_numpy())
    kinds = []
    for match, both in zip(matches(found.profiles, found.agreement, truth_of(tumours)[0]), apobec, strict=True):
        cosines = {"hit": match.cosines.max(), "SBS2 with SBS13": both, "other blend": match.mixture_cosine}
        kinds.append(next((kind for kind, cosine in cosines.items() if cosine >= HIT), "false"))
    return kinds


def small(shared: Path) -> None:
    """Five cohorts of each kind."""
    rows = []
    for name, count, depth in (("20 genomes", 20, 1), ("50 genomes", 50, 1), ("200 exomes", 200, EXOME)):
        for seed in range(5):
            tumours = like_published(shared, UNSEEN, depth, count, seed)
            found = found_in(tumours.catalog)
            rows += [(name, *each) for each in zip(found.stable, kinds_of(found, tumours), strict=True)]
    table = pd.DataFrame(rows, columns=["cohort", "stable", "kind"])
    show("Small cohorts", pd.crosstab([table["cohort"], table["stable"]], table["kind"]).reset_index())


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


def seeds(catalog: xr.Dataset) -> list[Consensus]:
    results, nearest = [found_in(catalog, seed=seed) for seed in range(5)], []
    for one, other in combinations(results, 2):
        cosines = unit_rows(one.profiles) @ unit_rows(other.profiles).T
        nearest += [*cosines.max(axis=1)[one.stable], *cosines.max(axis=0)[other.stable]]
    counts = ", ".join(f"{each.stable.sum()} of {len(each.stable)}" for each in results)
    row = {"stable, by seed": counts, "least cosine of a stable one in another seed": min(nearest)}
    show(f"Five seeds on {catalog.sizes['sample']} tumours", pd.DataFrame([row]))
    return results


def named(found: Consensus, cosmic: pd.DataFrame) -> pd.DataFrame:
    sets = found.profiles, found.agreement, cosmic.to_numpy().T
    return pd.DataFrame(
        {"share": share, "stable": stable, "verdict": match.verdict}
        | {"nearest": cosmic.columns[match.cosines.argmax()], "cosine": match.cosines.max()}
        | {"mixture": " + ".join(cosmic.columns[match.weights > 0]), "its cosine": match.mixture_cosine}
        | {"part of": " ".join(cosmic.columns[halves > 0])}
        for match, halves, share, stable in zip(matches(*sets), splits(*sets), found.share, found.stable, strict=True)
    )


def breast(shared: Path) -> None:
    results, cosmic, rows = seeds(cherdask.read_catalog(shared / BREAST)), frame(shared / COSMIC), []
    show(f"Breast genomes, {results[0].restarts} restarts", named(results[0], cosmic))
    for found in results:
        cosines = unit_rows(found.profiles) @ unit_rows(cosmic[IN_BREAST].to_numpy().T).T
        table = named(found, cosmic)
        in_mixtures = table.query("verdict == 'mixture'")["mixture"].str.contains(r"SBS3\b").sum()
        sbs3 = {"mixtures with SBS3": in_mixtures, "parts of SBS3": table["part of"].str.contains(r"SBS3\b").sum()}
        rows.append(dict(zip(IN_BREAST, cosines.max(axis=0), strict=True)) | sbs3)
    show("The best cosine with each, by seed", pd.DataFrame(rows))


def pcawg(shared: Path) -> None:
    found = found_in(cherdask.read_catalog(shared / PCAWG))
    show(f"All of PCAWG, {found.restarts} restarts", named(found, frame(shared / COSMIC)))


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
    "breast": breast,
    "pcawg": pcawg,
    "peer": peer,
    "speed": speed,
}

if __name__ == "__main__":
    folder, chosen = chosen_parts(__doc__, PARTS)
    with dask.config.set(scheduler="sync" if "speed" in chosen else dask.config.get("scheduler", "threads")):
        for part in chosen.values():
            part(folder)

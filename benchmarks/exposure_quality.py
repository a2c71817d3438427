"""How right `assign` is, on published benchmarks, simulations and real genomes.

    python benchmarks/exposure_quality.py [../shared] [--only published] [--only simulated] ...

`simulated`, `layout` and `speed` also run SigProfilerAssignment: set SIGPROFILER_PYTHON to a Python that has it.
"""

import tempfile
import time
from itertools import product
from pathlib import Path

import dask
import numpy as np
import pandas as pd
from common import PCAWG, TCGA, chosen_parts, run_into, show
from exposure_data import ATTRIBUTION, COSMIC, frame, pcawg_exposures, published_set, scores, types_of
from exposure_honesty import honesty, show_calibration
from exposure_peer import run_peer
from exposure_simulations import HELD_OUT, flat, inexact, odd_ones, simulated

from cherdask.exposures.assignment import assign
from cherdask.exposures.inputs import counted_catalog
from cherdask.exposures.regions import fitted_to
from cherdask.exposures.tables import exposure_tables
from cherdask.io.results import write_tables
from cherdask.io.store import save

# The method's constants were chosen on these types of the published set.
TUNED_ON = ["Breast-AdenoCA", "Eso-AdenoCA", "Kidney-RCC"]


def published(shared: Path) -> None:
    sets = {kind: published_set(shared, kind) for kind in ("SBS", "DBS", "ID")}
    runs = {kind: (assign(each.catalog, each.signatures), each.exposures) for kind, each in sets.items()}
    sbs, allowed = sets["SBS"], pd.read_csv(shared / ATTRIBUTION / "allowed.csv")
    with_cosmic = sbs.signatures.combine_first(frame(shared / COSMIC))
    runs["SBS, with the rest of COSMIC"] = assign(sbs.catalog, with_cosmic), sbs.exposures
    runs["SBS, separately, with --allow"] = (
        assign(sbs.catalog, sbs.signatures, allow=allowed, separately=True),
        sbs.exposures,
    )
    rows = []
    for name, (result, truth) in runs.items():
        each = scores(result["exposure"].to_pandas(), truth)
        tuned = types_of(each).isin(TUNED_ON)
        split = {"types tuned on": each["score"][tuned].mean(), "other types": each["score"][~tuned].mean()}
        rows.append({"set": name, **each.mean(), **split, **honesty(result, truth)})
    show("Jiang, Wu and Rozen's 500 spectra", pd.DataFrame(rows))
    show_calibration([runs[kind] for kind in sets])


def pcawg(shared: Path) -> None:
    result = assign(frame(shared / PCAWG), frame(shared / COSMIC))
    ours = result["exposure"].to_pandas()
    theirs = pcawg_exposures(shared).loc[ours.index]
    kinds = {"UV": "SBS7", "SBS4": "SBS4$", "SBS2": "SBS2$", "SBS13": "SBS13", "SBS3": "SBS3$"}
    called = [
        pd.DataFrame({name: each.filter(regex=pattern).any(axis=1) for name, pattern in kinds.items()})
        .groupby(types_of(each))
        .sum()
        for each in (ours, theirs)
    ]
    table = called[0].astype(str) + " (" + called[1].astype(str) + ")"
    table.insert(0, "tumours", types_of(ours).value_counts())
    shown = table.filter(regex="Skin|CNS|Lung|Bladder|Breast-Adeno|Ovary", axis=0)
    show("PCAWG: tumours with each signature (as published)", shown.reset_index(names="type"))

    def agreement(one: pd.DataFrame, other: pd.DataFrame) -> dict[str, float]:
        each = scores(one, other)
        return {"published calls made": each["recall"].mean(), "our calls published": each["precision"].mean()} | {
            "median share of mutations assigned alike": 1 - each["distance"].median() / 2
        }

    def flat_as_one(table: pd.DataFrame) -> pd.DataFrame:
        return table.T.groupby(table.columns.str.replace(r"SBS40\w", "SBS5", regex=True)).sum().T

    rows = {
        "as they are": agreement(ours, theirs),
        "SBS5 and SBS40 as one": agreement(flat_as_one(ours), flat_as_one(theirs)),
    }
    show("Agreement with the published exposures", pd.DataFrame(rows).reset_index(names="figure"))
    print("", *result.attrs["summary"], ours.astype(bool).sum().nlargest(12).to_dict(), sep="\n")

    again = assign(frame(shared / PCAWG), frame(shared / COSMIC), seed=1)
    shares = [(each["exposure"].to_pandas() > 0).groupby(types_of(ours)).mean() for each in (result, again)]
    gaps = (shares[0] - shares[1]).abs()[types_of(ours).value_counts().sort_index() >= 40].stack()
    sure = result["probability"].values > 0.9
    figures = {"calls repeated": (again["exposure"].values > 0)[ours > 0].mean()}
    show("Another seed", figures | {"above 0.9, then under 0.5": (again["probability"].values[sure] < 0.5).mean()})
    show("Its largest changes of a type's share of carriers", gaps.nlargest(6).reset_index())


def small_cohorts(shared: Path) -> None:
    """Real genomes in cohorts of 20, against the same tumours among all of their type."""
    counts, signatures, rows = frame(shared / PCAWG), frame(shared / COSMIC), []
    for name in HELD_OUT:
        own = counts.filter(like=f"{name}::").sample(frac=1, axis=1, random_state=0)
        cohorts = [own.iloc[:, start : start + 20] for start in range(0, 80, 20)]
        small = pd.concat([assign(each, signatures)["probability"].to_pandas() for each in cohorts])
        whole = assign(own, signatures)["probability"].to_pandas().loc[small.index]
        pairs = {"sure in 20": small > 0.9, "of those, under 0.5 in all": (small > 0.9) & (whole < 0.5)}
        pairs |= {"sure in all": whole > 0.9, "of those, under 0.5 in 20": (whole > 0.9) & (small < 0.5)}
        rows.append({"type": name} | {label: each.sum().sum() for label, each in pairs.items()})
    show("Cohorts of 20", pd.DataFrame(rows))


def exomes(shared: Path) -> None:
    """Whether each cancer type of 40 tumours or more gets a warning. As frames, the signatures have no file name."""
    rows = []
    for name, path, reference in (
        ("exomes, signatures for genomes", TCGA, COSMIC),
        ("exomes, signatures for exomes", TCGA, COSMIC.replace(".txt", "_exome.txt")),
        ("genomes, signatures for genomes", PCAWG, COSMIC),
        ("genomes, signatures for exomes", PCAWG, COSMIC.replace(".txt", "_exome.txt")),
    ):
        counts = frame(shared / path).T
        cohorts = [counted_catalog(each.T) for _, each in counts.groupby(types_of(counts)) if len(each) >= 40]
        warned = [bool(fitted_to(frame(shared / reference), cohort).notes) for cohort in cohorts]
        rows.append({"input": name, "types": len(warned), "warned": sum(warned)})
    show("The warning about exomes", pd.DataFrame(rows))


def layout(shared: Path) -> None:
    """Our tables, made from the peer's own exposures, against its files."""
    rows = []
    for path, kind in (
        (PCAWG, "SBS"),
        (PCAWG.replace(".96.", ".dinucs."), "DBS"),
        (PCAWG.replace(".96.", ".indels."), "ID"),
    ):
        counts, signatures = frame(shared / path).iloc[:, :5], frame(shared / COSMIC.replace("SBS", kind))
        result = assign(counts, signatures)
        with tempfile.TemporaryDirectory() as folder:
            run_peer(counts, result["profile"].to_pandas(), Path(folder))
            files = [name for name in exposure_tables(result) if "/" in name]
            theirs = {name: pd.read_csv(Path(folder, "out", name), sep="\t") for name in files}
        result["exposure"][:] = theirs[files[0]].iloc[:, 1:].to_numpy()
        tables = exposure_tables(result)
        for name, table in theirs.items():
            numbers = table.select_dtypes("number").columns.drop("Cosine Similarity", errors="ignore")
            labels = table.columns.difference(numbers).drop(
                ["Cosine Similarity", "L1_Norm_%", "L2_Norm_%"], errors="ignore"
            )
            same = (
                list(table) == list(tables[name])
                and (table[labels].to_numpy() == tables[name][labels].to_numpy()).all()
            )
            gap = (table[numbers] - tables[name][numbers]).abs().max().max()
            rows.append({"channels": kind, "file": Path(name).name, "same labels": same, "largest difference": gap})
    show("SigProfilerAssignment's layout", pd.DataFrame(rows))


def speed(shared: Path) -> None:
    """CPU seconds on real genomes against all of COSMIC. Both tools write their tables; neither one's start counts."""
    counts, signatures = frame(shared / PCAWG), frame(shared / COSMIC)
    some = counts.iloc[:, ::14]
    assign(some.iloc[:, :1], signatures)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        theirs = run_peer(some, signatures, folder)
        start = time.process_time()
        write_tables(result := assign(some, signatures), folder / "ours")
        save(result, folder / "ours/result.zarr", overwrite=True)
        ours = time.process_time() - start
    each = {"tumours": some.shape[1], "SigProfilerAssignment, ms a tumour": 1000 * theirs / some.shape[1]}
    show("Speed", each | {"cherdask, ms a tumour": 1000 * ours / some.shape[1], "ratio": theirs / ours})

    rows = []
    for size in (250, 1000, 2500):
        start = time.process_time()
        assign(counts.sample(size, axis=1, random_state=0), signatures)
        rows.append({"tumours": size, "ms a tumour": 1000 * (time.process_time() - start) / size})
    show("Growth with the tumours, without the tables", pd.DataFrame(rows))


def large(shared: Path) -> None:
    """The whole command on one worker and on two. The tumours are PCAWG's genomes, drawn again at half their depth."""
    genomes, rows = frame(shared / PCAWG), []
    for size, workers in product((20_000, 100_000), (1, 2)):
        drawn = genomes.sample(size, axis=1, replace=True, random_state=0)
        names = [f"{name}_{number}" for number, name in enumerate(drawn)]
        with tempfile.TemporaryDirectory() as name:
            path = Path(name, "counts.csv")
            pd.DataFrame(np.random.default_rng(0).poisson(drawn / 2), drawn.index, names).to_csv(path)
            command = ("assign", path, "--signatures", shared / COSMIC, "--workers")
            used = run_into(Path(name), *command, workers)
        rows.append({"tumours": size, "workers": workers, "seconds": used.seconds, "peak MB": used.peak_megabytes})
    show("Large cohorts", pd.DataFrame(rows))


if __name__ == "__main__":
    every = {
        part.__name__: part
        for part in (published, simulated, inexact, odd_ones, flat, pcawg, small_cohorts, exomes, layout, speed, large)
    }
    folder, parts = chosen_parts(__doc__, every)
    with dask.config.set(scheduler="synchronous"):
        for part in parts.values():
            part(folder)

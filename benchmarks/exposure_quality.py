"""How right `assign` is, on published benchmarks, simulations and real genomes.

    python benchmarks/exposure_quality.py [../shared] [--only published] [--only simulated] ...

`simulated`, `layout` and `speed` also run SigProfilerAssignment: set SIGPROFILER_PYTHON to a Python that has it.
"""

import tempfile
import time
from pathlib import Path

import dask
import numpy as np
import pandas as pd
import xarray as xr
from common import PCAWG, TCGA, chosen_parts, show
from exposure_data import ATTRIBUTION, COSMIC, frame, like_pcawg, pcawg_exposures, published_set, scores, types_of
from exposure_peer import peer_exposures, run_peer

from cherdask.exposures.assignment import assign
from cherdask.exposures.inputs import counted_catalog
from cherdask.exposures.regions import for_regions
from cherdask.exposures.tables import exposure_tables
from cherdask.io.results import write_result
from cherdask.simulate.catalogs import tumours_from

# The method's constants were chosen on these types of the published set, and on Breast, Prost and Eso of PCAWG.
TUNED_ON = ["Breast-AdenoCA", "Eso-AdenoCA", "Kidney-RCC"]
HELD_OUT = ["Liver-HCC", "Lymph-BNHL", "Ovary-AdenoCA", "Panc-AdenoCA", "Skin-Melanoma"]
_BINS = [0, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1]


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
        rows.append({"set": name, **each.mean(), **split, **_honesty(result, truth)})
    show("Jiang, Wu and Rozen's 500 spectra", pd.DataFrame(rows))
    _show_calibration([runs[kind] for kind in sets])


def simulated(shared: Path) -> None:
    """The same 30 tumours of each type are scored alone, in cohorts of 10, and among 100."""
    rows, runs = [], []
    for depth in (100, 1000, 10_000):
        tumours = like_pcawg(shared, HELD_OUT, depth)
        counts, signatures, truth = tumours.catalog["counts"].to_pandas(), tumours.signatures, tumours.exposures
        judged = truth.groupby(types_of(truth)).head(30).index

        def in_cohorts(names: pd.Index, size: int, counts=counts, signatures=signatures) -> xr.Dataset:
            results = [assign(counts[names[at : at + size]], signatures) for at in range(0, len(names), size)]
            return xr.concat(
                [each[["exposure", "probability", "low", "high", "explained"]] for each in results], "sample"
            )

        results = {
            1: assign(counts[judged], signatures, separately=True),
            10: in_cohorts(judged, 10),
            100: in_cohorts(truth.index, 100),
        }
        peer = scores(peer_exposures(counts[judged], signatures), truth)["score"].mean()
        for size, result in results.items():
            ours = scores(result["exposure"].to_pandas().loc[judged], truth)["score"].mean()
            row = {"mutations": depth, "cohort": size, "cherdask": ours, "SigProfilerAssignment": peer}
            rows.append(row | _honesty(result, truth))
            runs.append((result, truth))
    show("Simulated from PCAWG's exposures, against all of COSMIC", pd.DataFrame(rows))
    _show_calibration(runs)


def odd_ones(shared: Path) -> None:
    """Among 200 tumours, single ones have a signature that the rest lack: one of COSMIC's, or one that is withheld."""
    cosmic, rows = frame(shared / COSMIC), []
    rare, withheld = (
        ["SBS3", "SBS4", "SBS7a", "SBS22a", "SBS31", "SBS44", "SBS88"],
        ["SBS11", "SBS16", "SBS28", "SBS90"],
    )
    for depth, share in ((300, 0.3), (3000, 0.3), (3000, 0.1)):
        expected = like_pcawg(shared, ["Panc-Endocrine", "Lymph-CLL", "Thy-AdenoCA"], depth).exposures.head(200)
        expected = expected.reindex(columns=cosmic.columns, fill_value=0).astype(float)
        expected[rare + withheld] = 0.0
        expected.index = [f"S{number:03}" for number in range(len(expected))]
        for sample, name in zip(expected.index, rare + withheld, strict=False):
            expected.loc[sample] *= 1 - share
            expected.loc[sample, name] = share * depth
        result = assign(tumours_from(cosmic, expected, dispersion=0.01).catalog, cosmic.drop(columns=withheld))
        called, flagged = result["exposure"].to_pandas()[rare] > 0, ~result["explained"].to_numpy()
        found, novel = np.diag(called), flagged[len(rare) : len(rare + withheld)]
        row = {"mutations": depth, "share": share, "missed": " ".join(np.array(rare)[~found]) or "none"}
        row |= {"false calls": called.sum().sum() - found.sum(), f"flagged of {len(withheld)}": novel.sum()}
        rows.append(row | {"others flagged": flagged.sum() - novel.sum()})
    show("One tumour of 200", pd.DataFrame(rows))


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
    print("", *result.attrs["summary"], sep="\n")


def exomes(shared: Path) -> None:
    """Whether each cancer type of 40 tumours or more gets the warning about exomes."""

    rows = []
    for name, path, reference in (
        ("exomes, signatures for genomes", TCGA, COSMIC),
        ("exomes, signatures for exomes", TCGA, COSMIC.replace(".txt", "_exome.txt")),
        ("genomes, signatures for genomes", PCAWG, COSMIC),
    ):
        counts = frame(shared / path).T
        cohorts = [counted_catalog(each.T) for _, each in counts.groupby(types_of(counts)) if len(each) >= 40]
        warned = [bool(for_regions(frame(shared / reference), cohort).notes) for cohort in cohorts]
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
        write_result(assign(some, signatures), folder / "ours")
        ours = time.process_time() - start
    each = {"tumours": some.shape[1], "SigProfilerAssignment, ms a tumour": 1000 * theirs / some.shape[1]}
    show("Speed", each | {"cherdask, ms a tumour": 1000 * ours / some.shape[1], "ratio": theirs / ours})

    rows = []
    for size in (250, 1000, 2500):
        start = time.process_time()
        assign(counts.sample(size, axis=1, random_state=0), signatures)
        rows.append({"tumours": size, "ms a tumour": 1000 * (time.process_time() - start) / size})
    show("Growth with the tumours, without the tables", pd.DataFrame(rows))


def _aligned(result: xr.Dataset, truth: pd.DataFrame) -> np.ndarray:
    return truth.reindex(index=result["sample"].values, columns=result["signature"].values, fill_value=0).to_numpy()


def _honesty(result: xr.Dataset, truth: pd.DataFrame) -> dict[str, float]:
    """How often intervals hold the truth, leaving out the many signatures that are rightly given 0 to 0."""
    true, called = _aligned(result, truth), result["exposure"].values > 0
    covered = (result["low"].values <= true) & (true <= result["high"].values)
    coverage = {"covered, of called": covered[called].mean(), "of present": covered[true > 0].mean()}
    return coverage | {"flagged": 1 - result["explained"].values.mean()}


def _show_calibration(runs: list[tuple[xr.Dataset, pd.DataFrame]]) -> None:
    stated = np.concatenate([result["probability"].values.ravel() for result, _ in runs])
    present = np.concatenate([_aligned(*run).ravel() > 0 for run in runs])
    pairs = pd.DataFrame({"stated": stated.astype(float), "present": present})
    bins = pairs.groupby(pd.cut(stated, _BINS, include_lowest=True), observed=True)
    show("Calibration", bins.mean().assign(pairs=bins.size()))


if __name__ == "__main__":
    every = {part.__name__: part for part in (published, simulated, odd_ones, pcawg, exomes, layout, speed)}
    folder, parts = chosen_parts(__doc__, every)
    with dask.config.set(scheduler="synchronous"):
        for part in parts.values():
            part(folder)

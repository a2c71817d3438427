"""The parts of exposure_quality.py that simulate tumours from PCAWG's published exposures."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from common import show
from exposure_data import COSMIC, frame, like_pcawg, pcawg_exposures, scores, tissue_versions, types_of
from exposure_honesty import honesty, show_ambiguity, show_calibration
from exposure_peer import peer_exposures
from scipy.stats import norm

from cherdask.exposures.assignment import assign
from cherdask.simulate.catalogs import tumours_from

# No constant was chosen on simulations of these types.
HELD_OUT = ["Liver-HCC", "Lymph-BNHL", "Ovary-AdenoCA", "Panc-AdenoCA", "Skin-Melanoma"]
_DISPERSION = 0.01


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
                [each[["exposure", "probability", "low", "high", "explained", "ambiguous"]] for each in results],
                "sample",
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
            rows.append(row | honesty(result, truth))
            runs.append((result, truth))
    show("Simulated from PCAWG's exposures, against all of COSMIC", pd.DataFrame(rows))
    show_calibration(runs)
    show_ambiguity(runs)


def odd_ones(shared: Path) -> None:
    """Among 200 tumours, single ones have a signature that the rest lack: one of COSMIC's, or one that is withheld."""
    cosmic, rows = frame(shared / COSMIC), []
    rare, withheld = (
        ["SBS3", "SBS4", "SBS7a", "SBS22a", "SBS31", "SBS44", "SBS88"],
        ["SBS11", "SBS16", "SBS28", "SBS90"],
    )
    for depth, share in ((300, 0.3), (3000, 0.3), (3000, 0.1)):
        expected = _quiet_cohort(shared, depth, without=rare + withheld)
        for sample, name in zip(expected.index, rare + withheld, strict=False):
            expected.loc[sample] *= 1 - share
            expected.loc[sample, name] = share * depth
        result = assign(tumours_from(cosmic, expected, dispersion=_DISPERSION).catalog, cosmic.drop(columns=withheld))
        called, flagged = result["exposure"].to_pandas()[rare] > 0, ~result["explained"].to_numpy()
        found, novel = np.diag(called), flagged[len(rare) : len(rare + withheld)]
        row = {"mutations": depth, "share": share, "missed": " ".join(np.array(rare)[~found]) or "none"}
        row |= {"false calls": called.sum().sum() - found.sum(), f"flagged of {len(withheld)}": novel.sum()}
        rows.append(row | {"others flagged": flagged.sum() - novel.sum()})
    show("One tumour of 200", pd.DataFrame(rows))


def inexact(shared: Path) -> None:
    """Genomes at their published depths, where each cancer type has its own version of every signature."""
    cosmic, published, random = frame(shared / COSMIC), pcawg_exposures(shared), np.random.default_rng(7)
    types = [
        tumours_from(tissue_versions(cosmic, random), published[types_of(published) == name].head(80))
        for name in HELD_OUT
    ]
    counts = pd.concat([each.catalog["counts"].to_pandas() for each in types], axis=1)
    truth, rows = pd.concat([each.exposures for each in types]), []
    for name, result in {"together": assign(counts, cosmic), "alone": assign(counts, cosmic, separately=True)}.items():
        rows.append({"fitted": name, **scores(result["exposure"].to_pandas(), truth).mean(), **honesty(result, truth)})
    show("Inexact signatures", pd.DataFrame(rows))


def flat(shared: Path) -> None:
    """How often SBS3 is found where it is rare, beside the best test that is told all but whether it is there."""
    cosmic, rows = frame(shared / COSMIC), []
    for depth, share in ((300, 0.3), (3000, 0.1), (3000, 0.2), (10_000, 0.1)):
        others = _quiet_cohort(shared, depth, without=["SBS3"])
        carriers = (others[:60] * (1 - share)).assign(SBS3=share * depth)

        def fitted(expected: pd.DataFrame, seed: int, **options: object) -> xr.Dataset:
            return assign(tumours_from(cosmic, expected, dispersion=_DISPERSION, seed=seed).catalog, cosmic, **options)

        single = fitted(carriers, 1, prior=fitted(others, 0), separately=True)
        tenth = fitted(pd.concat([carriers[:20], others[20:]]), 2)
        single, tenth = (each["exposure"].sel(signature="SBS3").values > 0 for each in (single, tenth))
        z = np.array([_standard_errors(cosmic, tumour[tumour > 0], "SBS3") for _, tumour in carriers.iterrows()])
        best = {odds: norm.sf(np.log(odds) / z - z / 2).mean() for odds in (199, 9)}
        row = {"mutations": depth, "share": share, "standard errors": np.median(z)}
        row |= {"one of 200": single.mean(), "its best": best[199], "20 of 200": tenth[:20].mean()}
        rows.append(row | {"their best": best[9], "false calls beside them": tenth[20:].sum()})
    show("A flat signature", pd.DataFrame(rows))


def _quiet_cohort(shared: Path, depth: int, without: list[str]) -> pd.DataFrame:
    """The expected mutations of 200 tumours of types that have few signatures."""
    expected = like_pcawg(shared, ["Panc-Endocrine", "Lymph-CLL", "Thy-AdenoCA"], depth).exposures.head(200)
    expected = expected.reindex(columns=frame(shared / COSMIC).columns, fill_value=0).astype(float)
    expected[without] = 0.0
    return expected.set_axis([f"S{number:03}" for number in range(len(expected))])


def _standard_errors(signatures: pd.DataFrame, sizes: pd.Series, name: str) -> float:
    """How far the signature's size is from 0, by weighted least squares on the true signatures."""
    parts = signatures[sizes.index].to_numpy() * sizes.to_numpy()
    variance = parts.sum(axis=1) + _DISPERSION * (parts**2).sum(axis=1)
    return np.linalg.inv(parts.T / variance @ parts).diagonal()[sizes.index.get_loc(name)] ** -0.5

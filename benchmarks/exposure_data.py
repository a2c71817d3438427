"""The data that exposures are judged on, and the score."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from cherdask.io.catalogs import read_catalog
from cherdask.simulate.catalogs import SimulatedTumours, tumours_from

ATTRIBUTION = "data/benchmarks/attribution"
COSMIC = "data/catalogs/cosmic/COSMIC_v3.5_SBS_GRCh37.txt"


@cache
def frame(path: Path) -> pd.DataFrame:
    return read_catalog(path)["counts"].to_pandas()


def published_set(shared: Path, kind: str) -> SimulatedTumours:
    """The spectra of Jiang, Wu and Rozen (2025), for "SBS", "DBS" or "ID"."""
    folder = shared / ATTRIBUTION
    truth = pd.read_csv(folder / f"{kind}_truth.csv", index_col=0)
    return SimulatedTumours(
        read_catalog(folder / f"{kind}_catalog.csv"), frame(folder / f"{kind}_signatures.csv"), truth
    )


def pcawg_exposures(shared: Path) -> pd.DataFrame:
    """As published. Two signatures have since been split, and each takes the name of its first part."""
    table = pd.read_csv(shared / ATTRIBUTION / "pcawg_published_exposures.csv")
    table.index = table["Cancer Types"] + "::" + table["Sample Names"]
    return table.filter(like="SBS").rename(columns={"SBS22": "SBS22a", "SBS40": "SBS40a"})


def like_pcawg(shared: Path, types: list[str], mutations: int, each: int = 100) -> SimulatedTumours:
    """Poisson counts with the published shares of up to `each` tumours of each type."""
    published = pcawg_exposures(shared).sample(frac=1, random_state=0)
    chosen = published[types_of(published).isin(types)]
    chosen = chosen.groupby(types_of(chosen)).head(each)
    return tumours_from(frame(shared / COSMIC), mutations * chosen.div(chosen.sum(axis=1), axis=0), seed=mutations)


def tissue_versions(signatures: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    """Each differs by about 25% in a channel: in equal parts by its 5' base, by its 3' base, and on its own."""
    channels, logs = signatures.index, np.zeros(signatures.shape)
    for labels in (channels.str[:5], channels.str[2:], channels):
        numbers, distinct = pd.factorize(labels)
        logs += random.normal(0, 0.14, (len(distinct), signatures.shape[1]))[numbers]
    return (signatures * np.exp(logs)).pipe(lambda table: table / table.sum())


def types_of(table: pd.DataFrame | pd.Series) -> pd.Index:
    return table.index.str.partition("::").get_level_values(0)


def scores(found: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    """For each tumour that was fitted, by Jiang, Wu and Rozen's measure. The best score is 3."""
    found, truth = found.align(truth.loc[found.index], axis=1, fill_value=0)
    called, present = found >= 0.5, truth >= 0.5
    hits = (called & present).sum(axis=1)
    precision, recall = (hits / called.sum(axis=1)).fillna(0), hits / present.sum(axis=1)
    distance = (found - truth).abs().sum(axis=1) / truth.sum(axis=1)
    parts = {"precision": precision, "recall": recall, "distance": distance}
    return pd.DataFrame({"score": precision + recall + 1 - distance} | parts)

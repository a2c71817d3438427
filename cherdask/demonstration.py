"""`demo`: every method on simulated data, scored against the truth that was planted."""

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import cosine_similarity

from cherdask.cher.fitting import fit
from cherdask.cher.tables import terms_table
from cherdask.exposures.assignment import assign
from cherdask.extraction.analysis import extract
from cherdask.schema.inputs import annotations
from cherdask.simulate.catalogs import simulate_catalog, simulate_tumours
from cherdask.simulate.screens import plant_responses, recovery, simulate_features
from cherdask.starkmeans.analysis import signatures

_SAME_SIGNATURE = 0.9  # cosine
_COHORTS = ["early", "early", "late"]  # for trying `replicate`


class Demo:
    """A simulated screen, tumours and catalogue. Each result's summary ends with how much of the truth it found."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.screen, self.truth = plant_responses(simulate_features(seed=seed), seed=seed)
        self.tumours = simulate_tumours(5, groups=2, seed=seed)
        self.catalog, self.clusters = simulate_catalog(seed=seed)

    def fit(self) -> xr.Dataset:
        result = fit(self.screen, context="tissue", seed=self.seed)
        found = recovery(terms_table(result), self.truth)
        return _with_verdict(
            result,
            f"Against the truth: found {found.true} of the {found.planted} planted terms, "
            f"{found.right_context} of them in the right context, and {found.reported - found.true} false ones.",
        )

    def exposures(self) -> xr.Dataset:
        result = assign(self.tumours.catalog, self.tumours.signatures, seed=self.seed)
        found = result["exposure"].to_pandas()
        true = self.tumours.exposures.loc[found.index, found.columns].to_numpy()
        right = np.minimum(found.to_numpy(), true).sum() / true.sum()
        return _with_verdict(result, f"Against the truth: {right:.0%} of the mutations went to the right signature.")

    def extraction(self) -> xr.Dataset:
        result = extract(self.tumours.catalog, compare=self.tumours.signatures, seed=self.seed)
        planted = self.tumours.signatures.loc[result["channel"].values]
        hits = cosine_similarity(planted.T, result["profile"].transpose("signature", "channel")) >= _SAME_SIGNATURE
        return _with_verdict(
            result,
            f"Against the truth: found {hits.any(axis=1).sum()} of the {len(hits)} planted signatures, "
            f"and {(~hits.any(axis=0)).sum()} false ones.",
        )

    def signatures(self) -> xr.Dataset:
        planted = len(np.unique(self.clusters))
        result = signatures(self.catalog, seed=self.seed)
        agreement = adjusted_rand_score(self.clusters, result["label"].values)
        return _with_verdict(
            result,
            f"Against the truth: beside the {planted} planted clusters, the adjusted Rand index is "
            f"{agreement:.2f}, where 1 is exact.",
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        """The data as users would bring them, by file name."""
        screen = self.screen
        features = screen["features"].assign_coords(feature=screen["feature_name"].values).to_pandas()
        frames = {
            "response.csv": screen["response"].to_pandas().round(4),
            **{
                f"{layer}.csv": features.loc[:, screen["layer"].values == layer] for layer in ("expression", "mutation")
            },
            "samples.csv": annotations(screen).assign(cohort=np.resize(_COHORTS, screen.sizes["sample"])),
            "tumours.tsv": self.tumours.catalog["counts"].to_pandas().astype(int),
            "known_signatures.tsv": self.tumours.signatures.rename_axis("channel"),
            "catalog.tsv": self.catalog["counts"].to_pandas().astype(int),
        }
        return {name: frame.reset_index() for name, frame in frames.items()} | {"truth.csv": self.truth}


def demo(*, seed: int = 0) -> tuple[xr.Dataset, xr.Dataset]:
    """A fit and a signature result on simulated data. `attrs["summary"]` says how much truth each found."""
    simulated = Demo(seed)
    return simulated.fit(), simulated.signatures()


def _with_verdict(result: xr.Dataset, verdict: str) -> xr.Dataset:
    return result.assign_attrs(summary=[*result.attrs["summary"], verdict])

"""The result of *K-means as plain tables."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.channels import channel_set, display_order
from cherdask.schema.signatures import arranged
from cherdask.starkmeans.assess.matches import alike, correlated
from cherdask.starkmeans.settings import WEIGHTINGS

_STATISTICS = ("overall_correlation", "r2", "adjusted_r2", "f_statistic")
# A table is often passed on without its report.
_NOT_EXPOSURES = "C columns count mutations in a set of channels and are not exposures: see cherdask assign or extract"
_ROUNDING = 1e-9


def signature_tables(result: xr.Dataset) -> dict[str, pd.DataFrame]:
    """Every table of the result, by file name. Those of an optional analysis appear if it was run."""
    result = arranged(result)
    names = result["cluster_name"].to_numpy()
    made = {
        "clusters.csv": _clusters(result),
        "modes.csv": _modes(result),
        "signatures.tsv": _cosmic_layout(result, "signature", names),
        "groups.csv": _groups(result, "", _columns(result, "top_sample top_sample_share dominated")),
        "samples.csv": _samples(result),
        "fit.csv": _fit(result, ""),
        "spectrum.csv": pd.DataFrame(_columns(result, "component eigenvalue")),
    }
    return made | dict(_optional_tables(result))


def worse_than_chance(result: xr.Dataset, prefix: str = "") -> xr.DataArray:
    """The groups that random clusters reconstruct better."""
    return result[prefix + "cosine"] < result[prefix + "chance_cosine"] - _ROUNDING


def _optional_tables(result: xr.Dataset) -> Iterator[tuple[str, pd.DataFrame]]:
    if "scan_k" in result:
        yield (
            "scan.csv",
            pd.DataFrame(_columns(result, "k found share consistency explained silhouette ari", "scan_")),
        )
    if "stability_ari" in result:
        yield "stability.csv", pd.DataFrame(_columns(result, "kind left_out ari", "stability_"))
    if "validation_ari" in result:
        yield "validation.csv", _groups(result, "validation_", {})
        yield "validation_fit.csv", _fit(result, "validation_")
    if "reference" in result:
        yield "matches.csv", _matches(result)
    if "nmf" in result:
        yield "nmf.csv", _nmf(result)
        yield "nmf_signatures.tsv", _cosmic_layout(result, "nmf_signature", result["nmf"].to_numpy())


def _columns(result: xr.Dataset, names: str, prefix: str = "") -> dict[str, np.ndarray]:
    return {name: result[prefix + name].to_numpy() for name in names.split()}


def _by_cluster(result: xr.Dataset, values: np.ndarray, prefix: str = "") -> dict[str, np.ndarray]:
    return {prefix + name: values[:, number] for number, name in enumerate(result["cluster_name"].to_numpy())}


def _clusters(result: xr.Dataset) -> pd.DataFrame:
    columns = _columns(result, "channel label weight certainty tied empty")
    columns |= {f"weight_{name}": row for name, row in zip(WEIGHTINGS, result["weights"].to_numpy(), strict=True)}
    further = {"stability": "stability_channel", "validation_cluster": "validation_label"}
    columns |= {column: result[name].to_numpy() for column, name in further.items() if name in result}
    return pd.DataFrame(columns).rename(columns={"label": "cluster"})


def _modes(result: xr.Dataset) -> pd.DataFrame:
    counts, partitions = result["mode_count"].to_numpy(), result["mode_partition"].to_numpy()
    digits = np.arange(partitions.max() + 1).astype(str).astype(object)
    text = [" ".join(digits[partition].tolist()) for partition in partitions]
    table = pd.DataFrame({"count": counts, "share": counts / counts.sum(), "partition": text})
    return table.sort_values("count", ascending=False, kind="stable", ignore_index=True)


def _cosmic_layout(result: xr.Dataset, variable: str, names: np.ndarray) -> pd.DataFrame:
    channels = result["channel"].to_numpy()
    frame = pd.DataFrame(result[variable].to_numpy(), index=channels, columns=names)
    # COSMIC lists substitutions alphabetically, and indels in the order of the plots.
    order = display_order(channels) if channel_set(channels) == "ID83" else channels
    return frame.loc[order].rename_axis("Type").reset_index()


def _groups(result: xr.Dataset, prefix: str, further: dict[str, np.ndarray]) -> pd.DataFrame:
    exposure = result[prefix + "exposure"].to_numpy()
    columns = _columns(result, "group group_samples", prefix) | {"mutations": exposure.sum(axis=1)}
    columns |= _by_cluster(result, exposure) | _columns(result, "cosine chance_cosine unstructured", prefix)
    if not prefix and "nmf" in result:
        columns |= _columns(result, "nmf_cosine")
    columns |= further | {"worse_than_chance": worse_than_chance(result, prefix).to_numpy()}
    return pd.DataFrame(columns).assign(note=_NOT_EXPOSURES).rename(columns={"group_samples": "samples"})


def _samples(result: xr.Dataset) -> pd.DataFrame:
    exposure = result["sample_exposure"].to_numpy()
    columns = _columns(result, "sample") | _columns(result, "group", "sample_")
    columns |= {"mutations": exposure.sum(axis=1)} | _by_cluster(result, exposure)
    columns |= _columns(result, "cosine", "sample_") | _columns(result, "duplicate_of")
    return pd.DataFrame(columns).assign(note=_NOT_EXPOSURES)


def _fit(result: xr.Dataset, prefix: str) -> pd.DataFrame:
    groups = result[prefix + "group"].to_numpy()
    within = result[prefix + "within_correlation"].to_numpy().reshape(-1, result.sizes["cluster"])
    columns = {"weighting": np.repeat(WEIGHTINGS, len(groups)), "group": np.tile(groups, len(WEIGHTINGS))}
    columns |= {name: result[prefix + name].to_numpy().ravel() for name in _STATISTICS}
    return pd.DataFrame(columns | _by_cluster(result, within, "correlation_"))


def _matches(result: xr.Dataset) -> pd.DataFrame:
    """Each cluster's two closest references by each measure, of those whose likeness means something."""
    scores, references = _columns(result, "cosine correlation", "reference_"), result["reference"].to_numpy()
    kept = {"cosine": alike(result), "correlation": correlated(result)}
    rankings = {by: np.where(kept[by], score, np.nan) for by, score in scores.items()}
    rows = [
        (cluster, by, rank, references[best], *(score[cluster, best] for score in scores.values()))
        for cluster in range(result.sizes["cluster"])
        for by, ranking in rankings.items()
        for rank, best in enumerate(np.argsort(-ranking[cluster], kind="stable")[:2], 1)
        if not np.isnan(ranking[cluster, best])
    ]
    table = pd.DataFrame(rows, columns=["cluster", "by", "rank", "reference", *scores])
    return table.assign(channels=np.bincount(result["label"].to_numpy())[table["cluster"].to_numpy(int)])


def _nmf(result: xr.Dataset) -> pd.DataFrame:
    mass = result["nmf_mass"].to_numpy()
    nearest = (np.arange(len(mass)), mass.argmax(axis=1))
    return pd.DataFrame(
        {
            "signature": result["nmf"].to_numpy(),
            "mutations": result["nmf_exposure"].to_numpy().sum(axis=0),
            "stability": result["nmf_stability"].to_numpy(),
            "cluster": nearest[1],
            "share_in_cluster": mass[nearest],
            "cosine": result["nmf_cluster_cosine"].to_numpy()[nearest],
        }
        | (_columns(result, "share", "nmf_") if "nmf_share" in result else {})
    )

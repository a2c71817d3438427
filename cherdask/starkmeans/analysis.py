"""Mutational signatures of a catalogue, by *K-means."""

import logging
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.channels import as_catalog
from cherdask.errors import InputError
from cherdask.runtime.graph import fingerprint
from cherdask.runtime.work import one_blas_thread
from cherdask.schema.signatures import SIGNATURES
from cherdask.starkmeans import checks
from cherdask.starkmeans.certainty import certainty_of
from cherdask.starkmeans.fit import Clustering, group_fit, reference_matches, sample_fit
from cherdask.starkmeans.matrix import Cohort, choose_clusters, clustered_points
from cherdask.starkmeans.modes import Search, find_modes
from cherdask.starkmeans.notes import notes_on, overlap_notes
from cherdask.starkmeans.settings import TRIES, WEIGHTINGS
from cherdask.starkmeans.structure import evidence_in
from cherdask.starkmeans.summary import summary_of
from cherdask.starkmeans.weights import all_weights

logger = logging.getLogger(__name__)

Table: TypeAlias = xr.Dataset | pd.DataFrame

_ROLES = {"catalog": "", "compare": "The reference. ", "validate": "The other catalogue. "}


def signatures(
    catalog: Table,
    *,
    groups: Mapping[Any, Any] | pd.Series | None = None,
    pool: bool = True,
    clusters: int | None = None,
    tries: int = TRIES,
    runs: int | None = None,
    weighting: str = WEIGHTINGS[0],
    compare: Table | None = None,
    validate: Table | None = None,
    stability: bool = False,
    scan: bool = False,
    nmf: bool = False,
    seed: int = 0,
) -> xr.Dataset:
    """Cluster a catalogue's mutation channels, on the active Dask client or else on threads.

    Parameters
    ----------
    catalog : counts, as a catalogue dataset or a frame of channels × samples.
    groups : each sample's group. By default, samples named `Type::id` are pooled by type.
    pool : False makes each sample a group of its own.
    clusters : K of each k-means. By default, the rounded effective rank.
    tries : k-means samplings that vote in each run.
    runs : exactly this many runs. By default, until the winner is clear, and 30,000 at most.
    weighting : "arithmetic" or "geometric", with or without "_normalised". All four are in the result;
        this one is used for the signatures and all that follows from them.
    compare : reference signatures to match each cluster with.
    validate : another catalogue to test the clusters on.
    stability : also cluster resamples of the samples, and the data without each group.
    scan : also try other numbers of clusters.
    nmf : also factorise the same counts.
    seed : fixes every random draw.

    Returns
    -------
    A dataset whose variables each carry their `meaning`. `attrs["summary"]` states the result, and
    `attrs["notes"]` what to beware of. `cherdask.tables` makes plain tables of it.
    """
    if weighting not in WEIGHTINGS:
        raise InputError(f"The weighting must be one of {', '.join(WEIGHTINGS)}, not {weighting!r}.")
    if groups is not None and not pool:
        raise InputError("Groups were given, but pooling is off. Leave out --groups or --no-pool.")
    catalog = as_catalog(catalog, groups=groups)
    checks.check_search(clusters=clusters, tries=tries, runs=runs, seed=seed, rows=catalog.sizes["channel"])
    cohort = checks.counted_cohort(catalog, "The catalogue", pool=pool)
    checks.check_groups_differ(cohort)
    inputs, other = _further_inputs(catalog, compare, validate, pool=pool)
    numbers = {"clusters": clusters, "tries": tries, "runs": runs, "seed": seed}
    parameters: dict[str, Any] = {name: value and int(value) for name, value in numbers.items()}
    switches = {"pool": pool, "stability": stability, "scan": scan, "nmf": nmf}
    parameters |= {name: bool(value) for name, value in switches.items()} | {"weighting": weighting}

    with one_blas_thread():
        found = _analyse(cohort, other, inputs.get("compare"), parameters)
    result = SIGNATURES.build(
        {"channel": catalog["channel"].to_numpy()} | found,
        parameters=parameters,
        fingerprints={name: _fingerprint(data) for name, data in inputs.items()},
        record=[_ROLES[name] + line for name, data in inputs.items() for line in data.attrs.get("record", [])],
    )
    notes = notes_on(result) + (overlap_notes(cohort, other) if other else [])
    for note in notes:
        logger.warning(note)
    return result.assign_attrs(summary=summary_of(result), notes=notes)


def _further_inputs(
    catalog: xr.Dataset, compare: Table | None, validate: Table | None, *, pool: bool
) -> tuple[dict[str, xr.Dataset], Cohort | None]:
    """All inputs by name, checked, and the cohort to validate on."""
    inputs, other = {"catalog": catalog}, None
    if compare is not None:
        inputs["compare"] = checks.with_same_channels(compare, catalog, "The reference (--compare)")
        checks.check_reference(inputs["compare"])
    if validate is not None:
        what = "The other catalogue (--validate)"
        inputs["validate"] = checks.with_same_channels(validate, catalog, what)
        other = checks.counted_cohort(inputs["validate"], what, pool=pool)
    return inputs, other


def _analyse(
    cohort: Cohort, other: Cohort | None, reference: xr.Dataset | None, options: dict[str, Any]
) -> dict[str, Any]:
    points = clustered_points(cohort.counts)
    clusters = choose_clusters(points, options["clusters"])
    search = Search(clusters, options["tries"], options["runs"], options["seed"])
    logger.info(f"Seeking {clusters} clusters among {len(points):,} channels, in {len(cohort.groups):,} groups.")
    found = evidence_in(cohort, search.seed)
    if found["unpooled"] and search.runs is None:
        logger.warning(
            "The groups look like unpooled samples, so the search may be long and still end in a tie. "
            "For a shorter one, interrupt it and give --groups or --runs."
        )
    found |= certainty_of(find_modes(points, search))
    labels = found["label"]
    clustering = Clustering(cohort.counts, labels, all_weights(cohort.counts, labels), options["weighting"])
    found |= _cluster_variables(clustering) | {"clusters_sought": clusters}
    found |= group_fit(clustering, cohort, in_sample=True, seed=search.seed) | sample_fit(clustering, cohort)
    found["unstructured"] |= not (found["structured"] or np.isnan(found["structure_p"]))

    # These load scikit-learn, which takes longer than many a search, so each is imported when asked for.
    if options["scan"]:
        from cherdask.starkmeans.scan import scan_clusters

        found |= scan_clusters(points, labels, search)
    if options["stability"]:
        from cherdask.starkmeans.stability import stability_of

        found |= stability_of(cohort, labels, search)
    if options["nmf"]:
        from cherdask.starkmeans.nmf import nmf_comparison

        found |= nmf_comparison(cohort.counts, clustering.signatures, search.seed)
    if other is not None:
        from cherdask.starkmeans.validation import validation_on

        found |= validation_on(other, clustering, search, same_k=options["clusters"] is not None)
    return found | (reference_matches(reference, clustering) if reference is not None else {})


def _cluster_variables(clustering: Clustering) -> dict[str, Any]:
    numbers = range(clustering.labels.max() + 1)
    return {
        "cluster": numbers,
        "cluster_name": [f"C{number}" for number in numbers],
        "weighting": WEIGHTINGS,
        "weights": clustering.weights,
        "weight": clustering.weight,
        "signature": clustering.signatures,
        "empty": ~clustering.counts.any(axis=1),
    }


def _fingerprint(data: xr.Dataset) -> str:
    return fingerprint({str(name): values.to_numpy() for name, values in data.variables.items()})

"""Mutational signatures of a catalogue, by *K-means."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import pandas as pd
import xarray as xr

from cherdask.channels.checks import check_signatures_filled
from cherdask.errors import InputError
from cherdask.io.catalogs import as_catalog
from cherdask.runtime.graph import fingerprint
from cherdask.runtime.work import one_blas_thread
from cherdask.schema.options import takes
from cherdask.starkmeans import checks
from cherdask.starkmeans.assess.matches import comparison_with
from cherdask.starkmeans.assess.nmf import nmf_comparison
from cherdask.starkmeans.assess.reconstruction import group_fit, sample_fit
from cherdask.starkmeans.assess.samples import odd_samples
from cherdask.starkmeans.assess.scan import scan_clusters
from cherdask.starkmeans.assess.stability import stability_of
from cherdask.starkmeans.assess.structure import evidence_in
from cherdask.starkmeans.assess.validation import validation_on
from cherdask.starkmeans.assess.weights import Clustering, all_weights
from cherdask.starkmeans.cohort import Cohort
from cherdask.starkmeans.notes import notes_on, overlap_notes
from cherdask.starkmeans.result import Findings, as_result
from cherdask.starkmeans.search.certainty import certainty_of
from cherdask.starkmeans.search.modes import Search, find_modes
from cherdask.starkmeans.search.target import target_in_counts
from cherdask.starkmeans.settings import SignatureOptions
from cherdask.starkmeans.summary import summary_of

logger = logging.getLogger(__name__)

Table: TypeAlias = xr.Dataset | pd.DataFrame

_ROLES = {"catalog": "", "compare": "The reference. ", "validate": "The other catalogue. "}


@takes(SignatureOptions)
def signatures(
    catalog: Table,
    *,
    groups: Mapping[Any, Any] | pd.Series | None = None,
    compare: Table | None = None,
    validate: Table | None = None,
    **options: Any,
) -> xr.Dataset:
    """Cluster a catalogue's mutation channels, on the active Dask client or else on threads.

    Clusters are sets of channels. For the processes that acted in each tumour, use `assign` or `extract`.

    Parameters
    ----------
    catalog : counts, as a catalogue dataset or a frame of channels × samples.
    groups : each sample's group. By default, samples named `Type::id` are pooled by type.
    compare : reference signatures to match each cluster with.
    validate : another catalogue to test the clusters on.

    Returns
    -------
    A dataset whose variables each carry their `meaning`. `attrs["summary"]` states the result, and
    `attrs["notes"]` what to beware of. `cherdask.tables` makes plain tables of it.
    """
    chosen = SignatureOptions(**options)
    if groups is not None and not chosen.pool:
        raise InputError("Groups were given, but pooling is off. Leave out --groups or --no-pool.")
    catalog = as_catalog(catalog, groups=groups)
    checks.check_rows(catalog.sizes["channel"])
    cohort = checks.counted_cohort(catalog, "The catalogue", pool=chosen.pool)
    checks.check_groups_differ(cohort)
    checks.check_grouped(catalog, chosen)
    inputs, other = _further_inputs(catalog, compare, validate, pool=chosen.pool)

    with one_blas_thread():
        found = _analyse(cohort, other, inputs.get("compare"), chosen)
    result = as_result(
        found,
        catalog["channel"].to_numpy(),
        parameters=chosen.plain(),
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
        reference = inputs["compare"] = checks.with_same_channels(compare, catalog, "The reference (--compare)")
        check_signatures_filled(reference["counts"].to_numpy(), reference["sample"].to_numpy())
    if validate is not None:
        what = "The other catalogue (--validate)"
        inputs["validate"] = checks.with_same_channels(validate, catalog, what)
        other = checks.counted_cohort(inputs["validate"], what, pool=pool)
    return inputs, other


def _analyse(cohort: Cohort, other: Cohort | None, reference: xr.Dataset | None, options: SignatureOptions) -> Findings:
    counts, seed = cohort.counts, options.seed
    target = target_in_counts(counts, options.clusters)
    search = Search(target.clusters, options.tries, options.runs, seed)
    logger.info(f"Seeking {target.clusters} clusters among {len(counts):,} channels, in {len(cohort.groups):,} groups.")
    evidence = evidence_in(cohort, seed)
    if evidence.unpooled and not target.plain and search.runs is None:
        logger.warning(
            "The groups look like unpooled samples, so the search may be long and still end in a tie. "
            f"{checks.ELSEWHERE} in single tumours."
        )
    certainty = certainty_of(find_modes(target.points, search))
    labels = certainty.label
    clustering = Clustering(counts, labels, all_weights(counts, labels), options.weighting)
    groups = group_fit(clustering, cohort, in_sample=True, seed=seed)
    return Findings(
        target,
        clustering,
        evidence,
        certainty,
        groups=replace(groups, unstructured=groups.unstructured | evidence.structureless),
        samples=sample_fit(clustering, cohort),
        odd_samples=odd_samples(cohort),
        comparison=None if reference is None else comparison_with(reference, clustering),
        scan=scan_clusters(target.points, labels, search) if options.scan else None,
        stability=stability_of(cohort, labels, search, centred=target.plain) if options.stability else None,
        validation=validation_on(other, clustering, search, options.clusters) if other else None,
        nmf=nmf_comparison(clustering, seed) if options.nmf else None,
    )


def _fingerprint(data: xr.Dataset) -> str:
    return fingerprint({str(name): values.to_numpy() for name, values in data.variables.items()})

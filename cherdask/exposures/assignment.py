"""`assign`: each tumour's exposures to known signatures."""

import logging
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.exposures.attribution import mutation_variables
from cherdask.exposures.blocks import Findings, Tumours
from cherdask.exposures.graph import fit_tumours
from cherdask.exposures.inputs import Allowed, Table, allowed_signatures, counted_catalog, signature_profiles
from cherdask.exposures.knowledge import general_knowledge
from cherdask.exposures.lending import borrow, prior_variables
from cherdask.exposures.regions import Fitted, fitted_to
from cherdask.exposures.settings import Settings
from cherdask.exposures.strata import LOADS, ranges_of, strata_of
from cherdask.exposures.summary import notes_on, summary_of
from cherdask.runtime.graph import fingerprint
from cherdask.runtime.memory import check_memory
from cherdask.schema.exposures import EXPOSURES
from cherdask.schema.options import takes

logger = logging.getLogger(__name__)

_BYTES_PER_PAIR = 280  # of a tumour and a signature, at the peak: activities.csv is written beside the report


@takes(Settings)
def assign(
    catalog: Table,
    signatures: Table,
    *,
    groups: Mapping[Any, Any] | pd.Series | None = None,
    allow: Allowed | None = None,
    prior: xr.Dataset | None = None,
    mutations: pd.DataFrame | None = None,
    **options: Any,
) -> xr.Dataset:
    """Find which signatures acted in each tumour, on the active Dask client or else on threads.

    Parameters
    ----------
    catalog : counts, as a catalogue dataset or a frame of channels × samples.
    signatures : the signatures in either form, or an earlier result of `assign` or `extract`.
    groups : each sample's group, within which priors are learnt. By default, the type in names like `Type::id`.
    allow : the only signatures to use: a list, a list for each group, or a frame of `group` and `signature`.
    prior : an earlier result with the same signatures, whose priors these tumours borrow.
    mutations : the catalogue's mutations, from `list_mutations`, to get the probabilities of each.

    Returns
    -------
    A dataset whose variables each carry their `meaning`. `attrs["summary"]` states the result, and
    `attrs["notes"]` what to beware of. `cherdask.tables` makes plain tables of it.
    """
    settings = Settings(**options)
    catalog = counted_catalog(catalog, groups)
    fitted = fitted_to(signatures, catalog) if settings.convert else Fitted(signature_profiles(signatures, catalog))
    names, profiles = list(fitted.profiles.columns), np.ascontiguousarray(fitted.profiles.T)
    check_memory(_BYTES_PER_PAIR * catalog.sizes["sample"] * len(names), "Assigning these tumours")
    numbers, labels = pd.factorize(catalog["group"].to_numpy(), sort=True)
    loan = borrow(prior, list(labels), fitted.profiles)
    allowed = allowed_signatures(allow, list(labels), names).reindex(loan.groups, fill_value=True).to_numpy()
    listed_mutations = {} if mutations is None else mutation_variables(mutations, catalog)
    for line in fitted.record + loan.record:
        logger.info(line)

    counts = catalog["counts"].to_numpy().T
    filled = np.rint(counts.sum(axis=1)) > 0
    numbers, totals, together = numbers[filled], counts.sum(axis=1)[filled], not settings.separately
    own_ranges = ranges_of(numbers, totals, len(loan.groups)) if together else np.nan
    ranges = np.where(np.isfinite(loan.ranges), loan.ranges, own_ranges)
    keys = np.array([zlib.crc32(sample.encode()) for sample in catalog["sample"].to_numpy()[filled]], np.uint32)
    tumours = Tumours(counts[filled], strata_of(numbers, totals, ranges), keys)
    knowledge = general_knowledge(names, profiles, allowed.repeat(len(LOADS), axis=0))
    findings, lessons = fit_tumours(tumours, profiles, knowledge, loan.lessons, together=together, seed=settings.seed)

    inputs = {name: catalog[name].to_numpy() for name in ("channel", "sample", "group", "counts")}
    given: dict[str, Any] = {"catalog": inputs, "signatures": (names, profiles)}
    given |= {"allow": allowed} if allow is not None else {}
    given |= {"prior": loan.lessons} if prior is not None else {}
    read = [f"The signatures. {line}" for line in signatures.attrs.get("record", []) if "profile" not in signatures]
    result = EXPOSURES.build(
        inputs
        | {"signature": names, "profile": profiles.T}
        | _sample_variables(findings, filled, counts, fitted.profiles)
        | prior_variables(loan.groups, ranges, lessons)
        | listed_mutations,
        in_regions="region_sites" in catalog,
        parameters=settings.plain(),
        fingerprints={name: fingerprint(record) for name, record in given.items()},
        record=[*catalog.attrs.get("record", []), *read, *fitted.record, *loan.record],
    )
    notes = fitted.notes + loan.notes + notes_on(result)
    for note in notes:
        logger.warning(note)
    return result.assign_attrs(summary=summary_of(result), notes=notes)


def _sample_variables(
    findings: Findings, filled: np.ndarray, counts: np.ndarray, profiles: pd.DataFrame
) -> dict[str, np.ndarray]:
    """For all samples. Only those that are `filled` with mutations have findings."""

    def for_all(values: Any, missing: Any = 0) -> np.ndarray:
        every = np.full((len(filled), *values.shape[1:]), missing, values.dtype)
        every[filled] = values
        return every

    calls, seen = findings.calls, counts[filled]
    rebuilt = np.einsum("ts,cs->tc", calls.exposure, profiles.to_numpy())
    lengths = np.linalg.norm(seen, axis=1) * np.linalg.norm(rebuilt, axis=1)
    names = profiles.columns.to_numpy(object)
    ambiguous = ["; ".join("/".join(names[row == n]) for n in np.unique(row[row > 0])) for row in calls.rivalry]
    copied = ("exposure", "probability", "low", "high", "unexplained")
    return {name: for_all(getattr(calls, name)) for name in copied} | {
        "cosine": for_all((seen * rebuilt).sum(axis=1) / np.where(lengths > 0, lengths, 1), np.nan),
        "explained": for_all((calls.unexplained == 0) & ~findings.far),
        "dispersion": for_all(findings.dispersion, np.nan),
        "ambiguous": for_all(np.array(ambiguous, object), ""),
    }

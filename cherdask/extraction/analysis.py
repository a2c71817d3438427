"""`extract`: the signatures in a catalogue of tumours, and each tumour's exposures to them."""

import logging
from collections.abc import Iterable, Mapping
from itertools import count, islice, product
from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.channels import channel_set
from cherdask.errors import InputError
from cherdask.exposures.assignment import assign
from cherdask.exposures.inputs import Table, counted_catalog
from cherdask.exposures.regions import Fitted, fitted_to
from cherdask.extraction.comparison import matches, splits
from cherdask.extraction.consensus import Consensus
from cherdask.extraction.restarts import check_size, find_signatures
from cherdask.extraction.settings import MOST_SIGNATURES, Settings
from cherdask.extraction.summary import notes_on, summary_of
from cherdask.runtime.graph import fingerprint
from cherdask.runtime.work import one_blas_thread
from cherdask.schema.extraction import EXTRACTION
from cherdask.schema.options import takes
from cherdask.words import counted

logger = logging.getLogger(__name__)


@takes(Settings)
def extract(
    catalog: Table,
    *,
    groups: Mapping[Any, Any] | pd.Series | None = None,
    compare: Table | None = None,
    fixed: Table | None = None,
    **options: Any,
) -> xr.Dataset:
    """Find the signatures in a catalogue of tumours, on the active Dask client or else on threads.

    Parameters
    ----------
    catalog : counts, as a catalogue dataset or a frame of channels × samples.
    groups : each sample's group, within which priors are learnt. By default, the type in names like `Type::id`.
    compare : reference signatures, such as COSMIC's, to call each one found known, ambiguous, a mixture or new.
    fixed : signatures to hold as they are while others are sought. Both may also be an earlier result.

    Returns
    -------
    A dataset whose variables each carry their `meaning`. `attrs["summary"]` states the result, and
    `attrs["notes"]` what to beware of. `cherdask.tables` makes plain tables of it.
    """
    settings = Settings(**options)
    catalog = counted_catalog(catalog, groups)
    reference, held = _given(compare, catalog, "--compare"), _given(fixed, catalog, "--fixed")
    if held.profiles.shape[1] > MOST_SIGNATURES:
        raise InputError(f"--fixed takes at most {MOST_SIGNATURES} signatures. Keep those that you expect here.")
    counts = catalog["counts"].to_numpy()
    filled = np.rint(counts.sum(axis=0)) > 0
    check_size(len(counts), int(filled.sum()), settings.rank)
    logger.info(f"Seeking signatures in {counted(filled.sum(), 'tumour')}.")
    numbers = pd.factorize(catalog["group"].to_numpy()[filled], sort=True)[0]
    consensus = find_signatures(counts[:, filled], settings, groups=numbers, fixed=held.profiles.to_numpy().T)

    names = _names(len(consensus.profiles), catalog, taken=held.profiles.columns)
    profiles = pd.concat([pd.DataFrame(consensus.profiles.T, held.profiles.index, names), held.profiles], axis=1)
    assigned = assign(catalog, profiles, convert=False, seed=settings.seed).sel(signature=list(profiles.columns))
    found = {str(name): variable.values for name, variable in assigned.variables.items()}
    found |= _consensus_variables(consensus, profiles.shape[1]) | {"tumours": (found["exposure"] > 0).sum(axis=0)}
    if compare is not None:
        with one_blas_thread():
            found |= _comparison_variables(found["profile"], found["agreement"], reference.profiles)

    given = {name: each for name, each in (("compare", reference), ("fixed", held)) if each.profiles.size}
    result = EXTRACTION.build(
        found,
        in_regions=assigned.attrs["in_regions"],
        parameters=settings.plain(),
        fingerprints={"catalog": assigned.attrs["fingerprints"]["catalog"]}
        | {name: fingerprint((list(each.profiles), each.profiles.to_numpy())) for name, each in given.items()},
        record=catalog.attrs.get("record", []) + [f"--{name}: {line}" for name in given for line in given[name].record],
    )
    notes = [f"--{name}: {note}" for name in given for note in given[name].notes] + notes_on(result, consensus.doubtful)
    for note in notes:
        logger.warning(note)
    return result.assign_attrs(summary=summary_of(result), notes=notes + assigned.attrs["notes"])


def _given(signatures: Table | None, catalog: xr.Dataset, option: str) -> Fitted:
    if signatures is None:
        return Fitted(pd.DataFrame(index=catalog["channel"].to_numpy(), dtype=float))
    try:
        return fitted_to(signatures, catalog)
    except InputError as error:
        raise InputError(f"{option}: {error}") from error


def _names(wanted: int, catalog: xr.Dataset, taken: Iterable[str]) -> list[str]:
    """SBS96A, SBS96B and so on. Letters cannot be mistaken for COSMIC's numbers."""
    kind, used = channel_set(catalog["channel"].to_numpy()), {name.casefold() for name in taken}
    letters = ("".join(word) for length in count(1) for word in product(ascii_uppercase, repeat=length))
    names = (("Signature" if kind == "other" else kind) + word for word in letters)
    return list(islice((name for name in names if name.casefold() not in used), wanted))


def _consensus_variables(consensus: Consensus, signatures: int) -> dict[str, Any]:
    """The fixed signatures come last."""
    sought = len(consensus.profiles)

    def for_all(values: np.ndarray, if_fixed: Any = np.nan) -> np.ndarray:
        return np.concatenate([values, np.full((signatures - sought, *values.shape[1:]), if_fixed)]).T

    return {
        "profile_low": for_all(consensus.low),
        "profile_high": for_all(consensus.high),
        "fixed": np.arange(signatures) >= sought,
        "share": for_all(consensus.share),
        "agreement": for_all(consensus.agreement),
        "stable": for_all(consensus.stable, True),
        "restarts": consensus.restarts,
        "clear": consensus.clear,
        "doubtful": len(consensus.doubtful),
    }


def _comparison_variables(profiles: np.ndarray, agreement: np.ndarray, reference: pd.DataFrame) -> dict[str, Any]:
    sets = profiles.T, np.nan_to_num(agreement, nan=1), reference.to_numpy().T
    found = matches(*sets)
    return {
        "reference": list(reference.columns),
        "reference_profile": reference,
        "reference_cosine": [match.cosines for match in found],
        "mixture": [match.weights for match in found],
        "mixture_cosine": [match.mixture_cosine for match in found],
        "mixture_needed": [match.needed for match in found],
        "mixture_chance": [match.chance for match in found],
        "rival": [match.rival for match in found],
        "rival_cosine": [match.rival_cosine for match in found],
        "split": splits(*sets),
        "verdict": [match.verdict for match in found],
    }

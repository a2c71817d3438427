"""What `assign` is given, checked and lined up with the catalogue."""

import re
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.channels.checks import check_counted, check_same_channels, check_signatures_filled
from cherdask.channels.counts import is_whole
from cherdask.errors import InputError
from cherdask.io.catalogs import as_catalog
from cherdask.words import listed

Table: TypeAlias = xr.Dataset | pd.DataFrame
Allowed: TypeAlias = pd.DataFrame | Mapping[Any, Iterable[str]] | Iterable[str]

NO_GROUP = "all"
MOST_SIGNATURES, MOST_GROUPS = 500, 2000

_SAME_COSINE = 1 - 1e-6
_KINDS = ("sbs", "dbs", "id", "cn", "sv")


def counted_catalog(catalog: Table, groups: Mapping[Any, Any] | pd.Series | None = None) -> xr.Dataset:
    """A catalogue that holds counts of mutations, and gives each sample a group."""
    catalog = as_catalog(catalog, groups=groups)
    counts = catalog["counts"].to_numpy()
    check_counted(counts, "The catalogue", "Give counts: how sure an exposure is depends on how many there are.")
    if not is_whole(counts) and not (counts >= 1).any():
        raise InputError("No count in the catalogue reaches 1, so it holds rates or shares. Give counts of mutations.")
    if "group" not in catalog:
        catalog = catalog.assign(group=("sample", np.full(catalog.sizes["sample"], NO_GROUP, object)))
    if (count := len(set(catalog["group"].to_numpy()))) > MOST_GROUPS:
        raise InputError(
            f"The samples are in {count:,} groups, and priors are learnt for at most {MOST_GROUPS:,}. "
            "Give broader --groups, such as cancer types."
        )
    return catalog


def signature_profiles(signatures: Table, catalog: xr.Dataset) -> pd.DataFrame:
    """The catalogue's channels × signatures, each summing to 1, with SBS2 before SBS10."""
    if isinstance(signatures, xr.Dataset) and "profile" in signatures:
        signatures = pd.DataFrame(signatures["profile"].transpose("channel", "signature").to_pandas())
    frame = pd.DataFrame(as_catalog(signatures)["counts"].to_pandas())
    check_same_channels(frame.index, catalog["channel"].to_numpy(), "The table of signatures")
    if frame.shape[1] > MOST_SIGNATURES:
        raise InputError(
            f"There are {frame.shape[1]:,} signatures, and at most {MOST_SIGNATURES} can be fitted. "
            "Check that --signatures names the signatures, and not a catalogue."
        )
    check_signatures_filled(frame.to_numpy(), frame.columns.to_numpy())
    frame = frame.loc[catalog["channel"].to_numpy(), sorted(frame.columns, key=_natural_order)]
    units = (frame / np.linalg.norm(frame, axis=0)).to_numpy()
    if twins := [" and ".join(frame.columns[pair]) for pair in np.argwhere(np.triu(units.T @ units > _SAME_COSINE, 1))]:
        raise InputError(f"Some signatures are identical, so no tumour can tell them apart: {listed(twins)}. Keep one.")
    return frame / frame.sum()


def allowed_signatures(allow: Allowed | None, groups: Sequence[str], names: Sequence[str]) -> pd.DataFrame:
    """Groups × signatures: whether each may be used. A signature listed without a group is allowed in all."""
    allowed = pd.DataFrame(allow is None, pd.Index(groups), pd.Index(names))
    if allow is None:
        return allowed
    group_of, name_of = ({each.casefold(): each for each in labels} for labels in (groups, names))
    # One list may serve substitutions, doublets and indels alike.
    other_kinds = tuple(kind for kind in _KINDS if not any(name.startswith(kind) for name in name_of))
    pairs = [(group, name) for group, name in _pairs(allow, name_of) if not name.casefold().startswith(other_kinds)]
    ours = [(group, name) for group, name in pairs if not group or group.casefold() in group_of]
    if unknown := sorted({name for _, name in ours if name.casefold() not in name_of}):
        raise InputError(f"--allow lists {listed(unknown)}, but the signatures are {listed(names)}. Correct the names.")
    for group, name in ours:
        exact = name if name in names else name_of[name.casefold()]
        allowed.loc[group_of[group.casefold()] if group else slice(None), exact] = True
    if bare := list(allowed.index[~allowed.any(axis=1)]):
        listing = listed(sorted({group for group, _ in pairs})) or "none of the signatures"
        whom = "the samples, which have no groups" if bare == [NO_GROUP] else f"the groups {listed(bare)}"
        raise InputError(f"--allow gives no signature to {whom}; it lists {listing}. Add them there, or give --groups.")
    return allowed


def _pairs(allow: Allowed, known: Container[str]) -> list[tuple[str, str]]:
    rows: Iterable[Sequence[Any]]
    if isinstance(allow, pd.DataFrame):
        header = [str(name).strip().casefold() for name in allow.columns]
        # A header that ends in a signature is really a first row.
        cells = [allow.columns] * (header[-1] in known) + list(allow.to_numpy())
        if len(header) == 1:
            rows = (("", *row) for row in cells)
        elif {"group", "signature"} <= set(header):
            rows = (row[[header.index("group"), header.index("signature")]] for row in cells)
        elif len(header) == 2 and any(str(name).strip().casefold() in known for name in allow.iloc[:, 1]):
            rows = cells
        else:
            raise InputError("--allow takes the columns 'group' and 'signature', or one column of signatures.")
    elif isinstance(allow, Mapping):
        rows = ((group, name) for group, names in allow.items() for name in _several(names))
    else:
        rows = (("", name) for name in _several(allow))
    texts = (["" if pd.isna(cell) else str(cell).strip() for cell in row] for row in rows)
    return [(group, name) for group, name in texts if name]


def _several(names: Iterable[str]) -> Iterable[str]:
    return [names] if isinstance(names, str) else names


def _natural_order(name: str) -> list[Any]:
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"([0-9]+)", name))]

"""What every method asks of the catalogues and signatures that it is given. `what` names one in a message."""

from collections.abc import Iterable

import numpy as np

from cherdask.channels.counts import proportion_total
from cherdask.channels.sets import channel_set
from cherdask.errors import InputError
from cherdask.words import listed


def check_counted(counts: np.ndarray, what: str, advice: str) -> None:
    """`counts` is channels × samples."""
    if not counts.any():
        raise InputError(f"{what} has no mutations: every count is 0.")
    if total := proportion_total(counts):
        name = what[0].lower() + what[1:]
        raise InputError(f"Each sample of {name} sums to {total}, so it holds proportions or signatures. {advice}")


def check_same_channels(channels: Iterable[str], catalog_channels: Iterable[str], what: str) -> None:
    ours, theirs = set(catalog_channels), set(channels)
    if ours != theirs:
        fault = f"lacks {listed(sorted(ours - theirs))}" if ours - theirs else f"adds {listed(sorted(theirs - ours))}"
        raise InputError(
            f"{what} has other channels ({_described(theirs)}) than the catalogue ({_described(ours)}): "
            f"it {fault}. Give one for the same channels."
        )


def check_signatures_filled(profiles: np.ndarray, names: np.ndarray) -> None:
    if empty := list(names[~profiles.any(axis=0)]):
        raise InputError(f"The signatures {listed(empty)} are 0 in every channel. Remove them.")


def _described(channels: set[str]) -> str:
    name = channel_set(channels)
    return f"{len(channels):,} channels" if name == "other" else name

"""New samples among a fit's contexts, whatever their screen calls those."""

from collections.abc import Mapping

import numpy as np
import xarray as xr

from cherdask.cher.cohort.contexts import Contexts
from cherdask.cher.cohort.labels import SampleTable, match
from cherdask.cher.cohort.samples import Placement
from cherdask.cher.settings import Relabel
from cherdask.errors import InputError
from cherdask.words import listed


def place_samples(contexts: Contexts, screen: xr.Dataset, relabel: Relabel) -> tuple[SampleTable, Placement]:
    """`relabel` gives the fit's label for some of the screen's, or "" for a context that the fit has not seen."""
    table = SampleTable(screen, np.arange(screen.sizes["sample"]), lenient=True)
    try:
        for column in contexts.columns if relabel else []:
            values = table.annotation(column)
            places = match(values, list(relabel))
            new = np.array(list(relabel.values()), object)[places]
            table.annotations[table.column(column)] = np.where(places >= 0, new, values)
        return table, contexts.place(table)
    except InputError as error:
        raise InputError(f"{error} The fit uses that column, so give it to import with --samples.") from error


def checked_labels(relabel: Relabel | None, contexts: Contexts, screen: xr.Dataset) -> dict[str, str]:
    """The user's labels as plain text. A slip in either would otherwise pass unseen."""
    if not isinstance(relabel := relabel or {}, Mapping):
        raise InputError(f"relabel maps the screen's labels to the fit's, as in {{'colon': 'bowel'}}, not {relabel!r}.")
    labels = {str(new): "" if old is None else str(old) for new, old in relabel.items()}
    if labels and not contexts.columns:
        raise InputError("--relabel renames contexts, and this fit has no context column. Leave it out.")
    table, _ = place_samples(contexts, screen, {})
    in_screen = {level for column in contexts.columns for level in table.annotation(column)}
    in_fit = {level for cell in contexts.cells for level in cell}
    for whose, names, levels in [("new screen", labels, in_screen), ("fit", filter(None, labels.values()), in_fit)]:
        for name in names:
            if match([name], known := sorted(levels))[0] < 0:
                raise InputError(f"--relabel NEW=OLD: the {whose} has no context {name!r}. It has {listed(known, 40)}.")
    return labels


def likely_strata(
    products: np.ndarray, gram: np.ndarray, shares: np.ndarray, features: int, samples: int
) -> np.ndarray:
    """(sample, stratum) the mix of the fit's strata that each sample resembles; their `shares` if nothing tells.

    `products` are the samples' with the strata's means, and `gram` the means' own, over so many standardised features.
    It is the best linear guess, less what chance put into the means of so many training samples.
    """
    root = np.sqrt(shares)
    values, vectors = np.linalg.eigh(root[:, None] * gram * root)
    chance = (np.sqrt(features) + np.sqrt(len(shares))) ** 2 / samples
    real, directions = 1 - chance / np.maximum(values, chance), root[:, None] * vectors
    guess = shares + products @ directions * (real / (real**2 * values + 1)) @ directions.T
    # The nearest mix that has no negative part
    excess = (np.sort(guess)[:, ::-1].cumsum(axis=1) - 1) / np.arange(1, len(shares) + 1)
    return np.maximum(guess - excess.max(axis=1, keepdims=True), 0)


def check_any_seen(contexts: Contexts, placement: Placement) -> None:
    if (placement.strata < 0).all():
        raise InputError(
            f"No sample has a {' and '.join(contexts.columns)} that the fit has seen "
            f"({listed(contexts.stratum_labels())}). Give the fit's names for the contexts with --relabel NEW=OLD; "
            "a fit says little about other cancers."
        )

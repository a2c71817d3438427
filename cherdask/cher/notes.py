"""What users should know of a fit, once its tasks have seen the features."""

import logging

import numpy as np
import pandas as pd

from cherdask.cher.cohort.selection import Cohort
from cherdask.cher.inference.associations import most_for_a_drug
from cherdask.cher.result import Findings
from cherdask.cher.settings import ABSORBED, MIN_CARRIERS
from cherdask.words import counted, listed

logger = logging.getLogger(__name__)

_WORTH_NAMING = 10  # carriers of a feature that the contexts absorb
_INFLATED = 1.1  # Panels of cell lines stay under this.


def note_findings(cohort: Cohort, found: Findings) -> None:
    for note in filter(None, (each(cohort, found) for each in (_too_rare, _absorbed, _related, _reined, _cut))):
        cohort.notes.append(note)
        logger.info(note)


def _too_rare(_: Cohort, found: Findings) -> str | None:
    if not (count := int(np.sum(found.learnt.rarer < MIN_CARRIERS))):
        return None
    return f"Too rare to test: {counted(count, 'feature')} with fewer than {MIN_CARRIERS} carriers, or non-carriers."


def _absorbed(cohort: Cohort, found: Findings) -> str | None:
    learnt = found.learnt
    share = 1 - 1 / np.where(learnt.scaling.scale > 0, np.maximum(learnt.total_spread, 1) ** 2, np.inf)
    chosen = np.flatnonzero(cohort.observations.upstream & (learnt.rarer >= _WORTH_NAMING) & (share >= ABSORBED))
    chosen = chosen[~np.isin(cohort.table.feature_labels[chosen], [each.source for each in cohort.contexts.covariates])]
    if not len(chosen) or not cohort.contexts.columns:
        return None
    chosen = chosen[np.argsort(-learnt.rarer[chosen], kind="stable")]
    named = listed(f"{cohort.table.feature_labels[each]} ({share[each]:.0%})" for each in chosen)
    return (
        f"The context {' and '.join(cohort.contexts.columns)} absorbs most of {named}. "
        "An effect of such a feature passes for its context's, so to test it, fit without that context."
    )


def _related(cohort: Cohort, found: Findings) -> str | None:
    if (most := found.inflation.max()) < _INFLATED:
        return None
    layers = listed(pd.unique(cohort.screen["layer"].values)[found.inflation >= _INFLATED])
    return (
        f"Samples that are alike in {layers} respond alike, as relatives and batches do, so evidence there is divided "
        f"by up to {most:.2f}. If you know the cause, --group-by or --covariate allows for it more exactly."
    )


def _reined(cohort: Cohort, found: Findings) -> str | None:
    if not len(drugs := cohort.screen["drug"].values[np.unique(found.rated.terms.drug[found.effects.terms.reined])]):
        return None
    return (
        f"Extreme responses to {listed(drugs)} would turn an effect against its evidence, "
        "so the effects there come from responses that are reined in, on the scale of the typical ones."
    )


def _cut(cohort: Cohort, found: Findings) -> str | None:
    most = most_for_a_drug(cohort.screen.sizes["drug"])
    if not (count := int(np.sum(np.bincount(found.associations.pairs.drug) >= most))):
        return None
    return f"For {counted(count, 'drug')}, associations.csv has the strongest {most:,} pairs only. --drug gives more."

"""`fit`: from a screen to reported terms, frequencies and predictors, as one Dask graph."""

import logging
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import xarray as xr

from cherdask.cher.graph import Training
from cherdask.cher.inputs import Cohort, Where, select_cohort
from cherdask.cher.preparation import FITTED, skip_reasons
from cherdask.cher.reporting import report_terms
from cherdask.cher.settings import FDR, Settings, check_error_control, permutation_count
from cherdask.cher.summaries import fit_summary
from cherdask.runtime.graph import compute, share, step
from cherdask.runtime.tasks import Arrays
from cherdask.schema.fits import FIT
from cherdask.words import listed

logger = logging.getLogger(__name__)


def fit(
    screen: xr.Dataset,
    *,
    context: str | Sequence[str] = (),
    split: str | Sequence[str] = (),
    covariate: str | Sequence[str] = (),
    drug: str | Sequence[str] = (),
    where: Where | None = None,
    group_by: str | None = None,
    fdr: float = FDR,
    permutations: int | None = None,
    resamples: int = Settings.resamples,
    resampling: str = Settings.resampling,
    rounds: int = Settings.rounds,
    cost: float = Settings.cost,
    seed: int = Settings.seed,
) -> xr.Dataset:
    """Find each drug's biomarkers, where they act, and how sure they are.

    Parameters
    ----------
    screen : from `import_screen` or `load`.
    context : sample columns, such as the tissue. Each level has its own mean and is tried against the rest.
    split : binary features to try as splits, as `LAYER:FEATURE`. With neither option, the commonest are tried.
    covariate : sample columns or features to adjust for.
    drug, where : keep only these drugs, and the samples with these values, as in `{"tissue": ["skin"]}`.
    group_by : a sample column, such as a patient id, whose samples stay together.
    fdr : the false discovery rate, over all drugs together, up to which terms are reported.
    permutations : runs on permuted responses. By default 10, or more for a low `fdr` or under 10 drugs.
    resamples, resampling : how many models each drug gets in a round, on "subsample" halves or a "bootstrap".
    rounds : 1 means no transfer between drugs.
    cost : scales the features' prices in the resampled models.

    Returns
    -------
    A dataset for `tables`, `predict`, `write_report` and `save`.
    """
    settings = Settings(resamples, resampling, rounds, cost, seed)
    check_error_control(fdr, permutations)
    cohort = select_cohort(
        screen, context=context, split=split, covariate=covariate, drug=drug, where=where, group_by=group_by
    )
    permutations = permutation_count(permutations, fdr, cohort.screen.sizes["drug"])
    everyone = np.arange(len(cohort.rows))
    training = Training(share("cher-screen", cohort.arrays), cohort.arrays, everyone, settings)
    real = training.rounds()
    terms = report_terms(training, real, fdr, permutations)
    selections = step("cher-selections", _selections, training.prepared, *real.tallies)
    parts = compute("CHER", terms, selections, training.predictor(real))
    arrays = {name: values for part in parts for name, values in part.items()}
    return _labelled(cohort, arrays, asdict(training.settings) | {"fdr": fdr, "permutations": permutations})


def _selections(prepared: Arrays, *tallies: Arrays) -> Arrays:
    features = len(prepared["scale"])
    pairs = [tallied["drug"] * features + tallied["feature"] for tallied in tallies]
    ever = np.unique(np.concatenate(pairs))
    frequency = np.zeros((len(ever), len(tallies)))
    for column, (pair, tallied) in enumerate(zip(pairs, tallies, strict=True)):
        frequency[np.searchsorted(ever, pair), column] = tallied["frequency"]
    return {
        "round": 1 + np.arange(len(tallies)),
        "selection_drug": ever // features,
        "selection_feature": ever % features,
        "selection_frequency": frequency,
        "split_frequency": tallies[-1]["split_frequency"],
        "similarity": prepared["similarity"],
        "continuous": prepared["carrier_row"] < 0,
    }


def _labelled(cohort: Cohort, arrays: Arrays, parameters: dict[str, object]) -> xr.Dataset:
    screen, splits = cohort.screen, cohort.contexts.splits
    found = np.isin(np.arange(screen.sizes["drug"]), arrays["term_drug"])
    outcome = np.where(found, "ok", "no reliable term")
    shown = np.unique(arrays["term_feature"])
    labels = cohort.labels() | {
        "status": np.where(arrays["status"] == FITTED, outcome, skip_reasons(arrays["status"])),
        "layer": screen["layer"].values,
        "feature_name": screen["feature_name"].values,
        "split": [split.label for split in splits],
        "split_rest": [split.rest for split in splits],
        "inside": cohort.arrays["sides"],
        "side": ["all", "inside", "outside"],
        "shown_feature": shown,
        "shown_values": screen["features"].values[np.ix_(cohort.rows, shown)],
    }
    if len(turned := np.unique(arrays["term_drug"][arrays["term_on_ranks"]])):
        cohort.notes.append(
            f"Extreme responses to {listed(screen['drug'].values[turned])} would turn an effect against its evidence, "
            "so the effects there come from the ranks, on the scale of the typical responses."
        )
        logger.warning(cohort.notes[-1])
    declared = {name: values for name, values in (arrays | labels).items() if name in FIT.variables}
    result = FIT.build(declared, contexts=cohort.contexts.to_json(), **cohort.provenance(parameters))
    return result.assign_attrs(summary=fit_summary(result))

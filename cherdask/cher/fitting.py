"""`fit`: from a screen to reported terms, frequencies and predictors, as one Dask graph."""

from typing import Any

import numpy as np
import xarray as xr

from cherdask.cher import result
from cherdask.cher.cohort.selection import select_cohort
from cherdask.cher.cohort.training import Training
from cherdask.cher.inference.findings import reported_terms
from cherdask.cher.inference.graph import report_terms
from cherdask.cher.memory import check_fit_memory
from cherdask.cher.predictor.graph import Predictors
from cherdask.cher.predictor.storing import StoredPredictor
from cherdask.cher.search.graph import Search
from cherdask.cher.settings import FitOptions
from cherdask.cher.summaries import fit_summary
from cherdask.runtime.graph import compute, gather, step
from cherdask.schema.fits import FIT
from cherdask.schema.options import takes


@takes(FitOptions)
def fit(screen: xr.Dataset, **options: Any) -> xr.Dataset:
    """Find each drug's biomarkers, where they act, and how sure they are.

    `screen` is from `import_screen` or `load`. Each level of a `context` has its own mean, and is tried against the
    rest; with neither `context` nor `split`, the commonest binary features are tried. `where` is a mapping, as in
    `{"tissue": ["skin"]}`. The result is a dataset for `tables`, `predict`, `write_report` and `save`.
    """
    chosen = FitOptions(**options)
    cohort = select_cohort(screen, chosen)
    check_fit_memory(cohort)
    training = Training(cohort, np.arange(len(cohort)))
    search, predictors = Search(training, chosen.settings()), Predictors(training)
    permutations = chosen.permutation_count(training.drugs)

    real = search.rounds()
    findings = report_terms(search, real, chosen.fdr, permutations)
    terms = step("cher-terms", reported_terms, findings)
    default = predictors.from_models(real.models, search.settings.resamples * len(real.models))
    stored = StoredPredictor(predictors, default, predictors.from_terms(terms))
    shown = gather(training.over_blocks("cher-shown", result.shown_values, cohort.shared, terms))
    drugs = step("cher-drugs", result.about_drugs, training.responses)
    found, tallies, values, about, learnt = compute("CHER", findings, real.tallies, shown, drugs, stored.tasks)

    names = result.Names(cohort)
    arrays = (
        names.of_cohort(about, found.terms)
        | names.of_rounds(tallies)
        | names.of_findings(found, values)
        | stored.arrays(learnt, names.of_terms)
    )
    result.note_ranked_effects(cohort, found.terms)
    parameters = chosen.plain() | search.settings.plain() | {"permutations": permutations}
    fitted = FIT.build(arrays, contexts=cohort.contexts.to_json(), **cohort.provenance(parameters))
    return fitted.assign_attrs(summary=fit_summary(fitted))

"""`fit`: from a screen to reported terms, frequencies and predictors, as one Dask graph."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from cherdask.cher.cohort.expected import expected_pairs
from cherdask.cher.cohort.selection import select_cohort
from cherdask.cher.cohort.training import Training
from cherdask.cher.inference.graph import Inference
from cherdask.cher.memory import check_fit_memory
from cherdask.cher.notes import note_findings
from cherdask.cher.predictor.graph import Predictors
from cherdask.cher.predictor.platform import Platform
from cherdask.cher.predictor.storing import StoredPredictor
from cherdask.cher.result import Findings, Names
from cherdask.cher.search.graph import Search
from cherdask.cher.settings import FitOptions, Relabel
from cherdask.cher.summary import fit_summary
from cherdask.errors import InputError
from cherdask.runtime.graph import compute
from cherdask.runtime.memory import return_freed_memory
from cherdask.schema.fits import FIT
from cherdask.schema.options import takes


@takes(FitOptions)
def fit(
    screen: xr.Dataset, *, for_screen: xr.Dataset | None = None, relabel: Relabel | None = None, **options: Any
) -> xr.Dataset:
    """Find each drug's biomarkers, where they act, and how sure they are.

    `screen` is from `import_screen` or `load`. Each level of a `context` has its own mean, and a term may act in any
    set of the levels. Without one, a column that is plainly the tissue is taken; and without a `split` either,
    the commonest binary features are tried too. `where` is a mapping, as in `{"tissue": ["skin"]}` or
    `{"tissue!=": ["skin"]}`. The result is a dataset for `tables`, `predict`, `write_report` and `save`.

    `for_screen` makes the fit one for that screen's samples, measured on another platform: it uses the features that
    both have, and none of that screen's responses. `relabel` gives this screen's names for that one's contexts.
    """
    chosen = FitOptions(**options)
    if relabel and for_screen is None:
        raise InputError("--relabel renames the contexts of the --for screen. Give that too, or give it to predict.")
    if for_screen is None:
        platform, cohort = None, select_cohort(screen, chosen)
    else:
        platform = Platform(screen, for_screen, chosen.layer)
        cohort = select_cohort(platform.training, replace(chosen, layer=()), platform.skewed)
        platform.prepare(cohort, relabel)
    check_fit_memory(cohort)
    known = expected_pairs(cohort, chosen.prior)
    training = Training(cohort, np.arange(len(cohort)))
    inference = Inference(Search(training, chosen.settings(), known=known), chosen.fdr, chosen.permutations)
    predictors = Predictors(training)
    default, terms_only = predictors.from_average(inference.average), predictors.from_terms(inference.predictor_terms())
    stored = StoredPredictor(predictors, default, terms_only)
    found, predictor = compute("CHER", Findings.task(inference), stored.tasks)
    return_freed_memory()

    names = Names(cohort, found)
    arrays = names.variables(chosen.rounds) | stored.arrays(predictor, names.of_terms)
    note_findings(cohort, found)
    parameters = chosen.plain() | {"permuted_fits": len(found.null.fitted)}
    attrs = {"contexts": names.contexts.to_json(), "priors": names.priors(), **cohort.provenance(parameters)}
    fitted = FIT.build(arrays, **attrs)
    fitted = platform.rescaled(fitted) if platform else fitted
    return fitted.assign_attrs(summary=fit_summary(fitted))

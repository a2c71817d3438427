"""What a fit needs of memory, so that one which cannot fit is refused before it starts."""

from cherdask.cher.cohort.selection import Cohort
from cherdask.cher.predictor.ridge import holds_matrix
from cherdask.cher.search.columns import BYTES_PER_CELL, is_held
from cherdask.cher.search.fits import LONG
from cherdask.cher.search.graph import drugs_in_a_batch
from cherdask.runtime.graph import active_client
from cherdask.runtime.memory import check_memory, check_worker_memory
from cherdask.schema.blocks import block_width

_PROGRAM = 300e6  # Python, the libraries and the compiled search
_PER_LABEL = 400  # a feature's three names, and their sorting
_PER_RESPONSE = 48  # its copies in the screen, the cohort and the result, its residual and its score
_BASELINE_BATCH = 400e6  # at most, for the shortlists of a batch of elastic nets
_PER_BLOCK_CELL = 24  # a block, its chosen rows, and the temporaries of a pass


def check_fit_memory(cohort: Cohort, *, baselines: bool = False, library_models: bool = False) -> None:
    """An evaluation's `baselines` keep a standardised copy of the features that are held.

    Its `library_models` take the whole matrix, and a copy of it for each drug being fitted.
    """
    samples, (features, drugs) = len(cohort), (cohort.screen.sizes[dim] for dim in ("feature", "drug"))
    placement = cohort.observations.placement
    columns = placement.strata.max() + 1 + placement.covariates.shape[1]
    matrix, responses = 4 * samples * features, _PER_RESPONSE * samples * drugs
    scalings = 2 * 8 * (columns + 3) * features
    kernel = 8 * 4 * samples**2 if holds_matrix(samples, features) else matrix
    held = cohort.features.blocks[0].values is not None or not cohort.features.on_workers
    columns_held = (BYTES_PER_CELL * samples * features + matrix * baselines) * is_held(samples, features)
    shortlisted = min(features, 2 * LONG * len(cohort.features.survey.sketches) * drugs_in_a_batch(samples, features))
    driver = _PER_LABEL * features + scalings
    shared = _PROGRAM + matrix * (held + library_models) + columns_held + responses + scalings + kernel
    each_task = max(
        _PER_BLOCK_CELL * samples * min(block_width(samples), features),
        2 * BYTES_PER_CELL * samples * shortlisted,
        min(matrix, _BASELINE_BATCH) * baselines,
        2 * matrix * library_models,
    )
    what = f"Fitting {drugs:,} drugs on {samples:,} samples and {features:,} features"
    check_memory(_PROGRAM + driver + responses, what)
    check_worker_memory(what, shared=shared + (driver if active_client() is None else 0), each_task=each_task)

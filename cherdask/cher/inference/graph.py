"""From the searches to the reported terms, as Dask tasks."""

from dask.delayed import Delayed

from cherdask.cher.inference import candidates, rivals
from cherdask.cher.inference.effects import describe
from cherdask.cher.inference.evidence import weigh_runs
from cherdask.cher.search.graph import Rounds, Search, priors
from cherdask.runtime.graph import batch, gather, spans, step

_EVIDENCE_STEPS = 30  # typical sweeps in one fit
_DESCRIBED_DRUGS = 32  # in a batch


def report_terms(search: Search, real: Rounds, fdr: float, permutations: int) -> Delayed:
    """The `Findings` of a fit."""
    prepared, training = search.prepared, search.training
    weighed = _evidence(search, real, permutations)
    evidence = step("cher-chance", candidates.beyond_chance, weighed, training.drugs, permutations)
    chosen = step("cher-candidates", candidates.chosen, evidence, real.tallies[-1], training.features)
    size = min(rivals.DRUGS_PER_BATCH, max(search.most_drugs // rivals.DRUGS_PER_BATCH, 1))
    challenged = training.over_drugs("cher-rivals", rivals.rivals, size, prepared, chosen, *real.tallies[-2:-1])
    rated = step("cher-q-values", candidates.rate, chosen, challenged, evidence, permutations, fdr)
    reported = step("cher-reported", candidates.passing, rated)
    described = training.over_drugs("cher-effects", describe, _DESCRIBED_DRUGS, prepared, reported)
    last = real.models[-1], search.settings.resamples
    return step("cher-findings", candidates.findings, prepared, rated, evidence, described, *last)


def _evidence(search: Search, real: Rounds, permutations: int) -> Delayed:
    """Of the real run's terms and of every permuted run's."""
    transfers, drugs, seed = search.settings.rounds - 1, search.training.drugs, search.settings.seed
    size = min(search.fits_per_batch(_EVIDENCE_STEPS, 1), search.most_drugs)
    before = [priors(transfers, real.tallies, None)]
    before += [priors(transfers, search.rounds(run, real).tallies, real) for run in range(1, 1 + permutations)]
    return gather(
        [
            batch("cher-evidence", weigh_runs, search.prepared, seed, runs, span, before[runs.start : runs.stop])
            for runs in spans(range(len(before)), max(size // drugs, 1))
            for span in spans(range(drugs), size)
        ]
    )

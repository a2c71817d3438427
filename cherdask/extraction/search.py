"""One restart: signatures are born from what the fit leaves over, and die, for as long as the evidence rises."""

from dataclasses import replace

import numpy as np
from scipy.optimize import nnls

from cherdask.extraction.cohort import Cohort
from cherdask.extraction.factorisation import Fit
from cherdask.extraction.proposals import Proposer

_TRIAL_STEPS, _SHORT_STEPS, _LAST_STEPS = 20, 5, 40
_MOST_BIRTHS, _FAILED_ROUNDS, _SUSPECTS = 6, 4, 4
# What a single tumour has to itself cannot be told from that tumour's noise.
_LEAST_CARRIERS = 1.5
# A hasty death is judged before the others have adapted to it, so it is allowed this much loss of evidence.
_HASTY_LOSS = 20


def search(cohort: Cohort, fixed: np.ndarray, most: int, random: np.random.Generator) -> Fit:
    """The `fixed` signatures that some tumour has, then as many free ones as the evidence supports, up to `most`."""
    fit = _grown(_first_fit(cohort, fixed), Proposer(random), most + 2)  # Two more leave a choice.
    fit = _thinned(fit.with_learnt_noise(), most)
    return _without_idle(fit.with_learnt_noise().refined(_LAST_STEPS, momentum=0.85))


def filled_up(fit: Fit, rank: int, random: np.random.Generator) -> Fit:
    """With `rank` free signatures. The evidence is against those added, and more steps would only flatten them."""
    missing = rank - _free(fit)
    return fit.adding(Proposer(random).propose(fit, missing)).refined(2) if missing else fit


def _free(fit: Fit) -> int:
    return fit.rank - fit.signatures.held


def _without(fit: Fit, free: int) -> Fit:
    return fit.only(np.arange(fit.rank) != fit.signatures.held + free)


def _first_fit(cohort: Cohort, fixed: np.ndarray) -> Fit:
    if not len(fixed):
        pooled = cohort.spectra[: cohort.channels].sum(axis=1) + 1e-3
        return Fit.start(cohort, pooled[None].astype(float), held=False).refined(_SHORT_STEPS)
    fit = Fit.start(cohort, fixed, held=True).refined(_SHORT_STEPS).with_learnt_noise().refined(_TRIAL_STEPS)
    carriers = fit.present.sum(axis=1)
    return fit.only(carriers >= min(0.5, carriers.max()))


def _grown(fit: Fit, proposer: Proposer, most: int) -> Fit:
    """The noise is learnt again for each round, and falls as more is explained."""
    births, failures, highest, thinned = 2, 0, fit.rank, False
    while failures < _FAILED_ROUNDS and _free(fit) < most:
        before = fit.with_learnt_noise().refined(_SHORT_STEPS)
        fit = _better(before, before.adding(proposer.propose(before, min(births, most - _free(before)))))
        if (gained := fit.rank - before.rank) > 0:
            births = min(max(1, fit.rank // 2), 2 * gained, _MOST_BIRTHS)
            if fit.rank > highest:  # Winning back what was lost is no progress, and could go on for ever.
                failures, highest = 0, fit.rank
            continue
        proposer.give_up()
        births, failures = 1, failures + 1
        if not thinned:
            fit, thinned = _thinned(fit, most), True
    return fit


def _better(fit: Fit, larger: Fit) -> Fit:
    """Evidences compare only under one noise. The smaller fit's own hides part of the gain, and the larger's adds."""
    larger, evidence = larger.refined(_TRIAL_STEPS), fit.evidence()
    pruned = _without_idle(larger)
    best = pruned if pruned.evidence() > evidence else fit
    if best.rank > fit.rank:
        return best
    tighter = _without_idle(larger.with_learnt_noise().refined(2 * _SHORT_STEPS))
    if tighter.rank <= fit.rank:
        return best
    second_gain = tighter.evidence() - replace(fit, noise=tighter.noise).refined(_SHORT_STEPS).evidence()
    return tighter if larger.evidence() - evidence + second_gain > 0 else best


def _without_idle(fit: Fit) -> Fit:
    """Drop at once the signatures that plainly do not pay for themselves."""
    while _free(fit) and fit.rank > 1:
        lonely = fit.present[fit.signatures.held :].sum(axis=1) < _LEAST_CARRIERS
        margins = np.where(lonely, -np.inf, fit.margins())
        if margins.min() > 0:
            break
        trial = _without(fit, int(margins.argmin())).refined(_SHORT_STEPS)
        if not lonely.any() and trial.evidence() < fit.evidence() - _HASTY_LOSS:
            break
        fit = trial
    return fit


def _thinned(fit: Fit, most: int) -> Fit:
    """Try the fit without each likely spare signature, and let the others adapt before judging."""
    fit = fit.refined(2 * _SHORT_STEPS)
    while _free(fit) and fit.rank > 1:
        best, bar = None, fit.evidence() if _free(fit) <= most else -np.inf
        for suspect in _suspects(fit):
            trial = _without(fit, suspect).refined(_TRIAL_STEPS)
            if (evidence := trial.evidence()) > bar:
                best, bar = trial, evidence
                if _free(fit) <= most:
                    break
        if best is None:
            break
        fit = best
    return fit


def _suspects(fit: Fit) -> np.ndarray:
    """The free signatures that add little, or that a mixture of the others comes near."""
    shapes = fit.profiles / np.sqrt(fit.profiles.mean(axis=0))
    shapes /= np.linalg.norm(shapes, axis=1, keepdims=True)
    free = range(fit.signatures.held, fit.rank)
    distances = np.array([nnls(np.delete(shapes, each, axis=0).T, shapes[each], maxiter=10_000)[1] for each in free])
    worth = (fit.margins() + fit.cohort.channels) * distances**2
    return np.argsort(worth, kind="stable")[:_SUSPECTS]

"""One restart: signatures are born from what the fit leaves over, and die, for as long as the evidence rises."""

from dataclasses import replace

import numpy as np
from scipy.optimize import nnls

from cherdask.extraction.cohort import Cohort
from cherdask.extraction.factorisation import Fit
from cherdask.extraction.proposals import Proposer

_TRIAL_STEPS, _SHORT_STEPS, _LAST_STEPS = 20, 5, 40
_MOST_BIRTHS, _FAILED_ROUNDS, _SUSPECTS = 6, 4, 4
_OVERLAPS = 2  # proposed in each round, once the residuals have failed
# A round of a large fit is dear, and a few more proposals add little to that. So it tries more at once, and less often.
_RANK_PER_BIRTH, _LARGE = 8, 32
# What a single tumour has to itself cannot be told from that tumour's noise.
_LEAST_CARRIERS = 1.5
# A hasty death is judged before the others have adapted to it, so it is allowed this much loss of evidence.
_HASTY_LOSS = 20


def search(cohort: Cohort, fixed: np.ndarray, most: int, random: np.random.Generator) -> Fit:
    """The `fixed` signatures that some tumour has, then as many free ones as the evidence supports, up to `most`."""
    fit = _grown(_first_fit(cohort, fixed), most + 2, random)  # Two more leave a choice.
    fit = _thinned(fit.with_learnt_noise(), most)
    return _without_idle(fit.with_learnt_noise().refined(_LAST_STEPS, momentum=0.85))


def filled_up(fit: Fit, rank: int, random: np.random.Generator) -> Fit:
    """With `rank` free signatures. The evidence is against those added, and more steps would only flatten them."""
    missing = rank - _free(fit)
    return fit.adding(Proposer(random).propose(fit, missing)).refined(2) if missing else fit


def _free(fit: Fit) -> int:
    return fit.rank - fit.signatures.held


def _without(fit: Fit, free: np.ndarray) -> Fit:
    return fit.only(~np.isin(np.arange(fit.rank), fit.signatures.held + free))


def _first_fit(cohort: Cohort, fixed: np.ndarray) -> Fit:
    if not len(fixed):
        pooled = cohort.spectra[: cohort.channels].sum(axis=1) + 1e-3
        return Fit.start(cohort, pooled[None].astype(float), held=False).refined(_SHORT_STEPS)
    fit = Fit.start(cohort, fixed, held=True).refined(_SHORT_STEPS).with_learnt_noise().refined(_TRIAL_STEPS)
    carriers = fit.present.sum(axis=1)
    return fit.only(carriers >= min(0.5, carriers.max()))


def _grown(fit: Fit, most: int, random: np.random.Generator) -> Fit:
    """The noise and the price are learnt again for each round, and fall as more is explained."""
    proposer, births, failures, highest, thinned = Proposer(random), 2, 0, fit.rank, False
    while failures < _FAILED_ROUNDS and _free(fit) < most:
        before = fit.with_learnt_noise().refined(_SHORT_STEPS).with_learnt_price(random)
        births = min(max(births, before.rank // _RANK_PER_BIRTH), _MOST_BIRTHS, most - _free(before))
        proposed = np.vstack([proposer.propose(before, births), proposer.overlaps(before, _OVERLAPS * bool(failures))])
        fit = _better(before, before.adding(proposed))
        if (gained := fit.rank - before.rank) > 0:
            births = min(max(1, fit.rank // 2), 2 * gained)
            if fit.rank > highest:  # Winning back what was lost is no progress, and could go on for ever.
                failures, highest = 0, fit.rank
            continue
        proposer.give_up()
        births, failures = 1, failures + (2 if fit.rank >= _LARGE else 1)
        if not thinned:
            fit, thinned = _thinned(fit, most), True
    return fit


def _better(fit: Fit, larger: Fit) -> Fit:
    """Evidences compare only under one noise. The smaller fit's own hides part of the gain, and the larger's adds."""
    larger = _without_idle(larger.refined(3 * _SHORT_STEPS).with_learnt_noise().refined(2 * _SHORT_STEPS))
    if larger.rank <= fit.rank:
        return larger
    gain = larger.evidence() - replace(fit, noise=larger.noise).refined(_SHORT_STEPS).evidence()
    gain += replace(larger, noise=fit.noise).refined(_SHORT_STEPS).evidence() - fit.evidence()
    return larger if gain > 0 else fit


def _without_idle(fit: Fit) -> Fit:
    """Drop at once the signatures that plainly do not pay for themselves: all together, or else the worst."""
    while _free(fit) and fit.rank > 1:
        lonely = fit.present[fit.signatures.held :].sum(axis=1) < _LEAST_CARRIERS
        margins = np.where(lonely, -np.inf, fit.margins())
        if margins.min() > 0:
            break
        idle, worst = np.flatnonzero(margins < -fit.price / 2 - _HASTY_LOSS), margins.argmin(0, keepdims=True)
        for dropped in (idle, worst) if 1 < len(idle) < fit.rank else (worst,):
            trial = _without(fit, dropped).refined(_SHORT_STEPS)
            if lonely[dropped].all() or trial.evidence() >= fit.evidence() - _HASTY_LOSS:
                break
        else:
            return fit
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

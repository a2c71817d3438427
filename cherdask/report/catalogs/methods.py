"""A methods paragraph for each kind of result on a catalogue, which says what that run did."""

import xarray as xr

from cherdask.exposures.calls import UNEXPLAINED_SHARE
from cherdask.report.wording import program
from cherdask.words import counted, listed


def exposure_methods(result: xr.Dataset) -> str:
    return (
        f"{_catalogue(result)} were shared out among {counted(result.sizes['signature'], 'given signature')} with "
        f"{program(result)}. {_attribution(result)}"
    )


def extraction_methods(result: xr.Dataset) -> str:
    number = "as given" if result.attrs["parameters"]["rank"] else "chosen by the evidence"
    fixed = result["signature"].values[result["fixed"].values]
    held = f" Held fixed were {listed(fixed)}." if len(fixed) else ""
    return (
        f"{_catalogue(result)} were factorised with {program(result)}. Each of {int(result['restarts'])} restarts "
        "fitted a sparse Bayesian negative binomial factorisation to a subsample of the tumours, with the number of "
        f"signatures {number}.{held} The signatures that the restarts agree on are reported, with jackknife 90% "
        f"intervals.{_comparison(result)} {_attribution(result)}"
    )


def _comparison(result: xr.Dataset) -> str:
    if "verdict" not in result:
        return ""
    from cherdask.extraction.comparison import CLOSE_MATCH, MATCH, MOST_PARTS  # slow to import for `assign`

    return (
        f" They were then compared by cosine with {counted(result.sizes['reference'], 'reference signature')}, singly "
        f"and in mixtures of up to {MOST_PARTS}. A signature was called a mixture if no single reference reached "
        f"{CLOSE_MATCH} but a mixture did (or down to {MATCH}, where restarts agreed less), and new if no single one "
        f"reached {MATCH} either. Any other was called known if leaving out its nearest reference put the best "
        f"mixture's cosine below {MATCH}, or lowered it by more than both the remaining misfit and the restarts' "
        "disagreement, and otherwise ambiguous."
    )


def _catalogue(result: xr.Dataset) -> str:
    sizes = result.sizes
    return f"The mutations of {counted(sizes['sample'], 'tumour')}, in {counted(sizes['channel'], 'channel')},"


def _attribution(result: xr.Dataset) -> str:
    groups = len(set(result["group"].values))
    within = f", within {groups:,} groups" if groups > 1 else ""
    learnt = f"Priors, and a bias for each channel, were learnt from the cohort{within}."
    if result.attrs["parameters"].get("separately") or result.sizes["sample"] == 1:
        learnt = "Each tumour was fitted by itself."
    if "prior" in result.attrs["fingerprints"]:
        learnt += " Priors were borrowed from an earlier cohort."
    return (
        "For each tumour, a reversible-jump Markov chain sampled which signatures are present and their sizes, under a "
        f"negative binomial likelihood and with room for an unknown signature. {learnt} Probabilities are "
        "those of the posterior, pooled over three independent replicas of the learning. An interval runs from the 5th "
        "percentile of all draws to the 95th of those that hold the signature, and is widened where the signatures fit "
        "a group inexactly. A small signature that may only patch the misfit of a large, similar one gives its "
        "mutations back to that one, unless it is common in the group. "
        "A tumour is flagged as not explained where it is likely that more than "
        f"{UNEXPLAINED_SHARE:.0%} of its mutations come from none of the signatures, or where its spectrum is "
        "further from its reconstruction than noise allows."
    )


def how_many(result: xr.Dataset) -> str:
    """How *K-means' K was chosen."""
    if result.attrs["parameters"]["clusters"]:
        return "as given"
    return "the number that were plainly apart" if result["plain"] else "the rounded effective rank"


def signature_methods(result: xr.Dataset) -> str:
    options = result.attrs["parameters"]
    sizes = result.attrs["sizes"]
    centred = " Each channel's mean was then subtracted." if result["plain"] else ""
    among = "" if result["mode_eligible"].all() else " that merged no plainly separate clusters"
    caveats = "" if result["clear"] else " Its lead over the next was not statistically clear."
    if not result["structured"]:
        caveats += " The counts showed no evidence of cluster structure."
    return (
        f"Counts in {counted(result.sizes['channel'], 'channel')} for "
        f"{counted(sizes['sample'], 'sample')}, in {counted(sizes['group'], 'group')}, were "
        f"clustered with {program(result)}, an independent reconstruction of *K-means (Kakushadze and Yu, "
        "2017). The logarithms ln(1 + count) were centred within each group and scaled by each channel's "
        f"standard deviation.{centred} K was {int(result['clusters_sought'])}, {how_many(result)}. Each of "
        f"{counted(int(result['runs']), 'run')} aggregated {counted(options['tries'], 'sampling')} of "
        f"Hartigan–Wong k-means by vote, and the commonest partition{among} ({float(result['share']):.1%} of "
        f"runs) is reported.{caveats} Weights within clusters use the "
        f"{options['weighting'].replace('_', ', ')} weighting. A cluster's mutations are all those in its "
        "channels, whatever their cause, and are not exposures. Fit is the cosine between each group's counts and "
        "their reconstruction, set against random clusters of the same sizes."
    )

"""A methods paragraph for each kind of result on a screen, which says what that run did."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.cher.cohort.contexts import Contexts
from cherdask.cher.cohort.selection import conditions
from cherdask.cher.replication.settings import LEVEL
from cherdask.cher.summary import count_fitted
from cherdask.report.wording import feature_title, model_name, program
from cherdask.words import counted, listed


def fit_methods(fit: xr.Dataset) -> str:
    options = fit.attrs["parameters"]
    if "term_probability" in fit:
        inference = " ".join(_inference(fit))
    else:  # A fit of store format 1.
        inference = (
            "One further fit on all samples gave each candidate its evidence, in bits beyond its drug's chance level. "
            f"q-values compare that with the same procedure on {counted(options['permutations'], 'permutation')} of "
            "the responses, and add the estimated risk that a real effect is credited to the wrong feature."
        )
    return (
        f"{' '.join(_cher(fit))} {inference} Terms with q ≤ {options['fdr']:g} are reported. Effects and their "
        "intervals are descriptive least-squares estimates, not corrected for selection."
    )


def evaluation_methods(evaluation: xr.Dataset) -> str:
    baselines = [model_name(model) for model in evaluation["model"].values if model != "cher"]
    return (
        f"{' '.join(_cher(evaluation))} Predictions are the average of the resampled models, plus a ridge "
        f"regression on what that leaves. They were scored by {evaluation.attrs['parameters']['folds']}-fold "
        "cross-validation, in which a sample is held out for all drugs at once and every step is learnt "
        f"again in each fold, beside these models: {'; '.join(baselines)}. Scores are over "
        "all folds together. Their 95% intervals come from a bootstrap of the samples' held-out "
        "predictions, without refitting."
    )


def replication_methods(result: xr.Dataset) -> str:
    shared = result.attrs["shared_samples"]
    again = (
        f" The tests were repeated without the {counted(shared, 'sample')} that both screens hold." if shared else ""
    )
    return (
        f"The fit's terms were tested in the other screen with {program(result)}. Drugs were matched by name and "
        "synonym, and features by name. The direction of each screen's response was as stated. Each term was tested by "
        "a likelihood ratio, given contexts, covariates and the drug's other terms, with a one-sided p-value in the "
        f"fit's direction: it is replicated at p < {LEVEL:g}, and contradicted at p > {1 - LEVEL:g} if its 95% "
        f"interval also excludes 0.{again}"
    )


def _inference(fit: xr.Dataset) -> Iterator[str]:
    priors, upstream = fit.attrs["priors"], fit["upstream"].values
    if len(np.unique(fit["group"].values)) < fit.sizes["sample"]:
        yield "Duplicate and related samples were averaged."
    if logged := int(fit["shift"].count()):
        yield f"{counted(logged, 'skewed feature')} entered as logarithms."
    yield "Any responses that were tied at an end were taken as censored, and skewed ones were logged."
    first = listed(pd.unique(fit["layer"].values[upstream]))
    order = f", of {first} first and then of all features given those" if upstream.any() and not upstream.all() else ""
    yield f"Terms come from one further search on all samples{order}."
    if priors["general_share"]:
        yield "General sensitivity was adjusted for."
    if fit.sizes["programme"]:
        yield f"{counted(fit.sizes['programme'], 'programme')} of a whole layer competed with the features."
    if (inflation := max(priors.get("inflation", {}).values(), default=1)) >= 1.005:
        yield f"Evidence was divided by up to {inflation:.2f}, since samples that are alike responded alike."
    yield (
        "Each term has a probability that it, or a close stand-in, is real, under priors learnt from the screen. "
        "q-values come from these probabilities, and were raised where permuted responses gave more terms than they "
        "allow."
    )
    if known := {"known targets" if each == "target" else "listed pairs" for each in priors.get("known", ())}:
        yield f"{' and '.join(sorted(known)).capitalize()} had a higher prior, by a factor that was learnt too."
    if "platform_gain" in fit:
        yield "Only features that a second screen has too were used, so that its samples can be predicted."


def _splits(result: xr.Dataset) -> list[str]:
    """A fit knows those that it tried unasked too."""
    if "contexts" not in result.attrs:
        return result.attrs["parameters"]["split"]
    sets = Contexts.from_json(result.attrs["contexts"]).sets
    return list(dict.fromkeys(each.source for each in sets if each.is_feature))


def _cher(result: xr.Dataset) -> Iterator[str]:
    options, strata = result.attrs["parameters"], len(set(result["stratum"].values))
    yield (
        f"Responses of {counted(result.sizes['sample'], 'sample')} to "
        f"{counted(count_fitted(result), 'drug')} were modelled with {program(result)}, an independent "
        "reconstruction of CHER (Chen, Litvin, Ungar and Pe'er, PLoS ONE 10: e0133850, 2015)."
    )
    if options["where"]:
        yield f"Only samples whose {conditions(options['where'])} were used."
    draw = "half-size subsample" if options["resampling"] == "subsample" else "bootstrap resample"
    yield (
        "For each drug, sparse linear models were fitted by a minimum-description-length search, on "
        f"{counted(options['resamples'], draw)}."
    )
    if strata > 1:
        columns = result.attrs.get("contexts", {}).get("columns", options["context"])
        named = f" ({', '.join(columns)})" if columns else ""
        yield f"Each of {strata:,} contexts{named} had a mean of its own, and a term could act in only some of them."
    else:
        yield "No context was adjusted for."
    if options["covariate"]:
        yield f"The models were adjusted for {', '.join(options['covariate'])}."
    if splits := _splits(result):
        yield f"A term could act in just the carriers or non-carriers of {', '.join(map(feature_title, splits))}."
    if options["group_by"]:
        yield f"Samples with the same {options['group_by']} were kept together."
    if options["rounds"] > 1 and result.attrs["sizes"].get("drug", result.sizes["drug"]) > 1:
        yield f"Over {options['rounds']} rounds, what was found for similar drugs raised a feature's prior."

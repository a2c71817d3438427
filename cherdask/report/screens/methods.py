"""A methods paragraph for each kind of result, which says what that run did."""

from collections.abc import Iterator

import xarray as xr

from cherdask.cher.cohort.selection import conditions
from cherdask.cher.summaries import count_fitted
from cherdask.report.wording import model_name, program
from cherdask.words import counted


def fit_methods(fit: xr.Dataset) -> str:
    options = fit.attrs["parameters"]
    within = " within contexts" if options["context"] else ""
    return (
        f"{' '.join(_cher(fit))} One further fit on all samples gave each candidate its evidence, in bits "
        "beyond its drug's chance level. q-values compare that evidence with the same procedure on "
        f"{counted(options['permutations'], 'permutation')} of the responses{within}, pooled over drugs, and "
        "add the estimated risk that a real effect is credited to the wrong feature. Terms with q ≤ "
        f"{options['fdr']:g} are reported. A term is called context-specific only where its effects on the "
        "two sides of a split differ. Effects and their intervals are descriptive least-squares estimates, "
        "not corrected for selection."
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


def _cher(result: xr.Dataset) -> Iterator[str]:
    options = result.attrs["parameters"]
    yield (
        f"Responses of {counted(result.sizes['sample'], 'sample')} to "
        f"{counted(count_fitted(result), 'drug')} were modelled with {program(result)}, an independent "
        "reconstruction of CHER (Chen, Litvin, Ungar and Pe'er, PLoS ONE 10: e0133850, 2015)."
    )
    if options["where"]:
        yield f"Only samples whose {conditions(options['where'])} were used."
    within = f" within contexts ({', '.join(options['context'])})" if options["context"] else ""
    draw = "half-size subsample" if options["resampling"] == "subsample" else "bootstrap resample"
    yield (
        f"For each drug, sparse linear models were fitted to normal scores of the response{within} by a "
        f"greedy minimum-description-length search, on {counted(options['resamples'], draw)}."
    )
    if options["covariate"]:
        yield f"They were adjusted for {', '.join(options['covariate'])}."
    if tried := [f"each level of {column}" for column in options["context"]] + options["split"]:
        yield f"Terms could act on one side of a split, with enough samples on both: {'; '.join(tried)}."
    else:
        yield "No context was adjusted for. The commonest binary features, if any, were tried as splits."
    if options["group_by"]:
        yield f"Samples with the same {options['group_by']} were kept together."
    if options["rounds"] > 1 and result.sizes["drug"] > 1:
        yield (
            f"Over {options['rounds']} rounds, the frequencies with which similar drugs chose a feature "
            "raised its prior in the next round."
        )

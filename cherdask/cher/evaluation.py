"""`evaluate`: cross-validation of CHER beside the usual models, as one Dask graph."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr
from dask.delayed import Delayed
from sklearn.base import BaseEstimator, clone

from cherdask.cher.cohort.expected import expected_pairs
from cherdask.cher.cohort.resampling import folds as deal_folds
from cherdask.cher.cohort.selection import Cohort, select_cohort
from cherdask.cher.cohort.training import Training
from cherdask.cher.compare.graph import Baselines
from cherdask.cher.compare.scoring import METRICS, score_drugs, score_weights
from cherdask.cher.compare.summary import evaluation_summary
from cherdask.cher.inference.graph import Inference
from cherdask.cher.memory import check_fit_memory
from cherdask.cher.predictor.graph import Predictors
from cherdask.cher.search.graph import Search
from cherdask.cher.search.knowledge import Known
from cherdask.cher.settings import EXTRA_MODELS, MIN_SAMPLES, EvaluateOptions, Settings
from cherdask.errors import InputError
from cherdask.runtime.graph import batch, compute, gather, share, spans, step
from cherdask.schema.fits import EVALUATION
from cherdask.schema.options import check_range, takes

_USUAL_MODELS = ("cher", "context_means", "ridge", "elastic_net", "shrunk_means")
_SCORED_DRUGS = 16  # in a batch


@takes(EvaluateOptions)
def evaluate(
    screen: xr.Dataset, *, regressors: Mapping[str, BaseEstimator] | None = None, **options: Any
) -> xr.Dataset:
    """Score CHER's predictions for held-out samples, beside context means, ridge and an elastic net.

    A sample is held out for all drugs at once, and everything is learnt again inside each fold. `also` takes
    "cher_no_splits", "cher_no_transfer", "cher_terms_only", "multitask_lasso" and "multiple_kernel".
    `regressors` names scikit-learn models of your own, as in `{"forest": RandomForestRegressor()}`; each is fitted to
    each drug, on the standardised features, contexts and covariates. The other options are those of `fit`; `fdr` and
    `permutations` matter only to "cher_terms_only".
    """
    chosen = EvaluateOptions(**options)
    own = _checked_regressors({} if regressors is None else regressors)
    models = [*_USUAL_MODELS, *(model for model in EXTRA_MODELS if model in chosen.also), *own]
    cohort = select_cohort(screen, chosen)
    check_fit_memory(cohort, baselines=True, library_models=bool(own) or "multitask_lasso" in models)
    observed, drugs = cohort.observations, cohort.screen.sizes["drug"]
    check_range("folds", chosen.folds, 2, observed.groups.max() + 1)
    fold = deal_folds(observed.placement.strata, observed.groups, chosen.folds, chosen.seed)
    known = expected_pairs(cohort, chosen.prior)
    parts = [
        part
        for each in range(chosen.folds)
        for part in _fold_predictions(cohort, fold == each, models, own, chosen, known)
    ]
    held_out = step("cher-held-out", _assemble, fold, *parts)
    given = step("cher-score-draws", score_weights, cohort.shared, chosen.seed), fold, held_out
    some_drugs = spans(range(drugs), _SCORED_DRUGS)
    scored = [
        batch("cher-scores", score_drugs, cohort.shared, span, share("cher-response", cohort.response[:, span]), *given)
        for span in some_drugs
    ]
    predicted, scores = compute("Cross-validation", held_out, gather(scored))
    return _labelled(
        cohort,
        models,
        fold,
        predicted,
        scores,
        chosen.plain() | {"regressors": {name: repr(model) for name, model in own.items()}},
    )


def _checked_regressors(regressors: object) -> dict[str, BaseEstimator]:
    example = "as in {'forest': RandomForestRegressor()}"
    if not isinstance(regressors, Mapping):
        raise InputError(f"regressors maps names to scikit-learn regressors, {example}.")
    for name, model in regressors.items():
        if name in (*_USUAL_MODELS, *EXTRA_MODELS):
            raise InputError(f"{name!r} is the name of one of evaluate's own models. Give yours another.")
        if isinstance(model, type) or not all(hasattr(model, method) for method in ("fit", "predict", "get_params")):
            raise InputError(f"The regressor {name!r} must be a scikit-learn model, {example}; it is {model!r}.")
    return {str(name): clone(model) for name, model in regressors.items()}


def _fold_predictions(
    cohort: Cohort,
    held: np.ndarray,
    models: list[str],
    own: dict[str, BaseEstimator],
    chosen: EvaluateOptions,
    known: Known,
) -> list[Delayed]:
    """For each model, a task that gives (drug, held-out sample) predictions."""
    training, settings = Training(cohort, np.flatnonzero(~held)), chosen.settings()
    test = training.others(np.flatnonzero(held))
    predictors, usual = Predictors(training), Baselines(training, test, chosen.seed)

    def inference(settings: Settings = settings, *, splits: bool = True) -> Inference:
        return Inference(Search(training, settings, splits=splits, known=known), chosen.fdr, chosen.permutations)

    def cher(found: Inference) -> Delayed:
        return predictors.predict(predictors.from_average(found.average), test)

    recipes = {
        "cher": lambda: cher(inference()),
        "cher_no_splits": lambda: cher(inference(splits=False)),
        "cher_no_transfer": lambda: cher(inference(replace(settings, rounds=1))),
        "cher_terms_only": lambda: predictors.predict(predictors.from_terms(inference().predictor_terms()), test),
        "context_means": usual.context_means,
        "shrunk_means": usual.shrunk_means,
        "ridge": usual.ridge,
        "elastic_net": usual.elastic_net,
        "multiple_kernel": usual.multiple_kernel,
        "multitask_lasso": usual.multitask_lasso,
    }
    return [usual.regressor(own[model]) if model in own else recipes[model]() for model in models]


def _assemble(fold: np.ndarray, *parts: np.ndarray) -> np.ndarray:
    """(model, sample, drug) predictions."""
    models = len(parts) // (fold.max() + 1)
    predicted = np.empty((models, len(fold), len(parts[0])))
    for number, part in enumerate(parts):
        predicted[number % models, fold == number // models] = part.T
    return predicted


def _labelled(
    cohort: Cohort,
    models: list[str],
    fold: np.ndarray,
    predicted: np.ndarray,
    scores: np.ndarray,
    parameters: dict[str, object],
) -> xr.Dataset:
    scores = scores.transpose(1, 0, 2, 3)
    if not cohort.contexts.covariates:
        # Within a context, its mean varies only with the fold, and such a correlation is an artefact.
        artefacts = METRICS.index("pearson_within") if cohort.contexts.columns else slice(METRICS.index("r2"))
        scores[[models.index("context_means"), models.index("shrunk_means")], :, artefacts] = np.nan
    scored = ~np.isnan(scores[0, :, METRICS.index("r2"), 0])
    if not scored.any():
        raise InputError(
            f"No drug has {MIN_SAMPLES} varying responses in its training folds. Use more samples or folds."
        )
    means = xr.DataArray(scores).mean("dim_1").values
    arrays = cohort.labels() | {
        "status": np.where(scored, "ok", "skipped: too few or constant responses in the training folds"),
        "model": models,
        "metric": METRICS,
        "bound": ["low", "high"],
        "fold": fold,
        "predicted": predicted,
        "score": scores[..., 0],
        "score_interval": _interval(scores),
        "mean_score": means[..., 0],
        "mean_score_interval": _interval(means),
        "lead_interval": _interval(means[0] - means),
        "drug_lead_interval": _interval(scores[0] - scores),
    }
    result = EVALUATION.build(arrays, **cohort.provenance(parameters))
    return result.assign_attrs(summary=evaluation_summary(result))


def _interval(resampled: np.ndarray) -> np.ndarray:
    """Percentiles over the last axis, leaving out resamples in which a score is undefined."""
    ordered = np.sort(resampled[..., 1:], axis=-1)
    last = np.maximum((~np.isnan(ordered)).sum(axis=-1, keepdims=True) - 1, 0)
    return np.take_along_axis(ordered, np.rint(last * [0.025, 0.975]).astype(int), axis=-1)

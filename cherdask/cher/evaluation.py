"""`evaluate`: cross-validation of CHER beside the usual models, as one Dask graph."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np
import xarray as xr
from dask.delayed import Delayed

from cherdask.cher import baselines
from cherdask.cher.graph import Training
from cherdask.cher.inputs import Cohort, Where, select_cohort
from cherdask.cher.labels import as_list
from cherdask.cher.predictor import apply_predictor
from cherdask.cher.reporting import report_terms
from cherdask.cher.resampling import folds as deal_folds
from cherdask.cher.scoring import METRICS, score_drugs, score_weights
from cherdask.cher.settings import (
    EXTRA_MODELS,
    FDR,
    FOLDS,
    MIN_SAMPLES,
    Settings,
    check_error_control,
    check_range,
    permutation_count,
)
from cherdask.cher.summaries import evaluation_summary
from cherdask.errors import InputError
from cherdask.runtime.graph import batch, compute, gather, share, spans, step
from cherdask.runtime.tasks import Arrays
from cherdask.schema.fits import EVALUATION

_USUAL_MODELS = ("cher", "context_means", "ridge", "elastic_net", "shrunk_means")
_SCORED_DRUGS = 16  # in a batch
_CELLS_PER_BATCH = 4e6  # of the feature matrix, summed over the drugs that a library model fits in one batch


def evaluate(
    screen: xr.Dataset,
    *,
    folds: int = FOLDS,
    also: str | Sequence[str] = (),
    context: str | Sequence[str] = (),
    split: str | Sequence[str] = (),
    covariate: str | Sequence[str] = (),
    drug: str | Sequence[str] = (),
    where: Where | None = None,
    group_by: str | None = None,
    fdr: float = FDR,
    permutations: int | None = None,
    resamples: int = Settings.resamples,
    resampling: str = Settings.resampling,
    rounds: int = Settings.rounds,
    cost: float = Settings.cost,
    seed: int = Settings.seed,
) -> xr.Dataset:
    """Score CHER's predictions for held-out samples, beside context means, ridge and an elastic net.

    A sample is held out for all drugs at once, and everything is learnt again inside each fold.

    Parameters
    ----------
    folds : how many parts the samples are dealt into, within contexts.
    also : further models: "cher_no_splits", "cher_no_transfer", "cher_terms_only" and "multitask_lasso".

    The other options are those of `fit`. `fdr` and `permutations` matter only to "cher_terms_only".
    """
    settings = Settings(resamples, resampling, rounds, cost, seed)
    asked = set(as_list(also))
    if unknown := asked - set(EXTRA_MODELS):
        raise InputError(f"--also takes {', '.join(EXTRA_MODELS)}; not {min(unknown)!r}.")
    models = [*_USUAL_MODELS, *(model for model in EXTRA_MODELS if model in asked)]
    check_error_control(fdr, permutations)
    cohort = select_cohort(
        screen, context=context, split=split, covariate=covariate, drug=drug, where=where, group_by=group_by
    )
    inputs, drugs = cohort.arrays, cohort.screen.sizes["drug"]
    permutations = permutation_count(permutations, fdr, drugs)
    check_range("folds", folds, 2, inputs["groups"].max() + 1)
    fold = deal_folds(inputs["strata"], inputs["groups"], folds, seed)
    shared = share("cher-screen", inputs)
    parts = [
        part
        for each in range(folds)
        for part in _fold_predictions(shared, inputs, fold == each, models, settings, fdr, permutations)
    ]
    held_out = step("cher-held-out", _assemble, fold, *parts)
    draws = step("cher-score-draws", score_weights, shared, seed)
    some_drugs = spans(range(drugs), _SCORED_DRUGS)
    scored = [batch("cher-scores", score_drugs, shared, span, draws, held_out) for span in some_drugs]
    predicted, scores = compute("Cross-validation", held_out, gather(scored))
    parameters = asdict(settings) | {"folds": folds, "fdr": fdr, "permutations": permutations}
    return _labelled(cohort, models, fold, predicted["predicted"], scores["scores"], parameters)


def _fold_predictions(
    shared: Delayed,
    inputs: Arrays,
    held: np.ndarray,
    models: list[str],
    settings: Settings,
    fdr: float,
    permutations: int,
) -> list[Delayed]:
    """For each model, a task that gives (drug, held-out sample) predictions."""
    train, test = np.flatnonzero(~held), np.flatnonzero(held)
    training = Training(shared, inputs, train, settings)
    standard = step("standardise", baselines.standardise, training.prepared, shared, training.samples, test)
    size = max(1, int(_CELLS_PER_BATCH / training.cells))

    def cher(variant: Training) -> Delayed:
        return batch("cher-predict", _predict, shared, test, variant.predictor(variant.rounds()))

    def terms_only() -> Delayed:
        real = training.rounds()
        terms = report_terms(training, real, fdr, permutations)
        return batch("cher-predict", _predict, shared, test, training.predictor(real), terms)

    recipes = {
        "cher": lambda: cher(training),
        "context_means": lambda: training.over_drugs(
            "context-means", baselines.context_means, training.drugs, shared, test
        ),
        "shrunk_means": lambda: training.over_drugs(
            "shrunk-means", baselines.shrunk_means, _SCORED_DRUGS, shared, test
        ),
        "ridge": lambda: training.over_drugs(
            "ridge", baselines.ridge, 8 * size, step("rotate", baselines.rotate, standard)
        ),
        "elastic_net": lambda: training.over_drugs("elastic-net", baselines.elastic_net, size, standard, settings.seed),
        "cher_no_splits": lambda: cher(Training(shared, inputs, train, settings, splits=False)),
        "cher_no_transfer": lambda: cher(Training(shared, inputs, train, replace(settings, rounds=1))),
        "cher_terms_only": terms_only,
        "multitask_lasso": lambda: batch(
            "multitask-lasso", baselines.multitask_lasso, training.prepared, standard, settings.seed
        ),
    }
    return [recipes[model]() for model in models]


def _predict(inputs: Arrays, test: np.ndarray, model: Arrays, terms: Arrays | None = None) -> Arrays:
    held = {name: inputs[name][test] for name in ("rows", "strata", "covariates")}
    held |= {"features": inputs["features"], "sides": inputs["sides"][:, test]}
    return {"predicted": apply_predictor(model | (terms or {}), held, terms_only=terms is not None).T}


def _assemble(fold: np.ndarray, *parts: Arrays) -> Arrays:
    models = len(parts) // (fold.max() + 1)
    predicted = np.empty((models, len(fold), len(parts[0]["predicted"])))
    for number, part in enumerate(parts):
        predicted[number % models, fold == number // models] = part["predicted"].T
    return {"predicted": predicted, "fold": fold}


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
    }
    result = EVALUATION.build(arrays, **cohort.provenance(parameters))
    return result.assign_attrs(summary=evaluation_summary(result))


def _interval(resampled: np.ndarray) -> np.ndarray:
    """Percentiles over the last axis, leaving out resamples in which a score is undefined."""
    ordered = np.sort(resampled[..., 1:], axis=-1)
    last = np.maximum((~np.isnan(ordered)).sum(axis=-1, keepdims=True) - 1, 0)
    return np.take_along_axis(ordered, np.rint(last * [0.025, 0.975]).astype(int), axis=-1)

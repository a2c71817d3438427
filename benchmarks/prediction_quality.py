"""How well `predict` does: on the same platform, on another, and where the features are noise.

python benchmarks/prediction_quality.py [SHARED] [--only PART]
"""

import time
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from common import chosen_parts, real_screen, show, with_expression
from sklearn.linear_model import ElasticNetCV, RidgeCV
from sklearn.model_selection import PredefinedSplit

import cherdask
from cherdask.cher.cohort.resampling import folds
from cherdask.cher.cohort.selection import select_cohort
from cherdask.cher.cohort.training import Training
from cherdask.cher.compare import baselines, elastic_net, inputs, ridge
from cherdask.cher.settings import CohortOptions
from cherdask.runtime.graph import compute
from cherdask.schema.inputs import SCREEN, labels_of

FOLDS = 5
GDSC_NAMES = {
    "lung": "lung_NSCLC",
    "central_nervous_system": "nervous_system",
    "autonomic_ganglia": "neuroblastoma",
    **dict.fromkeys(["ovary", "endometrium", "urinary_tract", "prostate"], "urogenital_system"),
    **dict.fromkeys(["liver", "stomach"], "digestive_system"),
    **dict.fromkeys(["oesophagus", "upper_aerodigestive_tract"], "aero_dig_tract"),
}


def scores(observed: np.ndarray, predicted: np.ndarray, *interval: np.ndarray) -> dict[str, float]:
    truth, guess = (
        pd.DataFrame(np.where(np.isnan(observed + predicted), np.nan, each)) for each in (observed, predicted)
    )
    found = {
        "correlation": truth.corrwith(guess).mean(),
        "R²": (1 - ((truth - guess) ** 2).mean() / truth.var(ddof=0)).mean(),
    }
    if interval:
        found["coverage"] = ((interval[0] <= observed) & (observed <= interval[1]))[truth.notna()].mean()
    return found


def ends(prediction: xr.Dataset) -> np.ndarray:
    return np.array([prediction[name].values for name in ("predicted", "low", "high")])


def same_platform(shared: Path) -> None:
    screens = {
        "GDSC, every twelfth drug": real_screen(shared, "gdsc").isel(drug=slice(6, None, 12)),
        "CCLE": with_expression(real_screen(shared, "ccle")),
        "BeatAML, every sixth drug": real_screen(shared, "beataml").isel(drug=slice(None, None, 6)),
    }
    rows = []
    for name, screen in screens.items():
        cohort = select_cohort(screen, CohortOptions())
        screen, seen = cohort.screen.isel(sample=cohort.observations.rows), cohort.observations
        fold = folds(seen.placement.strata, seen.groups, FOLDS, seed=0)  # as `evaluate` deals them
        found = np.empty((3, *screen["response"].shape))
        for each in range(FOLDS):
            fit = cherdask.fit(screen.isel(sample=fold != each), permutations=10)
            found[:, fold == each] = ends(cherdask.predict(fit, screen.isel(sample=fold == each)))
        rows.append({"screen": name, **scores(screen["response"].values, *found)})
    show("Held-out samples of the same screen", pd.DataFrame(rows))


def other_platform(shared: Path, drugs: slice = slice(None, None, 6)) -> None:
    """Trained on GDSC's arrays without CCLE's lines; predicted from CCLE's RNA-seq; scored on GDSC's responses."""
    gdsc, ccle = with_expression(real_screen(shared, "gdsc")).isel(drug=drugs), real_screen(shared, "ccle")
    new = ccle.isel(feature=ccle["layer"].values == "expression_rnaseq")
    layer = np.full(new.sizes["feature"], "expression", object)
    new = with_expression(
        new.assign_coords(layer=("feature", layer), feature=labels_of(layer, new["feature_name"].values))
    )
    ids = pd.Series(gdsc["sample"].values, gdsc["depmap_id"].values).drop("", errors="ignore")
    lines = ids[~ids.index.duplicated()].reindex(new["depmap_id"].values)
    train, tested = gdsc.drop_sel(sample=lines.dropna().values), lines.notna().values
    observed = gdsc["response"].sel(sample=lines.dropna().values).values
    names = {label: GDSC_NAMES[label] for label in new["tissue"].values if label in GDSC_NAMES}
    rows = []
    for name, relabel in [("CHER", None), ("CHER, relabelled", names)]:
        fit = cherdask.fit(train, for_screen=new, relabel=relabel, context="tissue", permutations=10)
        rows.append({"model": name, **scores(observed, *ends(cherdask.predict(fit, new))[:, tested])})
    genes = np.intersect1d(gdsc["feature"], new["feature"])
    x, z = (pd.DataFrame(each["features"].sel(feature=genes).values.astype(float)) for each in (train, new))
    x, z = (((each - each.mean()) / each.std()).fillna(0).to_numpy() for each in (x, z))
    by_ridge = [
        RidgeCV(np.logspace(0, 6, 25)).fit(x[~np.isnan(y)], y[~np.isnan(y)]).predict(z[tested])
        for y in train["response"].values.T
    ]
    rows.append({"model": "ridge, standardised in each screen", **scores(observed, np.transpose(by_ridge))})
    show(f"{tested.sum()} lines on another platform, {len(genes)} genes", pd.DataFrame(rows))


def noise_screen(random: np.random.Generator, samples: int, features: int, apart: float) -> xr.Dataset:
    tissue = np.arange(samples) % 3
    arrays = {
        "sample": [f"s{row:04d}" for row in range(samples)],
        "drug": ["drug"],
        "response": (apart * (tissue == 0) + random.normal(size=samples))[:, None],
        "layer": ["x"] * features,
        "feature_name": [f"g{column:04d}" for column in range(features)],
        "features": random.normal(size=(samples, features)),
        "annotation": ["tissue"],
        "annotations": tissue.astype(str)[:, None],
    }
    return SCREEN.build(arrays)


def noise(_shared: Path) -> None:
    """One drug on 120 samples of three tissues, ten times."""
    rows = []
    for features, apart in [(features, apart) for features in (30, 100, 1000) for apart in (0, 3)]:
        for seed in range(10):
            screen = noise_screen(np.random.default_rng(seed), 720, features, apart)
            train, new = screen.isel(sample=slice(120)), screen.isel(sample=slice(120, None))
            found = ends(cherdask.predict(cherdask.fit(train, context="tissue", permutations=10), new))
            means = train["response"].groupby("tissue").mean().sel(tissue=new["tissue"].values).values
            ours, theirs = scores(new["response"].values, *found), scores(new["response"].values, means)
            row = {"R²": ours["R²"], "means' R²": theirs["R²"], "coverage": ours["coverage"]}
            rows.append({"features": features, "tissue apart": apart, **row})
    show("Noise for features", pd.DataFrame(rows).groupby(["features", "tissue apart"], as_index=False).mean())


def baseline_speed(shared: Path) -> None:
    """`evaluate`'s ridge and elastic net beside scikit-learn's own, on one fold of GDSC."""
    cohort = select_cohort(real_screen(shared, "gdsc"), CohortOptions(context="tissue"))
    held = np.arange(len(cohort)) % FOLDS == 0
    training = Training(cohort, np.flatnonzero(~held))
    responses, train, test = compute(
        "", training.joined_responses, training.samples, training.others(np.flatnonzero(held))
    )
    parts = [inputs.feature_part(block, train, test, held=True) for block in cohort.features.blocks]
    parts.append(inputs.baseline_part(training.features, train, test))
    x, rotated = inputs.whole_matrices(parts, train), ridge.factored(sum(ridge.products(each, train) for each in parts))
    columns, known, y = x.train.shape[1], ~np.isnan(responses.values), responses.values
    inner = np.arange(len(train)) % FOLDS
    baselines.elastic_net(range(1), responses, train, test, parts, 0)  # It compiles.

    def library_net(drug: int) -> None:
        options = {"alphas": elastic_net.PENALTIES, "eps": elastic_net.LEAST_PENALTY}
        model = ElasticNetCV(cv=PredefinedSplit(inner[known[drug]]), **options)
        model.fit(x.train[known[drug]], y[drug, known[drug]] / np.nanstd(y[drug]))

    def library_ridge(drug: int) -> None:
        RidgeCV(np.logspace(-4, 2.5, 27) * columns).fit(rotated.train[known[drug]], y[drug, known[drug]])

    work = {
        "ridge": (132, lambda: ridge.ridge(range(132), responses, rotated, columns, True)),
        "RidgeCV, on rotated features": (22, lambda: [library_ridge(drug) for drug in range(0, 132, 6)]),
        "elastic net": (30, lambda: baselines.elastic_net(range(30), responses, train, test, parts, 0)),
        "ElasticNetCV": (6, lambda: [library_net(drug) for drug in range(0, 30, 5)]),
    }
    seconds = {}
    for name, (drugs, run) in work.items():
        start = time.process_time()
        run()
        seconds[name] = (time.process_time() - start) / drugs
    show("CPU seconds for a drug", seconds)


if __name__ == "__main__":
    every = {"same": same_platform, "other": other_platform, "noise": noise, "baselines": baseline_speed}
    folder, parts = chosen_parts(__doc__, every)
    for part in parts.values():
        part(folder)

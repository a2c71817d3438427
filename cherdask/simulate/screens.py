"""Drug screens with planted biomarkers, and how many of them a fit found."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.schema.inputs import SCREEN, annotations

TISSUES = ("breast", "colon", "lung", "skin")


@dataclass(frozen=True)
class Recovery:
    """Reported terms against planted ones. A term is true only if it names the planted feature itself."""

    planted: int
    reported: int
    true: int
    right_context: int


def simulate_features(*, samples: int = 300, genes: int = 600, mutations: int = 40, seed: int = 0) -> xr.Dataset:
    """A screen without responses: genes in co-expressed modules that differ by tissue, and mutations."""
    random = np.random.default_rng(seed)
    tissue = np.arange(samples) % len(TISSUES)
    modules = random.normal(size=(samples, genes // 20 + 1))[:, np.arange(genes) // 20]
    expression = 6 + random.normal(size=(samples, genes)) + modules * random.uniform(0, 1, genes)
    expression += random.normal(size=(len(TISSUES), genes))[tissue]
    mutated = random.random((samples, mutations)) < random.uniform(0.03, 0.35, mutations)
    return SCREEN.build(
        {
            "sample": [f"line{number:05d}" for number in range(samples)],
            "drug": [],
            "annotation": ["tissue"],
            "layer": ["expression"] * genes + ["mutation"] * mutations,
            "feature_name": [f"GENE{number:05d}" for number in [*range(genes), *range(mutations)]],
            "response": np.empty((samples, 0)),
            "features": np.hstack([expression, mutated]),
            "annotations": np.array(TISSUES)[tissue, None],
        },
        record=["The features were simulated."],
        high_means="",
    )


def plant_responses(
    screen: xr.Dataset,
    *,
    families: int = 4,
    family_size: int = 4,
    shared_terms: int = 2,
    sided_terms: int = 1,
    strength: float = 0.3,
    shared_noise: float = 0.3,
    same_markers: bool = True,
    missing: float = 0.05,
    context: str = "tissue",
    seed: int = 0,
) -> tuple[xr.Dataset, pd.DataFrame]:
    """The screen with simulated responses, and the truth as `drug, layer, feature, context, coefficient`.

    The drugs of a family share a part of their noise, and with `same_markers` their markers too. `strength` is
    about a term's standard deviation over all samples, where the noise has 1. A drug's one-sided terms act in
    one of the three largest contexts.
    """
    random = np.random.default_rng(seed)
    levels = annotations(screen)[context].to_numpy()
    names, code, sizes = np.unique(levels, return_inverse=True, return_counts=True)
    values = pd.DataFrame(screen["features"].values)
    centred = (values - values.groupby(code).transform("mean")).fillna(0).to_numpy()
    usable = np.flatnonzero((values != values.median()).mean().to_numpy() > 0.1)
    responses, truth = {}, []
    for family in range(families):
        common = random.normal(size=len(levels))
        for member in range(family_size):
            if member == 0 or not same_markers:
                side = random.choice(np.argsort(-sizes, kind="stable")[:3])
                markers = random.choice(usable, shared_terms + sided_terms, replace=False)
                signs = random.choice([-1, 1], len(markers))
            drug = f"drug{family + 1:02d}-{member + 1}"
            response = np.sqrt(shared_noise) * common + np.sqrt(1 - shared_noise) * random.normal(size=len(levels))
            response += random.normal(0, 0.5, len(names))[code]
            for number, (marker, sign) in enumerate(zip(markers, signs, strict=True)):
                sided = number >= shared_terms
                column = centred[:, marker] * ((code == side) if sided else 1)
                if column.std() > 0:
                    coefficient = sign * strength * random.uniform(0.7, 1.3) / column.std()
                    response += coefficient * column
                    label = screen["layer"].values[marker], screen["feature_name"].values[marker]
                    truth.append((drug, *label, f"{context}={names[side]}" if sided else "all", coefficient))
            responses[drug] = np.where(random.random(len(levels)) < missing, np.nan, response)
    table = annotations(screen)
    arrays: dict[str, object] = {name: screen[name].data for name in ("sample", "layer", "feature_name", "features")}
    arrays |= {"annotation": table.columns, "annotations": table}
    arrays |= {"drug": list(responses), "response": np.column_stack(list(responses.values()))}
    record = [*screen.attrs.get("record", []), "The responses were simulated, with planted biomarkers."]
    planted = SCREEN.build(arrays, record=record, high_means="sensitive")
    return planted, pd.DataFrame(truth, columns=["drug", "layer", "feature", "context", "coefficient"])


def recovery(terms: pd.DataFrame, truth: pd.DataFrame) -> Recovery:
    """Compare the rows of terms.csv with the planted truth."""
    both = truth.merge(terms, on=["drug", "layer", "feature"], suffixes=("_planted", ""))
    return Recovery(len(truth), len(terms), len(both), int((both["context"] == both["context_planted"]).sum()))

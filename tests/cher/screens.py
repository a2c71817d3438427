"""Small screens for CHER's tests."""

import numpy as np
import pandas as pd

from cherdask.schema.inputs import SCREEN
from cherdask.simulate.screens import plant_responses, simulate_features


def planted(seed=0, samples=160, genes=90, **options):
    features = simulate_features(samples=samples, genes=genes, mutations=10, seed=seed)
    return plant_responses(features, **({"families": 2, "family_size": 3, "strength": 0.5} | options), seed=seed)


def screen_of(response, features, annotations=None, high_means=""):
    """From dicts of columns. All features are in the layer "x"."""
    response, features = pd.DataFrame(response), pd.DataFrame(features)
    annotations = pd.DataFrame(annotations, index=features.index).astype(str)
    arrays = {
        "sample": [f"s{row:04d}" for row in features.index],
        "drug": response.columns,
        "response": response.reindex(features.index),
        "layer": ["x"] * features.shape[1],
        "feature_name": features.columns,
        "features": features,
        "annotation": annotations.columns,
        "annotations": annotations,
    }
    return SCREEN.build(arrays, record=[], high_means=high_means)


def noise_features(random, samples, count=40):
    return {f"g{number:03d}": random.normal(size=samples) for number in range(count)}


def with_values(screen, **arrays):
    return screen.assign(
        {name: screen.variables[name].copy(data=np.asarray(values)) for name, values in arrays.items()}
    )

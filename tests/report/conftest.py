from functools import cache

import numpy as np
import pandas as pd
import pytest

import cherdask
from cherdask.channels import CHANNELS
from cherdask.simulate.catalogs import simulate_catalog
from cherdask.simulate.screens import plant_responses, simulate_features

DRUGS = ["<script>window.ran=1</script>", "=1+1", r"$\frac$ & <!--", "__proto__", "drug 10", "drug 9"]


def _screen(strength):
    features = simulate_features(samples=160, genes=40, mutations=20)
    names = [f"<img src=x>${name}^$" for name in features["feature_name"].values]
    features["feature_name"].values[:] = names
    screen, _ = plant_responses(features, families=2, family_size=3, strength=strength, seed=1)
    screen["response"].values[10:, -1] = np.nan
    return screen.assign_coords(drug=np.array(DRUGS, object))


def _spectra(channels):
    random = np.random.default_rng(0)
    means = random.lognormal(4, 1, (3, 8))[np.arange(len(channels)) % 3]
    counts = pd.DataFrame(random.poisson(means), channels, [f"<b>${number}^$" for number in range(8)])
    return cherdask.signatures(counts, clusters=3, tries=3, runs=4)


def _signatures():
    catalog, _ = simulate_catalog(clusters=3, groups=8, samples_per_group=3)
    other, _ = simulate_catalog(clusters=3, groups=5, samples_per_group=2, seed=1)
    return cherdask.signatures(
        catalog, tries=5, runs=20, compare=other, validate=other, stability=True, scan=True, nmf=True
    )


_QUICK = {"resamples": 8, "permutations": 10}
MAKERS = {
    "fit": lambda: cherdask.fit(_screen(0.8), context="tissue", rounds=3, **_QUICK),
    "nothing reliable": lambda: cherdask.fit(_screen(0), context="tissue", rounds=1, **_QUICK),
    "one drug, no splits": lambda: cherdask.fit(_screen(0.8).isel(feature=slice(40)), drug="=1+1", **_QUICK),
    "evaluation": lambda: cherdask.evaluate(_screen(0.8), context="tissue", folds=2, **_QUICK),
    "evaluation without contexts": lambda: cherdask.evaluate(_screen(0.8), drug="=1+1", folds=2, **_QUICK),
    "signatures": _signatures,
    **{name: lambda name=name: _spectra(list(CHANNELS[name])) for name in CHANNELS if name != "SBS96"},
    "unlabelled": lambda: _spectra([f"<i>${number}^$" for number in range(20)]),
}


@pytest.fixture(scope="session")
def results():
    """Small results by name, each made once. Their drugs, features and groups have awkward names."""
    return cache(lambda name: MAKERS[name]())


@pytest.fixture(params=MAKERS)
def any_result(request, results):
    return results(request.param)

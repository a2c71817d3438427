"""How long the reports of very large results take to write, to open in Chromium, and to answer.

The results are small ones, copied under new names. Each time stands beside that of the small result's report.
"""

import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from common import chosen_parts, seconds_of, show
from playwright.sync_api import sync_playwright

import cherdask
from cherdask.schema.core import Schema
from cherdask.schema.exposures import EXPOSURES
from cherdask.schema.fits import EVALUATION, FIT
from cherdask.simulate.catalogs import simulate_tumours
from cherdask.simulate.screens import plant_responses, simulate_features

RESPONSES, SAMPLES, TUMOURS = 18_000, 1000, 20_000
_QUICK = {"context": "tissue", "resamples": 10}


def copied(result: xr.Dataset, schema: Schema, dim: str, size: int) -> xr.Dataset:
    """With `dim`, and every list that names its labels, repeated to about that size."""
    times = size // result.sizes[dim]
    result = result.drop_dims("other_drug", errors="ignore")
    named = [name for name, variable in schema.variables.items() if variable.labels_of == dim and name in result]
    for name in [dim, *named]:
        (along,), length = result[name].dims, result[name].size
        result = result.isel({along: np.tile(np.arange(length), times)})
        result[name] = (
            along,
            result[name].values + np.repeat([f".{copy}" for copy in range(times)], length).astype(object),
        )
    sizes = {name: result.sizes.get(name, 0) for name in result.attrs["sizes"]}
    return result.assign_attrs(sizes=sizes)


def measured(result: xr.Dataset, key: str, dim: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path = Path(folder, "report.html")
        figures = {"items": result.sizes[dim], "write (s)": seconds_of(lambda: cherdask.write_report(result, path))}
        figures["size (MB)"] = path.stat().st_size / 1e6
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page = browser.new_page(offline=True)
        page.set_default_timeout(120_000)
        steps: dict[str, Callable[[], object]] = {
            "open (s)": lambda: page.goto(path.as_uri()),
            "all figures (s)": lambda: None,
            "choose (s)": lambda: page.get_by_label(f"Choose a {key}").fill(name) or page.keyboard.press("Enter"),
            "search (s)": lambda: page.get_by_role("searchbox").last.fill(name),
        }
        name = result[dim].values[-2]
        for label, step in steps.items():
            start = time.perf_counter()
            step()
            if label != "open (s)":
                page.wait_for_function("() => document.querySelector('main').ariaBusy === 'false'")
            figures[label] = time.perf_counter() - start
        return figures


def compared(small: xr.Dataset, schema: Schema, key: str, dim: str, size: int) -> pd.DataFrame:
    return pd.DataFrame([measured(result, key, dim) for result in (small, copied(small, schema, dim, size))])


def screen() -> xr.Dataset:
    return plant_responses(simulate_features(samples=SAMPLES, genes=100), families=2, family_size=3)[0]


def fit() -> pd.DataFrame:
    return compared(cherdask.fit(screen(), **_QUICK), FIT, "drug", "drug", RESPONSES)


def evaluation() -> pd.DataFrame:
    return compared(cherdask.evaluate(screen(), folds=2, **_QUICK), EVALUATION, "drug", "drug", RESPONSES)


def exposures() -> pd.DataFrame:
    tumours = simulate_tumours(20, groups=10, samples_per_group=10)
    return compared(cherdask.assign(tumours.catalog, tumours.signatures), EXPOSURES, "tumour", "sample", TUMOURS)


if __name__ == "__main__":
    _, parts = chosen_parts(__doc__, {"fit": fit, "evaluation": evaluation, "exposures": exposures})
    for title, part in parts.items():
        show(title, part())

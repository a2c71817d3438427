import shutil
from functools import cache
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

import cherdask
from cherdask.channels import CHANNELS
from cherdask.simulate.catalogs import simulate_catalog, simulate_tumours
from cherdask.simulate.screens import plant_responses, simulate_features

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--js-flags=--no-turbofan --min-semi-space-size=64",  # A page is left before optimising it would pay.
]
PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}
CLASSES = np.array(["<u>first", "=second"], object)
DRUGS = ["<script>window.ran=1</script>", "=1+1", r"$\frac$ & <!--", "__proto__", "drug 10", "Trametinib 9"]


def _screen(strength):
    features = simulate_features(samples=160, genes=40, mutations=20)
    names = [f"<img src=x>${name}^$" for name in features["feature_name"].values]
    features["feature_name"].values[:] = names
    screen, _ = plant_responses(features, families=2, family_size=3, strength=strength, seed=1)
    screen["response"].values[10:, -1] = np.nan
    return screen.assign_coords(drug=np.array(DRUGS, object), drug_class=("drug", np.repeat(CLASSES, 3)))


def _spectra(channels):
    random = np.random.default_rng(0)
    means = random.lognormal(4, 1, (3, 8))[np.arange(len(channels)) % 3]
    counts = pd.DataFrame(random.poisson(means), channels, [f"<b>${number}^$" for number in range(8)])
    return cherdask.signatures(counts, clusters=3, tries=3, runs=4)


def _signatures():
    catalog, labels = simulate_catalog(clusters=3, groups=8, samples_per_group=3)
    known = catalog["counts"].to_pandas().iloc[:, :2].mul(labels == 0, axis=0)
    other, _ = simulate_catalog(clusters=3, groups=5, samples_per_group=2, seed=1)
    return cherdask.signatures(
        catalog, tries=5, runs=20, compare=known, validate=other, stability=True, scan=True, nmf=True
    )


def _tumours():
    """One has no mutations, and one is unlike any signature."""
    tumours = simulate_tumours(4, groups=2, samples_per_group=10, mutations=2000)
    counts = tumours.catalog["counts"].to_pandas().rename(columns=lambda name: name.replace("S0", "<b>$S^$"))
    counts.iloc[:, 0] = 0
    counts.iloc[:, 1] = 500 * (np.arange(96) % 12 == 0)
    return counts, tumours.signatures.rename(columns={"SIM2": "=<i>2"})


def _one_tumour():
    counts, signatures = _tumours()
    return cherdask.assign(counts.iloc[:, [5]], signatures)


_QUICK = {"resamples": 8, "permutations": 10}
_PLAIN = {"context": "none"}
MAKERS = {
    "fit": lambda: cherdask.fit(_screen(0.8), context="tissue", rounds=3, **_QUICK),
    "nothing reliable": lambda: cherdask.fit(_screen(0), context="tissue", rounds=1, **_QUICK),
    "one drug, no splits": lambda: cherdask.fit(_screen(0.8).isel(feature=slice(40)), drug="=1+1", **_QUICK, **_PLAIN),
    "evaluation": lambda: cherdask.evaluate(_screen(0.8), context="tissue", folds=2, **_QUICK),
    "evaluation without contexts": lambda: cherdask.evaluate(_screen(0.8), drug="=1+1", folds=2, **_QUICK, **_PLAIN),
    "replication": lambda: cherdask.replicate(_made("fit"), _screen(0.8).isel(drug=slice(1, None))),
    "exposures": lambda: cherdask.assign(*_tumours()),
    "extraction": lambda: cherdask.extract(_tumours()[0], restarts=5, compare=_tumours()[1].iloc[:, 1:]),
    "one tumour": _one_tumour,
    "signatures": _signatures,
    "ID83": lambda: _spectra(list(CHANNELS["ID83"])),
    "unlabelled": lambda: _spectra([f"<i>${number}^$" for number in range(20)]),
}


@cache
def _made(name):
    return MAKERS[name]()


@pytest.fixture(scope="session")
def results():
    """Small results by name, each made once. Their drugs, features and groups have awkward names."""
    return _made


@pytest.fixture(params=MAKERS)
def any_result(request, results):
    return results(request.param)


@pytest.fixture(scope="module")
def tabs(require):
    """A desktop's tab and a phone's, offline, with all that they say or ask for. A tab compiles Plotly only once."""
    require(shutil.which("chromium") and find_spec("playwright"), "needs Playwright, and chromium on PATH")
    from playwright.sync_api import sync_playwright

    @cache
    def tab(phone):
        page = chromium.new_page(offline=True, **(PHONE if phone else {}))
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", lambda error: events.append(error.stack))
        page.on("request", lambda sent: asked(sent) and events.append(sent.url))
        return page

    def asked(sent):
        return not (
            sent.url.startswith(("data:", "blob:")) or (sent.is_navigation_request() and sent.url[:5] == "file:")
        )

    with sync_playwright() as playwright:
        chromium, events = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS), []
        yield tab, events
        chromium.close()


@pytest.fixture
def opened(tabs, tmp_path):
    """Open a result's report. Afterwards, the page must have said nothing and asked for nothing."""
    tab, events = tabs

    def open_report(result, address="", *, phone=False):
        cherdask.write_report(result, path := tmp_path / "report.html")
        (page := tab(phone)).goto(path.as_uri() + address)
        page.wait_for_function("() => document.querySelector('main').ariaBusy === 'false'", polling=50)
        return page

    events.clear()
    yield open_report
    assert events == []

"""Context-sensitive drug biomarkers (CHER) and mutational signatures (*K-means) on Dask."""

from importlib import import_module
from typing import Any

from cherdask.errors import InputError
from cherdask.version import __version__

# Loaded on first use, so that `cherdask --help` does not wait for NumPy, numba and Dask.
_HOMES = {
    "import_screen": "cherdask.io.screens.importing",
    "read_catalog": "cherdask.io.catalog",
    "catalog": "cherdask.io.variants.counting",
    "load": "cherdask.io.store",
    "save": "cherdask.io.store",
    "tables": "cherdask.io.results",
    "fit": "cherdask.cher.fitting",
    "predict": "cherdask.cher.prediction",
    "evaluate": "cherdask.cher.evaluation",
    "CHERRegressor": "cherdask.cher.estimator",
    "signatures": "cherdask.starkmeans.analysis",
    "StarKMeans": "cherdask.starkmeans.estimator",
    "checkpoints": "cherdask.runtime.checkpoints",
    "write_report": "cherdask.report.page",
    "demo": "cherdask.demonstration",
}

__all__ = ["InputError", "__version__"]
__all__ += list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in ("plot", "simulate"):
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)

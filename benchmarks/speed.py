"""The tables of docs/speed.md. Leave the machine otherwise idle.

env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE python benchmarks/speed.py [../shared] [--only cher] ...
"""

import tempfile
from pathlib import Path

import catalog_speed
import cher_speed
import import_speed
import kernel_speed
import kmeans_speed
import pandas as pd
import scaling
from common import arguments, show


def as_table(figures: dict) -> pd.DataFrame:
    return pd.DataFrame({"figure": figures.keys(), "value": [f"{value:.4g}" for value in figures.values()]})


if __name__ == "__main__":
    parts = {
        "small": cher_speed.small_jobs,
        "cher": cher_speed.against_glmnet,
        "peers": cher_speed.python_peers,
        "kmeans": lambda shared, _: kmeans_speed.measure(shared),
        "workers": cher_speed.workers,
        "growth": cher_speed.growth,
        "others": cher_speed.other_jobs,
        "import": lambda *_: import_speed.measure(),
        "catalog": lambda *_: catalog_speed.measure(),
        "kernels": lambda shared, _: kernel_speed.measure(shared),
        "scaling": lambda shared, _: scaling.measure(shared),
    }
    chosen = arguments(__doc__, list(parts))
    with tempfile.TemporaryDirectory() as folder:
        for name in chosen.only:
            figures = parts[name](chosen.shared, Path(folder))
            show(name, figures if isinstance(figures, pd.DataFrame) else as_table(figures))

"""Context-sensitive drug biomarkers (CHER) and mutational signatures on Dask."""

import lazy_loader

# The public names are in __init__.pyi. They load on first use, so that `cherdask --help` does not wait for NumPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

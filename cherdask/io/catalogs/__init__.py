"""Catalogues of mutation counts, and tables of reference signatures, from files and frames."""

from cherdask.io.catalogs.reading import as_catalog, read_catalog, write_catalog

__all__ = ["as_catalog", "read_catalog", "write_catalog"]

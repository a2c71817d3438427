from cherdask.io.catalogs import read_catalog, write_catalog  # noqa: F401

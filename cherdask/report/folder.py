"""All that a command leaves in its folder: the store, the report and the tables."""

from concurrent.futures import ThreadPoolExecutor

import xarray as xr
from dask.system import CPU_COUNT

from cherdask.io.folder import REPORT
from cherdask.io.results import write_tables
from cherdask.io.store import RESULT, save
from cherdask.report.page import write_report
from cherdask.runtime.address_space import affordable_threads
from cherdask.runtime.memory import return_freed_memory
from cherdask.runtime.storage import Location, inside


def write_folder(result: xr.Dataset, draft: Location, cores: int | None = None) -> None:
    """Given a second core, the report is made beside the rest. The store stays here, where Ctrl-C can stop it."""
    # A pandas index builds its hash table on first use, and misleads a second thread meanwhile.
    with_own_indexes = result.copy(deep=True, data={name: each.data for name, each in result.data_vars.items()})
    with ThreadPoolExecutor(1) as pool:
        report = pool.submit(write_report, with_own_indexes, inside(draft, REPORT))
        if affordable_threads(cores or CPU_COUNT) < 2:
            report.result()
            return_freed_memory()
        write_tables(result, draft)
        save(result, inside(draft, RESULT))
        report.result()

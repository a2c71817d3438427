import importlib.util

CELLS = """
import cherdask, distributed
from cherdask.runtime import progress
progress.QUIET_SECONDS = 0
client = distributed.Client(processes=False, n_workers=1, threads_per_worker=1, dashboard_address="127.0.0.1:0")
---
result = cherdask.signatures(cherdask.read_catalog({source!r}), runs=20)
---
print(*client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.task_prefixes)))
client.close()
"""


def test_a_notebook_uses_its_client_and_shows_progress(trial, require, tmp_path):
    require(importlib.util.find_spec("nbclient"), "nbclient is not installed")
    import nbclient
    import nbformat

    sources = CELLS.format(source=str(trial("signatures").source)).split("---")
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in sources])
    nbclient.execute(notebook, cwd=str(tmp_path), timeout=300)
    _, work, names = ("".join(str(output) for output in cell.outputs) for cell in notebook.cells)
    assert "batches" in work
    assert " so far" in work
    assert "k-means" in names

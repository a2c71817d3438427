"""Progress of a computation: a bar in a terminal or notebook, and an occasional line in a log file."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

logger = logging.getLogger(__name__)

QUIET_SECONDS = 2.0
LINE_SECONDS = 30.0
_FORMAT = "{desc}: {percentage:3.0f}% |{bar}| {n_fmt}/{total_fmt} batches, {elapsed} so far, {remaining} left"


@contextmanager
def progress(label: str, *, total: int, done: int) -> Iterator[Callable[[], object]]:
    """A function to call once per finished batch. `done` batches are from an earlier run, and not timed."""
    if done:
        logger.info("%s: resuming, with %d of %d batches already done.", label, done, total)
    in_notebook = "ipykernel" in sys.modules
    if not (in_notebook or sys.stderr.isatty()):
        yield _log_lines(label, total, done)
        return
    with _bar_class(in_notebook)(
        desc=label, total=total, initial=done, delay=QUIET_SECONDS, smoothing=0, bar_format=_FORMAT
    ) as bar:
        yield bar.update


def _bar_class(in_notebook: bool) -> Any:
    if in_notebook:
        from tqdm import notebook

        if notebook.IProgress is not None:  # Without ipywidgets, a notebook shows the text bar.
            return notebook.tqdm
    return tqdm


def _log_lines(label: str, total: int, done: int) -> Callable[[], None]:
    """The pause between lines grows with the run, so that a day's log stays short."""
    start, count, due = time.monotonic(), done, LINE_SECONDS

    def advance() -> None:
        nonlocal count, due
        count += 1
        if (elapsed := time.monotonic() - start) >= due:
            due = elapsed + max(LINE_SECONDS, elapsed / 5)
            layout = _FORMAT.replace(" |{bar}|", ",")
            line = tqdm.format_meter(count, total, elapsed, prefix=label, initial=done, bar_format=layout)
            print(line, file=sys.stderr, flush=True)

    return advance

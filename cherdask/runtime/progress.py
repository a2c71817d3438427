"""Progress of a computation: a bar in a terminal or notebook, and an occasional line in a log file."""

import logging
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import TqdmWarning

with warnings.catch_warnings(action="ignore", category=TqdmWarning):  # A notebook without widgets gets the text bar.
    from tqdm.auto import tqdm

logger = logging.getLogger(__name__)

QUIET_SECONDS = 2.0
LINE_SECONDS = 30.0
_FORMAT = "{desc}: {percentage:3.0f}% |{bar}| {n_fmt}/{total_fmt} batches, {elapsed} so far{postfix}"


@contextmanager
def progress(label: str, *, total: int, done: int) -> Iterator[Callable[[], None]]:
    """A function to call once per finished batch. `done` batches are from an earlier run, and not timed."""
    if done:
        logger.info("%s: resuming, with %d of %d batches already done.", label, done, total)
    watched = "ipykernel" in sys.modules or sys.stderr.isatty()
    start, due, ends = time.monotonic(), LINE_SECONDS, []

    def advance() -> None:
        nonlocal due
        ends.append(time.monotonic() - start)
        left = time_left(ends, total - done - len(ends))
        bar.set_postfix_str(left, refresh=False)
        bar.update()
        if not watched and ends[-1] >= due:
            due = ends[-1] + max(LINE_SECONDS, ends[-1] / 5)  # So that a day's log stays short.
            layout = _FORMAT.replace(" |{bar}|", ",")
            line = tqdm.format_meter(done + len(ends), total, ends[-1], prefix=label, bar_format=layout, postfix=left)
            print(line, file=sys.stderr, flush=True)

    with tqdm(
        desc=label, total=total, initial=done, delay=QUIET_SECONDS, bar_format=_FORMAT, disable=not watched
    ) as bar:
        yield advance


def time_left(ends: list[float], to_do: int) -> str:
    """At the pace of the later half of the finished batches. The first ones wait for compilation and for workers."""
    steps = len(ends) // 2
    return f"{tqdm.format_interval(to_do * (ends[-1] - ends[-1 - steps]) / steps)} left" if steps > 1 else ""

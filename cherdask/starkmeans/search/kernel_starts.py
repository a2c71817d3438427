"""Random starts from a counter-based generator: a sampling's draw depends only on the key and its numbers."""

import numpy as np

from cherdask.runtime.jit import entry, step

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
HALF = np.uint64(32)


@step
def _random(stream: np.uint64, position: int) -> np.uint64:
    """One number of a SplitMix64 stream (Steele, Lea and Flood, 2014). It can name a further stream."""
    mixed = stream + np.uint64(position + 1) * GOLDEN
    mixed = (mixed ^ mixed >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return mixed ^ mixed >> np.uint64(31)


@step
def _draw(stream: np.uint64, population: int, taken: np.ndarray, drawn: np.ndarray) -> None:
    """Fill `drawn` uniformly and without replacement. `taken` is all false before and after."""
    count = position = 0
    while count < len(drawn):
        choice = (_random(stream, position) >> HALF) * np.uint64(population) >> HALF
        drawn[count] = choice
        count += not taken[choice]
        taken[choice] = True
        position += 1
    for choice in drawn:
        taken[choice] = False


@step
def _name_rows(row_of: np.ndarray, taken: np.ndarray, drawn: np.ndarray) -> bool:
    """Replace points by their rows. Returns whether those are distinct."""
    repeated = False
    for place in range(len(drawn)):
        row = drawn[place] = row_of[drawn[place]]
        repeated |= taken[row]
        taken[row] = True
    for row in drawn:
        taken[row] = False
    return not repeated


@entry
def draw(
    key: np.uint64, run: int, sampling: int, row_of: np.ndarray, rows: int, taken: np.ndarray, starts: np.ndarray
) -> None:
    """Fill `starts` (runs × samplings × clusters) with distinct rows, from the given run and sampling on.

    Points are drawn first, so that a row is as likely as it is common. If two of them are equal, the whole
    draw is made again among the rows. These are the chances that R's kmeans() gives.
    """
    for later_run in range(starts.shape[0]):
        for later_sampling in range(starts.shape[1]):
            stream = _random(_random(key, run + later_run), sampling + later_sampling)
            drawn = starts[later_run, later_sampling]
            _draw(_random(stream, 0), len(row_of), taken, drawn)
            if not _name_rows(row_of, taken, drawn):
                _draw(_random(stream, 1), rows, taken, drawn)

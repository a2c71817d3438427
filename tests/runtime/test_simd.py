import numba
import numpy as np

from cherdask.runtime import simd


@numba.njit
def looked_up(table, places, start, stop):
    sums = simd.full(8, 0.0)
    for i in range(start, stop, 8):
        sums = sums + simd.look_up(table, simd.floor(simd.load_until(places, i, stop, 8)))
    return simd.total(sums)


def test_a_row_that_is_not_padded_is_read_to_its_end_and_no_further():
    table, places = np.arange(50.0) ** 2, np.random.default_rng(0).uniform(1, 50, 40)
    for start, stop in np.sort(np.random.default_rng(1).integers(41, size=(200, 2))):
        assert looked_up(table, places, start, stop) == (np.floor(places[start:stop]) ** 2).sum()

"""Randomness keyed by the seed and the unit of work, never by worker, batch or order of completion."""

import zlib

import numpy as np

from cherdask.errors import InputError


def generator(seed: int, purpose: str, *unit: int) -> np.random.Generator:
    """The random stream of one unit of work, such as ("resample", 17)."""
    if seed < 0:
        raise InputError(f"The seed must be a whole number from 0 up, not {seed}.")
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(zlib.crc32(purpose.encode()), *unit)))

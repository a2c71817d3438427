"""Wide matrices are stored, read and prepared in blocks: all rows of a few thousand features."""

import hashlib

import numpy as np

BLOCK_CELLS = 1 << 21
WIDTH_STEP = 512


def block_width(rows: int) -> int:
    """The features in a block."""
    return WIDTH_STEP * max(BLOCK_CELLS // (max(rows, 1) * WIDTH_STEP), 1)


def block_slices(rows: int, features: int) -> list[slice]:
    width = block_width(rows)
    return [slice(start, min(start + width, features)) for start in range(0, features, width)]


def block_fingerprint(values: np.ndarray) -> str:
    digest = hashlib.sha256(repr((values.shape, values.dtype.str)).encode())
    digest.update(np.ascontiguousarray(values).data)
    return digest.hexdigest()[:32]

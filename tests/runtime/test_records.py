import gc
import weakref
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cherdask.runtime.graph import batch, compute, fingerprint, gather, share
from cherdask.runtime.records import pack, unpack


class Pair(NamedTuple):
    left: np.ndarray
    right: np.ndarray | None


@dataclass(frozen=True)
class Part:
    values: np.ndarray
    pair: Pair
    scale: float = 0.1
    names: tuple = ("a", "é")
    top: np.float32 = np.float32(2)  # noqa: RUF009


PART = Part(np.arange(3, dtype=np.int16), Pair(np.ones((1, 2), bool), None))


def scaled(part, factor):
    return replace(part, values=part.values * factor)


def test_a_record_comes_back_with_its_types():
    assert repr(unpack(pack(PART))) == repr(PART)


def test_records_are_shared_and_gathered():
    (whole,) = compute("Scaling", gather([batch("scale", scaled, share("part", PART), factor) for factor in (1, 2)]))
    assert repr(whole) == repr(Part(np.int16([0, 1, 2, 0, 2, 4]), Pair(np.ones((2, 2), bool), None)))


def test_every_field_counts_in_a_fingerprint():
    variants = [PART, scaled(PART, 2), replace(PART, scale=0.2), replace(PART, pair=Pair(PART.pair.left, PART.values))]
    assert len(set(map(fingerprint, variants))) == len(variants)


def test_packing_does_not_keep_a_record_alive():
    values = np.zeros(9)
    watched = weakref.ref(values)
    gc.disable()
    try:
        pack([values])
        del values
        assert watched() is None
    finally:
        gc.enable()

"""What runs through a whole layer: its leading components, or its load of mutations.

These compete with the features for every drug. One that wins is reported once, and not as many drugs' marker.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from cherdask.cher.cohort.samples import Samples
from cherdask.cher.cohort.sketch import WIDTH, Sketch

LOAD, NO_CALLS = 0, -1  # components are numbered from 1

_MOST_COMPONENTS = 10
_LEAST_BREADTH = 10  # the features' worth of variance in a component; less is a few genes, which can be named
_LEAST_CALL_FEATURES = 20


@dataclass(frozen=True)
class Programmes:
    values: np.ndarray  # (programme, sample) from the baseline, with variance 1
    layer: np.ndarray
    number: np.ndarray  # of its component, or LOAD or NO_CALLS


def programme_name(number: int) -> str:
    return {LOAD: "load", NO_CALLS: "no calls at all"}.get(number, f"programme {number}")


def find_programmes(sketches: Mapping[int, Sketch], upstream: np.ndarray, samples: Samples) -> Programmes:
    """`upstream` marks the layers of mutations and copy numbers, whose components are loci, and so markers."""
    found: list[tuple[np.ndarray, int, int]] = []
    for layer, sketch in sketches.items():
        if sketch.call_features >= _LEAST_CALL_FEATURES:
            found.append((adjusted(np.log1p(sketch.calls)[:, None], sketch, samples)[:, 0], layer, LOAD))
            if _lacks_too_many(sketch.calls[sketch.measured > 0]):
                found.append((adjusted(1.0 * (sketch.calls == 0)[:, None], sketch, samples)[:, 0], layer, NO_CALLS))
        if not upstream[layer]:
            components = _components(adjusted(sketch.sums, sketch, samples), sketch.features)
            found += [(values, layer, number) for number, values in enumerate(components, 1)]
    found = [each for each in found if each[0].std() > 1e-6]
    values = np.array([each[0] / each[0].std() for each in found], np.float32).reshape(-1, len(samples))
    return Programmes(values, np.array([each[1] for each in found], int), np.array([each[2] for each in found], int))


def extremeness(sketches: Mapping[int, Sketch], samples: Samples) -> np.ndarray:
    """(sample, layer) how far each sample lies from its context, as a logarithm about 0."""
    columns = []
    for sketch in sketches.values():
        distance = np.square(adjusted(sketch.sums, sketch, samples)).sum(axis=1)
        measured = distance > 1e-6 * distance.mean()
        logs = np.log(np.where(measured, distance + 0.05 * distance.mean(), np.nan))
        columns.append(np.nan_to_num(samples.residuals(logs[:, None])))
    return np.hstack(columns)


def _lacks_too_many(calls: np.ndarray) -> bool:
    """Whether more samples have no call than have one or two: a sign that unsequenced ones are stored as 0."""
    return bool(np.sum(calls == 0) > np.isin(calls, (1, 2)).sum())


def adjusted(values: np.ndarray, sketch: Sketch, samples: Samples) -> np.ndarray:
    return np.nan_to_num(samples.residuals(np.where(sketch.measured[:, None] > 0, values, np.nan)))


def _components(sums: np.ndarray, features: int) -> np.ndarray:
    """(component, sample) those that are broad, and twice as strong as noise can make one."""
    if features < _LEAST_BREADTH or not sums.any():
        return np.empty((0, len(sums)))
    values, vectors = linalg.eigh(sums.T @ sums, subset_by_index=[WIDTH - _MOST_COMPONENTS, WIDTH - 1])
    breadth, columns = values[::-1] / np.square(sums).sum() * features, min(features, WIDTH)
    noise = features / columns * (1 + np.sqrt(columns / len(sums))) ** 2
    components = (sums @ vectors[:, ::-1][:, breadth > max(_LEAST_BREADTH, 2 * noise)]).T
    return components * np.where(np.sum(components**3, axis=1, keepdims=True) < 0, -1, 1)  # as on any machine

"""Everything that is learnt from the training samples before any search: imputation, centring and scaling.

The baseline of a sample is its stratum and covariates. Features and responses have their least-squares fit on
the baseline taken out, so every context keeps a mean of its own and no shift between contexts earns bits.
"""

import threading
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import special

from cherdask.cher.kernel_types import CARRIER, NON_CARRIER, TILE, UNKNOWN
from cherdask.cher.settings import MIN_SAMPLES
from cherdask.cher.transfer import similarity
from cherdask.runtime.simd import CACHE_LINE, padded
from cherdask.runtime.tasks import Arrays

FITTED, TOO_FEW, CONSTANT = 0, 1, 2

_LEAST_NORMAL = 0.9  # correlation of a drug's residuals with their normal scores
_moving = threading.Lock()


def prepare(inputs: Arrays, train: np.ndarray) -> Arrays:
    """The arrays that searches read, from the cohort's samples at the places `train`."""
    strata, covariates = inputs["strata"][train], inputs["covariates"][train]
    known = ~np.isnan(covariates)
    shares = np.bincount(strata, minlength=inputs["strata"].max() + 1) / len(train)
    baseline_mean = np.append(shares, np.nansum(covariates, axis=0) / np.maximum(known.sum(axis=0), 1))
    frame = {
        "baseline": baseline_columns(strata, covariates, baseline_mean),
        "is_stratum": np.arange(len(baseline_mean)) < len(shares),
    }
    return {
        **frame,
        "baseline_mean": baseline_mean,
        "strata": strata,
        "groups": inputs["groups"][train],
        "sides": np.ascontiguousarray(inputs["sides"][:, train]),
        "layers": inputs["layers"],
        **_prepare_features(inputs["features"], inputs["rows"][train], frame),
        **_prepare_responses(inputs["response"][train], frame),
    }


def skip_reasons(status: np.ndarray) -> np.ndarray:
    reasons = {TOO_FEW: f"fewer than {MIN_SAMPLES} responses", CONSTANT: "constant response within contexts"}
    return np.array([f"skipped: {reasons[code]}" if code != FITTED else "" for code in status], object)


def baseline_columns(strata: np.ndarray, covariates: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Stratum indicators, then centred covariates. What is missing or unseen gets the training mean."""
    shares, centre = np.split(mean, [len(mean) - covariates.shape[1]])
    seen = (strata >= 0) & (shares[strata] > 0)
    indicators = np.where(seen[:, None], strata[:, None] == np.arange(len(shares)), shares)
    return np.hstack([indicators, np.nan_to_num(covariates - centre)])


def regress(frame: Arrays, values: np.ndarray) -> np.ndarray:
    """Each column's coefficients on the baseline, over the samples where it is known.

    A stratum with no known value gets the column's overall mean.
    """
    known = ~np.isnan(values)
    filled = np.where(known, values, 0)
    mean = filled.sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    # Covariates may be in any unit, and the cut for collinear columns must not depend on it.
    length = np.linalg.norm(frame["baseline"], axis=0)
    length[length == 0] = np.inf
    unit = frame["baseline"] / length
    moments = unit.T @ (filled - known * mean)
    coefficients = np.empty_like(moments)
    patterns: dict[bytes, list[int]] = {}
    for column, pattern in enumerate(np.packbits(known, axis=0).T):
        patterns.setdefault(pattern.tobytes(), []).append(column)
    for columns in patterns.values():
        used = unit[known[:, columns[0]]]
        coefficients[:, columns] = np.linalg.pinv(used.T @ used, 1e-10, hermitian=True) @ moments[:, columns]
    return coefficients / length[:, None] + np.outer(frame["is_stratum"], mean)


def adjust(values: np.ndarray, baseline: np.ndarray, coefficients: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Features as the models see them. A missing value, or a feature without a scale, is 0."""
    adjusted = (values - baseline @ coefficients) / np.where(scale > 0, scale, np.inf)
    return np.where(np.isnan(adjusted), 0, adjusted)


def aligned_tiles(prepared: Arrays) -> np.ndarray:
    """Tiles from another worker lie across cache lines, which slows the sweep. They are moved once, unchanged."""
    with _moving:
        if (tiles := prepared["tiles"]).ctypes.data % CACHE_LINE:
            moved = padded(tiles.shape, np.float32, TILE)
            moved[:] = tiles
            # The others are copied too, since they would keep alive the buffer that all arrived in.
            prepared |= {name: moved if values is tiles else values.copy("K") for name, values in prepared.items()}
        return prepared["tiles"]


def columns(prepared: Arrays, features: np.ndarray) -> np.ndarray:
    """(sample, feature) adjusted values."""
    return prepared["tiles"][features // TILE, :, features % TILE].T.astype(np.float64)


def blocks(prepared: Arrays) -> Iterator[tuple[slice, np.ndarray]]:
    """All adjusted features, as (sample, feature) float32 blocks with their places."""
    tiles, count = prepared["tiles"], len(prepared["scale"])
    width = _chunk_width(tiles.shape[1])
    for start in range(0, count, width):
        block = tiles[start // TILE : (start + width) // TILE].transpose(1, 0, 2).reshape(tiles.shape[1], -1)
        yield slice(start, min(start + width, count)), block[:, : count - start]


def times_samples(prepared: Arrays, by_sample: np.ndarray) -> np.ndarray:
    """(feature, column) products of the adjusted features with (sample, column) values, without a copy of them."""
    products = prepared["tiles"].transpose(0, 2, 1) @ by_sample.astype(np.float32)
    return products.reshape(TILE * len(products), -1)[: len(prepared["scale"])]


def times_features(prepared: Arrays, by_feature: np.ndarray) -> np.ndarray:
    """(sample, column) products with (feature, column) values."""
    tiles = prepared["tiles"]
    parts = np.split(np.pad(by_feature.astype(np.float32), ((0, -len(by_feature) % TILE), (0, 0))), len(tiles))
    return np.asarray(sum(tile @ part for tile, part in zip(tiles, parts, strict=True)))


def _chunk_width(samples: int) -> int:
    """Features at a time: whole tiles, and few enough to keep the float64 temporaries small."""
    return TILE * min(max(40_000 // samples, 1), 16)


def _prepare_features(features: np.ndarray, rows: np.ndarray, frame: Arrays) -> Arrays:
    baseline, count = frame["baseline"], features.shape[1]
    tiles = padded((-(-count // TILE), len(rows), TILE), np.float32, TILE)
    coefficients = np.empty((baseline.shape[1], count))
    scale = np.empty(count)
    discrete = np.empty(count, bool)
    carriers = []
    width = _chunk_width(len(rows))
    for start in range(0, count, width):
        chunk = slice(start, start + width)
        raw = features[rows, chunk].astype(np.float32, copy=False)
        values = raw.astype(np.float64)
        coefficients[:, chunk] = regress(frame, values)
        residual = adjust(values, baseline, coefficients[:, chunk], np.ones(1))
        scale[chunk] = _spread(residual, values)
        residual /= np.where(scale[chunk] > 0, scale[chunk], np.inf)
        for offset in range(0, residual.shape[1], TILE):
            part = residual[:, offset : offset + TILE]
            tiles[(start + offset) // TILE, :, : part.shape[1]] = part
        discrete[chunk], states = _carrier_states(raw)
        carriers.append(states)
    return {
        "tiles": tiles,
        "feature_baseline": coefficients,
        "scale": scale,
        "carrier_row": np.where(discrete, discrete.cumsum() - 1, -1),
        "carriers": np.vstack(carriers),
    }


def _spread(residual: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The residuals' standard deviation where known, or 0 if it is only the values' rounding."""
    known = np.maximum((~np.isnan(values)).sum(axis=0), 1)
    spread = np.sqrt(np.einsum("ij,ij->j", residual, residual) / known)
    return np.where(spread > 1e-7 * np.fmax.reduce(np.abs(values), axis=0), spread, 0)


def _carrier_states(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A feature is discrete if half its values are equal. Carriers differ from that value, or from 0 if binary."""
    known = ~np.isnan(values)
    counts = known.sum(axis=0)
    ordered = np.sort(values.T, axis=1)
    usual = ordered[np.arange(len(ordered)), np.maximum(counts - 1, 0) // 2]
    discrete = 2 * (values == usual).sum(axis=0) >= counts
    values, known, lowest = values[:, discrete], known[:, discrete], ordered[discrete, 0]
    binary = ((values == lowest) | (values == np.fmax.reduce(values, axis=0)) | ~known).all(axis=0)
    states = np.where(values == np.where(binary, lowest, usual[discrete]), NON_CARRIER, CARRIER)
    return discrete, np.where(known, states, UNKNOWN).T.astype(np.uint8, order="C")


def _prepare_responses(response: np.ndarray, frame: Arrays) -> Arrays:
    """The search sees normal scores of the residuals, so that no outlier counts for more than a top rank."""

    def left_of(values: np.ndarray) -> np.ndarray:
        return values - frame["baseline"] @ regress(frame, values)

    residual = left_of(response)
    spread = _spread(np.nan_to_num(residual), response)
    status = np.select([(~np.isnan(response)).sum(axis=0) < MIN_SAMPLES, spread == 0], [TOO_FEW, CONSTANT], FITTED)
    standard = np.where(status == FITTED, residual / np.where(spread > 0, spread, 1), np.nan)
    scores = _normal_scores(standard)
    # Wild values shift their contexts' means, so such a response is ranked first. Others would lose power by that.
    wild = np.nansum(standard * scores, axis=0) < _LEAST_NORMAL * np.sqrt(
        np.nansum(standard**2, axis=0) * np.nansum(scores**2, axis=0)
    )
    scores = left_of(np.where(wild, _normal_scores(left_of(_normal_scores(_ranks(response)))), scores))
    return {
        "response": response,
        "status": status,
        "residuals": np.ascontiguousarray(np.where(status == FITTED, residual, np.nan).T),
        "scores": np.ascontiguousarray(scores.T),
        "similarity": similarity(scores),
    }


def _normal_scores(values: np.ndarray) -> np.ndarray:
    """Of values near 1 in size. Rounding keeps equal responses tied."""
    return special.ndtri((_ranks(values.round(9)) - 0.5) / np.maximum((~np.isnan(values)).sum(axis=0), 1))


def _ranks(values: np.ndarray) -> np.ndarray:
    return pd.DataFrame(values).rank().to_numpy()

"""The constants and arrays of the compiled search."""

from typing import NamedTuple

import numpy as np

TILE = 32  # features side by side in memory
PIECE = 192  # samples
SHARED, INSIDE, OUTSIDE = 0, 1, 2
KINDS = 3  # a term is coded as feature × KINDS + its kind

ONE_SIDED_BITS = 1.0
TIE = 1e-9  # bits; the earlier candidate wins within this
MOST_EXPLAINED = 0.5  # a candidate that the model's terms explain better than this adds nothing new
LEAST_SQUARES = 1e-6  # a candidate with a smaller sum of squares is constant
LEAST_SIDE_SHARE = 1e-3  # and so is one with less of its sum of squares on its side
LEAST_RESIDUAL = 1e-10  # of the total sum of squares; the fit is then perfect
ROWS_PER_TERM = 5
MAX_TERMS = 50
ROUNDING_MARGIN = 1.01  # by which a bound from float32 sums is relaxed


class Design(NamedTuple):
    """The features and splits, and how many samples a term needs."""

    tiles: np.ndarray  # (tile, sample, TILE) float32
    carrier_row: np.ndarray  # (feature,) its row in `carriers`, or -1 if it is continuous
    carriers: np.ndarray  # (discrete feature, sample) UNKNOWN, NON_CARRIER or CARRIER
    sides: np.ndarray  # (split, sample) true inside
    min_side: int
    min_carriers: int
    has_outside: np.ndarray  # (split,) whether a term may act on all samples that are not inside


class Fits(NamedTuple):
    """Each fit is one response, one resample and one list of prices."""

    responses: np.ndarray  # (response, sample), NaN where missing
    weights: np.ndarray  # (resample, sample) times drawn
    feature_bits: np.ndarray  # (price list, tile × TILE) float32
    split_bits: np.ndarray  # (price list, split)
    response: np.ndarray  # (fit,) and the next two: rows of the above
    resample: np.ndarray
    prices: np.ndarray


class Paths(NamedTuple):
    """The models under construction. Search 0 has no split, and search 1 + t has split t."""

    fit: np.ndarray  # (path,)
    searches: np.ndarray  # (path, search) true for the searches that have come this way
    terms: np.ndarray  # (path, width), padded with -1


class Steps(NamedTuple):
    """What a step finds. Column 0 of the additions is the shared term, and 1 + t the one-sided of split t."""

    split: np.ndarray  # (path,) the split in use, or -1
    bits: np.ndarray  # (path,)
    addition: np.ndarray  # (path, search), -1 where nothing saves bits
    saving: np.ndarray  # (path, search)


class Segments(NamedTuple):
    """The samples inside each split, and last those that no disjoint split holds.

    Splits that do not overlap, such as tissues, then visit each sample only once.
    """

    samples: np.ndarray  # one segment after another, the disjoint ones first
    cuts: np.ndarray  # (piece + 1,) places in `samples`; a piece's rows of a tile fit the nearest cache
    owner: np.ndarray  # (piece,) the segment that it is a part of
    disjoint: np.ndarray  # the segments that add up to all samples
    whole: int  # the pieces that those have


class Slots(NamedTuple):
    """The paths in one sweep. A position is a place in a slot's list of rows."""

    rows: np.ndarray  # (slot, position) samples by segment, repeated as often as drawn
    cuts: np.ndarray  # (slot, piece + 1) positions; all 0 where no term can be added
    spans: np.ndarray  # (slot, segment, 2) its first position, and the one after its last
    basis: np.ndarray  # (slot, 1 + term, position) the residual, then the model's orthonormal columns
    queued_rows: np.ndarray  # the rows of all slots, piece by piece, as offsets in a tile
    queued_residuals: np.ndarray  # float32, beside them
    mirror: np.ndarray  # (slot,) -1; or for a second half, the first such slot of its response
    size: np.ndarray  # (slot,) terms
    drawn: np.ndarray  # (slot,) the sum of the weights
    rss: np.ndarray  # (slot,)
    side_bits: np.ndarray  # (slot, split) what a one-sided term costs beyond a shared one
    least_side_bits: np.ndarray  # (slot,) over the open splits
    open_splits: np.ndarray  # (slot, split) those that a term may use, from the start of the row
    open_count: np.ndarray  # (slot,)
    leverage: np.ndarray  # (slot, split) the most that the model can explain of a column that is 0 outside
    inside_slack: np.ndarray  # (slot, split) float32, the most by which a refit can raise an inside term's gain
    rough: np.ndarray  # (slot, segment, 2, TILE) float32, x·r and x·x for the tile at hand
    by_sample: np.ndarray  # (1 + term, sample) the basis of the path that is being laid out
    column: np.ndarray  # (position,) the feature at hand
    exact: np.ndarray  # (2, 1 + term) its products with the basis: on all samples, and inside a split

"""The options and limits of *K-means."""

from dataclasses import dataclass

from cherdask.schema.options import Seeded, option

WEIGHTINGS = ("arithmetic", "arithmetic_normalised", "geometric", "geometric_normalised")

MOST_RUNS = 30_000  # in search of a clear winner
MOST_CHANNELS = 10_000  # the search and the co-clustering matrix hold channels × channels numbers
MOST_TYPES = 80  # Catalogues summed by cancer type have some 30 to 40 columns. Far more are single tumours.


@dataclass(frozen=True, kw_only=True)
class SearchOptions(Seeded):
    clusters: int | None = option(
        None,
        "Clusters to seek.  [default: their number where they are plainly apart, or else the effective rank]",
        metavar="K",
        least=1,
        most=MOST_CHANNELS,
    )
    tries: int = option(1000, "k-means samplings that vote in each run.", least=1, most=100_000)
    runs: int | None = option(
        None, f"Do exactly this many runs.  [default: until clear, {MOST_RUNS:,} at most]", least=1, most=10_000_000
    )


@dataclass(frozen=True, kw_only=True)
class SignatureOptions(SearchOptions):
    pool: bool = option(True, "Without pooling, each sample is a group of its own.")
    weighting: str = option(WEIGHTINGS[0], "Weights for the signatures.", choices=WEIGHTINGS)
    stability: bool = option(False, "Resample the samples, and leave out each group.")
    scan: bool = option(False, "Try other numbers of clusters.")
    nmf: bool = option(False, "Compare with overlapping signatures of the same counts.")

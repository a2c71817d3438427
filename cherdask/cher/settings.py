"""How a fit is run: what users may choose, and what is fixed."""

import math
from dataclasses import dataclass

from cherdask.errors import InputError

FDR = 0.1
FOLDS = 10

MIN_SAMPLES = 20  # with a response, for a drug to be fitted
MIN_SIDE = 15  # samples on each side of a split
MIN_CARRIERS = 5  # of a discrete feature, and as many non-carriers, where its term acts
MIN_STRATUM = 3  # samples, for a context to have a mean of its own
SEARCHED_SPLITS = 10  # binary features tried as splits where no context is given
MAX_SPLITS = 200
MAX_ROUNDS = 10
MAX_RESAMPLES = 10_000
MAX_PERMUTATIONS = 10_000

RESAMPLINGS = ("subsample", "bootstrap")
EXTRA_MODELS = ("cher_no_splits", "cher_no_transfer", "cher_terms_only", "multitask_lasso")


@dataclass(frozen=True)
class Settings:
    """The choices that shape the resampled models."""

    resamples: int = 100
    resampling: str = "subsample"
    rounds: int = 2
    cost: float = 0.85
    seed: int = 0

    def __post_init__(self) -> None:
        check_range("resamples", self.resamples, 1, MAX_RESAMPLES)
        check_range("rounds", self.rounds, 1, MAX_ROUNDS)
        check_range("cost", self.cost, 0.5, 10)
        if self.resampling not in RESAMPLINGS:
            raise InputError(f"--resampling is {' or '.join(RESAMPLINGS)}, not {self.resampling!r}.")


def check_range(option: str, value: float, least: float, most: float) -> None:
    if not least <= value <= most:
        raise InputError(f"--{option} must be between {least:g} and {most:g}, not {value:g}.")


def check_error_control(fdr: float, permutations: int | None) -> None:
    check_range("fdr", fdr, 1 / MAX_PERMUTATIONS, 1)
    if permutations is not None:
        check_range("permutations", permutations, _fewest_permutations(fdr), MAX_PERMUTATIONS)


def permutation_count(permutations: int | None, fdr: float, drugs: int) -> int:
    """As given; or else the fewest, and more where few drugs fill the null."""
    return permutations or max(_fewest_permutations(fdr), 100 // drugs)


def _fewest_permutations(fdr: float) -> int:
    """Enough for one clear term to pass."""
    return max(10, math.ceil(round(1 / fdr, 9)))

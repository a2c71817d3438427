"""How a fit is run: what users may choose, and what is fixed."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar

from cherdask.errors import InputError
from cherdask.schema.options import Names, Options, Seeded, check_range, option

MIN_SAMPLES = 20  # with a response, for a drug to be fitted
MIN_SIDE = 15  # samples on each side of a split
MIN_CARRIERS = 3  # of a discrete feature, where its term acts
MIN_STRATUM = 3  # samples, for a context to have a mean of its own
ABSORBED = 0.5  # the share of a feature's variance from which the contexts are said to absorb it
SEARCHED_SPLITS = 10  # binary features tried as splits where no context is given
MAX_SPLITS = 200
MAX_PERMUTATIONS = 10_000

EXTRA_MODELS = ("cher_no_splits", "cher_no_transfer", "cher_terms_only", "multitask_lasso", "multiple_kernel")

_CONTEXT_HELP = "Sample column whose levels are contexts, or 'none'.  [default: an obvious tissue column]"

Where = Mapping[str, str | Sequence[str]]  # A column that ends in EXCEPT loses its values, and keeps the rest.
Relabel = Mapping[str, str]

EXCEPT = "!="


def _conditions(given: tuple[str, ...]) -> dict[str, str]:
    conditions: dict[str, str] = {}
    for condition in given:
        column, _equals, values = condition.partition("=")
        if not values:
            raise InputError(f"Write --where COLUMN=A,B to keep those values, or != to drop them; not {condition!r}.")
        column += "=" * column.endswith("!")
        conditions[column] = f"{conditions[column]},{values}" if column in conditions else values
    return conditions


@dataclass(frozen=True, kw_only=True)
class CohortOptions(Options):
    """Which samples and drugs are fitted, and what is known of the samples."""

    searches: ClassVar[bool] = True  # False where given terms are only tested, so that no splits are sought

    context: Names = option((), _CONTEXT_HELP, metavar="COLUMN")
    split: Names = option((), "Binary feature to try as a split.", metavar="LAYER:FEATURE")
    covariate: Names = option((), "Sample column or feature to adjust for.", metavar="COLUMN")
    group_by: str | None = option(None, "Column, such as a patient id, of related samples.", metavar="COLUMN")
    drug: Names = option((), "Keep only these drugs, for transfer too.", metavar="NAME")
    layer: Names = option((), "Keep only these layers of features.", metavar="NAME")
    where: Where | None = option(
        None, "Keep only these samples; with != drop them.", metavar="COLUMN=A,B", parse=_conditions
    )


@dataclass(frozen=True, kw_only=True)
class Settings(Seeded):
    """The choices that shape the search."""

    resamples: int = option(100, "Models for each drug in each round.", least=1, most=10_000)
    resampling: str = option("subsample", "Halves, or draws with replacement.", choices=("subsample", "bootstrap"))
    rounds: int = option(2, "Rounds; 1 means no transfer between drugs.", least=1, most=10)
    cost: float = option(0.85, "Scales features' prices in resampled models.", least=0.5, most=10)


@dataclass(frozen=True, kw_only=True)
class FitOptions(Settings, CohortOptions):
    """All options of `fit`."""

    fdr: float = option(
        0.1, "False discovery rate of the reported terms, over all drugs.", least=1 / MAX_PERMUTATIONS, most=1
    )
    permutations: int | None = option(None, "Runs on permuted responses.  [default: until the list is settled]")
    prior: Any = option(None, "Table of drug, feature and an optional weight: pairs that are expected.", metavar="FILE")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.permutations is not None:
            check_range("permutations", self.permutations, self._fewest_permutations(), MAX_PERMUTATIONS)

    def plain(self) -> dict[str, Any]:
        is_path = isinstance(self.prior, str | os.PathLike)
        return super().plain() | {
            "prior": os.fspath(self.prior) if is_path else None if self.prior is None else "a frame"
        }

    def settings(self) -> Settings:
        """Tasks are given these alone, so that their checkpoints outlast a change of the others."""
        return Settings(**{each.name: getattr(self, each.name) for each in fields(Settings)})

    def _fewest_permutations(self) -> int:
        """Enough for one clear term to pass."""
        return max(10, math.ceil(round(1 / self.fdr, 9)))


@dataclass(frozen=True, kw_only=True)
class EvaluateOptions(FitOptions):
    """All options of `evaluate`."""

    folds: int = option(10, "Parts that the samples are dealt into, within contexts.")
    also: Names = option((), "Further models to score.", choices=EXTRA_MODELS)

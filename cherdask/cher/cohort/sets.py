"""Named sets of samples. A term is a feature and one of these."""

from dataclasses import dataclass

import numpy as np

from cherdask.cher.cohort.labels import SampleTable


@dataclass(frozen=True)
class SampleSet:
    """The samples whose `source`, a sample column or a binary feature, has one of `levels`; or, if `negated`, none.

    A sample in which the feature was not measured is in neither kind of set.
    """

    label: str
    source: str
    levels: list[str]
    is_feature: bool = False
    negated: bool = False

    @classmethod
    def of(cls, source: str, levels: list[str], *, is_feature: bool = False, negated: bool = False) -> "SampleSet":
        return cls(f"{source}{'!=' if negated else '='}{','.join(levels)}", source, levels, is_feature, negated)

    def members(self, table: SampleTable) -> np.ndarray:
        if not self.source:
            return np.ones(len(table), bool)
        if not self.is_feature:
            return np.isin(table.annotation(self.source), self.levels) != self.negated
        values = table.feature(self.source)
        return (np.isin(values, np.array(self.levels, np.float32)) != self.negated) & ~np.isnan(values)


EVERYONE = SampleSet("all", "", [], negated=True)
ALL = 0  # its place in any list of sets

"""What the tasks found, as the variables of a fit's dataset: numbers become labels here."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np

from cherdask.cher.cohort.features import PreparedBlock
from cherdask.cher.cohort.responses import FITTED, Responses, skip_reasons
from cherdask.cher.cohort.samples import Observations
from cherdask.cher.cohort.selection import Cohort
from cherdask.cher.inference.findings import Findings, Reported
from cherdask.cher.search.tallies import Tally
from cherdask.cher.search.transfer import similarity
from cherdask.cher.terms import Terms
from cherdask.schema.core import looked_up
from cherdask.schema.fits import SIDES
from cherdask.words import listed

logger = logging.getLogger(__name__)

_MOST_COMPARED_DRUGS = 1000  # whose similarities, each with each, a fit keeps


@dataclass(frozen=True)
class AboutDrugs:
    status: np.ndarray
    similarity: np.ndarray | None


def about_drugs(responses: Responses) -> AboutDrugs:
    few = len(responses) <= _MOST_COMPARED_DRUGS
    return AboutDrugs(responses.status, similarity(responses.scores, np.arange(len(responses))) if few else None)


def shown_values(block: PreparedBlock, cohort: Observations, terms: Terms) -> np.ndarray:
    """(feature, sample) the values, as imported, of the block's features that have a term."""
    own = np.unique(terms.in_block(block.place).feature) - block.place.start
    return block.block.read()[np.ix_(cohort.rows, own)].T if len(own) else np.empty((0, len(cohort.rows)), np.float32)


class Names:
    """Each method gives some of a fit's variables."""

    def __init__(self, cohort: Cohort) -> None:
        self.cohort = cohort
        self.drugs, self.features = cohort.screen["drug"].values, cohort.table.feature_labels.to_numpy()
        self.sets = cohort.contexts.set_labels()

    def of_cohort(self, about: AboutDrugs, terms: Terms) -> dict[str, Any]:
        outcome = np.where(np.isin(np.arange(len(self.drugs)), terms.drug), "ok", "no reliable term")
        return {
            **self.cohort.labels(),
            **({} if about.similarity is None else {"other_drug": self.drugs, "similarity": about.similarity}),
            "status": np.where(about.status == FITTED, outcome, skip_reasons(about.status)),
            "feature": self.features,
            "layer": self.cohort.screen["layer"].values,
            "feature_name": self.cohort.screen["feature_name"].values,
            "context": self.sets,
            "member": self.cohort.observations.placement.members,
        }

    def of_terms(self, dim: str, terms: Terms) -> dict[str, Any]:
        return {
            f"{dim}_drug": self.drugs[terms.drug],
            f"{dim}_feature": self.features[terms.feature],
            f"{dim}_context": self.sets[terms.set],
            f"{dim}_coefficient": terms.coefficient,
        }

    def of_rounds(self, tallies: list[Tally]) -> dict[str, Any]:
        pairs = [tallied.drug * len(self.features) + tallied.feature for tallied in tallies]
        ever = np.unique(np.concatenate(pairs))
        frequency = np.zeros((len(ever), len(tallies)))
        for column, (pair, tallied) in enumerate(zip(pairs, tallies, strict=True)):
            frequency[np.searchsorted(ever, pair), column] = tallied.frequency
        return {
            "round": 1 + np.arange(len(tallies)),
            "selection_drug": self.drugs[ever // len(self.features)],
            "selection_feature": self.features[ever % len(self.features)],
            "selection_frequency": frequency,
            "split": self.sets[1::2],
            "split_rest": self.sets[2::2],
            "split_frequency": tallies[-1].split_frequency,
        }

    def of_findings(self, found: Findings, shown: np.ndarray) -> dict[str, Any]:
        candidates, null, terms = found.candidates, found.null, found.terms
        return {
            "candidate_drug": self.drugs[candidates.drug],
            "candidate_feature": self.features[candidates.feature],
            "candidate_frequency": candidates.frequency,
            "candidate_evidence": candidates.evidence,
            "candidate_q_value": candidates.q_value,
            "candidate_odds": candidates.odds,
            "candidate_reported": candidates.reported,
            "null_drug": self.drugs[null.drug],
            "null_run": null.run,
            "null_evidence": null.evidence,
            **self.of_terms("term", terms),
            "term_frequency": candidates.frequency[candidates.reported],
            "term_evidence": candidates.evidence[candidates.reported],
            "term_q_value": candidates.q_value[candidates.reported],
            "term_split": looked_up(self.sets[1::2], terms.split),
            "side": SIDES,
            "term_effect": terms.effect,
            "term_error": terms.error,
            "term_carriers": terms.carriers,
            "stand_in": 1 + np.arange(terms.stand_in.shape[1]),
            "term_stand_in": looked_up(self.features, terms.stand_in),
            "term_stand_in_correlation": terms.stand_in_correlation,
            "term_group_frequency": terms.group_frequency,
            "shown": self.features[np.unique(terms.feature)],
            "shown_values": shown.T,
        }


def note_ranked_effects(cohort: Cohort, terms: Reported) -> None:
    if len(turned := cohort.screen["drug"].values[np.unique(terms.drug[terms.on_ranks])]):
        cohort.notes.append(
            f"Extreme responses to {listed(turned)} would turn an effect against its evidence, "
            "so the effects there come from the ranks, on the scale of the typical responses."
        )
        logger.warning(cohort.notes[-1])

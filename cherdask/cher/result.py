"""What the tasks found, as the variables of a fit's dataset: numbers become labels here."""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pandas as pd
from dask.delayed import Delayed

from cherdask.cher.cohort.features import Learnt
from cherdask.cher.cohort.ids import other_ids
from cherdask.cher.cohort.programmes import programme_name
from cherdask.cher.cohort.responses import FITTED, skip_reasons
from cherdask.cher.cohort.selection import Cohort
from cherdask.cher.cohort.sets import axis_bounds, named_set, sides_of
from cherdask.cher.inference.associations import GENERAL, Passing
from cherdask.cher.inference.calibration import Null
from cherdask.cher.inference.candidates import Tally
from cherdask.cher.inference.classes import Markers, drug_classes
from cherdask.cher.inference.effects import Effects
from cherdask.cher.inference.general import General
from cherdask.cher.inference.graph import Inference, Rated
from cherdask.cher.rows import distinct_rows
from cherdask.cher.search.knowledge import SOURCES
from cherdask.cher.search.priors import Priors, needed_z
from cherdask.cher.terms import Terms
from cherdask.runtime.graph import inline, step
from cherdask.schema.core import looked_up
from cherdask.schema.fits import GENERAL_SENSITIVITY, SIDES
from cherdask.words import listed

_NAMED_DRUGS = 20


@dataclass(frozen=True)
class Findings:
    """All that the driver gets back, besides the predictors."""

    status: np.ndarray
    learnt: Learnt
    priors: Priors
    inflation: np.ndarray
    tally: Tally
    null: Null
    rated: Rated
    shown: np.ndarray
    effects: Effects
    associations: Passing
    general: General
    classes: Passing  # of `Markers`

    @staticmethod
    def task(inference: Inference) -> Delayed:
        training = inference.search.training
        status = step("cher-status", getattr, training.responses, "status")
        about_terms = inference.tally, inference.null, inference.rated, inference.shown, inference.effects
        beside = inference.associations(), inference.general(), inference.classes()
        learnt = (
            training.learnt,
            inference.search.priors,
            step("cher-inflation", getattr, inference.search.space, "inflation"),
        )
        return inline(Findings, status, *learnt, *about_terms, *beside)


class Names:
    """Labels for a cohort's findings. `contexts` are the cohort's, with the further sets that its terms act in."""

    def __init__(self, cohort: Cohort, found: Findings) -> None:
        self.cohort, self.found, self.terms = cohort, found, found.rated.terms
        self.drugs, self.features = cohort.screen["drug"].values, cohort.table.feature_labels.to_numpy()
        self.layers, self.parts = pd.unique(cohort.screen["layer"].values), cohort.contexts.set_labels()
        sets, bounds = cohort.contexts.sets, axis_bounds(cohort.contexts.axes())
        (acts, acts_of), (splits, split_of) = map(distinct_rows, (self.terms.where, found.effects.terms.split))
        acting = [named_set(sides_of(where, bounds).acting, sets) for where in acts]
        sides = [
            [named_set(side, sets) for side in sides_of(each, bounds)[:2]] if each.any() else [] for each in splits
        ]
        every = {each.label: each for each in (*sets, *acting, *(side for both in sides for side in both))}
        self.contexts = replace(cohort.contexts, sets=list(every.values()))
        self._acting = np.array([each.label for each in acting], object)[acts_of]
        labels = [[side.label for side in both] or ["", ""] for both in sides]
        self._sides = np.array(labels, object).reshape(-1, 2)[split_of].T

    def variables(self, rounds: int) -> dict[str, Any]:
        lists = self._candidates() | self._reported() | self._by_context() | self._associations() | self._general()
        return self._cohort() | self._frequencies(rounds) | lists | self._classes()

    def of_terms(self, dim: str, terms: Terms) -> dict[str, Any]:
        acting = {f"{dim}_context": self.parts[terms.set], f"{dim}_coefficient": terms.coefficient}
        return self._pairs(dim, terms) | acting

    def priors(self) -> dict[str, Any]:
        """What was learnt of the screen as a whole."""
        priors, inflation = self.found.priors, self.found.inflation
        sizes = np.bincount(self.cohort.observations.layers, self.found.learnt.testable)
        needed = needed_z(priors, sizes) * np.sqrt(inflation)
        return {
            "effects_per_drug": dict(zip([*self.layers, "programmes"], priors.rate.round(3).tolist(), strict=True)),
            "strong_share": round(priors.rules.strong_share, 3),
            "share_in_all_contexts": round(float(priors.shapes[0]), 3),
            "sharing": round(priors.sharing, 3),
            "borrowing": round(priors.borrowing, 3),
            "general_share": round(self.found.general.share, 3),
            "known": {SOURCES[each]: float(f"{priors.trust[each]:.2g}") for each in np.unique(priors.known.source)},
            "inflation": dict(zip(self.layers, inflation.round(3).tolist(), strict=True)),
            "needed_z": dict(zip(self.layers, needed.round(2).tolist(), strict=True)),
        }

    def _pairs(self, dim: str, pairs: Any) -> dict[str, Any]:
        return {f"{dim}_drug": self.drugs[pairs.drug], f"{dim}_feature": self.features[pairs.feature]}

    def _per_unit(self, values: np.ndarray, features: np.ndarray) -> np.ndarray:
        return (values.T / self.found.learnt.scaling.scale[features]).T

    def _cohort(self) -> dict[str, Any]:
        outcome = np.where(np.isin(np.arange(len(self.drugs)), self.terms.drug), "ok", "no reliable term")
        return {
            **self.cohort.labels(),
            "status": np.where(self.found.status == FITTED, outcome, skip_reasons(self.found.status)),
            "other_ids": other_ids(self.cohort.table.annotations),
            "group": self.cohort.observations.groups,
            "feature": self.features,
            "layer": self.cohort.screen["layer"].values,
            "feature_name": self.cohort.screen["feature_name"].values,
            "upstream": self.cohort.observations.upstream,
            "context": self.contexts.set_labels(),
            "member": [each.members(self.cohort.table) for each in self.contexts.sets],
        }

    def _frequencies(self, rounds: int) -> dict[str, Any]:
        tally, numbers = self.found.tally, sorted({1, rounds if len(self.drugs) > 1 else 1})
        return {
            "round": numbers,
            **self._pairs("selection", tally),
            "selection_frequency": tally.frequency[:, : len(numbers)],
            "split": self.parts[1:],
            "split_frequency": tally.part_frequency[:, 1:],
            "no_split_frequency": tally.part_frequency[:, 0],
        }

    def _candidates(self) -> dict[str, Any]:
        rated, null = self.found.rated, self.found.null
        return {
            **self._pairs("candidate", rated.candidates),
            "candidate_frequency": rated.candidates.frequency,
            "candidate_evidence": rated.candidates.log_odds / np.log(2),
            "candidate_probability": rated.candidates.probability,
            "candidate_q_value": rated.q_value,
            "candidate_odds": rated.candidates.rival_odds,
            "candidate_reported": rated.reported,
            "null_drug": self.drugs[null.drug],
            "null_run": null.run,
            "null_evidence": null.log_odds / np.log(2),
        }

    def _reported(self) -> dict[str, Any]:
        terms, described, rated = self.terms, self.found.effects.terms, self.found.rated
        inside, outside = self._sides
        return {
            **self._pairs("term", terms),
            "term_context": self._acting,
            "term_coefficient": described.coefficient,
            "term_frequency": terms.frequency,
            "term_evidence": terms.log_odds / np.log(2),
            "term_probability": terms.probability,
            "term_q_value": rated.q_value[rated.reported],
            "term_prior": looked_up(np.array(SOURCES), terms.source),
            "term_leans": rated.leans[rated.reported],
            "term_split": inside,
            "term_side": looked_up(np.array(SIDES), described.side),
            "term_rests_on": np.choose(described.rests_on, ["", inside, outside]),
            "side": SIDES,
            "term_effect": self._per_unit(described.effect, terms.feature),
            "term_error": self._per_unit(described.error, terms.feature),
            "term_carriers": described.carriers,
            "term_tracks": looked_up(self.features, described.tracks),
            "stand_in": 1 + np.arange(terms.stand_in.shape[1]),
            "term_stand_in": looked_up(self.features, terms.stand_in),
            "term_stand_in_correlation": terms.stand_in_correlation,
            "term_group_frequency": terms.group_frequency,
            "shown": self.features[np.unique(terms.feature)],
            "shown_values": self.found.shown.T,
        }

    def _by_context(self) -> dict[str, Any]:
        found = self.found.effects.by_context
        return {
            **self._pairs("local", found),
            "local_context": self.parts[found.part],
            "local_effect": self._per_unit(found.effect, found.feature),
            "local_half_width": self._per_unit(found.half_width, found.feature),
            "local_samples": found.samples,
            "local_carriers": found.carriers,
        }

    def _programmes(self) -> np.ndarray:
        general = self.found.general
        names = zip(self.layers[general.layer], general.number.tolist(), strict=True)
        return np.array([f"{layer}:{programme_name(number)}" for layer, number in names], object)

    def _associations(self) -> dict[str, Any]:
        found, count = self.found.associations, len(self.features)
        pairs, explainers = found.pairs, np.append(self.features, self._programmes())
        reported = np.isin(pairs.drug * np.int64(count) + pairs.explainer, self.terms.drug * count + self.terms.feature)
        named = looked_up(
            explainers, np.where((pairs.explainer >= count) | (reported & (pairs.explainer >= 0)), pairs.explainer, -1)
        )
        return {
            **self._pairs("association", pairs),
            "association_effect": self._per_unit(pairs.effect, pairs.feature),
            "association_p_value": found.p_value,
            "association_q_value": found.q_value,
            "association_layer_q_value": found.layer_q_value,
            "association_explained_by": np.where(pairs.explainer == GENERAL, GENERAL_SENSITIVITY, named),
        }

    def _classes(self) -> dict[str, Any]:
        if not (classes := drug_classes(self.cohort.screen)):
            return {}
        found, markers = self.found.classes, cast(Markers, self.found.classes.pairs)
        fitted = [np.count_nonzero(self.found.status[each.drugs] == FITTED) for each in classes.values()]
        return {
            "marker_class": np.array(list(classes), object)[markers.drug],
            "marker_feature": self.features[markers.feature],
            "marker_effect": self._per_unit(markers.effect, markers.feature),
            "marker_p_value": found.p_value,
            "marker_q_value": found.q_value,
            "marker_members": np.array(fitted)[markers.drug],
            "marker_drugs": (markers.showing >= 0).sum(axis=1),
            "marker_drug_names": [listed(self.drugs[own[own >= 0]], _NAMED_DRUGS) for own in markers.showing],
        }

    def _general(self) -> dict[str, Any]:
        general = self.found.general
        pairs, names = general.correlates.pairs, looked_up(self.cohort.screen["feature_name"].values, general.leading)
        return {
            "general_response": general.sensitivity,
            "correlate_feature": self.features[pairs.feature],
            "correlate_effect": self._per_unit(pairs.effect, pairs.feature),
            "correlate_q_value": general.correlates.q_value,
            "programme": self._programmes(),
            "programme_layer": self.layers[general.layer],
            "programme_features": [", ".join(filter(None, own)) for own in names],
            "broad_drug": self.drugs[general.drug],
            "broad_programme": self._programmes()[general.programme],
            "broad_z": general.z,
            "broad_q_value": general.q_value,
        }

"""Why a feature is or is not a term, in words. What the fit itself recorded comes before any new regression."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.cher.explanation.regressions import Measured, detectable
from cherdask.cher.settings import ABSORBED, MIN_CARRIERS
from cherdask.cher.tables import terms_table
from cherdask.cher.wording import roughly, term_q
from cherdask.schema.fits import GENERAL_SENSITIVITY
from cherdask.words import counted

TERM, ANOTHER, CONTEXT = "term", "explained by another", "explained by context"
FEW_CARRIERS, WEAK, UNTESTED = "too few carriers", "too weak", "not tested"
PARTLY = "partly explained by another"

_NOTABLE, _CLEAR = 0.05, 0.001  # p-values
_MOSTLY = 0.5  # of an effect; as in associations.csv
_PARTLY = 0.25
_NEAR = 0.3  # the probability from which a candidate is a near miss


@dataclass(frozen=True)
class Verdict:
    verdict: str
    reason: str


class Records:
    """What a fit of one drug holds about its features."""

    def __init__(self, fit: xr.Dataset) -> None:
        self.fit, self.fdr = fit, fit.attrs["parameters"]["fdr"]
        self.terms = terms_table(fit).set_axis(fit["term_feature"].values)
        weighed = self._listed("candidate", "probability", "q_value", "odds")
        self.candidates = weighed.sort_values("probability", ascending=False, kind="stable").groupby(level=0).head(1)
        self.associations = self._listed("association", "q_value", "explained_by")
        self.frequencies = pd.Series(fit["selection_frequency"].values[:, -1], fit["selection_feature"].values)

    def verdict(self, label: str, measured: Measured) -> Verdict:
        if label in self.terms.index:
            return Verdict(TERM, " ".join(self._as_term(term) for _, term in self.terms.loc[[label]].iterrows()))
        found = self._untested(measured) or self._explained(label, measured) or self._partly(label, measured)
        found = found or self._weak(label, measured)
        if measured.absorbed < ABSORBED or found.verdict in (CONTEXT, FEW_CARRIERS, UNTESTED):
            return found
        caveat = f"The contexts and covariates absorb {measured.absorbed:.0%} of it, so to test it, fit without them."
        return Verdict(found.verdict, f"{found.reason} {caveat}")

    def _listed(self, dim: str, *names: str) -> pd.DataFrame:
        return pd.DataFrame(
            {name: self.fit[f"{dim}_{name}"].values for name in names}, self.fit[f"{dim}_feature"].values
        )

    def _as_term(self, term: pd.Series) -> str:
        where = "all samples" if term["context"] == "all" else term["context"]
        reason = f"It is a term in {where} ({term_q(term['q_value'])}); {term['direction']}."
        reason += f" It shows clearly only in {term['rests_on']}." * bool(term["rests_on"])
        reason += " It would fall short without prior knowledge." * bool(term.get("leans_on_prior"))
        return reason + f" It follows {term['tracks']}." * bool(term["tracks"])

    def _untested(self, measured: Measured) -> Verdict | None:
        whole = measured.by_context.iloc[0]
        if not whole["samples"]:
            return Verdict(UNTESTED, "No sample has both this feature and a response to the drug.")
        if measured.rarer < MIN_CARRIERS:
            return Verdict(
                FEW_CARRIERS,
                f"It has {counted(int(whole['carriers']), 'carrier')} among the {whole['samples']:,} samples with a "
                f"response. A term needs {MIN_CARRIERS} carriers and as many others.",
            )
        if whole["samples"] >= 2 * MIN_CARRIERS and np.isnan(whole["effect"]):
            return Verdict(CONTEXT, "The contexts and covariates fix its value, so its effect is part of theirs.")
        return None

    def _explained(self, label: str, measured: Measured) -> Verdict | None:
        cause, p = self.associations["explained_by"].get(label, ""), measured.by_context["p_value"][0]
        term, rank = np.nonzero(self.fit["term_stand_in"].values == label)
        if not cause and len(term):
            other, r = self.terms.index[term[0]], self.fit["term_stand_in_correlation"].values[term[0], rank[0]]
            return Verdict(ANOTHER, f"It is a stand-in for the term {other} (r = {r:.2f}), and could be the true one.")
        is_recorded = label in self.associations.index or label in self.candidates.index
        if not is_recorded and p < _NOTABLE and sum(measured.taken_by.values()) >= _MOSTLY:
            cause = max(measured.taken_by, key=measured.taken_by.__getitem__)
        if cause == GENERAL_SENSITIVITY:
            return Verdict(
                GENERAL_SENSITIVITY,
                f"{self._by_itself(label, p)}, but mostly through how the samples respond to unrelated drugs too.",
            )
        if cause:
            kind = "term" if cause in self.terms.index else "broad programme"
            reason = f"{self._by_itself(label, p)}, but the drug's model accounts for most of that, above all the "
            return Verdict(ANOTHER, f"{reason}{kind} {cause}." + " It could take a term's place." * bool(len(term)))
        if not is_recorded and p >= _NOTABLE and measured.p_without_contexts < _CLEAR:
            return Verdict(
                CONTEXT,
                f"It goes with the response over all samples (p = {measured.p_without_contexts:.1g}), "
                f"but not once contexts and covariates are allowed for (p = {p:.2g}).",
            )
        return None

    def _partly(self, label: str, measured: Measured) -> Verdict | None:
        p, alone, beside = measured.by_context.iloc[0][["p_value", "effect", "effect_given_terms"]]
        shares = {term: share for term, share in measured.taken_by.items() if term in self.terms.index and share > 0}
        if not (shares and (p < _CLEAR or label in self.associations.index) and beside / alone <= 1 - _PARTLY):
            return None
        return Verdict(
            PARTLY,
            f"{self._by_itself(label, p)}, but its effect goes from {alone:.3g} to {beside:.3g} beside the drug's "
            f"terms, above all {max(shares, key=shares.__getitem__)}. "
            + (self._as_candidate(label) or "What is left is too little for a term."),
        )

    def _as_candidate(self, label: str) -> str:
        if label not in self.candidates.index:
            return ""
        own = self.candidates.loc[label]
        return (
            f"It is {'a near miss' if own['probability'] >= _NEAR else 'unlikely as a term'}: its probability is "
            f"{own['probability']:.2f}, and its q-value of {own['q_value']:.2g} is over the fit's {self.fdr:g}."
        ) + " Other features fit about as well in its place." * bool(own["odds"] > 0.5)

    def _weak(self, label: str, measured: Measured) -> Verdict:
        p = measured.by_context["p_value"][0]
        if reason := self._as_candidate(label):
            return Verdict(WEAK, f"{self._by_itself(label, p)}. {reason}" if p < _NOTABLE else reason)
        if label in self.associations.index or p < _NOTABLE:
            reason = (
                f"{self._by_itself(label, p)}, but not strongly enough for a term, which competes with all features."
            )
        else:
            reason = f"It shows no clear effect over all samples (p = {p:.2g})."
        layer = self.fit["layer"].values[self.fit.get_index("feature").get_loc(label)]
        size = detectable(self.fit.attrs["priors"]["needed_z"][layer], measured.error, measured.freedom)
        return Verdict(WEAK, reason + f" An effect of about {roughly(size)} would likely have shown." * bool(size > 0))

    def _by_itself(self, label: str, p: float) -> str:
        passes = label in self.associations.index
        evidence = f"q = {self.associations['q_value'][label]:.1g} in associations.csv" if passes else f"p = {p:.1g}"
        return f"By itself it goes with the response ({evidence})"

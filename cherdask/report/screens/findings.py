"""A fit's tables, in the words and with the columns that its report shows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.cher.tables import fit_tables
from cherdask.report.content import places
from cherdask.report.wording import context_name

OFTEN = 0.1  # A feature that is no term is shown if this share of the resampled models chose it.


@dataclass(frozen=True)
class Findings:
    """`others` are the pairs of drug and feature that fall short of a term.

    Rows name a feature by its `label`, LAYER:FEATURE, and by its `title`, of which `features` has each once.
    """

    fit: xr.Dataset
    terms: pd.DataFrame
    others: pd.DataFrame
    drugs: pd.DataFrame
    features: np.ndarray

    def owners(self, rows: pd.DataFrame, key: str) -> np.ndarray:
        """The place of each row's drug, or of its feature."""
        return places(rows["drug"], self.fit["drug"].values) if key == "drug" else places(rows["title"], self.features)

    def count(self, key: str) -> int:
        return len(self.drugs if key == "drug" else self.features)


def findings(fit: xr.Dataset) -> Findings:
    tables = {name: _labelled(frame) for name, frame in fit_tables(fit).items()}
    terms = _terms(tables["terms.csv"])
    others = _others(fit, tables["frequencies.csv"])
    drugs = tables["drugs.csv"].assign(split=lambda frame: frame["split"].map(context_name))
    drugs["markers"] = drugs["drug"].map((terms["feature"] + ", ").groupby(terms["drug"]).sum().str[:-2])
    return Findings(fit, terms, others, drugs, np.unique(np.r_[terms["title"], others["title"]].astype(object)))


def _labelled(frame: pd.DataFrame) -> pd.DataFrame:
    if "feature" not in frame:
        return frame
    layer, feature = frame["layer"].astype(object), frame["feature"].astype(object)
    return frame.assign(label=layer + ":" + feature, title=feature + " (" + layer + ")")


def _terms(terms: pd.DataFrame) -> pd.DataFrame:
    resting = [f", resting on {context_name(context)}" if context else "" for context in terms["rests_on"]]
    # A stand-in of the term's own layer goes by its bare name.
    stand_ins = [
        f"; {others}".replace(f"; {layer}:", "; ")[2:]
        for others, layer in zip(terms["stand_ins"], terms["layer"], strict=True)
    ]
    return terms.assign(
        acts_in=[context_name(context) + rest for context, rest in zip(terms["context"], resting, strict=True)],
        specific=terms["context"] != "all",
        stand_ins=stand_ins,
    ).sort_values("evidence_bits", ascending=False, kind="stable")


def _others(fit: xr.Dataset, frequencies: pd.DataFrame) -> pd.DataFrame:
    pairs = frequencies[frequencies["frequency"] >= OFTEN].set_index(["drug", "label"])
    names = ["drug", "feature", "q_value", "reported"]
    candidates = pd.DataFrame({name: fit[f"candidate_{name}"].values for name in names}).set_index(names[:2])
    pairs["q_value"] = candidates["q_value"].reindex(pairs.index)
    pairs = pairs[~pairs.index.isin(candidates.index[candidates["reported"]])]
    why = np.where(pairs["q_value"].isna(), "adds little beside the other features", "too little evidence")
    return pairs.assign(why=why).reset_index()

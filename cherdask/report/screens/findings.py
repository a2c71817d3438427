"""A fit's tables, in the words and with the columns that its report shows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.cher.tables import fit_tables
from cherdask.report.content import places
from cherdask.report.wording import context_name, feature_title, joined_by, with_titles

# A feature that is no term is shown if this share of the resampled models chose it, or if its q is this near.
OFTEN, NEAR = 0.1, 0.5
CLASS_MARKERS = 20
_MOST_ASSOCIATIONS = 30_000  # Past this, a table is slow to sort in a browser.
PAIR = ["drug", "label"]


@dataclass(frozen=True)
class Findings:
    """`others` are the pairs of drug and feature that fall short of a term. `features` has each title once.

    A table that the fit lacks is empty.
    """

    fit: xr.Dataset
    terms: pd.DataFrame
    others: pd.DataFrame
    effects: pd.DataFrame
    associations: pd.DataFrame
    general: pd.DataFrame
    classes: pd.DataFrame
    drugs: pd.DataFrame
    features: np.ndarray

    def owners(self, rows: pd.DataFrame, key: str) -> np.ndarray:
        """The place of each row's drug, or of its feature."""
        return places(rows["drug" if key == "drug" else "title"], self.names(key))

    def names(self, key: str) -> np.ndarray:
        return self.fit["drug"].values if key == "drug" else self.features


def findings(fit: xr.Dataset) -> Findings:
    tables = fit_tables(fit)

    def rows(name: str) -> pd.DataFrame:
        return with_titles(
            tables.get(f"{name}.csv", pd.DataFrame(columns=["drug", "layer", "feature", "context", "effect"]))
        )

    terms, classes = _terms(rows("terms")), rows("classes")
    if len(classes):
        classes = classes.groupby("class").head(CLASS_MARKERS).sort_values("p_value", kind="stable")
    associations = _associations(rows("associations"), terms)
    others = _others(fit, rows("frequencies"), associations)
    drugs = tables["drugs.csv"].assign(split=lambda frame: frame["split"].map(context_name))
    drugs["markers"] = drugs["drug"].map(joined_by(terms["drug"], terms["feature"]))
    drugs = drugs.assign(**{name: fit[name].values for name in ("targets", "drug_class") if name in fit})
    effects = rows("effects").dropna(subset="effect", ignore_index=True)
    effects["acts_in"] = effects["context"].map(context_name)
    features = np.unique(np.concatenate([frame["title"] for frame in (terms, others, associations, classes)]))
    return Findings(fit, terms, others, effects, associations, rows("general"), classes, drugs, features)


def _terms(terms: pd.DataFrame) -> pd.DataFrame:
    resting = [f", resting on {context_name(context)}" if context else "" for context in terms["rests_on"]]
    related = terms.reindex(
        columns=["layer", "stand_ins", "tracks", "tracked_by", "leans_on_prior"], fill_value=""
    ).to_numpy()
    return terms.assign(
        acts_in=[context_name(context) + rest for context, rest in zip(terms["context"], resting, strict=True)],
        specific=terms["context"] != "all",
        related=[_related(*row) for row in related],
    ).sort_values("evidence_bits", ascending=False, kind="stable")


def _related(layer: str, stand_ins: str, tracks: str, tracked_by: str, leans_on_prior: bool) -> str:
    # A stand-in of the term's own layer goes by its bare name.
    parts = {
        "Stand-ins:": f"; {stand_ins}".replace(f"; {layer}:", "; ")[2:],
        "Follows": feature_title(tracks),
        "Followed by": ", ".join(label.partition(":")[2] for label in tracked_by.split("; ")),
    }
    notes = [f"{relation} {features}." for relation, features in parts.items() if features]
    return " ".join(notes + ["Passes only with the prior knowledge."] * bool(leans_on_prior))


def _associations(pairs: pd.DataFrame, terms: pd.DataFrame) -> pd.DataFrame:
    """The strongest first. Of too many, the best of each drug and layer, so that no drug and no mutation is lost."""
    if pairs.empty:
        return pairs
    pairs = pairs.sort_values("p_value", kind="stable")
    rank = pairs.groupby(["drug", "layer"]).cumcount().to_numpy()
    pairs = pairs.iloc[np.sort(np.argsort(rank, kind="stable")[:_MOST_ASSOCIATIONS])]
    is_term = pd.MultiIndex.from_frame(pairs[PAIR]).isin(pd.MultiIndex.from_frame(terms[PAIR]))
    return pairs.assign(explained_by=np.where(is_term, "itself, a term", pairs["explained_by"].map(feature_title)))


def _others(fit: xr.Dataset, frequencies: pd.DataFrame, associations: pd.DataFrame) -> pd.DataFrame:
    def by_pair(values: np.ndarray, drugs: np.ndarray, labels: np.ndarray) -> pd.Series:
        known = pd.Series(values, pd.MultiIndex.from_arrays([drugs, labels]))
        return known[~known.index.duplicated()].reindex(pairs.index)

    candidates = [fit[f"candidate_{name}"].values for name in ("drug", "feature")]
    near = pd.MultiIndex.from_arrays(candidates)[fit["candidate_q_value"].values <= NEAR]
    pairs = frequencies.set_index(PAIR)
    pairs = pairs[(pairs["frequency"] >= OFTEN) | pairs.index.isin(near)]
    drugs, terms, stand_ins = (fit[f"term_{name}"].values for name in ("drug", "feature", "stand_in"))
    pairs = pairs[~pairs.index.isin(pd.MultiIndex.from_arrays([drugs, terms]))]
    q_value = by_pair(fit["candidate_q_value"].values, *candidates)
    width = stand_ins.shape[1]
    stands_for = by_pair(terms.repeat(width), drugs.repeat(width), stand_ins.ravel()).fillna("")
    explaining = associations.reindex(columns=["explained_by", *PAIR]).to_numpy(object).T
    explained_by = by_pair(*explaining).fillna("")
    why = np.select(
        [stands_for != "", explained_by != "", q_value.notna()],
        ["stands in for " + stands_for.map(feature_title), "explained by " + explained_by, "too little evidence"],
        "not chosen by the fit on all samples",
    )
    return pairs.assign(q_value=q_value, why=why).reset_index().sort_values("frequency", ascending=False, kind="stable")

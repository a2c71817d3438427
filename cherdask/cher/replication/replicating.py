"""`replicate`: from a fit and another screen to a verdict on each term."""

import logging
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.cher.cohort.blocks import read_columns
from cherdask.cher.cohort.labels import canonical
from cherdask.cher.cohort.selection import Cohort, select_cohort
from cherdask.cher.cohort.sets import ALL_SAMPLES
from cherdask.cher.replication.cohort import prepared, with_fits_choices
from cherdask.cher.replication.contexts import Place, Translator
from cherdask.cher.replication.matching import FeatureMatcher, match_drugs
from cherdask.cher.replication.settings import NOT_OFFERED, ReplicateOptions
from cherdask.cher.replication.shared import find_twins
from cherdask.cher.replication.tables import replication_summary
from cherdask.cher.replication.testing import Answers, Questions, answer
from cherdask.cher.replication.verdicts import obstacles, verdicts, why_untested
from cherdask.cher.settings import MIN_SAMPLES, Relabel
from cherdask.cher.tables import terms_table
from cherdask.errors import InputError
from cherdask.schema.core import looked_up
from cherdask.schema.fits import readable_fit
from cherdask.schema.options import takes
from cherdask.schema.replication import REPLICATION, SUBSETS
from cherdask.words import counted, listed

logger = logging.getLogger(__name__)


@takes(ReplicateOptions, NOT_OFFERED)
def replicate(fit: xr.Dataset, other: xr.Dataset, *, relabel: Relabel | None = None, **options: Any) -> xr.Dataset:
    """Test a fit's terms in another screen: in all its samples, and without those that the fit has seen.

    Drugs are matched by name and synonym, and features by name. `same_drug` and `same_layer` map the fit's names to
    the other screen's; `relabel` maps its context labels to the fit's, as in `predict`. Both screens must say what a
    high response means. `context`, `covariate`, `group_by` and `where` speak of the other screen; a
    column in `where` overrides the fit's choice in that column.
    The result is a dataset for `tables`, `write_report` and `save`.
    """
    chosen, fit, other = ReplicateOptions(**options), readable_fit(fit), canonical(other)
    if not other.sizes["drug"]:
        raise InputError("The other screen holds no responses. Import it again with --response.")
    own_means = _high_means(fit, chosen.fit_high_means, "the fit's screen", "--fit-high-means")
    other_means = _high_means(other, chosen.high_means, "the other screen", "--high-means")
    notes = [_direction_note(own_means, other_means)]
    features = FeatureMatcher(fit, other, chosen.same_layer or {})
    terms = _matched_terms(fit, other, chosen, features, notes)
    chosen = with_fits_choices(fit, other, chosen, features, notes)
    cohort = select_cohort(other, chosen)
    values = _values(cohort, np.unique(terms["feature_there"][terms["feature_there"] >= 0]))
    found = find_twins(fit, cohort.table.annotations, *_side_by_side(fit, terms, values), notes)
    twins, translator = found.places, Translator(fit, cohort, found.trusted, relabel, features.label)
    places = {context: translator.place(context) for context in terms["context"].unique()}
    for name in ("label", "in_context", "note"):
        terms[name] = [getattr(places[context], name) for context in terms["context"]]
    terms["obstacle"] = obstacles(terms)
    answers, shift = _answers(cohort, terms, values, places, twins)
    notes += translator.notes
    for note in notes:
        logger.info(note)

    arrays = _variables(terms, answers, shift) | verdicts(terms, answers, 1 if own_means == other_means else -1)
    parameters = {name: value for name, value in chosen.plain().items() if name not in NOT_OFFERED}
    attrs = cohort.provenance(parameters | {"relabel": translator.given})
    attrs |= {"notes": notes + cohort.notes, "high_means": own_means, "other_high_means": other_means}
    result = REPLICATION.build(arrays, **attrs, shared_samples=int(np.sum(twins >= 0)))
    summary = replication_summary(result, len(cohort), same_responses=_same_responses(fit, cohort, terms, twins))
    return result.assign_attrs(summary=summary + _left_out(translator.place(ALL_SAMPLES.label), twins))


def _same_responses(fit: xr.Dataset, cohort: Cohort, terms: pd.DataFrame, twins: np.ndarray) -> bool:
    """Whether the shared samples' responses are copies of the fit's."""
    drugs, shared = terms[terms["drug_there"] >= 0].drop_duplicates("drug"), twins >= 0
    own = fit["response"].sel(drug=drugs["drug"].to_numpy(object)).values[twins[shared]]
    theirs = cohort.response[shared][:, drugs["drug_there"]]
    both = ~np.isnan(own + theirs)
    return bool(both.any() and np.allclose(own[both], theirs[both], atol=0))


def _left_out(kept: Place, twins: np.ndarray) -> list[str]:
    if kept.members.all():
        return []
    return [
        f"The fit's --where kept the tests to {kept.label}. That left out {counted(np.sum(~kept.members), 'sample')}, "
        f"{np.sum(twins[~kept.members] < 0):,} of them new. To test in those, choose them with --where."
    ]


def _high_means(dataset: xr.Dataset, given: str | None, whose: str, flag: str) -> str:
    declared = dataset.attrs.get("high_means") or ""
    if not (declared or given):
        raise InputError(
            f"Nothing says what a high response means in {whose}, and a guess could turn every verdict round. "
            f"Add {flag} resistant (as for IC50) or {flag} sensitive (as for activity area)."
        )
    if declared and given and declared != given:
        raise InputError(f"{flag} says {given}, but {whose} was imported with --high-means {declared}.")
    return given or declared


def _direction_note(own: str, other: str) -> str:
    if own == other:
        return f"A high response means {own} in both screens."
    return f"A high response means {own} in the fit and {other} in the other screen, whose effects are turned round."


def _matched_terms(
    fit: xr.Dataset, other: xr.Dataset, options: ReplicateOptions, features: FeatureMatcher, notes: list[str]
) -> pd.DataFrame:
    """The rows of terms.csv, with the names and places of their drugs and features in the other screen."""
    terms, drugs = terms_table(fit), match_drugs(fit, other, options.same_drug or {}, notes)
    terms["fit_feature"] = fit["term_feature"].values
    terms["sign"] = np.sign(terms["coefficient"].fillna(pd.Series(fit["term_coefficient"].values)))
    terms["drug_there"] = np.array([drugs.get(name, -1) for name in terms["drug"]], int)
    terms["feature_there"] = np.array([features.place(label) for label in terms["fit_feature"]], int)
    terms["other_drug"] = looked_up(other["drug"].values, terms["drug_there"].to_numpy())
    terms["other_feature"] = [features.label(label) for label in terms["fit_feature"]]
    found, wanted = terms["drug"][terms["drug_there"] >= 0].nunique(), terms["drug"].nunique()
    notes.append(f"The other screen has {found:,} of the {counted(wanted, 'drug')} with terms.")
    if found < wanted:
        notes[-1] += " For drugs that go by other names, import synonyms with --drugs, or give --same-drug."
    if alone := [layer for layer in terms["layer"].unique() if not features.layers_for(layer)]:
        notes.append(f"No layer there is named like {listed(alone)}. Pair them with --same-layer.")
    return terms


def _values(cohort: Cohort, places: np.ndarray) -> pd.DataFrame:
    """(sample of the cohort, feature), with the features' places as columns."""
    if not len(places):
        return pd.DataFrame(index=range(len(cohort)))
    matrix = read_columns(cohort.screen["features"].data, places.tolist())
    return pd.DataFrame(matrix[cohort.observations.rows], columns=places)


def _side_by_side(fit: xr.Dataset, terms: pd.DataFrame, values: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The (sample, feature) values of the terms' features that both screens have: the fit's, and the other's."""
    pairs = terms[terms["feature_there"] >= 0].drop_duplicates("feature_there")
    own = fit["shown_values"].sel(shown=pairs["fit_feature"].to_numpy(object))
    return own.values, values[pairs["feature_there"]].to_numpy()


def _answers(
    cohort: Cohort, terms: pd.DataFrame, values: pd.DataFrame, places: dict[str, Place], twins: np.ndarray
) -> tuple[list[Answers], np.ndarray]:
    """For each of the subsets; and each term's shift before the logarithm."""
    answers, shift = [Answers.none(len(terms)) for _ in SUBSETS], np.full(len(terms), np.nan)
    if (asked := terms[terms["obstacle"] == ""]).empty:
        return answers, shift
    bench, learnt = prepared(cohort, np.arange(len(cohort)))
    features = values.columns.to_numpy()
    questions = Questions(
        model=pd.factorize(asked["drug"])[0],
        drug=asked["drug_there"].to_numpy(),
        feature=values.columns.get_indexer(asked["feature_there"]),
        place=pd.Index(list(places)).get_indexer(asked["context"]),
        values=values.to_numpy(),
        shift=learnt.scaling.shift[features],
        usual=learnt.usual[features],
        members=np.array([place.members for place in places.values()]),
    )
    shift[asked.index] = questions.shift[questions.feature]
    groups, found = cohort.observations.groups, [answer(bench, questions)]
    unshared = np.flatnonzero(~np.isin(groups, groups[twins >= 0]))  # A shared sample's relatives are not new either.
    if len(unshared) == len(cohort):
        found.append(found[0])
    elif len(np.unique(groups[unshared])) >= MIN_SAMPLES:
        found.append(answer(prepared(cohort, unshared)[0], questions))
    for whole, part in zip(answers, found, strict=False):
        for each in fields(Answers):
            getattr(whole, each.name)[asked.index] = getattr(part, each.name)
    return answers, shift


def _variables(terms: pd.DataFrame, answers: list[Answers], shift: np.ndarray) -> dict[str, Any]:
    reasons = zip(terms["obstacle"], why_untested(answers[0]), terms["note"], strict=True)
    return {
        "subset": SUBSETS,
        **{f"term_{name}": terms[name] for name in ("drug", "layer", "context")},
        "term_feature_name": terms["feature"],
        "effect": terms["coefficient"],
        "transform": terms.get("transform", [""] * len(terms)),
        **{name: terms[name] for name in ("other_drug", "other_feature")},
        "other_transform": ["" if np.isnan(each) else f"log2(value + {each:g})" for each in shift],
        "tested_in": terms["label"].where(terms["obstacle"] == "", ""),
        "in_context": terms["in_context"].where(terms["obstacle"] == "", ""),
        "note": [obstacle or "; ".join(filter(None, others)) for obstacle, *others in reasons],
    }

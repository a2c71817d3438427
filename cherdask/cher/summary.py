"""The findings of a fit, in a few sentences."""

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.cher.tables import terms_table
from cherdask.words import counted

_NAMED_TERMS = 5


def fit_summary(fit: xr.Dataset) -> list[str]:
    terms, parameters = terms_table(fit), fit.attrs["parameters"]
    fitted, lines = count_fitted(fit), cohort_lines("Fitted", fit)
    cut = f"at a false discovery rate of {parameters['fdr'] * 100:g}%"
    if not fitted:
        return [*lines, "Nothing was tested, so this is no evidence against any biomarker."]
    if terms.empty:
        return [*lines, f"No term is reliable {cut}."]
    drugs, specific = terms["drug"].nunique(), int((terms["context"] != "all").sum())
    lines.append(
        f"Reliable {cut}: {counted(len(terms), 'term')} for {counted(drugs, 'drug')}, "
        f"{specific:,} of them specific to a context."
    )
    if leaning := int(np.sum(terms.get("leans_on_prior", 0))):
        lines.append(f"Without prior knowledge, {leaning:,} of them would fall short.")
    if drugs < fitted:
        lines.append(f"No reliable term for {counted(fitted - drugs, 'drug')}.")
    strongest = terms.sort_values("evidence_bits", ascending=False, kind="stable").head(_NAMED_TERMS)
    for term in strongest.itertuples():
        where = "" if term.context == "all" else f" in {term.context}"
        carriers = "" if pd.isna(term.carriers) else f", {counted(term.carriers, 'carrier')}"
        lines.append(f"{term.drug}: {term.feature} ({term.layer}{carriers}){where}; {term.direction}.")
    return lines


def count_fitted(result: xr.Dataset) -> int:
    """The drugs that were not skipped."""
    return sum(not status.startswith("skipped") for status in result["status"].values)


def cohort_lines(verb: str, result: xr.Dataset) -> list[str]:
    fitted = count_fitted(result)
    skipped = result.sizes["drug"] - fitted
    lines = [f"{verb} {counted(fitted, 'drug')} on {counted(result.sizes['sample'], 'sample')}."]
    if skipped:
        lines.append(f"Skipped {counted(skipped, 'drug')} with too few or constant responses.")
    return lines

"""The findings of a fit or an evaluation, in a few sentences."""

import numpy as np
import xarray as xr

from cherdask.cher.tables import terms_table
from cherdask.words import counted

_NAMED_TERMS = 5


def fit_summary(fit: xr.Dataset) -> list[str]:
    terms, parameters = terms_table(fit), fit.attrs["parameters"]
    fitted, lines = _cohort_lines("Fitted", fit)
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
        lines.append(f"{term.drug}: {term.feature} ({term.layer}){where}; {term.direction}.")
    return lines


def evaluation_summary(evaluation: xr.Dataset) -> list[str]:
    _, lines = _cohort_lines("Cross-validated", evaluation)
    r2 = evaluation.sel(metric="r2")
    low, high = r2["mean_score_interval"].values[0]
    lines.append(
        f"CHER's held-out R², averaged over drugs, is {r2['mean_score'].values[0]:.3f} "
        f"(95% interval {low:.3f} to {high:.3f})."
    )
    if low <= 0:
        lines.append("That is not clearly better than giving every sample its drug's mean, which scores 0.")
    within = evaluation["mean_score_interval"].sel(model="cher", metric="pearson_within", bound="low")
    if within <= 0 or r2["lead_interval"].sel(model="shrunk_means", bound="low") <= 0:
        lines.append("The features add nothing clear: any lead below may only come from how the means are estimated.")
    for model in evaluation["model"].values[1:]:
        low, high = r2["lead_interval"].sel(model=model).values
        verdict = "CHER is better" if low > 0 else "CHER is worse" if high < 0 else "no clear difference"
        score = r2["mean_score"].sel(model=model).item()
        lines.append(f"{model}: {score:.3f}; {verdict} (CHER's lead is {low:+.3f} to {high:+.3f}).")
    return lines


def count_fitted(result: xr.Dataset) -> int:
    """The drugs that were not skipped."""
    return sum(not status.startswith("skipped") for status in result["status"].values)


def _cohort_lines(verb: str, result: xr.Dataset) -> tuple[int, list[str]]:
    fitted = count_fitted(result)
    skipped = result.sizes["drug"] - fitted
    lines = [f"{verb} {counted(fitted, 'drug')} on {counted(result.sizes['sample'], 'sample')}."]
    if skipped:
        lines.append(f"Skipped {counted(skipped, 'drug')} with too few or constant responses.")
    return fitted, lines

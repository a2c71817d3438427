"""The findings of an evaluation, in a few sentences."""

import xarray as xr

from cherdask.cher.summary import cohort_lines


def evaluation_summary(evaluation: xr.Dataset) -> list[str]:
    lines = cohort_lines("Cross-validated", evaluation)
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

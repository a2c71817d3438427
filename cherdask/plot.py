"""The reports' figures, as matplotlib figures.

They belong to no pyplot window. Save one with `figure.savefig("name.pdf")`, or end a notebook's cell with it.
Where a figure spans drugs, `drugs` chooses them.
"""

from collections.abc import Sequence

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from cherdask.cher.cohort.labels import as_list, find
from cherdask.report.catalogs import cluster_charts, exposure_charts, extraction_charts
from cherdask.report.catalogs.exposures import whole_exposures
from cherdask.report.charts import Chart
from cherdask.report.drawing import draw
from cherdask.report.each import chosen
from cherdask.report.screens import evaluation_charts, fit_charts, support_charts
from cherdask.report.screens.findings import Findings, findings
from cherdask.report.screens.replication import agreement, replication_rows
from cherdask.report.screens.term_charts import TermCharts
from cherdask.schema.extraction import EXTRACTION
from cherdask.schema.fits import readable_evaluation, readable_fit
from cherdask.schema.replication import REPLICATION
from cherdask.schema.signatures import SIGNATURES, arranged

Drugs = str | Sequence[str] | None


def terms(fit: xr.Dataset, drug: str) -> Figure:
    """One drug's response against each of its terms, in and outside the term's context."""
    found = _findings(fit, drug)
    return _draw_only(TermCharts(found).responses_by("drug"), found.fit["drug"])


def evidence(fit: xr.Dataset, drug: str) -> Figure:
    """How strongly the fit supports one drug's terms, and the features that fell short."""
    found = _findings(fit, drug)
    return _draw_only(support_charts.support(found, "drug"), found.fit["drug"])


def effects(fit: xr.Dataset, drug: str) -> Figure:
    """The effect of each of one drug's terms in each context, with intervals."""
    found = _findings(fit, drug)
    chart = support_charts.EffectCharts(found).effects_by("drug")
    chart.otherwise = "The drug has no term, or the fit has no effects by context."
    return _draw_only(chart, found.fit["drug"])


def feature(fit: xr.Dataset, feature: str, *, drugs: Drugs = None) -> Figure:
    """One feature against the response to each drug whose term it is. Name it as LAYER:FEATURE, or by itself."""
    found = _findings(fit, drugs)
    rows = found.terms.drop_duplicates("label")
    labels = rows["label"][rows["feature"] == feature]
    row = find(labels.item() if len(labels) == 1 else feature, rows["label"].to_numpy(), "reported feature")
    place = found.owners(rows, "feature")[row]
    return draw(chosen(TermCharts(found).responses_by("feature"), place), found.features[place])


def biomarkers(fit: xr.Dataset, *, drugs: Drugs = None) -> Figure:
    """The strongest biomarkers × their drugs."""
    return draw(fit_charts.biomarkers(_findings(fit, drugs)))


def similarity(fit: xr.Dataset, *, drugs: Drugs = None) -> Figure:
    """The drugs' correlations, clustered."""
    return draw(fit_charts.similarity(_findings(fit, drugs)))


def transfer(fit: xr.Dataset, *, drugs: Drugs = None) -> Figure:
    """Frequencies before and after each round of transfer."""
    return draw(fit_charts.transfer(_findings(fit, drugs)))


def scores(evaluation: xr.Dataset, *, drugs: Drugs = None) -> Figure:
    """Each model's mean scores. They have intervals if they are over all the drugs."""
    return draw(evaluation_charts.scores(_evaluation(evaluation, drugs)))


def comparison(evaluation: xr.Dataset, *, drugs: Drugs = None) -> Figure:
    """CHER against each baseline, drug by drug, overall and within contexts."""
    evaluation = _evaluation(evaluation, drugs)
    return draw(evaluation_charts.comparison(evaluation, evaluation_charts.score_rows(evaluation)))


def wins(evaluation: xr.Dataset, *, drugs: Drugs = None) -> Figure:
    """For how many drugs CHER clearly beats each model, and for how many it clearly loses."""
    return draw(evaluation_charts.wins(evaluation_charts.score_rows(_evaluation(evaluation, drugs))))


def predictions(evaluation: xr.Dataset, drug: str) -> Figure:
    """One drug's observed response against CHER's held-out prediction."""
    evaluation = _evaluation(evaluation, drug)
    return _draw_only(evaluation_charts.predictions(evaluation), evaluation["drug"])


def replication(result: xr.Dataset, *, drugs: Drugs = None) -> Figure:
    """Each term's effect in the fit against that in the other screen, and how each drug's terms fared."""
    rows = replication_rows(REPLICATION.check(result))
    names = rows["drug"].unique()
    if drugs is not None:
        rows = rows[rows["drug"].isin([names[find(name, names, "drug")] for name in as_list(drugs)])]
    return draw(agreement(rows))


def exposures(result: xr.Dataset) -> Figure:
    """The share of each tumour's mutations by signature; for `signatures`, of each group's by cluster of channels."""
    if _kind(result) == SIGNATURES.kind:
        return draw(cluster_charts.exposures(arranged(result)))
    return draw(exposure_charts.composition(_tumours(result)))


def prevalence(result: xr.Dataset) -> Figure:
    """The share of each group's tumours that have each signature."""
    return draw(exposure_charts.prevalence(_tumours(result)))


def tumour_fit(result: xr.Dataset) -> Figure:
    """Each tumour's cosine with its reconstruction, against its number of mutations."""
    return draw(exposure_charts.quality(_tumours(result)))


def spectrum(result: xr.Dataset, tumour: str) -> Figure:
    """One tumour's spectrum and its reconstruction."""
    result = _tumours(result, tumour)
    return _draw_only(exposure_charts.tumour_spectrum(result), result["sample"])


def activities(result: xr.Dataset, tumour: str) -> Figure:
    """One tumour's mutations by signature, with intervals."""
    result = _tumours(result, tumour)
    return _draw_only(exposure_charts.tumour_exposures(result, exposure_charts.activities(result)), result["sample"])


def signatures(result: xr.Dataset) -> Figure:
    """Each extracted signature over the channels, with intervals; or each cluster's weights."""
    if _kind(result) == EXTRACTION.kind:
        return draw(extraction_charts.signatures(_extraction(result)))
    return draw(cluster_charts.signatures(arranged(result)))


def modes(result: xr.Dataset) -> Figure:
    """The commonest partitions, and the winner's lead."""
    return draw(cluster_charts.modes(arranged(result)))


def coclustering(result: xr.Dataset) -> Figure:
    """How often each two channels fell in one cluster."""
    return draw(cluster_charts.coclustering(arranged(result)))


def rank(result: xr.Dataset) -> Figure:
    """The eigenvalues behind the number of clusters, and the scan if there was one."""
    return draw(cluster_charts.rank(arranged(result)))


def group_fit(result: xr.Dataset) -> Figure:
    """Each group's cosine beside that of random clusters, in the other catalogue too if there was one."""
    return draw(cluster_charts.group_fit(arranged(result)))


def matches(result: xr.Dataset) -> Figure:
    """Cosines with the closest reference signatures. Needs `compare`."""
    if _kind(result) == EXTRACTION.kind:
        return draw(extraction_charts.matches(_extraction(result)))
    return draw(cluster_charts.matches(arranged(result)))


def stability(result: xr.Dataset) -> Figure:
    """How often `extract`'s restarts found each signature; or, with `stability`, how resampling moves the clusters."""
    if _kind(result) == EXTRACTION.kind:
        return draw(extraction_charts.stability(_extraction(result)))
    return draw(cluster_charts.stability(arranged(result)))


def nmf(result: xr.Dataset) -> Figure:
    """NMF's signatures over the channels. Needs `nmf`."""
    return draw(cluster_charts.nmf(arranged(result)))


def _kind(result: xr.Dataset) -> str:
    return getattr(result, "attrs", {}).get("kind", "")


def _only(result: xr.Dataset, dim: str, names: Drugs) -> xr.Dataset:
    if names is None:
        return result
    return result.isel({dim: np.unique([find(name, result[dim].values, dim) for name in as_list(names)]).astype(int)})


def _findings(fit: xr.Dataset, drugs: Drugs) -> Findings:
    return findings(readable_fit(_only(readable_fit(fit), "drug", drugs)))


def _evaluation(evaluation: xr.Dataset, drugs: Drugs) -> xr.Dataset:
    return evaluation_charts.whole_evaluation(_only(readable_evaluation(evaluation), "drug", drugs))


def _extraction(result: xr.Dataset) -> xr.Dataset:
    return EXTRACTION.check(result, whole=["channel", "reference"])


def _tumours(result: xr.Dataset, tumour: str | None = None) -> xr.Dataset:
    return _only(whole_exposures(result), "sample", tumour)


def _draw_only(chart: Chart, names: xr.DataArray) -> Figure:
    """A chooser's chart, made for one item."""
    return draw(chosen(chart, 0), names.item())

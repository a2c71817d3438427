"""The other screen, prepared as `fit` would prepare it."""

from dataclasses import replace

import numpy as np
import xarray as xr

from cherdask.cher.cohort.contexts import Contexts
from cherdask.cher.cohort.features import Learnt
from cherdask.cher.cohort.labels import SampleTable
from cherdask.cher.cohort.selection import Cohort
from cherdask.cher.cohort.training import Training
from cherdask.cher.replication.matching import FeatureMatcher
from cherdask.cher.replication.settings import ReplicateOptions
from cherdask.cher.search.bench import Bench
from cherdask.cher.search.graph import Search
from cherdask.cher.settings import Settings
from cherdask.runtime.graph import compute, step
from cherdask.words import listed


def with_fits_choices(
    fit: xr.Dataset, other: xr.Dataset, options: ReplicateOptions, features: FeatureMatcher, notes: list[str]
) -> ReplicateOptions:
    """Where the options are silent, take those of the fit's columns that the other screen has too."""
    contexts, table = Contexts.from_json(fit.attrs["contexts"]), SampleTable(other, np.arange(other.sizes["sample"]))

    def there(source: str) -> str:
        if table.has_column(source):
            return source if len(set(table.annotation(source))) > 1 else ""
        return features.label(source)

    context = options.context or tuple(filter(table.has_column, contexts.columns))
    sources = [each.source for each in contexts.covariates]
    covariate = options.covariate or tuple(filter(None, map(there, sources)))
    if not options.covariate and (lacking := [source for source in sources if not there(source)]):
        notes.append(f"The fit was adjusted for {listed(lacking)}, and these tests are not. See --covariate.")
    group_by = fit.attrs["parameters"].get("group_by")
    group_by = options.group_by or (group_by if group_by and table.has_column(group_by) else None)
    return replace(options, context=context, covariate=covariate, group_by=group_by)


def prepared(cohort: Cohort, places: np.ndarray) -> tuple[Bench, Learnt]:
    """For the cohort's samples at these places. The bench comes without its features."""
    training = Training(cohort, places)
    bench = step("cher-bare-bench", _bare, Search(training, Settings(), splits=False).bench)
    found, learnt = compute("Reading", bench, training.learnt)
    return found, learnt


def _bare(bench: Bench) -> Bench:
    return replace(bench, sources=[])

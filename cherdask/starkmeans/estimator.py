"""*K-means as a scikit-learn clusterer."""

from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_non_negative, validate_data

from cherdask.runtime.work import one_blas_thread
from cherdask.starkmeans.checks import check_rows
from cherdask.starkmeans.partitions import by_first_appearance, indicator
from cherdask.starkmeans.search.certainty import Certainty, certainty_of
from cherdask.starkmeans.search.modes import Search, find_modes
from cherdask.starkmeans.search.target import target_in_counts, target_in_points
from cherdask.starkmeans.settings import SearchOptions


class StarKMeans(ClusterMixin, BaseEstimator):
    """Cluster the rows of a matrix by the commonest outcome of many aggregated k-means runs.

    It runs on the active Dask client, or else on threads.

    Parameters
    ----------
    n_clusters : K of each k-means; the result can have fewer. By default, their number where clusters are
        plainly apart, or else the rounded effective rank of the rows' correlations, and at least 2.
    tries : k-means samplings that vote in each run.
    runs : exactly this many runs. By default, until the winner is clear, and 30,000 at most.
    counts : first transform the matrix as `cherdask.signatures` does pooled counts.
    random_state : the seed, or a NumPy `RandomState` or None to draw one from.

    Attributes
    ----------
    labels_ : each row's cluster, numbered by first appearance.
    n_clusters_ : the number of clusters found.
    cluster_centers_ : the clusters' means, after any transformation.
    n_runs_ : the runs tallied.
    share_, share_interval_, lead_ : the winner's share of them, its 99% interval, and its lead.
    clear_ : whether it beats every other partition, with 99% confidence.
    certainty_ : the share of runs that put each row in its cluster.
    tied_ : the rows on which the tied top partitions disagree.
    coclustering_ : the share of runs that put two rows together.
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        tries: int = SearchOptions.tries,
        runs: int | None = SearchOptions.runs,
        counts: bool = False,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.tries = tries
        self.runs = runs
        self.counts = counts
        self.random_state = random_state

    def fit(self, X: Any, y: object = None) -> Self:
        """Cluster the rows of `X`. `y` is ignored."""
        values = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        options = SearchOptions(clusters=self.n_clusters, tries=self.tries, runs=self.runs, seed=self._seed())
        check_rows(len(values))
        if self.counts:
            check_non_negative(values, "StarKMeans(counts=True)")
        rows, columns = _canonical_order(X, values)
        ordered = values[np.ix_(rows, columns)]
        with one_blas_thread():
            target = (target_in_counts if self.counts else target_in_points)(ordered, options.clusters)
            tally = find_modes(target.points, Search(target.clusters, options.tries, options.runs, options.seed))
            self._keep(certainty_of(tally), target.points[:, columns.argsort()], rows.argsort())
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = self.counts
        return tags

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _keep(self, found: Certainty, points: np.ndarray, back: np.ndarray) -> None:
        self.labels_ = by_first_appearance(found.label[back])
        members = indicator(self.labels_)
        self.n_clusters_ = members.shape[1]
        self.cluster_centers_ = (members / members.sum(axis=0)).T @ points[back]
        self.n_runs_, self.clear_ = found.runs, found.clear
        self.share_, self.lead_ = found.share, found.lead
        self.share_interval_ = (found.share_low, found.share_high)
        self.certainty_, self.tied_ = found.certainty[back], found.tied[back]
        self.coclustering_ = found.coclustering[np.ix_(back, back)]


def _canonical_order(data: Any, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An order of rows and columns that does not depend on the input's, as the search visits rows in turn.

    A frame with named rows goes by its names, like a catalogue. Anything else goes by its values.
    """
    if isinstance(data, pd.DataFrame) and data.index.is_unique and data.index.inferred_type == "string":
        return data.index.argsort(), data.columns.map(str).argsort()
    columns = np.lexsort(np.sort(values, axis=0))
    return np.lexsort(values[:, columns].T), columns

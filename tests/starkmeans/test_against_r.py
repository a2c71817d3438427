"""*K-means counts how often each partition occurs, so ours must occur as often as those of R's kmeans()."""

import shutil
import subprocess
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency, hypergeom

from cherdask.starkmeans.points import clustered_points
from cherdask.starkmeans.search.sampling import prepare, run_partitions, sampler

PCAWG = "data/catalogs/derived/WGS_PCAWG_by_type_96x37.csv"
TCGA = "data/catalogs/derived/WES_TCGA_by_type_96x32.csv"
CLUSTERS = {PCAWG: 10, TCGA: 12}
FROM_GIVEN_STARTS = """
x <- as.matrix(read.table("points.txt"))
labels <- apply(as.matrix(read.table("starts.txt")) + 1, 1, function(rows) kmeans(x, x[rows, ], 100)$cluster)
write.table(t(labels) - 1, "labels.txt", row.names = FALSE, col.names = FALSE)
"""


@pytest.fixture
def rscript(require, tmp_path):
    require(shutil.which("Rscript"), "R is not installed")
    return lambda *args: subprocess.run(["Rscript", *map(str, args)], cwd=tmp_path, check=True)


def points_of(path):
    return clustered_points(pd.read_csv(path, index_col=0).sort_index().to_numpy(float))


def assert_same_frequencies(shared, catalogue, tries, runs, tally, tally_runs):
    """Compare the partitions that either side saw often, one by one, and all others as one."""
    found = run_partitions(prepare(points_of(shared / catalogue)), CLUSTERS[catalogue], tries, 0, range(runs))
    rows, counts = np.unique(found.labels, axis=0, return_counts=True)
    ours = Counter({" ".join(map(str, row)): count for row, count in zip(rows, counts, strict=True)})
    theirs = Counter(pd.read_csv(tally, index_col="partition")["count"].to_dict())
    # A tally may list only its top partitions: keep well clear of the count at which it was cut.
    least = max(8, 2 * min(theirs.values())) * (runs + tally_runs) / min(runs, tally_runs)
    common = [partition for partition, count in (ours + theirs).items() if count >= least]
    table = np.array([[side[partition] for partition in common] for side in (ours, theirs)])
    assert len(common) >= 5
    assert chi2_contingency(np.c_[table, [runs, tally_runs] - table.sum(1)]).pvalue > 0.001
    assert not found.capped.any()


@pytest.mark.parametrize(("tries", "runs"), [(1, 100_000), (1000, 1500)])
def test_pcawg_partitions_occur_as_often_as_in_r_s_tallies(shared, tries, runs):
    (tally,) = (shared / "reference").glob(f"pcawg_modes_{tries}_tr*_{runs}_runs_top100.csv")
    assert_same_frequencies(shared, PCAWG, tries, runs, tally, runs)


def test_tcga_partitions_occur_as_often_as_with_r(shared, rscript, tmp_path):
    rscript(shared / "reference/starkmeans.R", shared / TCGA, 1, 4000, "modes.csv")
    assert_same_frequencies(shared, TCGA, 1, 20_000, tmp_path / "modes.csv", 4000)


def test_tcga_votes_join_channels_as_often_as_with_r(shared, rscript, tmp_path):
    """Few partitions recur in as many runs as R can do here, so compare every pair of channels instead."""
    rscript(shared / "reference/starkmeans.R", shared / TCGA, 30, 400, "modes.csv")
    tally = pd.read_csv(tmp_path / "modes.csv")
    theirs = np.loadtxt(tally["partition"].repeat(tally["count"]))
    ours = run_partitions(prepare(points_of(shared / TCGA)), CLUSTERS[TCGA], 30, 0, range(4000)).labels
    left, right = np.triu_indices(ours.shape[1], 1)
    in_r, in_ours = ((labels[:, left] == labels[:, right]).sum(0) for labels in (theirs, ours))
    chance = hypergeom(len(theirs) + len(ours), in_r + in_ours, len(theirs))
    assert 2 * np.minimum(chance.cdf(in_r), chance.sf(in_r - 1)).min() > 0.01 / len(left)


@pytest.mark.parametrize("catalogue", [PCAWG, TCGA])
def test_the_same_starts_nearly_always_end_as_in_r(shared, rscript, tmp_path, catalogue):
    points, clusters = points_of(shared / catalogue), CLUSTERS[catalogue]
    starts = np.random.default_rng(0).random((2000, len(points))).argsort(1)[:, :clusters]
    np.savetxt(tmp_path / "points.txt", points)
    np.savetxt(tmp_path / "starts.txt", starts, "%d")
    rscript("-e", FROM_GIVEN_STARTS.strip())
    prepared = prepare(points)
    labels, _ = sampler(prepared, clusters)(prepared.row_of[starts])
    assert (labels == np.loadtxt(tmp_path / "labels.txt")).all(1).mean() >= 0.995

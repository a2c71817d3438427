"""`extract` as users meet it: the command, the function and the transformer."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.utils import estimator_checks

import cherdask
from cherdask import InputError, SignatureExtractor
from cherdask.extraction.summary import notes_on
from cherdask.simulate.catalogs import simulate_signatures, simulate_tumours

PLANTED = simulate_tumours(3, groups=2, samples_per_group=12, seed=2)
COUNTS, TRUE = PLANTED.catalog["counts"].to_pandas(), PLANTED.signatures


@pytest.fixture(scope="module")
def folder(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("extract")
    COUNTS.assign(**{"Type01::empty": 0}).to_csv(folder / "counts.csv")
    TRUE[["SIM1", "SIM2"]].to_csv(folder / "known.csv")
    options = ["--compare", folder / "known.csv", "--restarts", 5, "--workers", 1]
    outcome = cli("extract", folder / "counts.csv", "--out", folder / "out", *options)
    assert "5 restarts on 24 tumours gave 3 signatures" in outcome.output
    return folder / "out"


def test_the_files_hold_the_planted_signatures_and_exposures(folder):
    signatures = pd.read_csv(folder / "signatures.tsv", sep="\t", index_col="Type").loc[TRUE.index]
    cosines = cosine_similarity(TRUE.T, signatures.T)
    names = signatures.columns[cosines.argmax(axis=1)]
    assert list(signatures) == ["SBS96A", "SBS96B", "SBS96C"]
    assert cosines.max(axis=1).min() > 0.98
    exposures = pd.read_csv(folder / "exposures.csv", index_col="sample")
    errors = np.abs(exposures.loc[COUNTS.columns, names].to_numpy() - PLANTED.exposures)
    assert errors.sum().sum() < 0.15 * COUNTS.sum().sum()
    assert not exposures.loc["Type01::empty"].any()
    stability = pd.read_csv(folder / "stability.csv", index_col="signature")
    assert stability["tumours"].to_dict() == (exposures > 0).sum().to_dict()
    matches = pd.read_csv(folder / "matches.csv", index_col="signature").loc[names]
    assert list(matches["verdict"]) == ["known", "known", "new"]
    assert list(matches["nearest"][:2]) == ["SIM1", "SIM2"]
    intervals = pd.read_csv(folder / "intervals.csv", index_col=["channel", "signature"])
    assert intervals["weight"].unstack().loc[TRUE.index].to_numpy() == pytest.approx(signatures.to_numpy())
    assert intervals.eval("low <= weight <= high").all()
    assert "SBS96C" in (folder / "report.html").read_text()


def test_selections_give_right_tables_or_a_clear_error(folder):
    result = cherdask.load(folder / "result.zarr")
    whole = cherdask.tables(result)
    turned = cherdask.tables(result.isel(channel=slice(None, None, -1), reference=[1, 0]).sel(signature="SBS96B"))
    pd.testing.assert_frame_equal(turned["signatures.tsv"], whole["signatures.tsv"][["Type", "SBS96B"]])
    pd.testing.assert_frame_equal(turned["matches.csv"], whole["matches.csv"].iloc[[1]].reset_index(drop=True))
    for cut in ({"channel": slice(5)}, {"reference": 0}):
        with pytest.raises(InputError, match="was cut along"):
            cherdask.tables(result.isel(cut))


def test_an_earlier_result_can_be_held_fixed_and_leaves_nothing_new(folder):
    earlier = cherdask.load(folder / "result.zarr")
    result = cherdask.extract(COUNTS.iloc[:, ::4], fixed=earlier, compare=TRUE, restarts=5)
    assert result["fixed"].all()
    assert result["profile"].to_numpy() == pytest.approx(earlier["profile"].to_numpy())
    assert "gave 0 signatures besides the 3 held fixed." in result.attrs["summary"][0]
    assert cherdask.tables(result)["stability.csv"]["share"].isna().all()


def test_a_blend_of_flat_signatures_in_twenty_breast_genomes_does_not_pass_for_sbs3(shared):
    catalog = pd.read_csv(shared / "data/catalogs/derived/breast560_samples_in_rows.csv", index_col=0)
    cosmic = cherdask.read_catalog(shared / "data/catalogs/cosmic/COSMIC_v3.5_SBS_GRCh37.txt")
    result = cherdask.extract(catalog[:20].T, compare=cosmic)
    matches = cherdask.tables(result)["matches.csv"].set_index("nearest")
    assert matches.loc[["SBS3", "SBS2"], "verdict"].tolist() == ["ambiguous", "known"]
    name, summary = matches.loc["SBS3", "signature"], " ".join(result.attrs["summary"])
    assert f"{name} (SBS3 cannot be told from {matches.loc['SBS3', 'rival']})" in summary
    assert name in summary.partition("Flat or blended")[2]


def test_a_flat_signature_that_is_known_is_only_like_its_reference(folder):
    result = cherdask.load(folder / "result.zarr")
    known = cherdask.tables(result)["matches.csv"].set_index("nearest").query("verdict == 'known'")
    assert known["flat"].to_dict() == {"SIM1": True, "SIM2": False}
    page = (folder / "report.html").read_text()
    assert "(SIM1-like)" in page
    assert "(SIM1)" not in page
    assert f"Flat or blended: {known.loc['SIM1', 'signature']}." in page


def test_candidates_that_were_left_out_are_described(folder):
    result = cherdask.load(folder / "result.zarr")
    profile = TRUE["SIM2"][result["channel"].to_numpy()]
    notes = " ".join(notes_on(result, profile.to_numpy()[None]))
    assert f"one nearest to SIM2 (cosine 1.00, peak at {profile.idxmax()})" in notes


def test_other_channels_and_names_that_are_taken():
    counts, fixed = (each.set_axis([f"kind {k}" for k in range(96)])[:30] for each in (COUNTS.iloc[:, ::4], TRUE))
    result = cherdask.extract(counts, fixed=fixed[["SIM1"]].set_axis(["SignatureA"], axis=1), rank=1, restarts=5)
    assert result["fixed"].to_series().to_dict() == {"SignatureB": False, "SignatureA": True}


@pytest.mark.parametrize(
    ("catalog", "options", "message"),
    [
        (COUNTS.iloc[:, :1], {}, "has 1 tumour with mutations.*`assign`"),
        (COUNTS / COUNTS.sum(), {}, "proportions"),
        (COUNTS, {"rank": 25}, "24 tumours and 96 channels cannot show 25"),
        (COUNTS, {"rank": 0}, "--rank must be between 1 and 100"),
        (COUNTS, {"compare": simulate_signatures(2, channels="ID83")}, "--compare: .* other channels"),
        (COUNTS, {"fixed": simulate_signatures(101)}, "--fixed takes at most 100"),
    ],
)
def test_bad_input_is_refused(catalog, options, message):
    with pytest.raises(InputError, match=message):
        cherdask.extract(catalog, **options)


def test_the_transformer_gives_each_new_tumour_its_exposures():
    counts = COUNTS.T
    model = clone(SignatureExtractor(restarts=5)).set_output(transform="pandas").fit(counts[4:])
    order = cosine_similarity(TRUE.loc[COUNTS.index].T, model.components_).argmax(axis=1)
    exposures = model.transform(counts[:4])
    assert list(exposures.index) == list(counts.index[:4])
    errors = np.abs(exposures.to_numpy()[:, order] - PLANTED.exposures[:4])
    assert errors.sum().sum() < 0.15 * counts[:4].sum().sum()
    pd.testing.assert_frame_equal(model.transform(counts[1:3]), exposures[1:3])
    assert cosine_similarity(model.inverse_transform(exposures), counts[:4]).diagonal().min() > 0.97


@pytest.mark.parametrize(
    "check",
    [
        "check_no_attributes_set_in_init",
        "check_estimators_unfitted",
        "check_estimators_pickle",
        "check_fit2d_1sample",
        "check_fit_non_negative",
        "check_n_features_in_after_fitting",
    ],
)
def test_scikit_learn_conventions(check):
    getattr(estimator_checks, check)("SignatureExtractor", SignatureExtractor(restarts=5))

import pytest

from cherdask import InputError, assign, extract, read_catalog
from cherdask.exposures.inputs import counted_catalog, signature_profiles
from cherdask.exposures.regions import fitted_to, for_regions

COSMIC = "data/catalogs/cosmic/COSMIC_v3.5_SBS_GRCh37"


@pytest.fixture(scope="module")
def genomes(shared):
    return read_catalog(shared / "data/catalogs/pcawg/WGS_PCAWG.96.csv")


def first(catalog, count, *types):
    groups = catalog["group"].to_pandas()
    return catalog.sel(sample=groups[groups.isin(types)].groupby(groups).head(count).index.to_numpy())


def test_real_genomes_have_their_textbook_signatures_and_few_others(shared, genomes):
    types = ("Bladder-TCC", "Breast-AdenoCA", "CNS-GBM", "Lung-SCC", "Ovary-AdenoCA", "Skin-Melanoma")
    result = assign(first(genomes, 40, *types), read_catalog(shared / f"{COSMIC}.txt"))
    called = result["exposure"].to_pandas() > 0
    bladder, breast, brain, lung, ovary, skin = (called.filter(like=name, axis=0).mean() for name in types)
    assert skin["SBS7a"] > 0.5 and not brain.filter(like="SBS7").any()
    assert lung["SBS4"] > 0.8 and ovary["SBS4"] + breast["SBS4"] + brain["SBS4"] < 0.1
    assert bladder[["SBS2", "SBS13"]].min() > 0.8 and breast[["SBS2", "SBS13"]].min() > 0.2
    assert 0.2 < breast["SBS3"] < 0.6 and 0.4 < ovary["SBS3"] < 1 and lung["SBS3"] < 0.2
    # Temozolomide's SBS11 makes this glioblastoma hypermutated, and its look-alikes only patch it.
    assert result["probability"].sel(sample="CNS-GBM::SP25494", signature=["SBS7a", "SBS23"]).max() < 0.5
    assert called.sum(axis=1).median() <= 6 and result["explained"].mean() > 0.95


def test_exomes_are_noticed_when_the_signatures_are_for_genomes(shared, genomes):
    exomes = first(read_catalog(shared / "data/catalogs/pcawg/WES_TCGA.96.csv"), 60, "Breast-cancer")

    def notes(catalog, suffix):
        profiles = signature_profiles(read_catalog(shared / f"{COSMIC}{suffix}.txt"), catalog)
        return for_regions(profiles, counted_catalog(catalog)).notes

    assert "looks like exomes" in notes(exomes, "")[0]
    assert not notes(exomes, "_exome") and not notes(first(genomes, 60, "Breast-AdenoCA"), "")
    assert not fitted_to(read_catalog(shared / f"{COSMIC}_exome.txt"), exomes).notes


def test_signatures_for_exomes_are_refused_for_genomes(shared, genomes):
    breast, named = first(genomes, 20, "Breast-AdenoCA"), read_catalog(shared / f"{COSMIC}_exome.txt")
    with pytest.raises(InputError, match="are for exomes"):
        assign(breast, named)
    with pytest.raises(InputError, match=r"--compare: .* are for exomes"):
        extract(breast, compare=named)
    assert "looks like whole genomes" in fitted_to(named["counts"].to_pandas(), breast).notes[0]
    assert not fitted_to(read_catalog(shared / f"{COSMIC}.txt"), breast).notes


def test_a_small_cohort_does_not_take_its_shared_misfit_for_a_signature(shared):
    breast = read_catalog(shared / "data/catalogs/derived/breast560_samples_in_rows.csv")
    cosmic = read_catalog(shared / f"{COSMIC}.txt")
    cohorts = [breast.isel(sample=slice(start, start + 20)) for start in range(0, 80, 20)]
    sure = sum(
        int((assign(each, cosmic)["probability"].sel(signature=["SBS34", "SBS109"]) > 0.9).sum()) for each in cohorts
    )
    assert sure <= 8

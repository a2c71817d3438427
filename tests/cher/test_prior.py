"""Prior knowledge, and markers of whole classes."""

import numpy as np
import pandas as pd
import pytest
from screens import noise_features, screen_of

import cherdask
from cherdask.cher.cohort.expected import MOST_EXPECTED, expected_pairs
from cherdask.cher.cohort.genes import Genes
from cherdask.cher.cohort.selection import select_cohort
from cherdask.cher.inference.classes import drug_classes
from cherdask.cher.search.knowledge import EVERY_DRUG, LISTED, LISTED_FOR_ALL, TARGET, Trials, learn_trust
from cherdask.cher.settings import CohortOptions

DRUGS = [f"d{number:02d}" for number in range(12)]


def about_drugs(screen, **texts):
    return screen.assign_coords({name: ("drug", np.array(each, object)) for name, each in texts.items()})


def terms_of(screen, **options):
    fit = cherdask.fit(screen, resamples=2, **options)
    return cherdask.tables(fit)["terms.csv"], fit


@pytest.fixture(scope="module")
def faint():
    """Drug n follows the feature n, too faintly to stand out among a thousand."""
    random = np.random.default_rng(1)
    features = noise_features(random, 60, 1000)
    response = {drug: 0.5 * features[f"g{n:03d}"] + random.normal(size=60) for n, drug in enumerate(DRUGS)}
    return screen_of(response, features)


def true_terms(terms):
    return terms[terms["drug"].str[1:] == terms["feature"].str[2:]]


def test_a_good_list_doubles_the_terms_and_a_useless_one_changes_none(faint):
    right = pd.DataFrame({"drug": DRUGS, "feature": [f"g{n:03d}" for n in range(12)]})
    wrong = pd.DataFrame({"drug": DRUGS * 5, "feature": [f"g{n}" for n in range(500, 560)]})
    plain, _ = terms_of(faint)
    helped, fit = terms_of(faint, prior=pd.concat([right, wrong], ignore_index=True))
    misled, misled_fit = terms_of(faint, prior=wrong)
    assert len(true_terms(helped)) >= max(2 * len(true_terms(plain)), 6)
    assert len(helped) - len(true_terms(helped)) <= 1
    assert misled[["drug", "feature"]].equals(plain[["drug", "feature"]])
    assert fit.attrs["priors"]["known"]["listed"] > 5 * misled_fit.attrs["priors"]["known"]["listed"]
    assert set(true_terms(helped)["prior"]) == {"listed"}
    assert helped["leans_on_prior"].sum() >= 3
    assert not (helped["leans_on_prior"] & helped["drug"].isin(plain.query("probability > 0.99")["drug"])).any()
    assert not plain["leans_on_prior"].any()


def test_targets_count_without_being_asked_for(faint):
    terms, _ = terms_of(about_drugs(faint, targets=[f"G{n:03d}, NOWHERE" for n in range(12)]))
    assert list(terms["prior"]).count("target") == len(true_terms(terms)) >= 8


def test_trust_is_the_odds_of_a_listed_pair_being_real():
    real = np.arange(3000) % 5 == 0
    source = np.arange(3000) % 2
    factors = np.where(real & (source == 0), 30.0, -30.0)
    trust = learn_trust(Trials(source, np.ones(3000), np.full(3000, 1e-5), factors, np.ones(3000)))
    assert trust[0] == pytest.approx(1 / 4, rel=0.1)
    assert trust[1] < 1e-3


@pytest.mark.parametrize(
    ("target", "found"),
    [
        ("BRAF V600E", ["BRAF", "BRAF_mut"]),
        ("HER2", ["gain_7_(CDK12,ERBB2)"]),
        ("MEK1/2", ["MAP2K1", "MAP2K2"]),
        ("CDK4/6", ["CDK4", "CDK6"]),
        ("CDK1", []),
        ("PDGFR", ["PDGFRA"]),
        ("EGFR", ["EGFR (1956)"]),
        ("Abl", ["BCR-ABL"]),
        ("DNA crosslinker", []),
        ("(unknown)", []),
    ],
)
def test_targets_find_their_genes(target, found):
    upstream = ["BRAF_mut", "gain_7_(CDK12,ERBB2)", "BCR-ABL"]
    names = ["BRAF", "MAP2K1", "MAP2K2", "CDK4", "CDK6", "PDGFRA", "EGFR (1956)", "EGFR-AS1", "DNA2", *upstream]
    genes = Genes(np.array(names), np.isin(names, upstream))
    assert [names[each] for each in sorted(genes.targeted(target))] == found


def test_a_prior_file_is_matched_by_name_synonym_and_layer(faint, tmp_path):
    screen = about_drugs(faint, synonyms=["", "Brand, X-1", *[""] * 10], targets=["g009", *[""] * 11])
    rows = ["Drug,Feature,Weight", "D00,x:g001,3", "brand,G002,", ",g003,2", "d02,g004,0", "gone,g005,1", "d03,lost,1"]
    (path := tmp_path / "prior.csv").write_text("\n".join(rows))
    known = expected_pairs(cohort := select_cohort(screen, CohortOptions()), path)
    assert list(zip(known.drug, known.feature, known.source, known.weight, strict=True)) == [
        (EVERY_DRUG, 3, LISTED_FOR_ALL, 1),
        (0, 1, LISTED, 1.5),
        (0, 9, TARGET, 1),
        (1, 2, LISTED, 0.5),
    ]
    assert all(part in cohort.notes[-1] for part in ("3 of its 6 rows", "gone", "lost"))


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"compound": ["d00"], "marker": ["g001"]}, "needs the columns drug and feature"),
        ({"drug": ["d00"], "feature": ["TP53"]}, "none of the screen's features"),
        ({"drug": ["d00"], "feature": ["g001"], "weight": [-1]}, "0 or more"),
        ({"drug": "", "feature": [f"g{n:03d}" for n in range(MOST_EXPECTED + 1)]}, "the limit is"),
    ],
)
def test_a_bad_prior_is_refused(columns, message):
    random = np.random.default_rng(0)
    screen = screen_of({"d00": random.normal(size=20)}, noise_features(random, 20, MOST_EXPECTED + 1))
    with pytest.raises(cherdask.InputError, match=message):
        expected_pairs(select_cohort(screen, CohortOptions()), pd.DataFrame(columns))


def test_a_class_has_what_its_members_share_and_not_one_compounds_marker():
    random = np.random.default_rng(2)
    features, shared = noise_features(random, 150, 200), 0.5 * random.normal(size=150)
    response = {drug: shared + random.normal(size=150) + 0.3 * features["g000"] for drug in DRUGS[:6]}
    response["d00"] += 1.5 * features["g001"]
    response |= {name: 2 * features["g002"] + random.normal(size=150) for name in ("twice (1)", "twice (2)")}
    response["unlike"] = random.normal(size=150)
    response |= {name: features["g003"] + random.normal(size=150) for name in ("x", "y")}
    screen = about_drugs(screen_of(response, features), drug_class=["A"] * 6 + ["B"] * 3 + ["Other, kinases"] * 2)
    assert list(drug_classes(screen)) == ["A", "B"]
    fit = cherdask.fit(screen, resamples=2)
    markers = cherdask.tables(fit)["classes.csv"]
    assert markers[["class", "feature", "members"]].to_numpy().tolist() == [["A", "g000", 6]]
    slopes = [np.polyfit(features["g000"], response[drug] / response[drug].std(), 1)[0] for drug in DRUGS[:6]]
    assert markers["effect"][0] == pytest.approx(np.mean(slopes), rel=0.05)
    assert cherdask.tables(fit.isel(feature=slice(1, None)))["classes.csv"].empty
    assert markers["direction"][0].startswith("higher values")
    mutations = fit.assign(layer=fit["layer"].copy(data=["mutation"] * 200), continuous=~fit["continuous"])
    assert cherdask.tables(mutations)["classes.csv"]["direction"][0].startswith("carriers")

"""What a fit reports, against planted truth and direct least squares."""

import numpy as np
import pytest
from screens import noise_features, planted, screen_of

import cherdask
from cherdask.simulate.screens import recovery

N = 240
TISSUE = np.repeat(["lung", "skin", "bone"], N // 3)
SKIN = TISSUE == "skin"


def terms_of(response, features, annotations=None, high_means="", **options):
    screen = screen_of({"d": response}, features, {"tissue": TISSUE} | (annotations or {}), high_means)
    result = cherdask.fit(screen, **({"context": "tissue", "resamples": 20, "fdr": 0.02} | options))
    return cherdask.tables(result)["terms.csv"].set_index("feature")


@pytest.fixture
def random():
    return np.random.default_rng(1)


@pytest.fixture
def x(random):
    return noise_features(random, N)


def test_effects_are_least_squares_in_the_features_own_units(random, x):
    x["g000"] = 50 + 10 * x["g000"]
    y = 0.1 * x["g000"] - 1.5 * x["g001"] * SKIN + 3 * SKIN + random.normal(size=N)
    terms = terms_of(y, x)
    assert terms["context"].to_dict() == {"g000": "all", "g001": "tissue=skin"}
    means = np.array([level == TISSUE for level in set(TISSUE)])
    design = np.array([x["g000"], x["g001"] * SKIN, *means]).T
    slopes, rss = np.linalg.lstsq(design, y)[:2]
    assert terms.loc["g000", "coefficient"] == pytest.approx(slopes[0], rel=1e-4)
    error = np.sqrt(rss[0] / (N - 5) * np.linalg.inv(design.T @ design)[0, 0])
    half_width = terms.loc["g000", "descriptive_high"] - terms.loc["g000", "coefficient"]
    assert 0.999 * 1.96 * error <= half_width < 1.2 * 1.96 * error
    sides = np.linalg.lstsq(np.column_stack([design, x["g001"] * ~SKIN]), y)[0][[1, -1]]
    assert list(terms.loc["g001", ["effect_inside", "effect_outside"]]) == pytest.approx(sides, rel=1e-4)


def test_an_effect_outside_one_context_is_named_so(random, x):
    terms = terms_of(1.2 * x["g002"] * ~SKIN + random.normal(size=N), x)
    assert terms["context"].to_dict() == {"g002": "tissue!=skin"}


def test_carriers_in_one_context_only_do_not_make_a_term_specific(random, x):
    x["mutated"] = SKIN & (random.random(N) < 0.4)
    term = terms_of(2 * x["mutated"] + random.normal(size=N), x).loc["mutated"]
    assert (term["context"], term["carriers"]) == ("all", x["mutated"].sum())


def test_blanks_in_a_categorical_covariate_are_a_level(random, x):
    fusion = random.choice(["", "A", "B"], N)
    x["marks_none"] = (fusion == "") + 0.3 * random.normal(size=N)
    assert terms_of(3 * (fusion == "") + random.normal(size=N), x, {"fusion": fusion}, covariate="fusion").empty


def test_a_shift_between_contexts_is_neither_a_term_nor_a_split(random, x):
    x["marks_skin"] = 5 * SKIN + random.normal(size=N)
    screen = screen_of({"d": 5 * SKIN + random.normal(size=N)}, x, {"tissue": TISSUE})
    drug = cherdask.tables(cherdask.fit(screen, context="tissue", fdr=0.02))["drugs.csv"].iloc[0]
    assert (drug["status"], drug["split"], drug["terms"]) == ("no reliable term", "none", 0)


def test_an_unknown_context_is_found_among_binary_features(random, x):
    x |= {name: random.random(N) < 0.45 for name in ("gate", "shift", "idle")}
    y = 1.5 * x["g003"] * x["gate"] + 1.5 * x["shift"] + random.normal(size=N)
    assert terms_of(y, x, context=())["context"].to_dict() == {"g003": "x:gate=1", "shift": "all"}


def test_near_identical_genes_give_one_term_with_stand_ins(random, x):
    truth = random.normal(size=N)
    x |= {f"twin{number}": truth + 0.1 * random.normal(size=N) for number in range(8)}
    terms = terms_of(0.6 * truth + random.normal(size=N), x, resamples=100)
    assert len(terms) == 1
    assert terms["stand_ins"].iloc[0].count("x:twin") == 7
    assert terms["frequency"].iloc[0] < 0.8 < 0.95 < terms["group_frequency"].iloc[0]


def test_a_rare_feature_does_not_pass_on_two_outliers(random, x):
    x["rare"] = np.arange(N) % 30 == 0
    y = random.normal(size=N) + 30 * np.isin(np.arange(N), [0, 30])
    assert np.corrcoef(x["rare"], y)[0, 1] > 0.4
    assert terms_of(y, x, fdr=0.1).empty


def test_a_term_that_shows_only_beside_another_is_less_sure_than_its_odds_there(random, x):
    x["g001"] = 0.6 * x["g000"] + 0.8 * x["g001"]
    terms = terms_of(0.9 * x["g000"] - 0.5 * x["g001"] + 0.4 * x["g002"] + random.normal(size=N), x, fdr=0.3)
    odds = -np.log2(terms["q_value"].clip(lower=1e-6))
    assert odds["g001"] < 0.7 * min(terms["evidence_bits"]["g001"], 20)
    assert odds["g002"] > 0.9 * min(terms["evidence_bits"]["g002"], 20)


def test_a_covariate_removes_its_own_markers(random, x):
    growth = random.normal(size=N)
    x["marks_growth"] = growth + 0.5 * random.normal(size=N)
    y = 2 * growth + 0.8 * x["g004"] + random.normal(size=N)
    annotations = {"growth": 1e6 * growth}
    assert "marks_growth" in terms_of(y, x, annotations).index
    assert list(terms_of(y, x, annotations, covariate="growth").index) == ["g004"]


def test_a_code_for_a_missing_covariate_is_no_number(random, x):
    age = random.uniform(20, 80, N)
    x["marks_age"] = age + 5 * random.normal(size=N)
    coded = np.where(np.arange(N) < 3, -999, age)
    assert terms_of(age / 15 + random.normal(size=N), x, {"age": coded}, covariate="age").empty


def test_repeated_samples_are_no_evidence_whether_or_not_they_are_grouped(random):
    patient = np.arange(N) // 8
    x = {name: values[patient] + 0.05 * random.normal(size=N) for name, values in noise_features(random, N).items()}
    y = random.normal(size=N)[patient]
    assert max(abs(np.corrcoef(values, y)[0, 1]) for values in x.values()) * np.sqrt(N) > 5
    assert terms_of(y, x, {"patient": patient}).empty
    assert terms_of(y, x, {"patient": patient}, group_by="patient").empty


@pytest.mark.parametrize(
    ("high_means", "words"), [("", "lower response"), ("sensitive", "more resistant"), ("resistant", "more sensitive")]
)
def test_direction_is_worded_as_declared(random, x, high_means, words):
    x["mutated"] = random.random(N) < 0.3
    terms = terms_of(-x["g000"] - 2 * x["mutated"] + random.normal(size=N), x, high_means=high_means)
    assert terms["direction"].to_dict() == {"g000": f"higher values: {words}", "mutated": f"carriers: {words}"}


def recovered(seeds, planting, **options):
    found = []
    for seed in seeds:
        screen, truth = planted(seed, **planting)
        result = cherdask.fit(screen, context="tissue", resamples=30, permutations=10, seed=seed, **options)
        found.append(recovery(cherdask.tables(result)["terms.csv"], truth))
    return {name: sum(getattr(each, name) for each in found) for name in vars(found[0])}


def test_planted_terms_are_found_in_their_contexts_and_transfer_helps():
    planting = {"strength": 0.33, "family_size": 4, "samples": 200}
    alone, together = (recovered(range(6), planting, rounds=rounds) for rounds in (1, 2))
    assert together["true"] > max(1.2 * alone["true"], 0.7 * together["planted"])
    assert together["true"] >= 0.88 * together["reported"]
    assert together["right_context"] >= 0.8 * together["true"]


def test_correlated_drugs_do_not_inherit_each_others_markers():
    found = recovered(range(6), {"same_markers": False, "shared_noise": 0.7, "family_size": 4})
    assert found["true"] >= 0.88 * found["reported"] > 50


def test_noise_that_drugs_share_is_seldom_reported():
    noise = {"shared_terms": 0, "sided_terms": 0, "shared_noise": 0.7, "samples": 80}
    reporting = sum(recovered([seed], noise)["reported"] > 0 for seed in range(30))
    assert reporting <= 6  # 3 are expected, and 7 or more has a chance under 3%


def test_bootstraps_find_strong_terms_too(random, x):
    terms = terms_of(x["g005"] + random.normal(size=N), x, resampling="bootstrap")
    assert terms["frequency"].to_dict() == {"g005": 1}


def test_in_a_small_context_a_gene_that_mimics_several_markers_is_seldom_reported():
    small, markers, mistaken = np.arange(N) < 16, ["g000", "g001", "g002", "g003"], 0
    for random in map(np.random.default_rng, range(1, 16)):
        x = noise_features(random, N, 1500)
        modules = random.normal(size=(N, 3))
        x = {name: values + modules @ random.normal(size=3) for name, values in x.items()}
        y = 4 * sum(x[name] for name in markers) * small + random.normal(size=N)
        terms = terms_of(y, x, {"tissue": np.where(small, "eye", "rest")}, fdr=0.1, permutations=10)
        mistaken += not set(terms.index) <= set(markers)
    assert mistaken <= 3  # 1.5 are expected; likelihoods taken at face value on 16 samples give 7


@pytest.mark.parametrize("rescale", [lambda y: 10**y, lambda y: np.where(y == y.max(), 1e4, y)])
def test_a_skewed_scale_or_a_wild_value_hides_no_term(random, x, rescale):
    y = x["g000"] - 1.5 * x["g001"] * SKIN + 2 * SKIN + random.normal(size=N)
    plain, rescaled = terms_of(y, x), terms_of(rescale(y), x)
    assert list(plain.index) == list(rescaled.index) == ["g000", "g001"]
    assert list(rescaled["direction"]) == list(plain["direction"])
    assert (rescaled["evidence_bits"] > plain["evidence_bits"] * 2 / 3).all()


@pytest.mark.parametrize("covariate", [(), "age"])
def test_one_wild_response_is_named_and_cannot_turn_a_term_round(random, x, covariate):
    x["mutated"] = np.arange(N) % 4 == 0
    y = 200 - 50 * x["mutated"] + 40 * random.normal(size=N)
    y[8] *= 1000
    screen = screen_of({"d": y}, x, {"tissue": TISSUE, "age": random.uniform(20, 80, N)}, "resistant")
    result = cherdask.fit(screen, context="tissue", covariate=covariate, resamples=20, fdr=0.02)
    (term,) = cherdask.tables(result)["terms.csv"].itertuples()
    assert (term.feature, term.direction) == ("mutated", "carriers: more sensitive")
    assert term.descriptive_low < -50 < term.descriptive_high < 0 < term.coefficient + 75
    notes = " ".join(result.attrs["notes"])
    assert f"d ({y[8]:g} in s0008)" in notes and "reined in" in notes


def test_a_covariate_that_explains_nearly_everything_does_not_hide_a_term(random, x):
    dose = random.uniform(0, 1, N)
    assert list(
        terms_of(100 * dose + 0.7 * x["g000"] + random.normal(size=N), x, {"dose": dose}, covariate="dose").index
    ) == ["g000"]


def test_a_term_of_all_contexts_says_if_it_rests_on_the_smaller_side(random, x):
    x["mutated"] = SKIN & (random.random(N) < 0.4)
    terms = terms_of(1.5 * x["g000"] + 2 * x["mutated"] + random.normal(size=N), x)
    assert terms[["context", "rests_on"]].agg(tuple, axis=1).to_dict() == {
        "g000": ("all", ""),
        "mutated": ("all", "tissue=skin"),
    }

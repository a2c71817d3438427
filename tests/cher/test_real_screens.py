"""Known pharmacology, on a few drugs of each real screen."""

import pytest

import cherdask


def terms_of(shared, name, **options):
    folder = shared / "data/screens" / name
    layers = {path.name.split(".")[0]: path for path in folder.glob("*.csv.gz")}
    screen = cherdask.import_screen(folder / "response.csv", layers, folder / "samples.csv", high_means="resistant")
    terms = cherdask.tables(cherdask.fit(screen, resamples=30, permutations=10, **options))["terms.csv"]
    return {(term.drug, term.feature): term.direction.split()[-1] for term in terms.itertuples()}


@pytest.mark.parametrize(
    ("name", "context", "known"),
    [
        (
            "gdsc",
            "tissue",
            {
                ("PLX-4720_1036", "BRAF"): "sensitive",
                ("Dabrafenib", "BRAF"): "sensitive",
                ("Nilotinib", "BCR-ABL"): "sensitive",
                ("Imatinib", "BCR-ABL"): "sensitive",
                ("Dasatinib", "BCR-ABL"): "sensitive",
                ("Nutlin-3a (-)", "TP53"): "resistant",
                ("Tanespimycin", "NQO1"): "sensitive",
                ("SN-38", "SLFN11"): "sensitive",
                ("Afatinib_1032", "ERBB2"): "sensitive",
            },
        ),
        ("beataml", "subtype", {("Sorafenib", "FLT3_ITD"): "sensitive"}),
    ],
)
def test_known_markers_come_out_with_their_direction(shared, name, context, known):
    found = terms_of(shared, name, context=context, drug=[drug for drug, _ in known])
    assert {pair: found.get(pair) for pair in known} == known

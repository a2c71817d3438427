"""Random counts, written in every spelling and layout, come back as the same catalogue."""

import csv
from itertools import product

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from cherdask.channels import CHANNELS, channel_set, display_order
from cherdask.io.catalogs import as_catalog, read_catalog


def flip(bases):
    return "".join({"A": "T", "C": "G", "G": "C", "T": "A"}[base] for base in reversed(bases))


def sbs(*templates, purines=""):
    """A speller that writes the substitutions of the bases in `purines` from the other strand."""

    def spell(label):
        strand, _, label = label.rpartition(":")
        left, ref, alt, right = label.replace("[", " ").replace(">", " ").replace("]", " ").split()
        if ref in purines:
            left, ref, alt, right = flip(right), flip(ref), flip(alt), flip(left)
        word = {"T": "transcribed", "U": "untranscribed"}.get(strand)
        return [text.format(s=strand, word=word, l=left, r=ref, a=alt, t=right) for text in templates]

    return spell


def pcawg_indel(label):
    size, kind, unit, run = (part.replace("5", "5+") for part in label.split(":"))
    return [kind.upper(), {"R": "repeats", "M": "MH"}.get(unit, unit), size, run]


def mutationalpatterns_indel(label):
    size, kind, unit, run = label.split(":")
    length = f"{int(run) + (kind == 'Del' and unit != 'M')}{'+' * (run == '5')}"
    what = {"Del": "deletion", "Ins": "insertion"}[kind] + "_with_microhomology" * (unit == "M")
    return [f"{unit if size == '1' else size.replace('5', '5+') + 'bp'}_{what}_{length}"]


SPELLINGS = [
    ("SBS96", sbs("{l}[{r}>{a}]{t}")),
    ("SBS96", sbs("{l}[{r}>{a}]{t}", purines="T")),
    ("SBS96", sbs("{l}[{r}>{a}]{t}", purines="CT")),
    ("SBS96", lambda label: [label.lower()]),
    ("SBS96", sbs("{l}({r}->{a}){t}")),
    ("SBS96", sbs("{l}.{r}.{a}.{t}")),
    ("SBS96", sbs("{l}{r}{t}>{l}{a}{t}")),
    ("SBS96", sbs("{l}{r}{t}>{l}{a}{t}", purines="C")),
    ("SBS96", sbs("{l}{r}{t}>{a}")),
    ("SBS96", sbs("{r}>{a}:{l}{r}{t}")),
    ("SBS96", sbs("{r}>{a} at {l}p{r}p{t}")),
    ("SBS96", sbs("{r}{a} {l}.{t}")),
    ("SBS96", sbs("{r}{a}{l}{t}", purines="T")),
    ("SBS96", sbs("{l}{r}{t}{a}")),
    ("SBS96", sbs("{l}{r}{a}{t}")),
    ("SBS96", sbs("{r}>{a}", "{l}{r}{t}")),
    ("SBS96", sbs("{l}{r}{t}", "{r}>{a}")),
    ("SBS96", sbs("{l}{a}{t}", "{l}{r}{t}")),
    ("SBS96", sbs("{r}>{a}", "{l}{r}{t}", "{l}[{r}>{a}]{t}")),
    ("SBS96", sbs("{r}>{a}", "{l}", "{t}")),
    ("SBS96", sbs("{r}", "{a}", "{l}", "{t}")),
    ("SBS96", sbs("{l}", "{a}", "{r}", "{t}")),
    ("SBS192", sbs("{s}:{l}[{r}>{a}]{t}")),
    ("SBS192", sbs("{s}", "{r}>{a}", "{l}{r}{t}")),
    ("SBS192", sbs("{l}[{r}>{a}]{t}", "{s}")),
    ("SBS192", sbs("{l}[{r}>{a}]{t}-{word}")),
    ("SBS1536", sbs("{l}[{r}>{a}]{t}", purines="T")),
    ("SBS1536", sbs("{r}>{a}", "{l}{r}{t}")),
    ("SBS1536", sbs("{l}{r}{t}{a}")),
    ("DBS78", lambda label: [label]),
    ("DBS78", lambda label: [label.replace(">", "_")]),
    ("DBS78", lambda label: [label.replace(">", "")]),
    ("DBS78", lambda label: label.split(">")),
    ("DBS78", lambda label: label.split(">")[::-1]),
    ("DBS78", lambda label: [">".join(map(flip, label.split(">")))]),
    ("ID83", lambda label: [label]),
    ("ID83", pcawg_indel),
    ("ID83", lambda label: [part.rstrip("+") for part in pcawg_indel(label)]),
    ("ID83", lambda label: ["_".join(pcawg_indel(label))]),
    ("ID83", mutationalpatterns_indel),
]
NAMES = ["007", "697", "NA", "1e5", "Sample", "T-T", "TT", "PD 4199a", "é", "a,b", "ACGT", "0"]


@pytest.mark.parametrize(("name", "spell"), SPELLINGS)
@settings(max_examples=3)
@given(samples=st.lists(st.sampled_from(NAMES), min_size=2, max_size=6, unique=True), seed=st.integers(0, 2**32))
def test_round_trip(tmp_path_factory, name, spell, samples, seed):
    rng = np.random.default_rng(seed)
    channels = [str(label) for label in rng.permutation(CHANNELS[name])]
    counts = rng.poisson(rng.choice([0.5, 30, 3000]), (len(channels), len(samples)))
    labels = [spell(channel) for channel in channels]
    rows = [[*(f"label {'abcd'[i]}" for i in range(len(labels[0]))), *samples]]
    rows += [[*label, *row] for label, row in zip(labels, counts.tolist(), strict=True)]
    folder = tmp_path_factory.mktemp("layout")
    for lines in (rows, list(zip(*rows, strict=True))):
        padding = [""] * rng.integers(3)
        with (folder / "counts.txt").open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file, delimiter=rng.choice(list(",;\t")))
            writer.writerows([*line, *padding] for line in lines)
        catalog = read_catalog(folder / "counts.txt")
        assert list(catalog["channel"].values) == sorted(channels)
        assert list(catalog["sample"].values) == sorted(samples)
        assert (catalog["counts"].sel(channel=channels, sample=samples).values == counts).all()


@pytest.fixture
def frame():
    counts = np.random.default_rng(0).poisson(600, (96, 3)) * [1, 2, 3]
    return pd.DataFrame(counts, pd.Index(CHANNELS["SBS96"], name="Type"), ["a", "b", "c"])


def split(frame):
    parts = [(label[2:5], label[0] + label[2] + label[6]) for label in frame.index]
    return frame.set_axis(pd.MultiIndex.from_tuples(parts, names=["change", "context"]))


def flanks(frame):
    parts = {"3' base": frame.index.str[6], "change": frame.index.str[2:5], "5' base": frame.index.str[0]}
    return frame.assign(**parts).reset_index(drop=True)


def with_totals(frame):
    frame = frame.assign(Sum=frame.sum(axis=1))
    return pd.concat([frame, frame.sum().to_frame("Total").T])


RESHAPES = {
    "turned": lambda frame: frame.T,
    "labels in a column": lambda frame: frame.reset_index(),
    "labels last": lambda frame: frame.reset_index().iloc[::-1, ::-1],
    "split labels": split,
    "split labels, turned": lambda frame: split(frame).T,
    "3' base first": flanks,
    "totals": lambda frame: with_totals(frame),
    "totals first": lambda frame: with_totals(frame).iloc[::-1, ::-1],
    "a column of notes": lambda frame: frame.assign(note="checked"),
    "annotated samples": lambda frame: frame.T.assign(age=[50, 60, 70], tissue=["lung", "lung", "skin"]),
    "ids after types": lambda frame: frame.T.reset_index(names="Sample ID").set_axis(["x", "y", "z"]),
    "long": lambda frame: frame.reset_index().melt("Type", var_name="sample", value_name="n"),
}


@pytest.mark.parametrize("reshape", RESHAPES.values(), ids=RESHAPES)
def test_frames_and_the_files_that_pandas_writes_of_them(tmp_path, frame, reshape):
    expected = as_catalog(frame)
    assert (expected["counts"].sel(channel=list(frame.index)).values == frame.to_numpy()).all()
    xr.testing.assert_equal(as_catalog(reshape(frame)), expected)
    reshape(frame).to_csv(tmp_path / "counts.csv")
    xr.testing.assert_equal(read_catalog(tmp_path / "counts.csv"), expected)


@pytest.mark.parametrize("word", ["Total", "sum", "Mean"])
def test_a_sample_is_not_a_total_by_its_name_alone(tmp_path, frame, word):
    frame = frame.rename(columns={"c": word})
    for laid in (frame, frame.T):
        laid.to_csv(tmp_path / "counts.csv")
        for catalog in (as_catalog(laid), read_catalog(tmp_path / "counts.csv")):
            assert (catalog["counts"].sel(channel=list(frame.index), sample=list(frame)) == frame.to_numpy()).all()


def test_summaries_and_a_footnote_are_not_counts(tmp_path, frame):
    summed = frame.assign(All=frame.sum(axis=1), Mean=frame.mean(axis=1), SD=frame.std(axis=1))
    (tmp_path / "counts.csv").write_text(summed.to_csv() + "* from WGS" + "," * summed.shape[1])
    xr.testing.assert_equal(read_catalog(tmp_path / "counts.csv"), as_catalog(frame))


def test_a_dataset_is_sorted_with_its_groups(frame):
    catalog = as_catalog(frame, groups={"a": "x", "b": "y", "c": "y"}).assign_attrs(record=["kept"])
    shuffled = catalog.isel(sample=[2, 0, 1], channel=slice(None, None, -1)).transpose()
    xr.testing.assert_identical(as_catalog(shuffled), catalog)


def test_a_sheet_of_a_workbook(tmp_path, frame):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        (2 * frame).to_excel(book, sheet_name="doubled")
        frame.to_excel(book, sheet_name="counts", startrow=2)
    xr.testing.assert_equal(read_catalog(tmp_path / "book.xlsx", sheet="counts"), as_catalog(frame))


@pytest.mark.parametrize(("separator", "mark"), [",,", "\t,", ";."])
def test_thousands_separators(tmp_path, frame, separator, mark):
    frame.map(lambda count: f"{count:,}".replace(",", mark)).to_csv(tmp_path / "counts.csv", sep=separator)
    xr.testing.assert_equal(read_catalog(tmp_path / "counts.csv"), as_catalog(frame))


def test_decimal_commas(tmp_path, frame):
    (frame / 1000).to_csv(tmp_path / "shares.csv", sep=";", decimal=",")
    xr.testing.assert_allclose(read_catalog(tmp_path / "shares.csv"), as_catalog(frame / 1000))


OTHER_SETS = {
    "copy number": ["0:homdel:0-100kb", "1:LOH:>40Mb", "2:het:1Mb-10Mb"],
    "six classes": ["C>A", "C>G", "C>T", "T>A", "T>C", "T>G"],
    "three strands": [f"{strand}:{label}" for strand in "TUN" for label in CHANNELS["SBS96"]],
    "both strands": [*CHANNELS["SBS96"], *(sbs("{l}[{r}>{a}]{t}", purines="CT")(x)[0] for x in CHANNELS["SBS96"])],
    "joined sets": [*CHANNELS["SBS96"], *CHANNELS["DBS78"]],
    "four-mers": ["".join(word) for word in product("ACGT", repeat=4)],
}


@pytest.mark.parametrize("labels", OTHER_SETS.values(), ids=OTHER_SETS)
def test_other_sets_keep_their_labels(tmp_path, labels):
    frame = pd.DataFrame(np.arange(2 * len(labels)).reshape(-1, 2), labels, ["a", "b"])
    assert display_order(labels) == labels
    assert channel_set(labels) == "other"
    frame.to_csv(tmp_path / "plain.csv")
    frame.T.to_csv(tmp_path / "turned.csv", index_label="sample")
    for catalog in (as_catalog(frame), *map(read_catalog, tmp_path.iterdir())):
        assert (catalog["counts"].sel(channel=labels).values == frame.to_numpy()).all()


def test_the_sets_have_their_sizes_and_orders():
    assert {name: len(set(labels)) for name, labels in CHANNELS.items()} == {
        "SBS96": 96,
        "SBS192": 192,
        "SBS1536": 1536,
        "DBS78": 78,
        "ID83": 83,
    }
    assert display_order(sorted(CHANNELS["SBS96"]))[15:17] == ["T[C>A]T", "A[C>G]A"]


def test_one_label_on_the_purine_strand():
    labels = ["T[G>T]C", *(label for label in CHANNELS["SBS96"] if label != "G[C>A]A")]
    catalog = as_catalog(pd.DataFrame({"a": range(500, 596)}, labels))
    assert catalog["counts"].sel(channel="G[C>A]A").item() == 500


@pytest.mark.parametrize(("values", "called"), [(1 / 96, "2 signatures"), (3, "2 samples")])
def test_the_record_tells_signatures_from_samples(values, called):
    (sentence,) = as_catalog(pd.DataFrame(values, CHANNELS["SBS96"], ["a", "b"])).attrs["record"]
    assert called in sentence

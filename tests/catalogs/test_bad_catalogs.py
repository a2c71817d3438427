"""A catalogue that cannot be trusted is refused, by name; groups are matched by sample id."""

import gzip

import numpy as np
import pandas as pd
import pytest

from cherdask import InputError
from cherdask.channels import CHANNELS
from cherdask.io.catalogs import as_catalog, read_catalog


@pytest.fixture
def frame():
    return pd.DataFrame(
        np.arange(288).reshape(96, 3) % 50, pd.Index(CHANNELS["SBS96"], name="Type"), ["s1", "s2", "697"]
    )


def with_cell(value):
    def spoil(frame):
        frame = frame.astype(object)
        frame.loc["A[C>T]G", "s1"] = value
        return frame

    return spoil


FAULTS = {
    "missing": (lambda frame: frame.drop("A[C>T]G"), r"SBS96.*missing: A\[C>T\]G"),
    "half missing": (lambda frame: frame.iloc[:48], r"missing: A\[T>A\]A.* and 40 more"),
    "repeated": (lambda frame: frame.iloc[[*range(96), 0]], r"repeated: A\[C>A\]A"),
    "on both strands": (
        lambda frame: frame.rename({"A[C>T]G": "T[G>T]T"}),
        r"missing: A\[C>T\]G; repeated: A\[C>A\]A \(given as A\[C>A\]A, T\[G>T\]T\)",
    ),
    "misspelt": (lambda frame: frame.rename({"A[C>T]G": "A[C>X]G"}), r"missing: A\[C>T\]G.*'A\[C>X\]G'"),
    "negative": (with_cell(-3), r"A\[C>T\]G in sample 's1'.* is negative \(-3\)"),
    "text": (with_cell("many"), r"A\[C>T\]G in sample 's1'.*'many' is text among numbers"),
    "bound": (with_cell(">8"), r"A\[C>T\]G in sample 's1'.*'>8'"),
    "infinite": (with_cell(np.inf), r"A\[C>T\]G in sample 's1'.*'inf'"),
    "empty": (with_cell(np.nan), r"A\[C>T\]G in sample 's1'.* is missing"),
    "duplicate ids": (lambda frame: frame.set_axis(["s1", "s2", " s1"], axis=1), "Duplicate sample ids: s1"),
    "no id": (lambda frame: frame.assign(**{"": 1, "s4": 2}), "after '697' has counts but no name"),
    "some typed": (lambda frame: frame.rename(columns={"s1": "Lung::s1"}), "Type::id, but not 697, s2"),
}


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize(("spoil", "message"), FAULTS.values(), ids=FAULTS)
def test_faults_are_named(tmp_path, frame, spoil, message, turned):
    bad = spoil(frame).T if turned else spoil(frame)
    with pytest.raises(InputError, match=message):
        as_catalog(bad)
    bad.to_csv(tmp_path / "bad.csv")
    with pytest.raises(InputError, match=rf"bad\.csv: .*{message}"):
        read_catalog(tmp_path / "bad.csv")


def test_counts_without_labels_are_never_taken_by_position(tmp_path, frame):
    frame.to_csv(tmp_path / "bare.csv", index=False)
    with pytest.raises(InputError, match="never matched by position"):
        read_catalog(tmp_path / "bare.csv")


def test_label_columns_that_disagree(frame):
    with pytest.raises(InputError, match="label columns disagree"):
        as_catalog(frame.assign(again=sorted(frame.index)))


def test_points_that_could_mark_thousands(tmp_path, frame):
    with_cell("1.530")(frame).to_csv(tmp_path / "counts.tsv", sep="\t")
    with pytest.raises(InputError, match=r"1\.530 could mark decimals or thousands"):
        read_catalog(tmp_path / "counts.tsv")


@pytest.mark.parametrize("share", [0, 0.3, 0.6, 0.9])
def test_a_file_cut_short(tmp_path, frame, share):
    text = frame.to_csv().encode()
    for name, content in {"cut.csv": text, "cut.csv.gz": gzip.compress(text)}.items():
        (tmp_path / name).write_bytes(content[: int(share * len(content))])
        with pytest.raises(InputError, match=name):
            read_catalog(tmp_path / name)


def test_a_catalogue_past_the_memory_is_refused_with_the_estimate(tmp_path, frame, monkeypatch):
    monkeypatch.setattr("cherdask.io.catalogs.counts._BYTES_PER_CELL", 10**12)
    frame.to_csv(tmp_path / "counts.csv")
    with pytest.raises(InputError, match=r"needs about 384,000\.0 GB"):
        read_catalog(tmp_path / "counts.csv")


def groups_of(catalog):
    return catalog["group"].to_series().to_dict()


def test_spellings_of_one_group_are_pooled(frame):
    assert set(as_catalog(frame, groups={"s1": "Lung.", "s2": "lung", 697: "lung"})["group"].values) == {"lung"}
    assert len(set(as_catalog(frame, groups={"s1": "ER+", "s2": "ER-", 697: "ER"})["group"].values)) == 3


def test_groups_from_names_or_given(frame):
    assert "group" not in as_catalog(frame)
    typed = frame.set_axis(["Lung::s1", "Skin::s2", "Lung::697"], axis=1)
    assert groups_of(as_catalog(typed)) == {"Lung::s1": "Lung", "Skin::s2": "Skin", "Lung::697": "Lung"}
    given = pd.Series({"S1": 1, "s2": 2, 697: 2, "absent": 3})
    assert groups_of(as_catalog(typed, groups=given)) == {"Lung::s1": "1", "Skin::s2": "2", "Lung::697": "2"}


@pytest.mark.parametrize(
    "text",
    [
        "sample,group\ns1,lung\ns2,NA\n697,lung\n",
        "sample,group\ns1,lung\ns2,NA\n697,lung\nabsent,Lung\n",
        "s1\tlung\ns2\tNA\n697\tlung\n",
        "Histology;ID\nlung;S1\nNA; s2\nlung;697\nskin;other\n",
        ",id,kind\n0,s1,lung\n1,s2,NA\n2,697,lung\n",
        "id,age,Cancer type\ns1,50,lung\ns2,60,NA\n697,70,lung\n",
    ],
)
def test_groups_from_a_file(tmp_path, frame, text):
    frame.to_csv(tmp_path / "counts.csv")
    (tmp_path / "groups.txt").write_text(text)
    catalog = read_catalog(tmp_path / "counts.csv", groups=tmp_path / "groups.txt")
    assert groups_of(catalog) == {"s1": "lung", "s2": "NA", "697": "lung"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sample,group\ns1,lung\ns2,\n", "No group is given for 2 of the 3 samples: 697, s2"),
        ("sample,group\ns1,lung\ns1,skin\ns2,a\n697,a\n", "'s1' is listed in the groups lung, skin"),
        ("sample,sex,stage\ns1,F,I\ns2,M,I\n697,F,II\n", "which column holds the groups"),
        ("sample,group\nx,lung\ny,skin\n", "names none of the catalogue's samples"),
    ],
)
def test_bad_groups(tmp_path, frame, text, message):
    frame.to_csv(tmp_path / "counts.csv")
    (tmp_path / "groups.csv").write_text(text)
    with pytest.raises(InputError, match=rf"groups\.csv.*{message}"):
        read_catalog(tmp_path / "counts.csv", groups=tmp_path / "groups.csv")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("calls.vcf", "#CHROM\tPOS\tID\tREF\tALT\t1\nq\t5\t.\tC\tT\t0/1\nq\t9\t.\tC\tT\t0/1\n"),
        ("empty.vcf", "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\n"),
        ("calls.txt", "CHROM\tPOS\tREF\tALT\nchr1\t5\tC\tT\nchr2\t9\tC\tT\n"),
        ("calls.txt", "Hugo_Symbol\tStart_Position\tEnd_Position\tReference_Allele\nTP53\t5\t5\tC\nKRAS\t9\t9\tG\n"),
    ],
)
def test_variant_calls_are_sent_to_be_counted(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match="Count them first: cherdask catalog"):
        read_catalog(tmp_path / name)


def test_a_path_in_place_of_counts_names_the_reader():
    with pytest.raises(InputError, match="read_catalog first"):
        as_catalog("catalog.tsv")

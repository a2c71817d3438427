"""Whose mutation a record is, what is skipped, and what is refused."""

import gzip
from pathlib import Path

import pysam
import pytest

from cherdask import InputError
from cherdask.io.catalogs import read_catalog
from cherdask.io.variants.counting import catalog

GENOME = "ACGT" * 50 + "NA"


@pytest.fixture(autouse=True)
def in_a_folder_with_a_genome(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("genome.fa").write_text(f">1\n{GENOME}\n>X\n{GENOME}\n")


def vcf(*records, samples="", meta=(), name="calls.vcf"):
    """Records are `CHROM POS REF ALT FILTER`, and then FORMAT and the samples if there are any."""
    header = "#CHROM POS ID REF ALT QUAL FILTER INFO" + f" FORMAT {samples}" * bool(samples)
    rows = [[*cells[:2], ".", *cells[2:4], ".", cells[4], ".", *cells[5:]] for cells in map(str.split, records)]
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text("\n".join(["##fileformat=VCFv4.2", *meta, *map("\t".join, [header.split(), *rows])]) + "\n")
    return name


def good(count, rest="", contig="1"):
    return [f"{contig} {2 + 4 * i} C T PASS {rest}" for i in range(count)]


def run(files, reference="genome.fa", **options):
    counts = catalog(files, reference=reference, **options)
    return counts["counts"].sum("channel").to_series().to_dict(), counts.attrs["skipped"]


def test_every_skipped_allele_is_counted_with_its_reason():
    name = vcf(
        "1 2 c t PASS",
        "chr1 2 C T .",
        "1 5 ACG AAG,ATT,A,<DEL>,* PASS",
        "1 10 C T weak;strand",
        "1 10 C . PASS",
        "1 10 C N PASS",
        "1 1 A G PASS",
        "1 202 A G PASS",
        "1 200 T G PASS",
        "1 201 A G PASS",
        "GL000191.1 5 A G PASS",
    )
    assert run(name) == (
        {"calls": 4},
        {
            "repeat of a counted mutation": 1,
            "insertion or deletion": 1,
            "symbolic or structural allele": 2,
            "failed FILTER": 1,
            "no alternative allele": 1,
            "N or ambiguous allele": 1,
            "at the end of a contig": 2,
            "at or beside an N in the reference": 2,
            "contig not in the reference": 1,
        },
    )
    assert run(name, ignore_filter=True)[0] == {"calls": 5}


@pytest.mark.parametrize(
    ("samples", "meta", "normal", "tumour"),
    [
        ("NORMAL TUMOR", [], [], "calls"),
        ("p1_normal p1_Tumour", [], [], "p1_Tumour"),
        ("P1-N P1-T", [], [], "P1-T"),
        ("TCGA-AB-2802-11A TCGA-AB-2802-03B", [], [], "TCGA-AB-2802-03B"),
        ("x y", ["##normal_sample=x"], [], "y"),
        ("x y", ["##tumor_sample=y"], [], "y"),
        ("x y", ["##PEDIGREE=<Derived=y,Original=x>"], [], "y"),
        ("blood7 y", [], "blood*", "y"),
    ],
)
def test_a_normal_is_no_sample_and_its_alleles_are_germline(samples, meta, normal, tumour):
    records = ["1 2 C T PASS GT 0/0 0/1", "1 6 C T,A PASS GT 0/1 1/2", "1 10 C T PASS GT 0/0 0/0"]
    name = vcf(*records, "1 14 C T PASS DP 30 30", samples=samples, meta=meta)
    assert run(name, normal=normal) == ({tumour: 3}, {"also in the normal": 1, "in no sample's genotype": 1})


def test_samples_without_roles_are_all_counted_with_a_warning(caplog):
    records = ["1 2 C T PASS GT:FT 1|1:PASS 0/1:weak", "1 6 C T PASS GT:FT 0/1 ./."]
    assert run(vcf(*records, samples="TUMOR RELAPSE")) == (
        {"TUMOR": 2, "RELAPSE": 0},
        {"failed the sample's filter (FT)": 1},
    )
    assert "give --normal" in caplog.text
    assert "No substitutions were counted for RELAPSE" in caplog.text


def test_swapped_columns_are_pointed_out(caplog):
    assert run(vcf(*good(3, "GT 0/1 0"), samples="NORMAL TUMOR")) == ({"calls": 0}, {"only in the normal": 3})
    assert "Are the columns swapped?" in caplog.text


def test_too_many_variants_for_the_memory(monkeypatch):
    monkeypatch.setattr("cherdask.io.variants.files._BYTES_PER_VARIANT", 10**14)
    with pytest.raises(InputError, match=r"Counting 3 variants needs about 300,000\.0 GB"):
        run(vcf(*good(3)))


def test_allele_ten_is_not_allele_one():
    alts = ",".join(["T", *("C" + "A" * length for length in range(1, 9)), "G"])
    counts = catalog(vcf(f"1 2 C {alts} PASS GT 0/10", samples="s"), reference="genome.fa")["counts"]
    assert counts.sum() == counts.sel(channel="A[C>G]G") == 1


def test_files_without_sample_names_are_told_apart_by_their_folders():
    files = [vcf(*good(size), name=f"runs/P{size}/results/somatic.vcf") for size in (0, 2)]
    assert run(files)[0] == {"P0_somatic": 0, "P2_somatic": 2}


def test_one_name_in_several_files():
    first = vcf(*good(2, "GT 0/1"), samples="s", name="a.vcf")
    assert run([first, vcf(*good(3, "GT 0/1", "chrX"), samples="s", name="x.vcf")])[0] == {"s": 5}
    files = [first, vcf(*good(3, "GT 0/1", "chr1"), samples="s", name="b.vcf")]
    with pytest.raises(InputError, match=r"a\.vcf and .*b\.vcf both have a sample 's'.*--same-name"):
        run(files)
    assert run(files, same_name="merge") == ({"s": 3}, {"repeat of a counted mutation": 2})
    assert run(files, same_name="separate")[0] == {"a_s": 2, "b_s": 3}


def test_maf():
    Path("calls.maf").write_text(
        "#version 2.4\n"
        "tumor_sample_barcode,Chromosome,Start_position,Reference_Allele,Tumor_Seq_Allele1,Tumor_Seq_Allele2,"
        "Mutation_Status,FILTER\n"
        "007,1,2,C,C,T,Somatic,PASS\n007,23,2,C,T,C,,\n007,1,2,C,T,T,Somatic,PASS\n"
        "007,1,6,C,C,T,Germline,PASS\n007,1,10,C,C,T,Somatic,oxog\nNA,1,2,-,-,T,,\nNA,1,2,C,C,-,,\n"
    )
    assert run("calls.maf") == (
        {"007": 2, "NA": 0},
        {"repeat of a counted mutation": 1, "not somatic": 1, "failed FILTER": 1, "insertion or deletion": 2},
    )


def test_a_contig_of_exactly_that_name_wins():
    Path("two.fa").write_text(">chrM\nGGCGG\n>MT\nAACAA\n")
    for contig, channel in {"MT": "A[C>T]A", "chrM": "G[C>T]G"}.items():
        assert catalog(vcf(f"{contig} 3 C T PASS"), reference="two.fa")["counts"].sel(channel=channel) == 1


@pytest.mark.parametrize(
    ("record", "message", "reason"),
    [
        ("1 3 C T PASS", r"record 31 \(1:3 C>T\).*has G here.*1 of the file's 31", "base differs from the reference"),
        ("1 900 C T PASS", "record 31.*ends before this position", "base differs from the reference"),
        ("chr2 2 C T PASS", "record 31.*has no contig chr2", "contig not in the reference"),
    ],
)
def test_one_unmatched_record_is_refused_unless_it_is_to_be_skipped(record, message, reason):
    with pytest.raises(InputError, match=rf"calls\.vcf, {message}.*--skip-unmatched"):
        run(vcf(*good(30), record))
    assert run("calls.vcf", skip_unmatched=True) == ({"calls": 30}, {reason: 1})


@pytest.mark.parametrize(
    ("fasta", "message"),
    [
        (f">1\n{GENOME[:40]}T{GENOME[40:]}\n", "does not match 20 of the file's 30.*wrong build"),
        (f">1\n{'N' * 200}\n", "has N here"),
        (f">scaffold\n{GENOME}\n", "has no contig 1. It has scaffold"),
        (f">1\n{GENOME}\n>1\n{GENOME}\n", "several sequences named 1"),
        ("not a genome\n", "holds no sequences"),
    ],
)
def test_another_genome_is_always_refused(fasta, message):
    Path("other.fa").write_text(fasta)
    with pytest.raises(InputError, match=message):
        run(vcf(*good(30)), "other.fa", skip_unmatched=True)


def test_contig_lengths_decide_where_bases_could_agree_by_chance(caplog):
    meta = ["##contig=<ID=1,length=249250621>"]
    with pytest.raises(InputError, match=r"249,250,621 bases long, but 202.*wrong build"):
        run(vcf(*good(2), meta=meta))
    assert run(vcf(*good(30), meta=meta))[0] == {"calls": 30}
    assert "The bases do match" in caplog.text


@pytest.mark.parametrize(
    ("records", "samples", "message"),
    [
        (["1 2 C T PASS", "1 x C T PASS"], "", r"record 2 \(1:x C>T\): its position"),
        (["1 2 C TRUE PASS"], "", r"record 1 \(1:2 C>TRUE\): its alleles"),
        (["1 2 C T PASS GT 0/1", "1 6 C T PASS"], "s", r"record 2 \(1:6\): it has 8 columns, and the header 10"),
        (["1 2 C T PASS DP 9 9"], "a b", "record 1: it has no GT.*--normal"),
        ([], "a a", "duplicate sample ids: a"),
        ([], "NORMAL", "only samples .* are normals"),
    ],
)
def test_bad_records(records, samples, message):
    with pytest.raises(InputError, match=rf"calls\.vcf.*{message}"):
        run(vcf(*records, samples=samples))


def test_files_that_are_cut_short():
    pysam.tabix_compress(vcf(*good(30)), "whole.gz")
    Path("between_blocks.vcf.gz").write_bytes(Path("whole.gz").read_bytes()[:-28])
    Path("cut.vcf.gz").write_bytes(gzip.compress(Path("calls.vcf").read_bytes())[:-20])
    Path("cut.fa.gz").write_bytes(gzip.compress(Path("genome.fa").read_bytes())[:-12])
    for name, reference in [
        ("between_blocks.vcf.gz", "genome.fa"),
        ("cut.vcf.gz", "genome.fa"),
        ("calls.vcf", "cut.fa.gz"),
    ]:
        with pytest.raises(InputError, match=r"\.gz is cut short"):
            run(name, reference)


def test_the_command(cli):
    arguments = ["catalog", vcf(*good(3, "GT 0/1 0/0"), samples="=a 007"), "--reference", "genome.fa", "--out"]
    assert "Counted 3 substitutions in 2 samples" in cli(*arguments, "counts.tsv", "--workers", 1).stderr
    counts = read_catalog("counts.tsv")["counts"]
    assert counts.shape == (96, 2)
    assert counts.sum() == counts.sel(channel="A[C>T]G", sample="=a") == 3

    earlier = Path("counts.tsv").read_text()
    assert "--overwrite" in cli(*arguments, "counts.tsv", code=2).stderr
    assert "input files" in cli(*arguments, "genome.fa", "--overwrite", code=2).stderr
    assert "matches no sample" in cli(*arguments, "counts.tsv", "--overwrite", "--normal", "b", code=2).stderr
    assert Path("counts.tsv").read_text() == earlier
    cli(*arguments, "counts.tsv", "--overwrite", "--channels", "DBS78")
    assert Path("counts.tsv").read_text().startswith("MutationType\t007\t'=a\nAC>CA\t")


@pytest.mark.parametrize(
    ("files", "reference", "message"),
    [
        (["absent.vcf"], "genome.fa", "absent.vcf is not a file"),
        (["calls.vcf"], ".", "is not a file"),
        (["calls.vcf", "./calls.vcf"], "genome.fa", "more than once"),
        (["empty.vcf"], "genome.fa", "no #CHROM line"),
        (["genome.fa"], "genome.fa", "as a MAF it lacks Tumor_Sample_Barcode"),
    ],
)
def test_bad_files_exit_with_two(cli, files, reference, message):
    vcf(*good(1))
    Path("empty.vcf").touch()
    assert message in cli("catalog", *files, "--reference", reference, "--out", "counts.tsv", code=2).stderr
    assert not Path("counts.tsv").exists()

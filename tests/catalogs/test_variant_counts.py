"""`catalog` against a count made one record at a time, through htslib."""

import gzip
from collections import Counter
from itertools import product

import numpy as np
import pysam
import pytest
import xarray as xr
from distributed import Client
from hypothesis import given, settings
from hypothesis import strategies as st

from cherdask.io.variants.counting import catalog

PAIRS = {"A": "T", "C": "G", "G": "C", "T": "A"}
MAF_HEADER = "Chromosome\tStart_Position\tReference_Allele\tTumor_Seq_Allele1\tTumor_Seq_Allele2\tTumor_Sample_Barcode"


def channel(sequence, position, alt):
    bases = sequence[max(0, position - 2) : position + 1].upper() + alt
    if len(bases) < 4 or set(bases) - set(PAIRS):
        return None
    left, ref, right, alt = bases
    if ref in "AG":
        left, ref, right, alt = PAIRS[right], PAIRS[ref], PAIRS[left], PAIRS[alt]
    return f"{left}[{ref}>{alt}]{right}"


def slow_count(path, sequence_of, only=None):
    seen = set()
    with pysam.VariantFile(str(path)) as vcf:
        for record in vcf:
            if set(record.filter) - {"PASS"}:
                continue
            for name, sample in record.samples.items():
                for alt in set(sample.alleles) if "GT" in sample else record.alts:
                    if alt is None or len(alt) != len(record.ref) or name != (only or name):
                        continue
                    changed = [i for i, (a, b) in enumerate(zip(record.ref, alt, strict=True)) if a != b]
                    if all(record.ref[i] in PAIRS and alt[i] in PAIRS for i in changed):
                        seen.update((name, record.chrom, record.pos + i, alt[i]) for i in changed)
    counts = Counter((channel(sequence_of(contig), at, alt), name) for name, contig, at, alt in seen)
    return {key: count for key, count in counts.items() if key[0]}


def nonzero(dataset):
    return {key: count for key, count in dataset["counts"].to_series().items() if count}


@pytest.mark.parametrize(
    ("vcf", "fasta", "total"), [("NA12878.chr22.tiny.vcf", "q.fa", 23), ("mtdna_variants.vcf", "rCRS.fasta", 84)]
)
def test_real_calls(shared, vcf, fasta, total):
    folder = shared / "data" / "variants"
    sequence = "".join((folder / fasta).read_text().splitlines()[1:])
    counts = catalog([folder / vcf, folder / "empty.vcf"], reference=folder / fasta)
    assert nonzero(counts) == slow_count(folder / vcf, lambda contig: sequence)
    assert counts["counts"].sum() == total
    assert counts["counts"].sel(sample="ACGRABULK").sum() == 0


def moved_to_a_small_genome(lines, path, columns):
    """Real records, each given its own stretch of one contig, which then stands in for the human genome."""
    contig, position, ref = columns
    sequence, moved = "", []
    for number, line in enumerate(lines):
        cells = line.split("\t")
        cells[contig], cells[position] = "1", str(len(sequence) + 2)
        sequence += "ACGT"[number % 4] + cells[ref].replace("-", "A") + "ACGT"[number // 4 % 4]
        moved.append(cells)
    path.write_text(f">chr1\n{sequence}\n")
    return moved, sequence


@pytest.mark.parametrize(("name", "total"), [("vcf2maf_mutect", 3), ("vcf2maf_strelka", 233)])
def test_real_tumour_normal_pairs(shared, tmp_path, name, total):
    lines = (shared / "data" / "variants" / f"{name}.vcf").read_text().splitlines()
    header = [line for line in lines if line.startswith("#") and not line.startswith("##contig")]
    header.insert(1, "##contig=<ID=1>")
    records = [line for line in lines if not line.startswith("#")]
    moved, sequence = moved_to_a_small_genome(records, tmp_path / "genome.fa", (0, 1, 3))
    vcf = tmp_path / "patient.vcf"
    vcf.write_text("\n".join([*header, *map("\t".join, moved)]) + "\n")
    counts = catalog(vcf, reference=tmp_path / "genome.fa")
    expected = slow_count(vcf, lambda contig: sequence, only="TUMOR")
    assert nonzero(counts) == {(label, "patient"): count for (label, _), count in expected.items()}
    assert counts["counts"].sum() == total
    assert total + sum(counts.attrs["skipped"].values()) == len(records)


@pytest.mark.parametrize("name", ["tcga_laml.maf.gz", "vcf2maf_test_b38_output.maf"])
def test_real_mafs(shared, tmp_path, name):
    with (gzip.open if name.endswith(".gz") else open)(shared / "data" / "variants" / name, "rt") as file:
        header, *records = [line.rstrip("\n") for line in file if not line.startswith("#")]
    moved, sequence = moved_to_a_small_genome(records, tmp_path / "genome.fa", (4, 5, 10))
    (tmp_path / "TUMOR.maf").write_text("\n".join([header, *map("\t".join, moved)]) + "\n")
    rows = [dict(zip(header.split("\t"), cells, strict=True)) for cells in moved]
    expected = Counter(
        (channel(sequence, int(row["Start_Position"]) + offset, base), row["Tumor_Sample_Barcode"])
        for row in rows
        if row["Variant_Type"].endswith("NP") and row.get("FILTER", ".") in ("PASS", ".")
        for offset, base in enumerate(row["Tumor_Seq_Allele2"])
        if base != row["Reference_Allele"][offset]
    )
    counts = catalog(tmp_path / "TUMOR.maf", reference=tmp_path / "genome.fa")
    assert expected and nonzero(counts) == expected
    assert set(counts["sample"].values) == {row["Tumor_Sample_Barcode"] for row in rows}


def simulate(folder, seed):
    """Short contigs, so that ends, Ns, soft-masking, repeats and adjacent calls all come up."""
    rng = np.random.default_rng(seed)
    letters, odds = list("ACGTacgtN"), [0.18] * 4 + [0.06] * 4 + [0.04]
    genome = {name: "".join(rng.choice(letters, rng.integers(8, 40), p=odds)) for name in ("1", "X", "MT")}
    spelt = {"1": "chr1", "X": "chrX", "MT": "chrM"}
    (folder / "genome.fa").write_text("".join(f">{spelt[name]} note\n{text}\n" for name, text in genome.items()))
    lines = ["##fileformat=VCFv4.2", *(f"##contig=<ID={name},length={len(genome[name])}>" for name in genome)]
    lines += ['##FILTER=<ID=weak,Description="">', '##FORMAT=<ID=GT,Number=1,Type=String,Description="">']
    lines += ["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\ta\tb\tc"]
    for _ in range(150):
        contig = rng.choice(list(genome))
        start = rng.integers(len(genome[contig]))
        ref = genome[contig][start : start + rng.choice([1, 1, 1, 2, 3])].upper()
        lengths = rng.choice([len(ref), len(ref), len(ref), len(ref) + 1], 3)
        alts = sorted({"".join(rng.choice(list("ACGT"), length)) for length in lengths} - {ref}) or ["*"]
        alleles = [*map(str, range(len(alts) + 1)), "."]
        genotypes = [rng.choice(["/", "|"]).join(rng.choice(alleles, rng.integers(1, 4))) for _ in "abc"]
        verdict = rng.choice(["PASS", "PASS", ".", "weak"])
        lines.append("\t".join([contig, str(start + 1), ".", ref, ",".join(alts), ".", verdict, ".", "GT", *genotypes]))
    (folder / "calls.vcf").write_text("\n".join(lines) + "\n")
    return genome


@settings(max_examples=12)
@given(seed=st.integers(0, 2**32), block_bytes=st.sampled_from([60, 1500, 2**24]))
def test_simulated_calls(tmp_path_factory, seed, block_bytes):
    folder = tmp_path_factory.mktemp("calls")
    genome = simulate(folder, seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("cherdask.io.tables.lines.BLOCK_BYTES", block_bytes)
        counts = catalog(folder / "calls.vcf", reference=folder / "genome.fa")
    assert nonzero(counts) == slow_count(folder / "calls.vcf", genome.get)


def test_each_channel_is_hit_once_from_each_strand(tmp_path):
    changes = [bases for bases in product("ACGT", repeat=4) if bases[1] != bases[3]]
    (tmp_path / "genome.fa").write_text(">7\n" + "".join("".join(bases[:3]) for bases in changes))
    rows = [f"chr7\t{3 * i + 2}\t{ref}\t{ref}\t{alt}\ts" for i, (_, ref, _, alt) in enumerate(changes)]
    (tmp_path / "calls.maf").write_text("\n".join([MAF_HEADER, *rows]))
    assert (catalog(tmp_path / "calls.maf", reference=tmp_path / "genome.fa")["counts"] == 2).all()


def test_compressed_files_give_the_same_counts_and_no_index_is_written(tmp_path):
    simulate(tmp_path, 1)
    expected = catalog(tmp_path / "calls.vcf", reference=tmp_path / "genome.fa")
    for name in ("calls.vcf", "genome.fa"):
        windows = (tmp_path / name).read_bytes().replace(b"\n", b"\r\n")
        (tmp_path / f"{name}.gz").write_bytes(gzip.compress(windows))
        pysam.tabix_compress(str(tmp_path / name), str(tmp_path / f"{name}.bgz"))
    before = set(tmp_path.iterdir())
    for ending in ("gz", "bgz"):
        counts = catalog(tmp_path / f"calls.vcf.{ending}", reference=tmp_path / f"genome.fa.{ending}")
        xr.testing.assert_equal(counts, expected)
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_vcf_and_its_regions_however_they_were_saved_or_named(tmp_path, encoding):
    simulate(tmp_path, 1)
    (tmp_path / "panel.bed").write_text("1\t0\t8\tµ\n", encoding)
    options = {"reference": tmp_path / "genome.fa", "regions": tmp_path / "panel.bed"}
    expected = catalog(tmp_path / "calls.vcf", **options).assign_coords(sample=["a", "b", "é"])
    text = (tmp_path / "calls.vcf").read_text().replace("\tc\n", "\té\n").encode(encoding)
    for name, content in {"plain.vcf.gz": text, "packed.VCF": gzip.compress(text)}.items():
        (tmp_path / name).write_bytes(content)
        xr.testing.assert_equal(catalog(tmp_path / name, **options), expected)


def test_a_cluster_and_the_order_of_files_change_nothing(tmp_path):
    simulate(tmp_path, 2)
    (tmp_path / "again.vcf").write_text((tmp_path / "calls.vcf").read_text().replace("\ta\tb\tc", "\td\te\tf"))
    files = [tmp_path / "calls.vcf", tmp_path / "again.vcf"]
    expected = catalog(files, reference=tmp_path / "genome.fa")
    with Client(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"):
        xr.testing.assert_identical(catalog(files[::-1], reference=tmp_path / "genome.fa"), expected)

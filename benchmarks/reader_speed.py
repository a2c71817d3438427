"""Reading large files, beside the bare libraries."""

from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pysam
import zarr
from common import seconds_of

import cherdask

SAMPLES, FEATURES, VARIANTS = 1500, 20_000, 1_000_000
BASES = np.array(list("ACGT"))
COMPLEMENT = str.maketrans("ACGT", "TGCA")
CONTIGS = 10


def simulate(folder: Path, variants: int, spacing: int = 100) -> tuple[Path, Path]:
    """A random genome, and a tumour and normal VCF with a substitution every `spacing` bases."""
    rng = np.random.default_rng(0)
    fasta, vcf = folder / "genome.fa", folder / "calls.vcf"
    length = variants // CONTIGS * spacing
    with fasta.open("wb") as genome, vcf.open("w") as calls:
        calls.write('##fileformat=VCFv4.2\n##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">\n')
        calls.writelines(f"##contig=<ID={contig + 1},length={length}>\n" for contig in range(CONTIGS))
        calls.write("#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tNORMAL\tTUMOR\n")
        for contig in range(1, CONTIGS + 1):
            codes = rng.integers(4, size=length, dtype=np.uint8)
            lines = np.frombuffer(b"ACGT", np.uint8)[codes].reshape(-1, spacing)
            genome.write(f">{contig}\n".encode() + np.insert(lines, spacing, ord("\n"), axis=1).tobytes())
            positions = np.arange(spacing // 2, length, spacing)
            refs = codes[positions - 1]
            alts = (refs + rng.integers(1, 4, len(refs))) % 4
            calls.writelines(
                f"{contig}\t{position}\t.\t{ref}\t{alt}\t.\tPASS\t.\tGT\t0/0\t0/1\n"
                for position, ref, alt in zip(positions, BASES[refs], BASES[alts], strict=True)
            )
    return vcf, fasta


def count_record_by_record(vcf: Path, fasta: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    with pysam.VariantFile(str(vcf)) as records, pysam.FastaFile(str(fasta)) as genome:
        for record in records:
            if "PASS" in record.filter and 1 in record.samples[1]["GT"] and 1 not in record.samples[0]["GT"]:
                context, alt = genome.fetch(record.chrom, record.pos - 2, record.pos + 1), record.alts[0]
                if context[1] in "AG":
                    context, alt = context.translate(COMPLEMENT)[::-1], alt.translate(COMPLEMENT)
                counts[f"{context[0]}[{context[1]}>{alt}]{context[2]}"] += 1
    return counts


def million_variants(_: Path, folder: Path) -> dict[str, float]:
    """On one core each. The loop gets its FASTA index for free; `catalog` uses none."""
    vcf, fasta = simulate(folder, VARIANTS)
    pysam.faidx(str(fasta))
    found = []
    ours = seconds_of(lambda: found.append(cherdask.catalog(vcf, reference=fasta)["counts"].sum("sample").to_series()))
    loop = seconds_of(lambda: found.append(count_record_by_record(vcf, fasta)))
    assert found[0].to_dict() == found[1]
    return {"seconds": ours, "a loop over pysam's records, s": loop, "times faster": loop / ours}


def write_csv(path: Path, values: np.ndarray, prefix: str) -> None:
    columns = {"sample": [f"S{i:05}" for i in range(len(values))]}
    columns |= {f"{prefix}{i:05}": column for i, column in enumerate(values.T)}
    pyarrow.csv.write_csv(pa.table(columns), path)


def wide_csv(_: Path, folder: Path) -> dict[str, float]:
    """The best of three. pyarrow is also run with blocks that suit a wide file."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(SAMPLES, FEATURES)).round(4)
    matrix = values.astype(np.float32)
    table, response, store = (folder / name for name in ("x.csv", "response.csv", "wide.zarr"))
    write_csv(table, values, "G")
    write_csv(response, rng.normal(size=(SAMPLES, 20)).round(4), "D")
    jobs = {
        "import": lambda: cherdask.save(cherdask.import_screen(response, {"expression": table}), store, overwrite=True),
        "pyarrow": lambda: pyarrow.csv.read_csv(table),
        "pyarrow, large blocks": lambda: pyarrow.csv.read_csv(table, pyarrow.csv.ReadOptions(block_size=32 << 20)),
        "zarr write": lambda: zarr.create_array(folder / "bare.zarr", data=matrix, overwrite=True),
    }
    seconds = {name: seconds_of(job, 3) for name, job in jobs.items()}
    np.testing.assert_array_equal(cherdask.load(store)["features"], matrix)
    bare = min(seconds["pyarrow"], seconds["pyarrow, large blocks"]) + seconds["zarr write"]
    return seconds | {"import over the faster read plus the write": seconds["import"] / bare}

"""`catalog` on a million simulated variants, beside a loop over pysam's records that counts the same file."""

import json
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pysam

from cherdask.io.variants.counting import catalog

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


def measure(variants: int = 1_000_000) -> dict:
    """Seconds on one core each. The loop gets its FASTA index for free; `catalog` uses none."""
    with tempfile.TemporaryDirectory() as folder:
        vcf, fasta = simulate(Path(folder), variants)
        pysam.faidx(str(fasta))
        start = time.perf_counter()
        counts = catalog(vcf, reference=fasta)["counts"].sum("sample").to_series()
        middle = time.perf_counter()
        expected = count_record_by_record(vcf, fasta)
        end = time.perf_counter()
    return {
        "variants": int(counts.sum()),
        "same_counts": Counter(counts.to_dict()) == expected,
        "seconds": middle - start,
        "pysam_loop_seconds": end - middle,
        "ratio": (end - middle) / (middle - start),
    }


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))

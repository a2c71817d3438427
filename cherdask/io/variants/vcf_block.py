"""The fields of a block of VCF records, with an answer for each ALT allele."""

import re
from collections.abc import Callable, Collection
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cherdask.channels.sets import BASES
from cherdask.io.variants.calls import distinct
from cherdask.io.variants.rules import fails


class Reads(NamedTuple):
    """A sample's reads with the allele, and at the site. Both are 0 where they are not `known`."""

    allele: np.ndarray
    depth: np.ndarray
    known: np.ndarray


def _allele_verdicts(text: str) -> list[str]:
    """Bars part the alleles, unless they were made commas for bcftools: no allele is both SITE and failed."""
    text = text.strip("[]")
    return text.split("," if "SITE" in text and "|" not in text else "|") if text else []


def _before_splitting(genotype: str) -> tuple[int, int]:
    """An allele's former number, and its record's number of ALTs: bcftools splits 0/1/2 into 0/1/0 and 0/0/1."""
    alleles = re.split("[/|]", genotype)[1:]
    return (alleles.index("1") + 1, len(alleles)) if alleles.count("1") == 1 else (1, 1)


class Block:
    """Each allele is ALT `number` of the record in `row`, which has `alts` of them."""

    def __init__(self, columns: dict[str, pa.Array], first_record: int) -> None:
        self.columns = columns
        alts = pc.split_pattern(columns["alt"], ",")
        offsets = alts.offsets.to_numpy()
        self.row = pc.list_parent_indices(alts).to_numpy()
        self.number = np.arange(len(self.row)) - offsets[self.row] + 1
        self.alts = np.diff(offsets)[self.row]
        self.alleles = {name: columns[name].take(self.row) for name in ("contig", "position", "ref")}
        self.alleles |= {"record": pa.array(self.row + first_record), "alt": alts.flatten()}

    def __len__(self) -> int:
        return len(self.row)

    def judged(self, cells: pa.Array, judge: Callable[[str], object]) -> np.ndarray:
        """Yes or no for each allele, from its record's cell."""
        texts, which = distinct(cells)
        return np.array([judge(text) for text in texts], bool)[which][self.row]

    def info(self, key: str) -> pa.Array:
        """One INFO field of each record; null where it has none."""
        found = pc.extract_regex(self.columns["info"], rf"(?:^|;){key}=(?P<value>[^;]*)")
        return pc.struct_field(found, "value")

    def failed(self, also_passing: Collection[str]) -> np.ndarray:
        return self.judged(self.columns["filter"], lambda verdict: fails(verdict, also_passing))

    def failed_alone(self, key: str, tumour: str) -> tuple[np.ndarray, np.ndarray]:
        """The alleles that failed their own filter, and those for which the verdicts do not say."""
        texts, which = distinct(self.info(key))
        verdicts = list(map(_allele_verdicts, texts))
        counts = np.array(list(map(len, verdicts)))[which][self.row]
        failing = [{n for n, verdict in enumerate(each, 1) if fails(verdict, ["SITE"])} for each in verdicts]
        any_failed = np.array(list(map(bool, failing)))[which][self.row]
        number, alts = self.number.copy(), self.alts.copy()
        if tumour and (split := (alts == 1) & (counts > 1)).any():
            genotypes, kind = distinct(self._field(tumour, "GT"))
            number[split], alts[split] = np.array(list(map(_before_splitting, genotypes)))[kind[self.row[split]]].T
        return self._among(failing, which, number) & (counts == alts), any_failed & (counts != alts)

    def outside_genotype(self, key: str) -> np.ndarray:
        """Of several ALT bases, those that a genotype such as `CC->CT` does not give the tumour."""
        several = np.flatnonzero(self.alts > 1)
        genotypes = self.info(key).take(self.row[several]).fill_null("").to_pylist()
        outside = np.zeros(len(self), bool)
        for at, genotype, alt in zip(several, genotypes, self.alleles["alt"].take(several).to_pylist(), strict=True):
            if found := re.search("->([ACGT]{2})$", genotype):
                outside[at] = alt not in found[1]
        return outside

    def lacks(self, key: str) -> np.ndarray:
        return self._places(key)[self.row] < 0

    def in_genotype(self, sample: str) -> np.ndarray:
        genotypes, which = distinct(self._field(sample, "GT"))
        return self._among([set(map(int, re.findall(r"\d+", text))) for text in genotypes], which, self.number)

    def uncalled(self, sample: str) -> np.ndarray:
        return self.judged(self._field(sample, "GT"), lambda genotype: not genotype.strip("./|"))

    def filtered_in(self, sample: str) -> np.ndarray:
        return self.judged(self._field(sample, "FT"), fails)

    def reads(self, sample: str) -> Reads:
        cells = self._field(sample, "AD").fill_null("")
        cells = pc.replace_substring_regex(cells, r",\.", ",0")  # Another sample's allele, in a merged file.
        depths = pc.split_pattern(pc.if_else(pc.match_substring_regex(cells, r"^\d{1,9}(,\d{1,9})+$"), cells, "0"), ",")
        values, offsets = depths.values.cast(pa.int64()).to_numpy(), depths.offsets.to_numpy()
        known = np.diff(offsets)[self.row] == self.alts + 1
        allele = values[offsets[self.row] + self.number * known]
        return Reads(allele * known, np.add.reduceat(values, offsets[:-1])[self.row] * known, known)

    def fractions(self, sample: str) -> np.ndarray:
        """The allele's share of the reads, in AD or in Strelka's first tier. Without reads, GT makes it 1 or 0."""
        reads, alt = self.reads(sample), self.alleles["alt"].to_numpy(zero_copy_only=False)
        tiers = {key: self._first_number(sample, key) for key in ("AU", "CU", "GU", "TU", "TAR", "TIR")}
        allele = reads.allele + tiers["TIR"] + sum(tiers[f"{base}U"] * (alt == base) for base in BASES)
        depth = reads.depth + sum(tiers.values())
        return np.where(depth > 0, allele / np.maximum(depth, 1), self.in_genotype(sample))

    def _first_number(self, sample: str, key: str) -> np.ndarray:
        found = pc.extract_regex(self._field(sample, key), r"^(?P<number>\d{1,9})")
        return pc.struct_field(found, "number").cast(pa.int64()).fill_null(0).to_numpy()[self.row]

    def _among(self, sets: list[set[int]], which: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """Whether each allele's number is in the set that `which` gives its record."""
        holds = [[number in each for number in range(numbers.max() + 1)] for each in sets]
        return np.array(holds, bool)[which[self.row], numbers]

    @cached_property
    def _formats(self) -> tuple[list[list[str]], np.ndarray]:
        formats, which = distinct(self.columns["format"])
        return [text.split(":") for text in formats], which

    def _places(self, key: str) -> np.ndarray:
        formats, which = self._formats
        return np.array([keys.index(key) if key in keys else -1 for keys in formats], int)[which]

    def _field(self, sample: str, key: str) -> pa.Array:
        """One FORMAT field of a sample; null where the record or the sample leaves it out."""
        places = self._places(key)
        if (places < 0).all():
            return pa.nulls(len(places), pa.string())
        fields = pc.split_pattern(self.columns[f"\t{sample}"], ":", max_splits=int(places.max()) + 1)
        offsets = fields.offsets.to_numpy()
        return fields.values.take(pa.array(offsets[:-1] + places, mask=(places < 0) | (places >= np.diff(offsets))))

"""Finding a gene's features, in any layer, from a name as tables of drugs write it."""

import re
from collections import defaultdict

import numpy as np

# Proteins that drug tables seldom call by their genes' symbols.
_SYMBOLS = {
    **{f"MEK{number}": f"MAP2K{number}" for number in (1, 2, 5)},
    **{f"HER{number}": f"ERBB{number}" for number in (2, 3, 4)},
    **{f"AURORA{letter}": f"AURK{letter}" for letter in "ABC"},
    **{f"PI3K{greek}": f"PIK3C{greek[0]}" for greek in ("ALPHA", "BETA", "GAMMA", "DELTA")},
    **{f"JNK{number}": f"MAPK{number + 7}" for number in (1, 2, 3)},
    **dict.fromkeys(("MTORC1", "MTORC2"), "MTOR"),
    "ABL": "ABL1",
    "BCLW": "BCL2L2",
    "BCLXL": "BCL2L1",
    "BCRABL": "ABL1",
    "CHK1": "CHEK1",
    "CHK2": "CHEK2",
    "CKIT": "KIT",
    "CMET": "MET",
    "CRAF": "RAF1",
    "DNAPK": "PRKDC",
    "ER": "ESR1",
    "ERK1": "MAPK3",
    "ERK2": "MAPK1",
    "ERK5": "MAPK7",
    "FAK": "PTK2",
    "HSP90": "HSP90AA1 HSP90AB1",
    "MEK": "MAP2K1 MAP2K2",
    "P53": "TP53",
    "PI3K": "PIK3CA PIK3CB PIK3CD PIK3CG",
    "RAF": "ARAF BRAF RAF1",
    "TRKA": "NTRK1",
    "VEGFR": "FLT1 KDR FLT4",
    "VEGFR1": "FLT1",
    "VEGFR2": "KDR",
    "VEGFR3": "FLT4",
}
_BETWEEN_WORDS = re.compile(r"[^A-Z0-9-]+")
_REMARK = re.compile(r"\(.*?\)|[ _.]+(P\.)?[A-Z]\d{2,}[A-Z]\b")  # as in "PI3K (class 1)" and "BRAF V600E"
_MEMBER = re.compile(r"(\d+|[A-Z])$")  # what tells the genes of a family apart


class Genes:
    """A feature belongs to each gene that its name holds, as `BRAF_mut` and `gain_(CDK12,ERBB2)` do.

    A hyphen parts genes only in mutations, fusions and copy numbers, since EGFR-AS1 is not EGFR.
    """

    def __init__(self, names: np.ndarray, upstream: np.ndarray) -> None:
        self._features: dict[str, set[int]] = defaultdict(set)
        self._families: dict[str, set[int]] = defaultdict(set)
        for feature, (name, is_upstream) in enumerate(zip(names, upstream, strict=True)):
            words = _BETWEEN_WORDS.split(name.upper())
            words += [part for word in words for part in word.split("-")] if is_upstream else []
            for symbol in (symbol for word in words if word[:1].isalpha() for symbol in _symbols(word)):
                self._features[symbol].add(feature)
                self._families[_MEMBER.sub("", symbol)].add(feature)

    def features(self, gene: str) -> set[int]:
        return set().union(*(self._features.get(symbol, ()) for symbol in _symbols(gene.upper())))

    def targeted(self, target: str) -> set[int]:
        """It may name several genes, as `CDK4/6` does, or a family, as `PDGFR` does."""
        first, *others = (each.strip() for each in _REMARK.sub("", target.upper()).split("/"))
        stem = _MEMBER.sub("", first)
        names = [first, *(stem + other if _MEMBER.fullmatch(other) else other for other in others)]
        families = (self._families.get(name, ()) if name[2:].isalpha() else () for name in names)
        return set().union(*(self.features(name) or family for name, family in zip(names, families, strict=True)))


def _symbols(name: str) -> list[str]:
    known = _SYMBOLS.get(name.replace("-", "").replace(" ", ""))
    return known.split() if known else [name]

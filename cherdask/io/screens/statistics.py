"""What a lab writes beside each drug's response: its spread, its count and its replicates. None is a drug."""

import re
from collections import Counter

import numpy as np

from cherdask.io.tables import vocabulary
from cherdask.io.tables.columns import plain_name

_SEPARATOR = re.compile(r"[\s_.:,(-]+")
_REPLICATE = re.compile(r"rep(l|licate|eat)?\d+")
_NUMBERED = re.compile(r"(.+?)\.+\d+")  # R and pandas write a second `SD` as `SD.1`.


def split_statistic(name: str) -> tuple[str, str]:
    """`Cisplatin (SD)` and `SD_Cisplatin` as `Cisplatin` and `sd`. A name without a statistic stays whole."""
    ends = ((name[: gap.start()], name[gap.end() :]) for gap in _SEPARATOR.finditer(name))
    first, _, rest = name.partition("_")  # Not a hyphen, because of N-acetylcysteine and CI-1040.
    for stem, word in [("", name), *ends, (rest, first)]:
        if (
            vocabulary.is_spread(plain := plain_name(word))
            or plain in vocabulary.AVERAGES
            or _REPLICATE.fullmatch(plain)
        ):
            return stem, plain
    return name, ""


def _is_of(stem: str, name: str) -> bool:
    """`Cisplatin SD` may be that of `Cisplatin`, `Cisplatin IC50` or `Cisplatin (µM)`, and a bare `SD` of anything."""
    rest = name.removeprefix(stem).strip()
    return not stem or (name.startswith(stem) and (rest[:1] in "([" or vocabulary.is_measure(plain_name(rest))))


def drugs_of(names: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The drug whose response each name holds, or "" for a statistic. Single values outrank their average."""
    given = set(names)
    parts = [split_statistic(m[1] if (m := _NUMBERED.fullmatch(name)) and m[1] in given else name) for name in names]
    for i in np.flatnonzero((values != values.round()).any(axis=0, where=~np.isnan(values))):
        if parts[i][1] == "n":  # A count is whole, so this is the compound after M.
            parts[i] = names[i], ""
    sizes, ranks = Counter(stem for stem, _ in parts), {word: rank for rank, word in enumerate(vocabulary.AVERAGES, 1)}
    best: dict[str, int] = {}
    for stem, word in parts:
        if not vocabulary.is_spread(word):
            best[stem] = min(ranks.get(word, 0), best.get(stem, len(ranks)))

    def drug(name: str, stem: str, word: str) -> str:
        if vocabulary.is_spread(word):
            return "" if any(_is_of(stem, other) for other in best) else name
        if ranks.get(word, 0) > best[stem] or (word in ranks and not stem and any(best)):
            return ""
        return stem if word and stem and sizes[stem] > 1 else name

    return np.array([drug(name, *part) for name, part in zip(names, parts, strict=True)], object)

"""What the text of a cell means: a number, a bound, nothing, or words."""

import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cherdask.errors import InputError

_MISSING = ["", "na", "n/a", "n.a.", "nan", "<na>", "null", "none", "nd", "n.d.", "missing", "-", "--", ".", "?"]
_MISSING += ["#n/a", "#na", "#div/0!", "#num!", "#value!", "[not available]", "[not applicable]"]
MISSING = sorted({spell(word) for word in _MISSING for spell in (str.lower, str.upper, str.title)} | {"NaN"})

_PLAIN = r"^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
_BOUND = r"^([<>]=?|[≤≥]) *"
_WITH_MARK = r"^[-+]?(\d*|[1-9]\d{{0,2}}(\{other}\d{{3}})+)\{mark}\d+(e[-+]?\d+)?$"
_GROUPED = r"^[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}}){times}$"
_SPACED = r"^[-+]?[1-9]\d{0,2}([ '’\x{a0}\x{202f}]\d{3})+([.,]\d+)?$"
_ERROR = r" *(±|\+/-) *\d[\d.,]*"
_NUMBER_LIKE = re.compile(r"([<>]=?|[≤≥])? *[-+−]?[.,]?\d[\d.,]*(e[-+]?\d+)?" + f"({_ERROR})?( ?%)?", re.IGNORECASE)
_FRACTION = re.compile(r"[-+<>]?\d*[.,]\d*[1-9]\d*(e[-+]?\d+)?", re.IGNORECASE)
_FORMULA = re.compile(r"['\s]*[=+\-@]|'*[\t\r]")


class Numbers(NamedTuple):
    """Cells as numbers. `bounds` marks cells such as `>8`, held as 8, and `words` text, held as NaN."""

    values: np.ndarray
    bounds: np.ndarray
    words: np.ndarray


def for_each(cells: np.ndarray, judge: Callable[[str], object], dtype: type = bool) -> np.ndarray:
    """Each cell's verdict. Python looks at each distinct text only once."""
    which, texts = pd.factorize(cells)
    return np.array([judge(text) for text in texts], dtype)[which]


def looks_numeric(text: str) -> bool:
    return _NUMBER_LIKE.fullmatch(text.strip()) is not None


def is_fraction(text: str) -> bool:
    """A number that is not whole, and so is a measurement rather than an id."""
    return _FRACTION.fullmatch(text.strip()) is not None


def reads_as_words(cells: pa.Array) -> np.ndarray:
    """A quick, rough test for cells that are neither numbers nor missing."""
    missing = pc.is_in(pc.utf8_trim_whitespace(cells), pa.array(MISSING)).to_numpy(zero_copy_only=False)
    return ~missing & ~_matches(cells, rf"(?i)^ *({_NUMBER_LIKE.pattern}|true|false|-?inf) *$")


def guard(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not re.match(_PLAIN, text) else text


def label(cell: object) -> str:
    """A cell as an id or name: trimmed, without the apostrophe of `guard`, and 697.0 as 697."""
    if cell is None:
        return ""
    text = unicodedata.normalize("NFC", str(cell)).strip().strip("\0\u200b\ufeff")
    if text.startswith("'") and _FORMULA.match(text, 1):
        return text[1:].strip()
    return text[:-2] if text.endswith(".0") and text[:-2].removeprefix("-").isdigit() else text


def parse(cells: pa.Array, *, name: str, decimal: str | None, semicolons: bool) -> Numbers:
    """Read text cells as numbers. Without `decimal`, the mark is worked out from the cells."""
    nothing = np.zeros(len(cells), bool)
    cells = pc.if_else(pc.is_in(cells, pa.array(MISSING)), None, cells)
    if decimal != "," and not semicolons and _all(cells[:1000], "(?i)" + _PLAIN):
        try:
            return Numbers(_floats(cells), nothing, nothing)
        except pa.ArrowInvalid:
            pass
    encoded = pc.dictionary_encode(cells, null_encoding="encode")
    which = encoded.indices.to_numpy()
    distinct = _spelt_any_way(encoded.dictionary, np.bincount(which), name, decimal, semicolons)
    return Numbers(*(part[which] for part in distinct))


def _spelt_any_way(cells: pa.Array, repeats: np.ndarray, name: str, decimal: str | None, semicolons: bool) -> Numbers:
    cells = pc.replace_substring(pc.utf8_lower(pc.utf8_trim_whitespace(cells)), "−", "-")
    cells = pc.if_else(pc.is_in(cells, pa.array([*_MISSING, "–", "—"])), None, cells)
    bounds = _matches(cells, _BOUND)
    cells = pc.replace_substring_regex(cells, _BOUND, "")
    cells = pc.replace_substring_regex(cells, rf"(\d){_ERROR}( ?%)?$", r"\1\3")
    # Beside a bare 23, a 22% could be 22 or 0.22, and stays text.
    if (percent := _matches(cells, r"\d ?%$")).any() and not _matches(cells, r"^[-+0.,]*[1-9][\d.,e+-]*$").any():
        cells = pc.replace_substring_regex(cells, r"(\d) ?%$", r"\1")
    for word, digit in (("true", "1"), ("false", "0")):
        cells = pc.if_else(pc.equal(cells, word), digit, cells)
    if (spaced := _matches(cells, _SPACED)).any():
        cells = pc.if_else(spaced, pc.replace_substring_regex(cells, r"[^-+\d.,]", ""), cells)
    cells = _with_points(cells, decimal or _decimal_mark(cells, repeats, name, semicolons))
    plain = _matches(cells, _PLAIN)
    words = ~plain & cells.is_valid().to_numpy(zero_copy_only=False)
    return Numbers(_floats(pc.if_else(plain, cells, None)) / np.where(percent, 100, 1), bounds & plain, words)


def _floats(cells: pa.Array) -> np.ndarray:
    return pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False, writable=True)


def _matches(cells: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(cells, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def _all(cells: pa.Array, pattern: str) -> bool:
    return bool(_matches(cells.drop_null(), pattern).all())


def _decimal_mark(cells: pa.Array, repeats: np.ndarray, name: str, semicolons: bool) -> str:
    """The mark that the unambiguous cells use. 1,234 and 1.234 could each be thousands."""
    if not semicolons and not pc.any(pc.match_substring(cells, ",")).as_py():
        return "."
    votes, doubtful = {}, {}
    for mark, other in (".,", ",."):
        doubtful[mark] = _matches(cells, _GROUPED.format(mark=mark, times=""))
        sure = _matches(cells, _WITH_MARK.format(mark=mark, other=other)) & ~doubtful[mark]
        votes[mark] = repeats[sure].sum() + repeats[_matches(cells, _GROUPED.format(mark=other, times="{2,}"))].sum()
    if any(votes.values()):
        return "," if votes[","] > votes["."] else "."
    usual, unusual = ",." if semicolons else ".,"
    if not doubtful[unusual].any():
        return usual
    if not doubtful[usual].any() and semicolons and not _matches(cells, r"^[-+]?\d+$").any():
        return unusual
    example = cells[int(doubtful[unusual].argmax())].as_py()
    raise InputError(
        f"{name}: in numbers such as {example}, the '{unusual}' could mark decimals or thousands. "
        "Save the file without thousands separators and with decimal points, or, in `cherdask import`, "
        "give --decimal . or --decimal ,"
    )


def _with_points(cells: pa.Array, mark: str) -> pa.Array:
    """Respell numbers with a decimal point and no thousands separators."""
    other = "," if mark == "." else "."
    grouped = _matches(cells, rf"^[-+]?[1-9]\d{{0,2}}(\{other}\d{{3}})+(\{mark}\d+)?$")
    if mark == "," and (_matches(cells, r"^[-+]?\d*\.\d+(e[-+]?\d+)?$") & ~grouped).any():
        # Both marks serve for decimals here, so 1.234 has no safe reading: it is left as text.
        unsafe = _matches(cells, _GROUPED.format(mark=".", times=""))
        cells = pc.if_else(unsafe, "ambiguous", cells)
    if grouped.any():
        cells = pc.if_else(grouped, pc.replace_substring(cells, other, ""), cells)
    return pc.replace_substring(cells, ",", ".") if mark == "," else cells

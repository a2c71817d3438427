"""Counts and lists of names, as messages and reports word them."""

from collections import Counter
from collections.abc import Iterable

_LONGEST_EXAMPLE = 80


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str], most: int = 8) -> str:
    """The first few names, and how many more there are."""
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def examples(cells: Iterable[object], most: int = 5) -> str:
    """The first few alphabetically, so that the order of a file does not show."""
    return listed(sorted(str(cell)[:_LONGEST_EXAMPLE] for cell in cells), most)


def repeated(names: Iterable[str]) -> list[str]:
    return sorted(name for name, times in Counter(names).items() if times > 1)

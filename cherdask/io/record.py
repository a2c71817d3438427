"""The sentences that tell users what was understood of their files."""

import logging
from collections.abc import Iterable, Sequence

logger = logging.getLogger(__name__)


class Record:
    """Keeps each sentence for the store, and shows it as it is made."""

    def __init__(self) -> None:
        self.sentences: list[str] = []

    def add(self, subject: str, sentence: str, *, warn: bool = False) -> None:
        self.sentences.append(f"{subject}: {sentence}.")
        logger.log(logging.WARNING if warn else logging.INFO, "%s", self.sentences[-1])


def examples(items: Iterable[object], limit: int = 5) -> str:
    """The first few, alphabetically, so that the order of a file does not show."""
    return first_few(sorted(map(str, items)), limit)


def first_few(names: Sequence[str], limit: int) -> str:
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(name[:80] for name in names[:limit]) + more

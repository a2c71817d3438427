"""The sentences that tell users what was understood of their files."""

import logging

logger = logging.getLogger(__name__)


class Record:
    """Keeps each sentence for the store, and shows it as it is made."""

    def __init__(self) -> None:
        self.sentences: list[str] = []

    def add(self, subject: str, sentence: str, *, warn: bool = False) -> None:
        self.sentences.append(f"{subject}: {sentence}.")
        logger.log(logging.WARNING if warn else logging.INFO, "%s", self.sentences[-1])

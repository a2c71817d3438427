"""Which code is running. A version number cannot tell, since it stays the same between releases."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from cherdask.version import __version__


def digest_of(sources: Iterable[Path]) -> str:
    """Of the files' text, whatever their line ends."""
    text = "\0".join(source.read_text(encoding="utf-8") for source in sources)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


# Taken at import, so that an update during a run does not pass for the code that was loaded.
CODE = f"{__version__}+{digest_of(sorted(Path(__file__).parents[1].rglob('[!.]*.py')))}"

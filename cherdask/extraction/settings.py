"""The options of `extract`."""

from dataclasses import dataclass

from cherdask.schema.options import Seeded, option

MOST_SIGNATURES = 100
# The numbers of restarts after which the consensus is tested.
LOOKS = (15, 20, 30)


@dataclass(frozen=True, kw_only=True)
class Settings(Seeded):
    rank: int | None = option(
        None, "Signatures to seek, besides any fixed.  [default: learnt]", least=1, most=MOST_SIGNATURES, metavar="K"
    )
    restarts: int | None = option(
        None, f"Do exactly this many restarts.  [default: until clear, {LOOKS[-1]} at most]", least=5, most=1000
    )

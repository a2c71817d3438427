"""Sizes past which input is refused at once, rather than after a long wait."""

from cherdask.errors import InputError

MAX_COLUMNS = 1_000_000
MAX_LINE_CHARACTERS = 64 << 20
MAX_WORKBOOK_BYTES = 200 << 20
_ALWAYS_FITS = 256 << 20


def check_memory(needed: float, what: str) -> None:
    """Refuse a job of `needed` bytes that this machine, container or batch job cannot hold."""
    if needed <= _ALWAYS_FITS:
        return
    from distributed.system import memory_limit  # Slow to import, but it knows of cgroups and ulimits.

    if needed > (limit := memory_limit()):
        raise InputError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory, and there are {limit / 1e9:,.1f} GB. "
            "Use fewer features or samples, or a machine with more memory."
        )

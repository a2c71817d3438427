"""Refusing at once a job that could only run out of memory."""

from cherdask.errors import InputError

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

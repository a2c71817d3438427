"""Hartigan-Wong k-means alternates a full pass and quick passes, until a full one moves nothing or a cap is hit."""

FULL_PASSES = 100
QUICK_PASSES = 50  # after each full pass

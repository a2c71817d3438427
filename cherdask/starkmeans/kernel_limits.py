"""The caps that end a Hartigan-Wong search that has not settled."""

FULL_PASSES = 100
QUICK_PASSES = 50  # after each full pass

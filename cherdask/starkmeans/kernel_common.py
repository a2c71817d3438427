"""What the k-means kernels share."""

# The caps that end a search that has not settled.
FULL_PASSES = 100
QUICK_PASSES = 50  # after each full pass

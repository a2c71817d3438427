"""The defaults and limits of *K-means."""

TRIES = 1000
WEIGHTINGS = ("arithmetic", "arithmetic_normalised", "geometric", "geometric_normalised")  # the first is the default

MOST_RUNS = 30_000  # in search of a clear winner
MOST_GIVEN_RUNS = 10_000_000
MOST_TRIES = 100_000
MOST_CHANNELS = 10_000  # the search and the co-clustering matrix hold channels × channels numbers

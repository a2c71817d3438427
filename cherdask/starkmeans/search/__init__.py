"""Finding the commonest partition: kernels, runs, their tally, and when to stop."""

"""What all methods share: task graphs, clusters, checkpoints, seeds, progress and compilation."""

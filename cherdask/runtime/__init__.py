"""What both methods share: task graphs, clusters, checkpoints, seeds, progress and compilation."""

"""Overlapping signatures, from the consensus of restarts of a sparse factorisation."""

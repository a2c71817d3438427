"""*K-means: mutational signatures as the most frequent clustering of channels."""

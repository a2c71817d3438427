"""What is known before any search: the samples, their contexts, and the prepared responses and features."""

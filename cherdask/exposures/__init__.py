"""Exposures: which of the given signatures acted in each tumour, and how many mutations each one caused."""

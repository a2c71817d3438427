"""The reports of mutation catalogues: exposures, extracted signatures and clusters of channels."""

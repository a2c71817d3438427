"""CHER: sparse, context-sensitive models of drug response."""

"""The sparse models of each drug: the compiled search, its batches, and transfer between drugs."""

"""From the tables of a drug screen to one dataset: their layouts, sample ids and joining."""

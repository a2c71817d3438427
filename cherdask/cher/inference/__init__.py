"""From models to reported terms: evidence, error control and effects."""

"""From models to reported terms: error control, effects, associations and what is general."""

"""Variant calls: what makes one count, for `import` and `catalog` alike, and counts of mutations by channel."""

"""From variant calls to counts of mutations."""

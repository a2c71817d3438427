"""Each dataset's variables and dimensions, declared once."""

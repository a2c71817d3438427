"""A fit's terms, tested in another screen."""

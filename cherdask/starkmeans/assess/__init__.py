"""What a partition is worth: its weights and fit, and checks on other data and settings."""

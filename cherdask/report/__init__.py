"""Results as figures and as one HTML page."""

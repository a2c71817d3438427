"""From a file or a frame to a header and columns, whatever it is about."""

"""Arguments in, one library call, a summary out."""

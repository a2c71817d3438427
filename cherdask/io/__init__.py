"""Users' files as labelled datasets; stores and result folders."""

from cherdask.channels.counts import is_whole, proportion_total  # noqa: F401

"""Mutation channels: the standard sets, their spellings, and labelled counts as a checked catalogue."""

from cherdask.channels.counts import as_catalog
from cherdask.channels.sets import CHANNELS, channel_set, display_order

__all__ = ["CHANNELS", "as_catalog", "channel_set", "display_order"]

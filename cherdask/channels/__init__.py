"""Mutation channels: the standard sets, their spellings, and labelled counts as a checked catalogue."""

from cherdask.channels.counts import as_catalog
from cherdask.channels.sets import CHANNELS, channel_set, display_order
from cherdask.channels.spellings import canonical_labels

__all__ = ["CHANNELS", "as_catalog", "canonical_labels", "channel_set", "display_order"]

"""Mutation channels: the standard sets and their spellings."""

from cherdask.channels.sets import CHANNELS, channel_set, display_order

__all__ = ["CHANNELS", "channel_set", "display_order"]

"""Signatures as bars over the channels, in the order and colours that COSMIC uses."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from cherdask.channels import channel_set, display_order
from cherdask.report.charts import BLUE, INK, Axis, Band, Bars, Mark, Panel, Points
from cherdask.report.content import places
from cherdask.report.panels import WIDE, shortened

_COLOURS = {
    "SBS": "#03bdef #010101 #e42926 #cbcaca #a2cf63 #ecc7c5",
    "DBS": "#03bdef #0366cc #a2cf63 #016601 #ff9999 #e42926 #ffb266 #ff8001 #cc99ff #4c0199",
    "ID8": "#fdbe6f #ff8002 #b0dd8b #36a12e #fdcab5 #fc8a6a #f14432 #bc191a "
    "#d0e1f2 #94c4df #4a98c9 #1764ab #e2e2ef #b6b6d8 #8683bd #62409b",
}
_INDEL_HEADINGS = {
    "1 bp deletion": (0, 12),
    "1 bp insertion": (12, 24),
    "Deletion at repeats (length)": (24, 48),
    "Insertion at repeats (length)": (48, 72),
    "Microhomology": (72, 83),
}
_X_LABELS = {
    "ID83": "Homopolymer length, repeat units or microhomology length",
    "SBS192": "Trinucleotides in the usual order; in each pair, transcribed then untranscribed",
    "SBS1536": "Pentanucleotides, by trinucleotide and then by the outer bases",
}
_MOST_TICKS = 100
# The width, in pixels, below which a set's headings would run into each other.
_LEAST_WIDTHS = {"DBS78": 620, "ID83": 860}


class Spectrum:
    """The layout of one set of channels."""

    def __init__(self, channels: Sequence[str]) -> None:
        self.kind, self.channels = channel_set(channels), np.array(display_order(channels), object)
        self.order, self.places = places(self.channels, np.array(channels)), np.arange(len(channels))
        classes, ticks = zip(*map(self._class_and_tick, self.channels), strict=True)
        names, sizes = zip(*[(name, len(list(members))) for name, members in groupby(classes)], strict=True)
        colours = _COLOURS.get(self.kind[:3], BLUE).split()
        self.colours = np.repeat(colours, sizes)
        self.bands = [
            Band(end - size - 0.4, end - 0.6, name.split("|")[-1], colour)
            for name, size, end, colour in zip(names, sizes, np.cumsum(sizes), colours, strict=True)
            if name
        ]
        if self.kind == "ID83":
            self.bands += [Band(start, end - 1, text, row=1) for text, (start, end) in _INDEL_HEADINGS.items()]
        named = np.array(ticks if len(ticks) <= _MOST_TICKS else (), object)
        label = _X_LABELS.get(self.kind, "" if len(named) else f"{len(ticks):,} channels")
        self.axis = Axis(label, (-0.7, len(ticks) - 0.3), named, upright=self.kind != "ID83", crowded=True)

    def ordered(self, values: np.ndarray) -> np.ndarray:
        """From the order of the channels as given, along the last axis, to the order in which they are drawn."""
        return values[..., self.order]

    def dots(self, heights: np.ndarray, name: str, colour: str = INK) -> Points:
        return Points(self.places, heights, colour, 2.4 if len(self.places) < 200 else 1.2, 1, name, self.channels)

    def panel(self, heights: np.ndarray, label: str, title: str, subtitle: str, over: Sequence[Mark] = ()) -> Panel:
        """The heights, and the marks `over` them, are in the order in which the channels are drawn."""
        marks = [Bars(heights, self.colours, tips=self.channels), *self.bands, *over]
        height = 200 + 25 * bool(over) + 30 * bool(self.axis.label)
        return Panel(marks, self.axis, Axis(label), title, subtitle, WIDE, height, _LEAST_WIDTHS.get(self.kind, 0))

    def _class_and_tick(self, channel: str) -> tuple[str, str]:
        """Only the part of a class after "|" is shown."""
        if self.kind.startswith("SBS"):
            at = channel.index("[")
            return channel[at + 1 : at + 4], channel[at - 1] + channel[at + 1] + channel[at + 5]
        if self.kind == "DBS78":
            return f"{channel[:2]}>NN", channel[3:]
        if self.kind == "ID83":
            size, change, unit, run = channel.split(":")
            # A deletion's label leaves out the deleted unit, which the field's plots count.
            length = int(run) + (change == "Del" and unit != "M")
            heading = unit if size == "1" else size + "+" * (size == "5")
            return f"{change}{unit}|{heading}", f"{length}{'+' * (run == '5')}"
        return "", shortened(channel)

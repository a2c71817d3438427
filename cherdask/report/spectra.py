"""Signatures as bars over the channels, in the order and colours that COSMIC uses."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from cherdask.channels import channel_set, display_order
from cherdask.report.charts import BLUE, INK, Axis, Boxes, Label, Mark, Panel, Points
from cherdask.report.panels import shortened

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


class Spectrum:
    """The layout of one set of channels."""

    def __init__(self, channels: Sequence[str]) -> None:
        self.kind, self.channels = channel_set(channels), display_order(channels)
        place = {channel: number for number, channel in enumerate(channels)}
        self.order = np.array([place[channel] for channel in self.channels])
        classes, ticks = zip(*map(self._class_and_tick, self.channels), strict=True)
        runs = [(name, len(list(members))) for name, members in groupby(classes)]
        ends = np.cumsum([size for _, size in runs])
        colours = _COLOURS.get(self.kind[:3], BLUE).split()
        self.classes = [
            (name, np.arange(end - size, end), colour)
            for (name, size), end, colour in zip(runs, ends, colours, strict=True)
        ]
        named = list(enumerate(ticks)) if len(ticks) <= _MOST_TICKS else []
        label = _X_LABELS.get(self.kind, "" if named else f"{len(ticks):,} channels")
        self.axis = Axis(label, (-0.7, len(ticks) - 0.3), named, self.kind != "ID83", 9)

    def panel(self, weights: np.ndarray, title: str, subtitle: str, doubtful: np.ndarray | bool) -> Panel:
        """Arrays are in the order of the channels as given. Doubtful channels get a dot."""
        heights = 100 * weights[self.order]
        peak = heights.max() or 1
        marks: list[Mark] = []
        for name, places, colour in self.classes:
            at = places[heights[places] > 0]
            tips = [f"{self.channels[place]}: {heights[place]:.2g}%" for place in at]
            marks.append(Boxes(at - 0.36, at + 0.36, 0 * at, heights[at], colour, tips=tips))
            if name:
                band = [places[0] - 0.4], [places[-1] + 0.4], [1.13 * peak], [1.21 * peak]
                marks += [Boxes(*band, colour), Label(places.mean(), 1.3 * peak, name.split("|")[-1])]
        top = 1.4 * peak
        if self.kind == "ID83":
            top = 1.56 * peak
            marks += [Label((a + b - 1) / 2, 1.47 * peak, text) for text, (a, b) in _INDEL_HEADINGS.items()]
        dotted = np.flatnonzero(((weights > 0) & doubtful)[self.order])
        marks.append(Points(dotted, heights[dotted] + 0.06 * peak, INK, 1.8))
        step = min(each for each in 10.0 ** np.floor(np.log10(peak / 3)) * np.array([1, 2, 5, 10]) if each >= peak / 3)
        ticks = [(at, f"{at:g}%") for at in np.arange(0, 1.1 * peak, step)]
        return Panel(marks, self.axis, Axis("Weight", (0, top), ticks), title, subtitle, 960, 130)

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

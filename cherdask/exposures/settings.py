"""The options of `assign`."""

from dataclasses import dataclass

from cherdask.schema.options import Seeded, option


@dataclass(frozen=True, kw_only=True)
class Settings(Seeded):
    separately: bool = option(False, "Fit each tumour by itself, and learn nothing from the others in the catalogue.")
    convert: bool = option(True, "Use the signatures as they are, whatever regions the catalogue seems to cover.")
    all_probabilities: bool = option(False, "Write each channel's probabilities, however large that table is.")

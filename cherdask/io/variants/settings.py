"""The options of `catalog`."""

from dataclasses import dataclass

from cherdask.schema.options import Names, Options, option


@dataclass(frozen=True, kw_only=True)
class Counting(Options):
    channels: str = option("SBS96", "The kinds of mutation to count.", choices=("SBS96", "SBS1536", "DBS78", "ID83"))
    normal: Names = option((), "A VCF sample that is a matched normal, or a pattern such as '*_N'.", metavar="NAME")
    same_name: str = option(
        "refuse", "What to do where two files have a sample of one name.", choices=("refuse", "merge", "separate")
    )
    ignore_filter: bool = option(False, "Also count records that failed FILTER.")
    skip_unmatched: bool = option(False, "Leave out a few variants that do not fit the reference.")

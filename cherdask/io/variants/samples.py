"""What the samples of several variant files are called, and which of them are the same sample."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from pathlib import PurePath

from cherdask.errors import InputError
from cherdask.io.variants.calls import Calls
from cherdask.io.variants.reference import contig_key
from cherdask.words import repeated

_PLACEHOLDERS = ("", "TUMOR", "TUMOUR", "SAMPLE", "UNKNOWN")
_ENDINGS = re.compile(r"(\.(\w+_multianno|vcf|maf|txt|tsv|csv|xlsx|b?gz))+$", re.IGNORECASE)
_KIND = re.compile(r"[._-](snvs?|snps?|indels?)(?![a-z])", re.IGNORECASE)


def sample_names(files: Sequence[Calls], same_name: str) -> tuple[list[list[str]], list[str]]:
    """Each file's samples under their names in the catalogue, and the names that span several files."""
    labels = _file_labels([calls.path for calls in files])
    names = [
        [label] if len(calls.samples) == 1 and calls.samples[0].upper() in _PLACEHOLDERS else list(calls.samples)
        for calls, label in zip(files, _file_labels(_paired([calls.path for calls in files])), strict=True)
    ]
    places = defaultdict(list)
    for file, own in enumerate(names):
        for sample, name in enumerate(own):
            places[name].append((file, sample))
    shared = {name: where for name, where in places.items() if len(where) > 1}
    for name, where in shared.items():
        if same_name == "refuse":
            _check_split_by_contig(name, [(files[file], sample) for file, sample in where])
        elif same_name == "separate":
            for file, sample in where:
                names[file][sample] = f"{labels[file]}_{name}"
    return names, [] if same_name == "separate" else sorted(shared)


def _paired(paths: Sequence[str]) -> list[str]:
    """One path for both files of a caller that writes a tumour's substitutions and indels apart."""
    joint = [str(path.with_name(_KIND.sub("", path.name))) for path in map(PurePath, paths)]
    twice = set(repeated(joint))
    return [both if both in twice and both not in paths else path for both, path in zip(joint, paths, strict=True)]


def _file_labels(paths: Sequence[str]) -> list[str]:
    """File names without their endings; where those clash, with the folders that tell them apart."""
    sharing = defaultdict(list)
    for path in dict.fromkeys(paths):
        sharing[_ENDINGS.sub("", PurePath(path).name)].append(path)
    labels: dict[str, str] = {}
    for stem, alike in sharing.items():
        folders = [PurePath(path).parent.parts for path in alike]
        common = set(folders[0]).intersection(*folders)
        tried = ["_".join([*(part for part in parts if part not in common), stem]) for parts in folders]
        labels.update(zip(alike, tried if len(set(tried)) == len(alike) else alike, strict=True))
    return [labels[path] for path in paths]


def _check_split_by_contig(name: str, parts: Sequence[tuple[Calls, int]]) -> None:
    """Files that cover different contigs are parts of one sample. Otherwise they could be two people."""
    covered = []
    for calls, sample in parts:
        own = calls.variants.filter(calls.variants["sample"].to_numpy() == sample)
        covered.append((calls.path, {contig_key(contig) for contig in own["contig"].unique().to_pylist()}))
    for (one, contigs), (other, other_contigs) in combinations(covered, 2):
        if contigs & other_contigs:
            raise InputError(
                f"{one} and {other} both have a sample {name!r}. Give --same-name merge if it is one sample "
                "(each mutation then counts once), or --same-name separate if they only share a name."
            )

"""Screens with a fault that real screens have, built on any expression. The benchmarks give them real genes."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

import cherdask
from cherdask.schema.inputs import SCREEN

DRUGS, MUTATIONS = 8, 80


@dataclass
class Trap:
    """Noise, until something is planted. `truth` has the tissues in which each pair of drug and feature acts."""

    random: np.random.Generator
    tissue: np.ndarray
    genes: np.ndarray
    truth: dict = field(default_factory=dict)
    context: tuple = ("tissue",)

    def __post_init__(self):
        self.n, self.genes = len(self.tissue), self.genes.astype(float)
        self.levels = list(pd.Series(self.tissue).value_counts().index)
        self.calls = 1.0 * (self.random.random((self.n, MUTATIONS)) < self.random.uniform(0.03, 0.2, MUTATIONS))
        self.response = self.noise(DRUGS)

    def noise(self, drugs):
        shifts = self.random.normal(0, 0.7, (len(self.levels), drugs))
        return self.random.normal(size=(self.n, drugs)) + shifts[pd.factorize(self.tissue)[0]]

    def some(self, share):
        return self.random.random(self.n) < share

    def plant(self, z, tissues=None, genes=None):
        """A gene for each drug, whose effect is worth so many standard errors."""
        tissues = self.levels if tissues is None else tissues
        genes = self.random.choice(self.genes.shape[1], self.response.shape[1], False) if genes is None else genes
        frame = pd.DataFrame(self.genes[:, genes])
        acting = (frame - frame.groupby(self.tissue).transform("mean")).to_numpy() * np.isin(self.tissue, tissues)[
            :, None
        ]
        self.response += z * acting / np.linalg.norm(acting, axis=0)
        for drug, gene in enumerate(genes):
            self.truth.setdefault((f"d{drug}", f"g{gene}"), set()).update(tissues)
        return genes

    def plant_calls(self, size):
        self.response += size * self.calls[:, :DRUGS]
        self.truth |= {(f"d{drug}", f"m{drug}"): set(self.levels) for drug in range(DRUGS)}

    def screen(self):
        genes, calls = self.genes.shape[1], self.calls.shape[1]
        arrays = {
            "sample": [f"s{row:04d}" for row in range(len(self.tissue))],
            "drug": [f"d{drug}" for drug in range(self.response.shape[1])],
            "response": self.response,
            "layer": ["expression"] * genes + ["mutation"] * calls,
            "feature_name": [f"g{gene}" for gene in range(genes)] + [f"m{call}" for call in range(calls)],
            "features": np.hstack([self.genes, self.calls]),
            "annotation": ["tissue"],
            "annotations": self.tissue[:, None],
        }
        return SCREEN.build(arrays, record=[], high_means="")

    def fit(self, **options):
        return cherdask.fit(self.screen(), context=self.context, **options)


def near_duplicates(trap):
    rows = np.append(np.arange(trap.n), np.flatnonzero(trap.some(0.6)))
    trap.tissue, trap.calls = trap.tissue[rows], trap.calls[rows]
    trap.genes = trap.genes[rows] + 0.2 * trap.genes.std(axis=0) * trap.random.normal(size=trap.genes[rows].shape)
    trap.response = trap.response[rows] + 0.3 * trap.random.normal(size=(len(rows), DRUGS))


def relatives(trap):
    """Families of four within a tissue, too unlike to be duplicates."""
    order = np.argsort(trap.tissue, kind="stable")
    founder = order[np.argsort(order) // 4 * 4]
    founder = np.where(trap.tissue[founder] == trap.tissue, founder, np.arange(trap.n))
    own = trap.genes - pd.DataFrame(trap.genes).groupby(trap.tissue).transform("mean").to_numpy()
    trap.genes += 0.75 * own[founder] - own + 0.65 * own.std(axis=0) * trap.random.normal(size=own.shape)
    trap.response = 0.8 * trap.noise(DRUGS)[founder] + 0.6 * trap.random.normal(size=(trap.n, DRUGS))


def plates(trap, size=10):
    """Unrecorded. Each shifts every gene and every response in a way of its own."""
    plate = trap.random.integers(count := trap.n // size, size=trap.n)
    trap.genes += 0.7 * trap.genes.std(axis=0) * trap.random.normal(size=(count, trap.genes.shape[1]))[plate]
    trap.response += 0.7 * trap.random.normal(size=(count, DRUGS))[plate]


def a_few_plates(trap):
    plates(trap, 60)


def hypermutated(trap):
    wild = trap.some(0.12)
    trap.calls = 1.0 * (trap.random.random((trap.n, 400)) < np.where(wild, 0.25, 0.01)[:, None])
    trap.response[wild] += 2.5 * trap.random.normal(size=(wild.sum(), DRUGS))


def noisy_tissue(trap):
    noisy = trap.tissue == trap.levels[0]
    trap.response[noisy] *= 3
    trap.genes[noisy, ::3] *= 3


def batch(trap):
    shifted, moved = trap.some(0.4)[:, None], trap.random.random(trap.genes.shape[1]) < 0.3
    trap.genes += shifted * moved * trap.random.normal(size=len(moved)) * trap.genes.std(axis=0)
    trap.response += shifted * trap.random.choice([-1.2, 1.2], DRUGS)


def unsequenced(trap):
    trap.calls[lacking := trap.some(0.25)] = 0
    trap.response[lacking] -= 1.5


def unnamed_tissue(trap):
    trap.context = ()


def general_sensitivity(trap):
    gene = trap.genes[:, 0] - pd.Series(trap.genes[:, 0]).groupby(trap.tissue).transform("mean").to_numpy()
    trap.response = trap.noise(30) + 0.6 * (0.6 * gene / gene.std() + 0.8 * trap.random.normal(size=trap.n))[:, None]


def censored(trap):
    trap.plant(13)
    trap.response = np.minimum(trap.response, np.quantile(trap.response, 0.35, axis=0))


def counts(trap):
    trap.plant(9)
    standard = (trap.genes - trap.genes.mean(axis=0)) / trap.genes.std(axis=0)
    trap.genes = 1.0 * trap.random.poisson(np.exp(5 + 1.5 * np.clip(standard, -6, 6)))


def three_carriers(trap):
    for drug in range(DRUGS):
        trap.calls[:, drug] = np.isin(np.arange(trap.n), trap.random.choice(trap.n, 3, replace=False))
    trap.plant_calls(-6)


def driver_and_its_expression(trap):
    """The response follows the mutation, and so, closely, do two genes."""
    trap.calls[:, :DRUGS] = trap.random.random((trap.n, DRUGS)) < 0.15
    trap.genes[:, : 2 * DRUGS] += 4 * np.tile(trap.calls[:, :DRUGS], 2) * trap.genes[:, : 2 * DRUGS].std(axis=0)
    trap.plant_calls(1.5)


def two_tissues(trap):
    trap.plant(12, trap.levels[:2])


def a_gene_for_each_of_two_tissues(trap):
    trap.plant(11, trap.levels[:1])
    trap.plant(11, trap.levels[1:2])


def opposite_effects(trap):
    trap.plant(-11, trap.levels[1:2], trap.plant(11, trap.levels[:1]))


def one_effect_in_unequal_noise(trap):
    trap.response[trap.tissue == trap.levels[0]] *= 4
    trap.plant(13)


def shared_noise(trap):
    """Unrelated drugs, each with a marker of its own."""
    trap.response = trap.noise(16) + 0.7 * trap.random.normal(size=(trap.n, 1))
    trap.plant(9)


def markers_among_relatives(trap):
    relatives(trap)
    trap.plant(11)


def one_class(trap):
    trap.response += 0.8 * trap.random.normal(size=(trap.n, 1))
    trap.plant(11, genes=[3] * DRUGS)


EMPTY = [
    near_duplicates, relatives, plates, a_few_plates, hypermutated, noisy_tissue, batch, unsequenced, unnamed_tissue,
    general_sensitivity,
]  # fmt: skip
PLANTED = [
    censored, counts, three_carriers, driver_and_its_expression, two_tissues, a_gene_for_each_of_two_tissues,
    opposite_effects, one_effect_in_unequal_noise, shared_noise, markers_among_relatives, one_class,
]  # fmt: skip


def simulated(seed, samples=240, genes=200, tissues=5):
    random = np.random.default_rng(seed)
    tissue = np.arange(samples) % tissues
    values = random.normal(size=(samples, genes)) + 0.7 * random.normal(size=(tissues, genes))[tissue]
    return Trap(random, np.array([f"t{level}" for level in tissue]), values)


def outcome(trap, **options):
    """The pairs that were planted, found, and found in just their tissues; and the false ones."""
    found = {}
    for term in cherdask.tables(trap.fit(**options))["terms.csv"].itertuples():
        named = set(term.context.partition("=")[2].split(","))
        acts = set(trap.levels) - named if term.context == "all" or "!=" in term.context else named
        found.setdefault((term.drug, term.feature), set()).update(acts)
    true = found.keys() & trap.truth.keys()
    return np.array(
        [len(trap.truth), len(true), sum(found[pair] == trap.truth[pair] for pair in true), len(found) - len(true)]
    )

"""The faults of real screens, on a few seeds. `benchmarks/cher_quality.py` runs many, on real expression."""

import numpy as np
import pytest
import traps


def outcomes(fault, seeds):
    for seed in seeds:
        fault(trap := traps.simulated(seed))
        yield traps.outcome(trap, resamples=2)


@pytest.mark.parametrize("fault", traps.EMPTY)
def test_nothing_planted_nothing_reported(fault):
    assert sum(false for *_, false in outcomes(fault, range(3))) <= 1


@pytest.mark.parametrize("fault", traps.PLANTED)
def test_markers_are_found_in_their_tissues(fault):
    planted, found, placed, false = np.sum(list(outcomes(fault, range(2))), axis=0)
    assert found >= 0.9 * planted
    assert placed >= 0.8 * planted
    assert false <= 0.12 * (found + false)


def test_few_genes_stand_for_a_mix_of_batches():
    """The plates make two thirds of each gene's variance. Against single programmes only, 30 genes would pass."""

    def strong_plates(trap):
        plate = trap.random.integers(6, size=trap.n)
        trap.genes += 1.5 * trap.genes.std(axis=0) * trap.random.normal(size=(6, trap.genes.shape[1]))[plate]
        trap.response += 0.5 * trap.random.normal(size=(6, traps.DRUGS))[plate]

    assert sum(false for *_, false in outcomes(strong_plates, range(12))) <= 12


def test_drugs_that_are_alike_by_chance_lend_no_terms():
    """Among 600 unrelated drugs on 150 samples, many a drug's noise goes with another's marker."""
    random = np.random.default_rng(0)
    trap = traps.Trap(random, np.repeat(["skin", "lung"], 75), random.normal(size=(150, 300)))
    trap.response = trap.noise(600)
    trap.response[:, :200] += trap.genes[:, :200]
    trap.truth = {(f"d{number}", f"g{number}"): set(trap.levels) for number in range(200)}
    _, found, _, false = traps.outcome(trap, resamples=1)
    assert found == 200
    assert false <= 0.08 * (found + false)

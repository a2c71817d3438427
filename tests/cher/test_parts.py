"""What is worked out in parts, or for all drugs at once, against the plain way."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import false_discovery_control, norm

from cherdask.cher.cohort.responses import AllResponses, Responses
from cherdask.cher.inference.associations import Associations, passing
from cherdask.cher.rows import taken


@given(st.lists(st.integers(0, 11), max_size=20))
def test_drugs_come_from_their_parts_in_the_order_asked_for(drugs):
    values = np.arange(36.0).reshape(12, 3)
    whole = Responses(np.arange(12), values, -values, 2 * values, np.arange(12.0))
    parted = AllResponses([taken(whole, part) for part in (slice(5), slice(5, 6), slice(6, 12))])
    assert parted.of(drugs).scores.tolist() == whole.scores[drugs].tolist()
    assert all(parted.of(drug).values.tolist() == values[drug].tolist() for drug in drugs)


@pytest.mark.parametrize("seed", range(3))
def test_associations_have_benjamini_and_hochbergs_q_values(seed):
    random, numbers = np.random.default_rng(seed), np.arange(2000)
    z = (random.normal(size=2000) + 4 * (random.random(2000) < 0.03)).round(1)
    p, layer = 2 * norm.sf(np.abs(z)), (numbers >= 300).astype(int)
    found = passing(Associations(numbers, numbers, z, z, numbers), layer, np.bincount(layer), 0.1)
    q, by_layer = false_discovery_control(p), np.concatenate([*map(false_discovery_control, np.split(p, [300]))])
    assert found.pairs.feature.tolist() == numbers[q <= 0.1].tolist()
    assert found.q_value == pytest.approx(q[q <= 0.1])
    assert found.layer_q_value == pytest.approx(np.maximum(by_layer, 5 * p)[q <= 0.1])

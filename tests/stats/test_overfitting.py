from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from harness.stats.overfitting import overfitting_probability

pytestmark = pytest.mark.filterwarnings("error")


def by_definition(returns):
    blocks = returns.reshape(len(returns), 16, -1)

    def sharpe(halves):
        days = blocks[:, halves].reshape(len(returns), len(halves), -1)
        return days.mean(axis=2) / np.maximum(days.std(axis=2), 1e-300)

    halves = list(combinations(range(16), 8))
    inside, outside = sharpe(halves), sharpe([sorted({*range(16)} - {*half}) for half in halves])
    ranks = stats.rankdata(outside, axis=0)[inside.argmax(axis=0), np.arange(len(halves))]
    return np.mean(ranks / (len(returns) + 1) <= 0.5)


@pytest.mark.parametrize("candidates", [2, 5, 24])
def test_block_sums_give_what_the_definition_gives(candidates):
    returns = np.random.default_rng(candidates).normal(0.001, 0.01, (candidates, 48))
    returns[0, 9:] = returns[1, :36] = 0  # flat in many halves
    assert overfitting_probability(returns) == pytest.approx(by_definition(returns))


def test_a_real_edge_is_not_overfit_and_pure_selection_is():
    noise = np.random.default_rng(0).normal(0, 0.01, (20, 1003))
    assert overfitting_probability(noise - noise.mean(axis=1, keepdims=True)) > 0.95
    noise[7] += 0.004
    assert overfitting_probability(noise) == 0


def test_flat_candidates_and_copies_change_nothing():
    returns = np.random.default_rng(1).normal(0, 0.01, (6, 333))
    padded = np.vstack([np.zeros((9, 333)), returns, returns[:2], np.full((1, 333), 1e-4)])
    assert overfitting_probability(padded) == overfitting_probability(returns)


def test_undefined_without_a_choice_or_without_days():
    returns = np.random.default_rng(2).normal(size=(3, 100))
    for matrix in returns[:1], returns[[0, 0]], returns[:, :31], returns * 0, returns[:0]:
        assert np.isnan(overfitting_probability(matrix))

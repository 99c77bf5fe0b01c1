"""The probability of backtest overfitting (Bailey, Borwein, Lopez de Prado and Zhu 2017)."""

from itertools import combinations, pairwise
from math import nan

import numpy as np

from harness.core.types import Floats
from harness.stats.sharpe import sharpe_ratios
from harness.stats.variance import ROUNDING

BLOCKS = 16
_CHUNK_CELLS = 131_072  # splits x candidates held at once


def overfitting_probability(returns: Floats) -> float:
    """How often the best candidate on half of the days ranks at or below the median on the other half.

    `returns` is candidates by days, cut into 16 blocks and halved in all 12,870 ways (CSCV). Candidates
    that are flat throughout are left out, and copies count once: neither is a choice. One that is flat in
    a half has a ratio of zero there. NaN with under two candidates left, or under two days a block.
    """
    if returns.shape[1] < 2 * BLOCKS:
        return nan
    sums, squares = _block_sums(returns)
    candidates = sums.shape[1]
    if candidates < 2:
        return nan
    # The halves that hold the first block. Their complements are all the others.
    others = np.array(list(combinations(range(1, BLOCKS), BLOCKS // 2 - 1)))
    halves = np.zeros((len(others), BLOCKS))
    halves[:, 0] = 1
    np.put_along_axis(halves, others, 1, axis=1)

    overfit = 0
    step = max(_CHUNK_CELLS // candidates, 8)
    for start in range(0, len(halves), step):
        half = halves[start : start + step]
        one, other = _merit(half, sums, squares), _merit(1 - half, sums, squares)
        overfit += _disappointments(one, other) + _disappointments(other, one)
    return overfit / (2 * len(halves))


def _block_sums(returns: Floats) -> tuple[Floats, Floats]:
    """Blocks by distinct, trading candidates: the sums of returns and of their squares."""
    edges = np.arange(BLOCKS + 1) * returns.shape[1] // BLOCKS
    blocks = [returns[:, start:stop] for start, stop in pairwise(edges)]
    trading = ~np.isnan(sharpe_ratios(returns))
    with np.errstate(invalid="ignore"):
        sums = np.array([block.sum(axis=1) for block in blocks])[:, trading]
    squares = np.array([np.einsum("ij,ij->i", block, block) for block in blocks])[:, trading]
    idle = squares <= ROUNDING**2 * np.diff(edges)[:, None]
    sums[idle] = 0
    squares[idle] = ROUNDING**2  # so that an idle half divides to zero
    distinct = np.sort(np.unique(np.vstack([sums, squares]), axis=1, return_index=True)[1])
    return sums.take(distinct, axis=1), squares.take(distinct, axis=1)


def _merit(halves: Floats, sums: Floats, squares: Floats) -> Floats:
    """Splits by candidates: sum over root sum of squares, which ranks as the Sharpe ratio does."""
    merit: Floats = halves @ squares
    return np.divide(halves @ sums, np.sqrt(merit, out=merit), out=merit)


def _disappointments(inside: Floats, outside: Floats) -> int:
    """The splits whose winner has rank / (K + 1) <= 1/2 outside, with ties at their mean rank."""
    winner = np.take_along_axis(outside, inside.argmax(axis=1)[:, None], axis=1)
    beaten = (outside < winner - ROUNDING).sum(axis=1, dtype=np.int32)
    return int(np.count_nonzero(beaten <= (outside > winner + ROUNDING).sum(axis=1, dtype=np.int32)))

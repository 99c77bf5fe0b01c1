"""Forecasts that take no skill, each known at its origin."""

import numpy as np

from harness.core.forecasts import Outcomes
from harness.core.returns import lagged, sum_when_known
from harness.core.types import Floats


def _counts(outcomes: Outcomes) -> list[Floats]:
    """For each category, how many of an asset's outcomes had resolved to it by each close."""
    kinds = range(len(outcomes.categories) or 2)
    return [sum_when_known((outcomes.values == kind).astype(np.float64), outcomes.resolved) for kind in kinds]


def base_rate(outcomes: Outcomes, window: int | None = None) -> Floats:
    """(events + 1) / (count + 2) by asset, over all resolved outcomes or those of the last `window` bars."""
    counts = _counts(outcomes)
    if window:
        counts = [count - np.nan_to_num(lagged(count, window)) for count in counts]
    return smoothed(counts, bool(outcomes.categories))


def smoothed(counts: list[Floats], categorical: bool) -> Floats:
    """Laplace's rule: one imagined outcome of each kind keeps every probability off 0 and 1."""
    total = sum(counts[1:], counts[0] + len(counts))
    return (
        np.stack([(count + 1) / total for count in counts], axis=-1)
        if categorical
        else (counts[1] + 1) / total
    )


def training_rate(outcomes: Outcomes, start: int) -> Floats:
    """The plain rate among outcomes resolved before bar `start`. An asset with none takes all assets'."""
    known = np.where(outcomes.resolved < start, outcomes.values, np.nan)
    counts = np.stack([(known == kind).sum(axis=0) for kind in range(len(outcomes.categories) or 2)], axis=-1)
    counts = np.where(counts.any(axis=1, keepdims=True), counts, counts.sum(axis=0))
    total = counts.sum(axis=1, keepdims=True)
    rate = counts / np.where(total > 0, total, np.nan)
    return constant(outcomes, rate if outcomes.categories else rate[:, 1])


def constant(outcomes: Outcomes, p: Floats) -> Floats:
    shape = outcomes.values.shape + ((len(outcomes.categories),) if outcomes.categories else ())
    return np.broadcast_to(p, shape)


def running_mean(p: Floats) -> Floats:
    """By asset, the mean of a model's own forecasts up to each origin."""
    given = ~np.isnan(p)
    mean: Floats = np.cumsum(np.where(given, p, 0.0), axis=0) / np.maximum(np.cumsum(given, axis=0), 1)
    return mean

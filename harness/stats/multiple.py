"""Many models at once: Holm's adjustment and the model confidence set."""

import warnings
from collections.abc import Sequence
from math import ceil, sqrt

import numpy as np

from harness.core.types import Floats
from harness.stats.variance import ROUNDING

REPLICATIONS = 1000
_MOST_ROWS = 5000  # the bootstrap costs rows times replications


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's (1979) step-down adjustment. An undefined test stays NaN and is not one of the family."""
    adjusted = np.array(p_values, dtype=np.float64)
    family = int(np.count_nonzero(~np.isnan(adjusted)))
    order = np.argsort(adjusted)[:family]
    adjusted[order] = np.minimum(np.maximum.accumulate(adjusted[order] * np.arange(family, 0, -1)), 1)
    return [float(p) for p in adjusted]


def confidence_set_p_values(losses: Sequence[Floats], *, horizon: int) -> list[float]:
    """Each model's p-value for the confidence set of Hansen, Lunde and Nason (2011), from per-date losses.

    The set of size alpha holds the models whose p-value is at least alpha. Zero means below
    1 / REPLICATIONS. A model with an infinite loss gets NaN.
    """
    dates = len(losses[0])
    # Summing neighbours keeps each mean and its long-run variance.
    width = ceil(dates / _MOST_ROWS)
    starts = np.arange(0, dates, width)
    distinct: list[Floats] = []
    columns: list[int | None] = []
    for series in losses:
        sums = np.add.reduceat(series, starts) / width
        if not np.isfinite(sums).all():
            columns.append(None)
            continue
        # Copies of a model would eliminate each other, so they share one column.
        same = (k for k, other in enumerate(distinct) if np.abs(sums - other).max() <= ROUNDING)
        columns.append(next(same, len(distinct)))
        if columns[-1] == len(distinct):
            distinct.append(sums)
    block = min(ceil(max(sqrt(dates), 2 * horizon) / width), len(starts))
    p_values = _eliminate(np.column_stack(distinct), block) if len(distinct) > 1 else np.ones(1)
    return [np.nan if column is None else float(p_values[column]) for column in columns]


def _eliminate(losses: Floats, block: int) -> Floats:
    from arch.bootstrap import MCS  # takes over a second

    # The size only cuts the p-values. "max" needs no replications x models x models array, as "R" does.
    procedure = MCS(losses, size=0.05, reps=REPLICATIONS, block_size=block, method="max", seed=0)
    with warnings.catch_warnings():
        # A model that is worse by the same amount on every date has no variance, and is rightly dropped.
        warnings.filterwarnings("ignore", "During computation of a step of the MCS", RuntimeWarning)
        procedure.compute()
    p_values: Floats = procedure.pvalues["Pvalue"].sort_index().to_numpy()
    return p_values

"""A rule of one's own: a function from probabilities to weights."""

import pandas as pd


def demeaned(p: pd.DataFrame, gross: float = 1.0) -> pd.DataFrame:
    """Long what is likelier than the date's average and short the rest, in proportion: no net exposure."""
    edge = p.sub(p.mean(axis=1), axis=0)
    total = edge.abs().sum(axis=1)
    return edge.div(total.where(total > 1e-9), axis=0).fillna(0.0) * gross

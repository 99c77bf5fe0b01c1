"""A model of the size of moves, with nothing to fit."""

import pandas as pd
from scipy.special import ndtr

from harness import Market

from .features import volatility


def normal_tail(market: Market, threshold: float, horizon: int, window: int = 21) -> pd.DataFrame:
    """The chance of a return below `threshold`, were returns normal with no drift and today's volatility."""
    z = threshold / (volatility(market, window) * horizon**0.5)
    return pd.DataFrame(ndtr(z.to_numpy()), z.index, z.columns)

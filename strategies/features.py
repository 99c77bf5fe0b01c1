"""Features for a classifier: a dict of time-by-asset frames, each known at its row's close."""

import numpy as np
import pandas as pd

from harness import Market


def volatility(market: Market, window: int) -> pd.DataFrame:
    """The deviation of one bar's return, recent bars counting most."""
    squared = market.close.ffill().pct_change() ** 2
    return squared.ewm(span=window, min_periods=window).mean() ** 0.5


def volatility_features(market: Market, windows: tuple[int, ...] = (5, 21, 63)) -> dict[str, pd.DataFrame]:
    """Log volatility over about a week, a month and a quarter."""
    return {
        f"volatility_{window}": volatility(market, window).clip(lower=1e-6).pipe(_log) for window in windows
    }


def price_features(market: Market) -> dict[str, pd.DataFrame]:
    """Past returns in units of their own volatility, and that volatility."""
    close, deviation = market.close.ffill(), volatility(market, 63)
    returns = {f"return_{bars}": close.pct_change(bars) / (deviation * bars**0.5) for bars in (5, 21, 126)}
    return returns | volatility_features(market, (21,))


def column_features(market: Market, columns: tuple[str, ...] = ("signal",)) -> dict[str, pd.DataFrame]:
    """Further columns of the price file, as they are."""
    return {name: market[name] for name in columns}


def _log(frame: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(np.log(frame.to_numpy()), frame.index, frame.columns)

"""Models of direction: two plain functions, and one that learns."""

import pandas as pd

from harness import Market


def momentum(market: Market, window: int = 126, tilt: float = 0.03) -> pd.DataFrame:
    """A little over even odds after a rise, a little under after a fall."""
    change = market.close.ffill().pct_change(window)
    return (0.5 + tilt * (2 * (change > 0) - 1)).where(change.notna())


def reversal(market: Market, window: int = 5, tilt: float = 0.03) -> pd.DataFrame:
    """The opposite bet, on a short window."""
    return 1 - momentum(market, window, tilt)


class Trend:
    """The event's past rate when the price was above its moving average, and when it was not."""

    def __init__(self, window: int = 60) -> None:
        self.window = window
        self.rates = (0.5, 0.5)

    def _distance(self, market: Market) -> pd.DataFrame:
        close = market.close.ffill()
        return close - close.rolling(self.window).mean()

    def fit(self, market: Market, outcomes: pd.DataFrame) -> None:
        """`outcomes` is 0 or 1 where the outcome was known by the market's last bar, else NaN."""
        distance = self._distance(market)
        below, above = (
            (outcomes[state].sum().sum() + 1) / (outcomes[state].count().sum() + 2)
            for state in (distance <= 0, distance > 0)
        )
        self.rates = (below, above)

    def predict(self, market: Market) -> pd.DataFrame:
        distance = self._distance(market)
        below, above = self.rates
        return (below + (above - below) * (distance > 0)).where(distance.notna())

"""`Study.backtest()` beside vectorbt, on the same prices, forecasts and candidates."""

import importlib.util
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import harness
from benchmarks.timing import seconds

TRADING = {"spread": {"bps": 2}, "commission": {"bps": 1}, "slippage": {"bps": 1}}
CARRY = {"borrow": {"annual_pct": 0.5}, "financing": {"credit_annual_pct": 2, "debit_annual_pct": 6}}
NONE = dict.fromkeys((*TRADING, *CARRY), "none")
PEER_CANDIDATES = 20  # its time is linear in them, and a thousand would not fit in memory at once


class Sweep:
    def __init__(self, bars: int, assets: int, candidates: int, frequency: str, size: float) -> None:
        random, self.size = np.random.default_rng(bars), size
        index, names = (
            pd.date_range("2010-01-04", periods=bars, freq=frequency),
            [f"A{at:04}" for at in range(assets)],
        )
        deviation = 0.01 if frequency == "B" else 0.0005
        close = 100 * np.exp(np.cumsum(random.normal(0, deviation, (bars, assets)), axis=0))
        self.close = pd.DataFrame(close, index, names)
        self.open = self.close.shift().fillna(100) * np.exp(random.normal(0, deviation / 5, close.shape))
        noise = pd.DataFrame(random.normal(size=close.shape), index, names).ewm(span=20).mean()
        self.p = (0.5 + noise / 4).clip(0.01, 0.99)
        self.levels = np.linspace(0.5, 0.6, candidates)
        self.sample = self.levels[:: candidates // PEER_CANDIDATES]

    def backtest(self, levels, costs, instrument="spot", **options) -> harness.Result:
        """The whole command: reading, the rule, the books, statistics, robustness and the ledger."""
        fixed = {"size": self.size} | ({"short_below": 0.45} if self.close.shape[1] > 1 else {})
        prices = pd.concat({"open": self.open, "close": self.close}, axis=1)
        with tempfile.TemporaryDirectory() as folder:
            return harness.Study(
                market={"prices": prices, "stamps": "open", "instrument": instrument},
                event={"kind": "return_above", "horizon": 5},
                models={"given": {"file": self.p}},
                periods={
                    "development": {"start": self.close.index[0].date(), "end": self.close.index[-1].date()}
                },
                decision={
                    "rule": {"use": "threshold", "with": fixed, "search": {"long_above": levels.tolist()}}
                },
                costs=costs,
            ).backtest(ledger=Path(folder) / "ledger.sqlite", **options)

    def from_orders(self, levels, engine) -> np.ndarray:
        import vectorbt as vbt

        p, assets, curves = self.p.shift().to_numpy(), self.p.shape[1], []
        for level in levels:  # one at a time is its fastest: wider batches fall out of the cache
            weights = ((p > level) * 1.0 - (p < 0.45)) * self.size / assets
            weights[1:][(weights[1:] == weights[:-1]).all(axis=1)] = np.nan
            portfolio = vbt.Portfolio.from_orders(
                self.close.to_numpy(), weights, size_type="targetpercent", price=self.open.to_numpy(),
                val_price=self.open.to_numpy(), fees=1e-4, slippage=2e-4, init_cash=1e6, min_size=0,
                group_by=True, cash_sharing=True, engine=engine,
            )  # fmt: skip
            curves.append(portfolio.value().to_numpy())
        return np.array(curves)

    def from_signals(self, levels, engine, cost=1e-4) -> np.ndarray:
        import vectorbt as vbt

        long = self.p.shift().to_numpy() > levels
        return vbt.Portfolio.from_signals(
            self.close.to_numpy(), long, ~long, price=self.open.to_numpy(), fees=cost, slippage=2 * cost,
            init_cash=1e6, engine=engine,
        ).value().to_numpy().T  # fmt: skip

    def race(self, peer, costs, instrument="spot") -> tuple[float, float]:
        engines = ["numba", *["rust"] * bool(importlib.util.find_spec("vectorbt_rust"))]
        theirs = min(seconds(lambda engine=engine: peer(self.sample, engine), 2) for engine in engines)
        ours = seconds(lambda: self.backtest(self.levels, costs, instrument))
        return ours, theirs * len(self.levels) / len(self.sample)


def panel(costs=TRADING | CARRY, instrument="spot") -> tuple[float, float]:
    sweep = Sweep(2520, 100, 1000, "B", 0.5)  # at half size vectorbt never runs out of cash
    ours = sweep.backtest(sweep.sample[3:4], NONE | TRADING).daily["equity"].to_numpy()
    np.testing.assert_allclose(ours[:-1], sweep.from_orders(sweep.sample[3:4], "numba")[0, 1:-1], rtol=1e-9)
    return sweep.race(sweep.from_orders, costs, instrument)


def perpetual_panel() -> tuple[float, float]:
    return panel(TRADING | {"financing": CARRY["financing"], "funding": {"bps": 1}}, "perpetual")


def one_asset() -> tuple[float, float]:
    sweep = Sweep(200_000, 1, 200, "min", 1.0)
    # from_signals pays costs out of the stake, so the two agree exactly only without them.
    ours = sweep.backtest(sweep.sample, NONE).candidates["net_pnl"] + 1e6
    np.testing.assert_allclose(ours, sweep.from_signals(sweep.sample, "numba", 0.0)[:, -1], rtol=1e-9)
    return sweep.race(sweep.from_signals, TRADING | CARRY)

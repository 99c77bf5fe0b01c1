"""How the chosen rule fares under worse terms. Description only: none of it feeds back into the choice."""

import numpy as np

from harness.core.errors import SettingError
from harness.core.forecasts import Forecasts
from harness.core.parallel import Workers
from harness.core.types import Json
from harness.decisions.account import Account
from harness.decisions.books import Lane
from harness.decisions.layout import Signal
from harness.decisions.performance import summary
from harness.decisions.period import Period
from harness.decisions.sweep import lane

MULTIPLES = (0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 5.0)
FURTHER = (7.0, 10.0, 15.0, 25.0, 50.0, 100.0, 300.0, 1000.0)  # only to find the break-even
CAPITALS = (1.0, 2.0, 5.0, 10.0, 20.0, 50.0, 100.0, 1000.0)
DELAYS = (1, 2, 3, 4, 5)
UNKNOWN = dict.fromkeys(("net_pnl", "total_return", "sharpe"), np.nan) | {"ruined": False}


def _figures(period: Period, signal: Signal, lanes: list[Lane]) -> list[Json]:
    """A variant may hold through a gap in the rates that the account missed. It alone has no figures."""
    try:
        books = period.run(signal, lanes)
    except SettingError:
        return [_figures(period, signal, [one])[0] for one in lanes] if len(lanes) > 1 else [UNKNOWN]
    return [summary(books, at, period.days_per_year) for at in range(len(lanes))]


def _break_even(period: Period, figures: list[Json]) -> float:
    """The cost multiple at which the account ends level with cash: 0 if it never beats it, inf past 1000."""
    growth = np.array([1 + row["total_return"] for row in figures])
    ahead = np.log(np.maximum(growth, 1e-300)) - np.log1p(period.tape.cash).sum()
    multiples, ahead = np.array(MULTIPLES + FURTHER)[~np.isnan(ahead)], ahead[~np.isnan(ahead)]
    behind = np.flatnonzero(ahead <= 1e-12)
    if not len(behind):
        return np.inf if len(ahead) == len(figures) else np.nan
    # Proportional costs take from the logarithm of equity almost in a straight line.
    pair = [behind[0], behind[0] - 1]
    return float(np.interp(0.0, ahead[pair], multiples[pair])) if behind[0] else 0.0


def _vary(shared: tuple[Account, Forecasts], delay: int) -> Json:
    """With no delay, the cost and capital variants, side by side."""
    account, forecasts = shared
    period, rule = account.period, account.rule
    if delay:
        signal = rule.signal(period.view(forecasts, delay))
        return {"bars": delay} | _figures(period, signal, [lane(period, rule)])[0]
    assert period.costs.slippage
    sized = period.costs.slippage.impact or period.decision.max_volume_pct
    capitals = [period.decision.capital * times for times in CAPITALS if sized]
    dearer = [lane(period, rule, cost_multiple=multiple) for multiple in MULTIPLES + FURTHER]
    larger = [lane(period, rule, capital=capital) for capital in capitals]
    figures = _figures(period, account.signal, dearer + larger)
    return {
        "costs": [{"multiple": multiple} | figures[at] for at, multiple in enumerate(MULTIPLES)],
        "break_even_multiple": _break_even(period, figures[: len(dearer)]),
        "capacity": [{"capital": size} | figures[at] for at, size in enumerate(capitals, len(dearer))],
    }


def robustness(account: Account, forecasts: Forecasts, workers: Workers) -> Json:
    here = Workers(workers.jobs, None, workers.progress)  # too little work to send to a cluster
    terms, *delays = here.map("Stressing the rule", _vary, (account, forecasts), (0, *DELAYS), threads=True)
    return terms | {"delay": [{"bars": 0} | summary(account.books, 0, account.period.days_per_year), *delays]}

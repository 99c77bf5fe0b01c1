"""How the chosen rule fares under worse terms. Description only: none of it feeds back into the choice."""

import numpy as np

from harness.core.errors import SettingError
from harness.core.forecasts import Forecasts
from harness.core.parallel import Workers
from harness.core.types import Json
from harness.decisions.account import Account
from harness.decisions.books import Books, cash_returns
from harness.decisions.performance import annual_sharpe
from harness.decisions.sweep import lane

MULTIPLES = (0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 5.0)
FURTHER = (7.0, 10.0, 15.0, 25.0, 50.0, 100.0, 300.0, 1000.0)  # only to find the break-even
CAPITALS = (1.0, 2.0, 5.0, 10.0, 20.0, 50.0, 100.0, 1000.0)
DELAYS = (1, 2, 3, 4, 5)


def _figures(account: Account, books: Books, at: int) -> Json:
    excess = books.excess[at]
    return {
        "net_pnl": books.net[at],
        "total_return": books.net[at] / books.equity[at, 0],
        "sharpe": annual_sharpe(excess[~np.isnan(excess)], account.period.days_per_year),
    }


def _break_even(account: Account, books: Books) -> float:
    """The cost multiple at which the account ends level with cash: 0 if it never beats it, inf past 1000."""
    cash = np.log1p(cash_returns(account.period.tape)).sum()
    multiples = np.array(MULTIPLES + FURTHER)
    ahead = np.log(np.maximum(books.equity[:, -1] / books.equity[:, 0], 1e-300))[: len(multiples)] - cash
    behind = np.flatnonzero(ahead <= 1e-12)
    if not len(behind) or not behind[0]:
        return 0.0 if len(behind) else np.inf
    # Proportional costs take from the logarithm of equity almost in a straight line.
    pair = [behind[0], behind[0] - 1]
    return float(np.interp(0.0, ahead[pair], multiples[pair]))


def _vary(shared: tuple[Account, Forecasts], delay: int) -> Json:
    """With no delay, the cost and capital variants, side by side."""
    account, forecasts = shared
    period, rule = account.period, account.rule
    if delay:
        try:
            delayed = period.run(rule.signal(period.view(forecasts, delay)), [lane(period, rule)])
        except SettingError:  # the later position meets a gap in the rates
            return {"bars": delay} | dict.fromkeys(("net_pnl", "total_return", "sharpe"))
        return {"bars": delay} | _figures(account, delayed, 0)
    assert period.costs.slippage
    sized = period.costs.slippage.impact or period.decision.max_volume_pct
    capitals = [period.decision.capital * times for times in CAPITALS if sized]
    lanes = [lane(period, rule, cost_multiple=multiple) for multiple in MULTIPLES + FURTHER]
    books = period.run(account.signal, lanes + [lane(period, rule, capital=capital) for capital in capitals])
    return {
        "costs": [
            {"multiple": multiple} | _figures(account, books, at) for at, multiple in enumerate(MULTIPLES)
        ],
        "break_even_multiple": _break_even(account, books),
        "capacity": [
            {"capital": size} | _figures(account, books, at) for at, size in enumerate(capitals, len(lanes))
        ],
    }


def robustness(account: Account, forecasts: Forecasts, workers: Workers) -> Json:
    here = Workers(workers.jobs, None, workers.progress)  # too little work to send to a cluster
    terms, *delays = here.map("Stressing the rule", _vary, (account, forecasts), (0, *DELAYS), threads=True)
    return terms | {"delay": [{"bars": 0} | _figures(account, account.books, 0), *delays]}

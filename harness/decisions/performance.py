"""The figures of one recorded account."""

from itertools import pairwise

import numpy as np

from harness.core.returns import carried_forward, lagged
from harness.core.types import Floats, Ints, Json
from harness.decisions.account import Account
from harness.decisions.books import Books
from harness.decisions.layout import COSTS, DELISTING
from harness.decisions.rules import OnProbability
from harness.stats.inference import Estimate, mean_test
from harness.stats.sharpe import sharpe_ratios, sharpe_test

BUCKETS = 5
# With fewer, a rule that wins small and often, and has yet to meet its loss, passes for profitable.
MIN_DAYS, MIN_LOSING_DAYS = 250, 10


def annual_sharpe(excess: Floats, days_per_year: float, ruined: bool) -> float:
    """Undefined after ruin: many small gains can outweigh one total loss in a mean, but not in money."""
    if ruined:
        return np.nan
    return float(sharpe_ratios(np.ascontiguousarray(excess[None, :]))[0] * np.sqrt(days_per_year))


def summary(books: Books, lane: int, days_per_year: float) -> Json:
    """The few figures by which a variant or a benchmark is set beside the account."""
    ruined = bool(books.ruined_at[lane])
    return {
        "net_pnl": books.net[lane],
        "total_return": books.net[lane] / books.equity[lane, 0],
        "sharpe": annual_sharpe(books.excess[lane], days_per_year, ruined),
        "ruined": ruined,
    }


def enough(excess: Floats) -> bool:
    """Whether these daily returns can bear a test."""
    return len(excess) >= MIN_DAYS and int((excess < 0).sum()) >= MIN_LOSING_DAYS


def gated(estimate: Estimate, excess: Floats) -> Estimate:
    """With too little data there is a figure, but no interval."""
    return estimate if enough(excess) else Estimate(estimate.value)


def annual(estimate: Estimate, scale: float) -> Json:
    """A daily estimate in annual units."""
    ends = {name: getattr(estimate, name) * scale for name in ("value", "low", "high")}
    return ends | {"p_value": estimate.p_value}


def performance(account: Account, alpha: float) -> Json:
    """Money, returns and risk. Ratios come from daily returns over cash, flat days included."""
    period, books, excess = account.period, account.books, account.excess
    per_year, capital, fills = period.days_per_year, period.decision.capital, books.record.fills
    cash, elapsed = period.tape.cash, period.market.clock.elapsed_days()[period.start + 1 :]
    years, growth = float(elapsed.sum()) / 365.25, books.equity[0, -1] / capital
    ruined, losing = bool(books.ruined_at[0]), int((excess < 0).sum())
    mean, sharpe = (
        Estimate(np.nan) if ruined else gated(test(excess, alpha=alpha), excess)
        for test in (mean_test, sharpe_test)
    )
    downside = np.nan if ruined else float(np.sqrt(np.mean(np.minimum(excess, 0) ** 2)))
    traded = np.abs(fills["quantity"]) * fills["mid"] / books.record.bars["equity"][fills["bar"] - 1]
    lived = slice(1, account.day_ends[-1] + 1)
    exposure = {name: np.nan_to_num(values[lived]) for name, values in account.exposure.items()}
    with np.errstate(over="ignore"):  # a few minutes, compounded to a year
        annual_return = growth ** (1 / years) - 1 if growth > 0 else np.nan
    return {
        "currency": period.market.currency,
        "capital": capital,
        "final_equity": books.equity[0, -1],
        "gross_pnl": books.gross[0],
        "costs": {name: books.costs[name][0] for name in COSTS},
        "net_pnl": books.net[0],
        "cash_pnl": capital * (np.prod(1 + cash) - 1),
        "cash_rate": float(period.tape.credit.sum() / elapsed.sum() * 360),
        "days": len(excess),
        "losing_days": losing,
        "periods_per_year": per_year,
        "total_return": growth - 1,
        "annual_return": annual_return,
        "volatility": float(np.std(excess + cash[: len(excess)], ddof=1) * np.sqrt(per_year))
        if len(excess) > 1
        else np.nan,
        "excess_return": annual(mean, per_year),
        "sharpe": annual_sharpe(excess, per_year, ruined),
        "sharpe_interval": annual(sharpe, np.sqrt(per_year)),
        "sortino": float(excess.mean() / downside * np.sqrt(per_year)) if downside else np.nan,
        "max_drawdown": float(account.drawdown.min()),
        "turnover": float(traded.sum() / elapsed[: account.day_ends[-1]].sum() * 365.25),
        "fills": len(fills),
        "exposure": {name: float(values.mean()) for name, values in exposure.items()}
        | {
            "peak_gross": float(exposure["gross"].max()),
            "time_in_market": float((exposure["gross"] > 0).mean()),
        },
        "ruin": period.market.clock.label(period.start + books.ruined_at[0]) if ruined else None,
        "limits": books.binds,
        "stand_ins": _stand_ins(account),
        "delistings": _delistings(account),
        "by_year": _by_year(account),
        **_breakdowns(account),
    }


def _stand_ins(account: Account) -> Json:
    """How often a price or a rate had to stand in for one that the data lacks."""
    period = account.period
    stale = int(((account.books.record.positions != 0) & np.isnan(period.tape.close)).sum())
    names = ("crossed_quotes", "missing_spreads", "funding_on_trade_prices")
    return {"stale_marks": stale} | {name: period.stand_ins[name] for name in names}


def _delistings(account: Account) -> list[Json]:
    period, fills = account.period, account.books.record.fills
    return [
        {
            "asset": period.market.assets[fill["asset"]],
            "time": period.market.clock.label(period.start + fill["bar"]),
            "amount": -fill["quantity"] * fill["mid"],
            "declared": not np.isnan(period.tape.final[fill["asset"]]),
        }
        for fill in fills[fills["reason"] == DELISTING]
    ]


def _by_year(account: Account) -> list[Json]:
    years = account.period.dates[1 : account.days + 1].astype("datetime64[Y]").astype(np.int64) + 1970
    starts = np.flatnonzero(np.diff(years, prepend=0))
    bars, table = account.books.record.bars, []
    for first, stop in zip(starts, [*starts[1:], len(years)], strict=True):
        before, after = bars[account.day_ends[first]], bars[account.day_ends[stop]]
        table.append(
            {
                "year": int(years[first]),
                "days": int(stop - first),
                "gross_pnl": after["gross"] - before["gross"],
                "costs": sum(after[name] - before[name] for name in COSTS),
                "net_pnl": after["equity"] - before["equity"],
                "return": after["equity"] / before["equity"] - 1,
                "sharpe": annual_sharpe(
                    account.excess[first:stop], account.period.days_per_year, after["equity"] <= 0
                ),
            }
        )
    return table


def _breakdowns(account: Account) -> Json:
    """P&L by asset, side and probability. Interest is no position's, so each sums to net plus financing."""
    record, view = account.books.record, account.view
    fills, assets = record.fills, record.positions.shape[1]
    # The part of a fill that reduces a position is charged to that position; the rest to the new one.
    paid = fills["spread"] + fills["slippage"] + fills["commission"]
    reducing = np.clip(-fills["held"] / fills["quantity"], 0, 1)
    cell = fills["bar"].astype(np.int64) * assets + fills["asset"]
    costs = record.carry.ravel() + np.bincount(cell, paid * (1 - reducing), record.carry.size)
    held_before = record.positions.ravel()[cell - assets] == fills["held"]
    costs += np.bincount(cell - assets * held_before, paid * reducing, record.carry.size)
    held = np.flatnonzero((record.positions.ravel() != 0) | (costs != 0))
    gross, costs = record.gross.ravel()[held], costs[held]

    def table(groups: Ints, labels: list[Json]) -> list[Json]:
        bars, made, spent = (
            np.bincount(groups, weights, len(labels)).tolist() for weights in (None, gross, costs)
        )
        return [
            label
            | {"bars": bars[at], "gross_pnl": made[at], "costs": spent[at], "net_pnl": made[at] - spent[at]}
            for at, label in enumerate(labels)
        ]

    if isinstance(account.rule, OnProbability):
        p = account.rule.probability(view)
    else:
        p = view.p if view.p.ndim == 2 else view.p[..., -1]
    known = p[~np.isnan(p)]
    bounds = [0.0, 1.0]
    if len(known):
        cuts = np.quantile(known[:: len(known) // 100_000 + 1], np.arange(1, BUCKETS) / BUCKETS)
        bounds = [*np.unique([known.min(), *cuts]).tolist(), float(known.max())]
    standing = lagged(carried_forward(p)).ravel()[held]
    return {
        "by_asset": table(held % assets, [{"asset": name} for name in view.period.market.assets]),
        "by_side": table(
            (record.positions.ravel()[held] < 0).astype(np.int64), [{"side": "long"}, {"side": "short"}]
        ),
        "by_probability": table(
            np.searchsorted(bounds[1:-1], standing, side="right"),
            [{"low": low, "high": high} for low, high in pairwise(bounds)],
        ),
    }

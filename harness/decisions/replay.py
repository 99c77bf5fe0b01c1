"""The independent audit: our fills, replayed through vectorbt. The only module that imports it, and late."""

from typing import Any

import numpy as np
import pandas as pd

from harness.core.errors import AuditError
from harness.core.types import Json
from harness.decisions.account import Account

CELLS = 2_000_000  # replayed at a time, to bound memory
TOLERANCE = 1e-9  # of the money that changed hands, plus the capital


def portfolio(account: Account, assets: slice = slice(None)) -> Any:
    """The fills of some assets as a vectorbt portfolio, each at the market's own mid.

    Its cash is unlimited and it knows no carry, so only its money amounts and round trips are right.
    """
    import vectorbt as vbt

    period, fills = account.period, account.books.record.fills
    tape, names = period.tape, period.market.assets[assets]
    first = assets.start or 0
    fills = fills[(fills["asset"] >= first) & (fills["asset"] < first + len(names))]
    bar, asset = fills["bar"].astype(np.int64), fills["asset"]
    # A bar gets as many rows as one asset has fills in it; the period's last close ends the frame.
    cell = pd.Series(bar * len(period.market.assets) + asset)
    turn = cell.groupby(cell).cumcount().to_numpy()
    rows_in_bar = np.zeros(len(tape.close), dtype=np.int64)
    rows_in_bar[-1] = 1
    np.maximum.at(rows_in_bar, bar, turn + 1)
    bars = np.repeat(np.arange(len(rows_in_bar)), rows_in_bar)
    row = (np.cumsum(rows_in_bar) - rows_in_bar)[bar] + turn

    # Prices come from the market again, not from our record of the fill.
    close, earlier = period.marks[bar, asset], period.marks[bar - 1, asset]
    mid = np.where(fills["at_close"], tape.close[bar, asset], np.nan)
    mid = np.where(np.isnan(mid), tape.fill[bar, asset], mid)
    mid = np.where(np.isnan(mid), np.where(fills["at_close"], close, earlier), mid)
    mid = np.where((bar > tape.last[asset]) & ~np.isnan(tape.final[asset]), tape.final[asset], mid)
    mid = np.maximum(mid, 1e-100)  # vectorbt refuses the price of a write-off
    slipped = (fills["spread"] + fills["slippage"]) / (np.abs(fills["quantity"]) * mid)
    # It also refuses a price that slips to zero, so a cost that large goes in as a fee.
    slippage = np.where(slipped < 0.5, slipped, 0.0)
    fees = fills["commission"] + (slipped - slippage) * np.abs(fills["quantity"]) * mid

    def spread_out(values: Any, blank: float) -> Any:
        frame = np.full((len(bars), len(names)), blank)
        frame[row, asset - first] = values
        return frame

    marks = np.nan_to_num(period.marks[:, assets][bars], nan=1.0)
    return vbt.Portfolio.from_orders(
        pd.DataFrame(marks, period.market.clock.stamps[period.start + bars], list(names)),
        size=spread_out(fills["quantity"], np.nan),
        price=spread_out(mid, 1.0),
        slippage=spread_out(slippage, 0.0),
        fixed_fees=spread_out(fees, 0.0),
        fees=0.0,
        size_type="amount",
        direction="both",
        init_cash=np.inf,
        min_size=0.0,
        max_orders=max(len(fills), 1),
    )


def audit(account: Account) -> Json:
    """Raise unless vectorbt's P&L, less our carry, is our net P&L. Returns the figures, and the round trips."""
    books, (bars, assets) = account.books, account.period.tape.close.shape
    step = max(CELLS // bars, 1)
    replayed, orders, trips = 0.0, 0, []
    for first in range(0, assets, step):
        part = portfolio(account, slice(first, first + step))
        replayed += float(np.sum(part.total_profit()))
        orders += len(part.order_records)
        if len(part.order_records):
            trips.append(part.positions.values["pnl"])
    carry = sum(float(books.costs[name][0]) for name in ("funding", "borrow", "financing"))
    fills, difference = books.record.fills, replayed - carry - float(books.net[0])
    allowed = TOLERANCE * account.period.decision.capital + 1e-12 * float(
        np.abs(fills["quantity"] * fills["mid"]).sum()
    )
    if not abs(difference) <= allowed:
        raise AuditError(
            f"Replayed through vectorbt, the fills give a net P&L that is {abs(difference):.6g} away from the "
            "harness's own, so no result is given. This is a fault in the harness: please report it."
        )
    pnl = np.concatenate(trips or [np.empty(0)])
    wins, losses = pnl[pnl > 0], pnl[pnl < 0]
    return {
        "audit": {
            "vectorbt_pnl": replayed,
            "carry": carry,
            "net_pnl": books.net[0],
            "difference": difference,
            "orders": orders,
        },
        "round_trips": {
            "count": len(pnl),
            "win_rate": len(wins) / len(pnl) if len(pnl) else np.nan,
            "mean_win": wins.mean() if len(wins) else np.nan,
            "mean_loss": losses.mean() if len(losses) else np.nan,
        },
    }

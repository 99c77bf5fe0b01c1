"""The arrays that the kernel reads and writes.

Candidates run side by side in lanes: every figure of an account is a short array with one entry per
candidate, so the compiler can treat several at once while each lane still adds its assets up in order.
That is why a candidate gives the same bits alone as in a sweep.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.core.types import Floats, Ints

LANES = 64
VECTOR = 8  # a part of a vector runs lane by lane, which is slower than padding it
COSTS = ("spread", "commission", "slippage", "funding", "borrow", "financing")
UNLIMITED = 1e100  # finite, so that a limit times a zero order is zero

# What a candidate is: how it answers a signal (see rules.py), and its account's terms.
LEVELS = ("long_above", "long_below", "short_above", "short_below")
SETTINGS = (
    *LEVELS,
    *(f"stay_{level}" for level in LEVELS),
    *("slope", "dead_zone", "floor", "ceiling", "size", "capital", "cost_multiple"),
)
_ACCOUNT = ("cash", "equity", "gross", *COSTS, "long", "short", "alive", "ruined_at")
_SCRATCH = ("long_scale", "short_scale", "reset", "closing", "order")


def _lanes(*names: str) -> np.dtype[np.void]:
    return np.dtype([(name, np.float64, (LANES,)) for name in names], align=True)


ACCOUNT = _lanes(*SETTINGS, *_ACCOUNT, *_SCRATCH)
# `answer` is the rule's latest weight, `average` that over the tranches, `target` that within limits.
# `goal` is the quantity being worked towards; NaN until there is a price to size it on.
HOLDING = _lanes("answer", "average", "target", "goal", "quantity")
ASSET = np.dtype([("mark", "f8"), ("waiting", "i8"), ("age", "i8"), ("tranche", "i8")], align=True)

SERIES = ("equity", "gross", *COSTS, "long", "short", "intended_long", "intended_short")
BAR = np.dtype([(name, "f8") for name in SERIES], align=True)
FILL_REASONS = ("order", "period_end", "liquidation", "ruin", "delisting")
ORDER, PERIOD_END, LIQUIDATION, RUIN, DELISTING = range(5)
FILL = np.dtype(
    [(name, "f8") for name in ("held", "quantity", "mid", "spread", "slippage", "commission")]
    + [("bar", "i4"), ("asset", "i4"), ("reason", "i1"), ("at_close", "?")],
    align=True,
)
BINDS = ("max_gross", "max_net", "max_weight", "no_short", "volume", "lot_size", "band", "liquidations")
# `missing_*` say where a position met a rate that the data lacks.
TALLY = np.dtype(
    [(name, "i8") for name in (*BINDS, "fills", "missing_funding", "missing_bar", "missing_asset")],
    align=True,
)


class Fees(NamedTuple):
    """Commission terms. Rates are fractions of the filled notional; the rest is money."""

    rate: float = 0.0
    per_share: float = 0.0
    per_order: float = 0.0
    minimum: float = 0.0
    maximum: float = UNLIMITED
    cap_rate: float = UNLIMITED
    buy_tax: float = 0.0
    sell_tax: float = 0.0


class Tape(NamedTuple):
    """One period's prices and terms. A grid is bars by assets; either side may be 1 for "all alike"."""

    fill: Floats  # the mid at which the bar's orders fill; NaN where the asset cannot trade
    close: Floats
    factor: Floats  # unadjusted shares per unit held
    fill_half_spread: Floats
    close_half_spread: Floats
    slippage: Floats
    impact: Floats  # slippage per square root of quantity
    capacity: Floats  # the most that may trade in the bar
    early_funding: Floats  # price x rate, summed over settlements up to and at the fill
    late_funding: Floats  # the same from the fill to the close
    borrow: Floats  # as a fraction of short value, for the time since the previous close
    credit: Floats  # by bar, likewise
    debit: Floats
    day: Ints  # by bar: which day's equity it ends in; day 0 is the starting capital
    cash: Floats  # by day, from day 1: what cash earned
    last: Ints  # by asset: its last bar
    final: Floats  # by asset: the declared value after that, or NaN
    lot: Floats  # by asset, in unadjusted shares; 0 for none
    max_long: Floats  # by asset
    max_short: Floats
    fees: Fees
    max_gross: float
    max_net: float
    band: float
    margin: float
    hold: int  # bars for which an answer stands
    tranches: int
    every_bar: bool
    at_open: bool
    perpetual: bool


class Signal(NamedTuple):
    """What the candidates of one batch answer. Row t is known at that close and fills in bar t + 1."""

    value: Floats  # NaN is no forecast
    scale: Floats  # multiplies the answer: 1/N, volatility targeting
    stepped: bool


class Record(NamedTuple):
    """The detail of lane 0. An array with no rows is not kept."""

    targets: Floats
    bars: NDArray[Any]  # a BAR for each bar
    positions: Floats  # after each bar's fill
    gross: Floats  # what that position went on to make
    carry: Floats  # and the funding and borrow it paid
    fills: NDArray[Any]  # a FILL for each


class Batch(NamedTuple):
    """All that one run of the kernel touches."""

    tape: Tape
    signal: Signal
    record: Record
    equity: Floats  # days by lanes
    ring: Floats  # assets by tranches by lanes: the answers being averaged
    accounts: Any  # one ACCOUNT
    book: Any  # a HOLDING for each asset
    assets: Any  # an ASSET for each asset
    tally: Any  # one TALLY


def frozen(values: Any, dtype: type = np.float64) -> NDArray[Any]:
    """One array type for every input, so that the kernel is compiled once."""
    view: NDArray[Any] = np.ascontiguousarray(values, dtype=dtype).view()
    view.flags.writeable = False
    return view


def grid(values: Any) -> Floats:
    """A number, a row by asset or a full array as a read-only grid."""
    return frozen(np.atleast_2d(values))


def aligned(count: int, dtype: np.dtype[np.void]) -> NDArray[np.void]:
    """Zeroed records that start on a cache line, so that no vector load straddles two."""
    raw = np.zeros(count * dtype.itemsize + 64, dtype=np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + count * dtype.itemsize].view(dtype)

"""Run candidates through the kernel: many for their daily returns, or one with every detail."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from harness.core.types import Floats
from harness.decisions import layout
from harness.decisions.layout import COSTS, Batch, Record, Signal, Tape

Lane = Mapping[str, float]  # a value for each of layout.SETTINGS
FIRST_FILLS = 4_000_000  # room for more is made only once a run has shown that it needs it


class MissingRateError(Exception):
    """A position was open where the data has no rate. Arguments: the cost, the bar, the asset."""


@dataclass(frozen=True, eq=False)
class Books:
    """The accounts of one batch, by lane. `record` and `binds` are those of lane 0."""

    equity: Floats  # lanes by days; day 0 is the starting capital
    excess: Floats  # daily returns over cash; NaN after ruin
    gross: Floats
    costs: dict[str, Floats]
    ruined_at: NDArray[np.int64]  # the bar, or 0
    record: Record
    binds: dict[str, int]

    @property
    def net(self) -> Floats:
        return self.equity[:, -1] - self.equity[:, 0]


def run(
    tape: Tape,
    signal: Signal,
    lanes: Sequence[Lane],
    detail: Literal["none", "targets", "all"] = "none",
    fills: int = FIRST_FILLS,
) -> Books:
    """Keep the books of up to LANES candidates that answer one signal."""
    from harness.decisions.kernel import keep_books  # Numba is slow to import, and stage 1 has no use for it

    (bars, assets), n = tape.close.shape, len(lanes)
    width = n if n == 1 else -(-n // layout.VECTOR) * layout.VECTOR
    accounts, tally = layout.aligned(1, layout.ACCOUNT), np.zeros(1, layout.TALLY)
    account = accounts[0]
    for name in layout.SETTINGS:
        account[name] = lanes[0][name]
        account[name][:n] = [lane[name] for lane in lanes]
    account["cash"] = account["equity"] = account["capital"]
    account["alive"] = 1.0
    state = np.zeros(assets, layout.ASSET)
    state["waiting"] = -1
    equity = np.empty((tape.day[-1] + 1, width))
    equity[0] = account["capital"][:width]
    kept = bars if detail == "all" else 0
    record = Record(
        np.zeros((0 if detail == "none" else bars, assets)),
        np.zeros(kept, layout.BAR),
        np.zeros((kept, assets)),
        np.zeros((kept, assets)),
        np.zeros((kept, assets)),
        np.empty(min(fills, 3 * kept * assets), layout.FILL),
    )
    record.bars["equity"][:1] = equity[0, 0]
    ring = np.zeros((assets, tape.tranches, width))
    book = layout.aligned(assets, layout.HOLDING)
    keep_books(Batch(tape, signal, record, equity, ring, accounts, book, state, tally))

    counts = dict(zip(layout.TALLY.names or (), tally[0].tolist(), strict=True))
    if counts["missing_bar"]:
        cost = "funding" if counts["missing_funding"] else "borrow"
        raise MissingRateError(cost, counts["missing_bar"], counts["missing_asset"])
    if kept and counts["fills"] > len(record.fills):
        return run(tape, signal, lanes, detail, counts["fills"])
    equity = np.ascontiguousarray(equity.T[:n])
    excess = equity[:, 1:] / np.where(equity[:, :-1] > 0, equity[:, :-1], np.nan) - (1 + tape.cash)
    excess[np.abs(excess) < 1e-13] = 0.0  # a flat day is not a win or a loss by rounding
    return Books(
        equity,
        excess,
        account["gross"][:n].copy(),
        {name: account[name][:n].copy() for name in COSTS},
        account["ruined_at"][:n].astype(np.int64),
        record._replace(fills=record.fills[: counts["fills"]]),
        {name: counts[name] for name in layout.BINDS},
    )

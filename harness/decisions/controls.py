"""What the rule is set beside: the market, and the same rule fed the reference forecast."""

from dataclasses import dataclass

import numpy as np

from harness.core.types import Bools, Floats, Json
from harness.decisions import books
from harness.decisions.account import Account
from harness.decisions.layout import UNLIMITED, Signal, Tape, frozen, grid
from harness.decisions.performance import summary
from harness.decisions.rules import AS_GIVEN
from harness.decisions.sweep import lane
from harness.decisions.tape import ZERO


@dataclass(frozen=True, eq=False)
class Controls:
    """`excess` holds daily returns before trading costs and after funding, on the days marked `known`."""

    excess: dict[str, Floats]
    known: Bools
    mirrored: str | None  # the control whose targets the rule merely repeats


def _unlimited(tape: Tape) -> Tape:
    """Plain equal weights: none of the rule's limits, bands or tranches."""
    free, none = frozen(np.full(len(tape.lot), UNLIMITED)), frozen(np.zeros(len(tape.lot)))
    tape = tape._replace(max_long=free, max_short=free, max_gross=1.0, max_net=UNLIMITED, lot=none)
    return tape._replace(band=0.0, margin=0.0, hold=1, tranches=1, every_bar=False)


def _equal_weights(account: Account) -> tuple[Signal, books.Lane]:
    period = account.period
    signal = Signal(grid(np.where(period.market.listed[period.rows], 1.0, np.nan)), grid(period.share), False)
    return signal, AS_GIVEN | {"capital": period.decision.capital, "cost_multiple": 1.0}


def controls(account: Account) -> Controls:
    period, rule = account.period, account.rule
    tape = period.tape
    # A control may hold through a gap in the funding rates. Those days are left out, not taken as free.
    gaps = (np.isnan(tape.early_funding) | np.isnan(tape.late_funding)).any(axis=1)
    known = np.bincount(tape.day, np.broadcast_to(gaps, tape.day.shape))[1:] == 0
    early, late = grid(np.nan_to_num(tape.early_funding)), grid(np.nan_to_num(tape.late_funding))
    tape = tape._replace(early_funding=early, late_funding=late, borrow=ZERO)
    market, terms = _equal_weights(account)
    every_bar = _unlimited(tape)._replace(every_bar=True, capacity=grid(UNLIMITED))
    runs = {
        "equal_weight": (every_bar, market, terms),
        "reference_rule": (tape, rule.signal(account.view.of_reference()), lane(period, rule)),
    }
    if period.volatility_scale is not None:
        # Timing volatility can pay with no forecast at all, and must not be put down to one.
        targeted = period.signal(market.value, market.scale, stepped=False)
        runs["volatility_target"] = (every_bar._replace(max_gross=tape.max_gross), targeted, terms)
    excess, mirrored = {}, None
    for name, (on, signal, terms) in runs.items():
        run = books.run(on, signal, [{**terms, "cost_multiple": 0.0}], "targets")
        excess[name] = np.nan_to_num(run.excess[0])
        if np.abs(run.record.targets - account.books.record.targets).max() < 1e-9:
            mirrored = mirrored or name
    return Controls(excess, known, mirrored)


def benchmarks(account: Account) -> tuple[Json, dict[str, Floats]]:
    """Buy-and-hold and the rule on the reference, after every cost: their figures and daily equity."""
    period, rule = account.period, account.rule
    held = _unlimited(period.tape)
    if held.perpetual:  # funding drains the cash, so a position left alone would lever itself into ruin
        held = held._replace(every_bar=True, band=0.05 * float(period.share.min()))
    runs = {
        "buy_and_hold": (held, *_equal_weights(account)),
        "reference_rule": (period.tape, rule.signal(account.view.of_reference()), lane(period, rule)),
    }
    figures: Json = dict.fromkeys(runs)
    curves = {}
    for name, (tape, signal, terms) in runs.items():
        try:
            run = books.run(tape, signal, [terms])
        except books.MissingRateError:
            continue  # it would hold where the data has no rate, so it has no honest figure
        equity = run.equity[0]
        curves[name] = equity[1 : account.days + 1]
        drawdown = float((equity / np.maximum.accumulate(equity)).min() - 1)
        figures[name] = summary(run, 0, period.days_per_year) | {"max_drawdown": drawdown}
    return figures, curves

"""Every model with every rule candidate over one period."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from harness.core import limits
from harness.core.errors import SettingError
from harness.core.forecasts import Forecasts
from harness.core.parallel import Workers
from harness.core.types import Bools, Floats
from harness.decisions.books import Lane
from harness.decisions.layout import LANES, VECTOR
from harness.decisions.period import Period, View
from harness.decisions.rules import Rule, UserRule
from harness.stats.sharpe import sharpe_ratios


@dataclass(frozen=True, eq=False)
class Sweep:
    """One entry per trial: the first model with each candidate, then the second, and so on."""

    excess: Floats  # trials by days
    sharpe: Floats  # annual; NaN for a rule that never left cash, or was ruined
    net_pnl: Floats
    ruined: Bools
    weights: NDArray[np.object_]  # a hash of what a user's rule asked for; empty for a built-in one

    @property
    def best(self) -> int:
        """The highest net Sharpe ratio. Never trading ranks below any trading, and ruin below both."""
        rank = np.where(self.ruined, -np.inf, np.nan_to_num(self.sharpe, nan=-1e300))
        # Candidates that differ only by rounding are tied, and the first is taken.
        return int(np.argmax(rank >= rank.max() - 1e-10))


def lane(period: Period, rule: Rule, **terms: float) -> Lane:
    """A candidate's figures for the kernel."""
    return (
        rule.response(period.direction) | {"capital": period.decision.capital, "cost_multiple": 1.0} | terms
    )


def _batch(shared: tuple[Mapping[str, View], Sequence[Rule]], task: tuple[str, list[int]]) -> Sweep:
    (views, rules), (model, members) = shared, task
    view, rule, period = views[model], rules[members[0]], views[model].period
    # Batches that share a signal come one after another, so only the latest is kept.
    key, signal = view.memo.get("signal", (None, None))
    if key != rule.signal_key():
        view.memo["signal"] = _, signal = rule.signal_key(), rule.signal(view)
    books = period.run(signal, [lane(period, rules[member]) for member in members])
    excess, ruined = np.nan_to_num(books.excess, copy=False), books.ruined_at > 0
    sharpe = np.where(ruined, np.nan, sharpe_ratios(excess) * np.sqrt(period.days_per_year))
    weights = period.outcomes.digest_with(signal.value, period.rows) if isinstance(rule, UserRule) else ""
    return Sweep(excess, sharpe, books.net, ruined, np.full(len(members), weights, dtype=object))


def sweep(
    period: Period, forecasts: Mapping[str, Forecasts], rules: Sequence[Rule], workers: Workers
) -> Sweep:
    """Run them all. Beyond each trial's row of returns, memory does not grow with their number."""
    trials, days = len(forecasts) * len(rules), len(period.dates) - 1
    if trials * days > limits.SWEEP_CELLS:
        raise SettingError(
            "decision.rule.search",
            f"{trials:,} trials x {days:,} days is over the limit of {limits.SWEEP_CELLS:,}. "
            "Search fewer values.",
        )
    sharing: dict[str, list[int]] = defaultdict(list)
    for member, rule in enumerate(rules):
        sharing[rule.signal_key()].append(member)
    # Whole vectors in each batch, and as many batches for one worker as for another.
    rounds = -(-trials // (LANES * workers.jobs))
    width = min(LANES, VECTOR * -(-trials // (rounds * workers.jobs * VECTOR)))
    tasks = [
        (model, members[at : at + width])
        for model in forecasts
        for members in sharing.values()
        for at in range(0, len(members), width)
    ]
    whole = Sweep(
        np.empty((trials, days)),
        np.empty(trials),
        np.empty(trials),
        np.empty(trials, bool),
        np.empty(trials, object),
    )
    offsets = {model: at * len(rules) for at, model in enumerate(forecasts)}
    # Users' rules share the global random generators, so they cannot share a process.
    threads = not isinstance(rules[0], UserRule)
    views = {name: period.view(model) for name, model in forecasts.items()}
    batches = workers.map("Running candidates", _batch, (views, rules), tasks, threads=threads)
    for (model, members), batch in zip(tasks, batches, strict=True):
        at = offsets[model] + np.array(members)
        for name, values in vars(batch).items():
            getattr(whole, name)[at] = values
    return whole

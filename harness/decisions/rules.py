"""Rules from probabilities to weights.

A rule has two halves. `signal` turns forecasts into one number per bar and asset. `response` gives the few
figures with which the kernel answers that number: levels for a step, or a slope and bounds for a ramp.
Candidates that differ only in their response share a signal and run side by side.
"""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from harness.core.errors import InputError, SettingError, nearest
from harness.core.forecasts import given
from harness.core.market import Market
from harness.core.plugin import Code, on_grid, parameters
from harness.core.returns import carried_forward
from harness.core.settings import Amount, AnyCase, OneOrMore, Positive, Section
from harness.core.types import Floats
from harness.decisions.layout import LEVELS, UNLIMITED, Signal
from harness.decisions.period import Period, View

Side = Annotated[Literal["long", "short", "both"], AnyCase]
Level = Annotated[float, Field(ge=-1, le=1)]
Return = Annotated[float, Field(gt=0, le=10)]

NEVER_CROSSED = {
    f"{stay}{name}": np.inf if "above" in name else -np.inf for stay in ("", "stay_") for name in LEVELS
}
AS_GIVEN = NEVER_CROSSED | {
    "slope": 1.0,
    "dead_zone": 0.0,
    "floor": -UNLIMITED,
    "ceiling": UNLIMITED,
    "size": 1.0,
}
TIE = 1e-12  # 0.55 - 0.5 is not strictly above 0.05, whatever floating point says
MAX_KELLY = 1e3  # stands for an unbounded bet, which the exposure limits then cut


def _bounds(side: str, limit: float) -> dict[str, float]:
    return {"floor": 0.0 if side == "long" else -limit, "ceiling": 0.0 if side == "short" else limit}


class BuiltIn(Section):
    """What every built-in rule takes."""

    in_response: ClassVar[frozenset[str]]
    size: Annotated[float, Field(gt=0, le=1000)] = 1.0
    """Multiplies every weight."""

    def signal_key(self) -> str:
        return repr([item for item in self.__dict__.items() if item[0] not in self.in_response])

    def signal(self, view: View) -> Signal:
        raise NotImplementedError

    def response(self, direction: int) -> dict[str, float]:
        raise NotImplementedError

    def can_short(self, direction: int) -> bool:
        response = self.response(direction)
        return bool(
            response["floor"] < 0 or np.isfinite([response["short_above"], response["short_below"]]).any()
        )


class OnProbability(BuiltIn):
    """A rule that looks at one probability."""

    category: Annotated[list[str], OneOrMore] | None = None
    """For an event with categories: the one to look at, or several to add up."""

    def weights(self, period: Period) -> Floats:
        """How the categories add up to one number. With none named, ordered bands give their mean position."""
        names = period.outcomes.categories
        if self.category is None and period.ordered and not isinstance(self, Threshold):
            return np.linspace(0.0, 1.0, len(names))
        for name in self.category or [""]:
            if name not in names:
                problem = (
                    f"name the category to trade. {nearest(name, names)}" if names else "the event has none."
                )
                raise SettingError("decision.rule.with.category", problem)
        return np.isin(names, self.category or []).astype(np.float64)

    def probability(self, view: View, relative: bool = False) -> Floats:
        p = view.p - view.reference if relative else view.p
        return p if p.ndim == 2 and self.category is None else p @ self.weights(view.period)

    def direction(self, period: Period) -> int:
        """+1 if a higher probability speaks for a long position."""
        if not period.ordered:
            return period.direction
        weights = self.weights(period)
        return -1 if weights @ np.linspace(-1, 1, len(weights)) < -TIE else 1


class Threshold(OnProbability):
    """`size/N` long or short where p is strictly past a level. Long and short together cancel."""

    in_response = frozenset({*LEVELS, "long_exit", "short_exit", "size"})
    long_above: Level | None = None
    """Long where p is above this."""
    long_below: Level | None = None
    """Long where p is below this."""
    short_above: Level | None = None
    """Short where p is above this."""
    short_below: Level | None = None
    """Short where p is below this."""
    long_exit: Level | None = None
    """Once long, stay until p comes back to this level."""
    short_exit: Level | None = None
    """Once short, stay until p comes back to this level."""
    relative: bool = False
    """The levels apply to p minus the reference."""

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        levels = {name: level for name in LEVELS if (level := getattr(self, name)) is not None}
        if not levels:
            raise ValueError(f"give at least one of {', '.join(LEVELS)}")
        if not self.relative and min(levels.values()) < 0:
            raise ValueError("a negative level needs `relative: true`")
        for side, leave in (("long", self.long_exit), ("short", self.short_exit)):
            entries = [name for name in levels if name.startswith(side)]
            if leave is not None and len(entries) != 1:
                raise ValueError(f"{side}_exit goes with exactly one of {side}_above and {side}_below")
            if leave is not None and (leave - levels[entries[0]]) * (1 if "above" in entries[0] else -1) > 0:
                raise ValueError(
                    f"{side}_exit {leave} lies past {entries[0]} {levels[entries[0]]}. Put it before"
                )
        return self

    def signal(self, view: View) -> Signal:
        return view.period.signal(self.probability(view, self.relative), view.share, stepped=True)

    def response(self, direction: int) -> dict[str, float]:
        response = AS_GIVEN | {"floor": 0.0, "size": self.size}
        for name in LEVELS:
            if (level := getattr(self, name)) is not None:
                leave = self.long_exit if name.startswith("long") else self.short_exit
                tie = TIE if "above" in name else -TIE
                response[name], response[f"stay_{name}"] = (
                    level + tie,
                    (level if leave is None else leave) + tie,
                )
        return response


class Linear(OnProbability):
    """`size/N` x slope x the edge, at most `size/N` either way. The edge is p minus the reference."""

    in_response = frozenset({"slope", "min_edge", "side", "size"})
    slope: Positive = 10.0
    """At 10, an edge of 0.1 takes a full position."""
    min_edge: Annotated[float, Field(ge=0, le=1)] = 0.0
    """No position unless the edge is larger."""
    neutral: Annotated[float, Field(ge=0, le=1)] | None = None
    """Measure the edge from this probability instead."""
    side: Side = "long"
    """The positions allowed."""

    def signal(self, view: View) -> Signal:
        edge = self.probability(view, self.neutral is None) - (self.neutral or 0.0)
        return view.period.signal(self.direction(view.period) * edge, view.share, stepped=False)

    def response(self, direction: int) -> dict[str, float]:
        ramp = {"slope": self.slope, "dead_zone": self.min_edge + TIE, "size": self.size}
        return AS_GIVEN | ramp | _bounds(self.side, 1.0)


class TopK(OnProbability):
    """Equal weights in the k best assets, or short in the k worst, `size` in all. Ties share a place."""

    in_response = frozenset({"size"})
    k: Annotated[int, Field(ge=1, le=1_000_000)]
    """How many assets on each side."""
    side: Side = "long"
    """`both` is long-short, with half of `size` on each side."""
    relative: bool = False
    """Rank by p minus the reference."""

    def signal(self, view: View) -> Signal:
        period = view.period
        value = self.direction(period) * self.probability(view, self.relative)
        # An asset on holiday keeps its place, or the book would hold k + 1.
        resting = (period.market.listed & ~period.market.priced)[period.rows] & np.isnan(value)
        standing = carried_forward(np.where(np.isnan(value) & ~resting, np.inf, value))
        frame = pd.DataFrame(np.where(np.isinf(standing), np.nan, standing), copy=False)
        below, upto = (
            frame.rank(axis=1, method="min").to_numpy() - 1,
            frame.rank(axis=1, method="max").to_numpy(),
        )
        above, tied = frame.count(axis=1).to_numpy()[:, None] - upto, upto - below
        long, short = (np.clip(self.k - ahead, 0, tied) / tied / self.k for ahead in (above, below))
        weights = {"long": long, "short": -short, "both": (long - short) / 2}[self.side]
        return period.signal(weights, 1.0, stepped=False)

    def response(self, direction: int) -> dict[str, float]:
        return AS_GIVEN | {"size": self.size} | _bounds(self.side, UNLIMITED)


class OnPayoffs(BuiltIn):
    """A rule that weighs what each outcome pays. Payoffs not given are means of resolved outcomes."""

    gain: Return | None = None
    """What a bet on the event makes when it happens, as a fraction. For a fall, that bet is a short."""
    loss: Return | None = None
    """What it loses otherwise."""
    returns: list[Annotated[float, Field(ge=-1, le=10)]] | None = None
    """For an event with categories: the asset's return in each."""
    side: Side | None = None
    """The positions allowed. Default: the side that bets on the event."""

    @model_validator(mode="after")
    def _paired(self) -> Self:
        if (self.gain is None) != (self.loss is None) or (self.gain and self.returns):
            raise ValueError("give both gain and loss, or returns, or none of them")
        return self

    def sides(self, direction: int) -> str:
        return self.side or ("long" if direction > 0 else "short")

    def bets(self, view: View) -> tuple[Floats, Floats, Floats]:
        """Each outcome's probability, and its payoff after costs to a long and to a short."""
        period = view.period
        p = np.stack([1 - view.p, view.p], axis=-1) if view.p.ndim == 2 else view.p
        if self.gain and self.loss:
            payoffs = period.direction * np.array([-self.loss, self.gain])
        else:
            payoffs = period.payoffs if self.returns is None else np.array(self.returns)
        if payoffs.shape[-1] != p.shape[-1]:
            raise SettingError(
                "decision.rule.with", f"the event has {p.shape[-1]} outcomes. Give `returns` for each."
            )
        long_cost, short_cost = period.round_trip
        return p, payoffs - long_cost[..., None], -payoffs - short_cost[..., None]


class ExpectedValue(OnPayoffs):
    """`size/N` where the expected return clears the round-trip cost."""

    in_response = frozenset({"margin_bps", "side", "size"})
    margin_bps: Amount = 0.0
    """It must clear the cost by this much."""

    def signal(self, view: View) -> Signal:
        p, *payoffs = self.bets(view)
        long, short = (np.maximum(np.einsum("...c,...c", p, payoff), 0) for payoff in payoffs)
        return view.period.signal(long - short, view.share, stepped=True)

    def response(self, direction: int) -> dict[str, float]:
        side, margin = self.sides(direction), self.margin_bps / 1e4 + TIE
        levels = {
            "long_above": np.inf if side == "short" else margin,
            "short_below": -np.inf if side == "long" else -margin,
        }
        return AS_GIVEN | levels | {"floor": 0.0, "size": self.size}


def kelly_exposure(p: Floats, payoffs: Floats) -> Floats:
    """The stake f >= 0 that maximises the expected log of 1 + f x payoff (Kelly 1956)."""
    expected = np.einsum("...c,...c", p, payoffs)
    worst = payoffs.min(axis=-1)
    if payoffs.shape[-1] == 2:
        stake = expected / np.maximum(-worst * payoffs.max(axis=-1), 1e-300)  # p/L - (1 - p)/W
    else:
        stake, step = np.zeros_like(expected), 1 / np.maximum(-worst, 1 / MAX_KELLY)
        for _ in range(45):  # bisection: the slope of the expected log falls as the stake grows
            step = step / 2
            slope = (p * payoffs / (1 + (stake + step)[..., None] * payoffs)).sum(axis=-1)
            stake += step * (slope > 0)
    return np.minimum(stake, MAX_KELLY) * np.sign(np.maximum(expected - TIE, 0))


class Kelly(OnPayoffs):
    """A fraction of the growth-optimal stake after costs, divided among the N assets."""

    in_response = frozenset({"fraction", "side", "size"})
    fraction: Annotated[float, Field(gt=0, le=1)] = 0.25
    """Of the full Kelly stake."""

    def signal(self, view: View) -> Signal:
        p, long, short = self.bets(view)
        return view.period.signal(
            kelly_exposure(p, long) - kelly_exposure(p, short), view.share, stepped=False
        )

    def response(self, direction: int) -> dict[str, float]:
        return (
            AS_GIVEN | {"slope": self.fraction, "size": self.size} | _bounds(self.sides(direction), UNLIMITED)
        )


@dataclass(frozen=True, eq=False)
class UserRule:
    """A function from `p` (and, if it names them, `market` and `reference`) to weights."""

    code: Code

    def signal_key(self) -> str:
        return repr(self.code.arguments)

    def weights(self, market: Market, p: Floats, reference: Floats, categories: tuple[str, ...]) -> Floats:
        def framed(values: Floats) -> Any:
            if not categories:
                return market.frame(values.copy())
            return {name: market.frame(values[..., at].copy()) for at, name in enumerate(categories)}

        names = parameters(self.code.target)
        offered = {"market": market, "reference": framed(reference)}
        known = {name: value for name, value in offered.items() if name in names}
        first = next(name for name in names if name not in known)
        weights = on_grid(self.code.call(**known, **{first: framed(p)}), market, self.code.label)
        if np.isinf(weights).any():
            raise InputError(f"{self.code.label} returned an infinite weight. Return fractions of equity.")
        return weights

    def signal(self, view: View) -> Signal:
        period = view.period
        p = np.concatenate([view.history[: period.start], view.p])
        weights = self.weights(period.market, p, period.reference, period.outcomes.categories)[period.rows]
        return period.signal(np.where(given(view.p), weights, np.nan), 1.0, stepped=False)

    def response(self, direction: int) -> dict[str, float]:
        return AS_GIVEN

    def can_short(self, direction: int) -> bool:
        return False  # not known beforehand; the kernel stops at the first short with no borrow rate


Rule = BuiltIn | UserRule
RULES: dict[str, type[BuiltIn]] = {
    "threshold": Threshold,
    "linear": Linear,
    "expected_value": ExpectedValue,
    "kelly": Kelly,
    "top_k": TopK,
}

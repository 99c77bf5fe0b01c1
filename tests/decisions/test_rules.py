"""Each rule's weights, worked by hand."""

from math import log, sqrt

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar

from harness import InputError
from tests.decisions.worked import _, backtest, bars, hold, rule, targets

FALL = {"event": {"kind": "return_below", "horizon": 1}}
BANDS = {"kind": "return_bands", "horizon": 1, "edges": [-0.01, 0.01], "categories": ["down", "flat", "up"]}
TEN_BPS = {"spread": {"bps": 10}}


def weights(p, chosen, **terms):
    return targets(backtest(bars([100] * (len(p) + 1)), p, chosen, **terms))


def banded(rows, chosen, event=BANDS):
    prices = bars([100] * (len(rows) + 1))
    p = pd.DataFrame(rows, columns=["p_down", "p_flat", "p_up"]).assign(time=prices["time"][:-1])
    study = {"event": event, "scoring": {"reference": [0.25, 0.5, 0.25]}}
    return targets(backtest(prices, p, chosen, study=study, max_gross=100))


def ranked(p, chosen, closes=None, **terms):
    """Each day's targets, by asset."""
    prices = bars({asset: [100] * (len(own) + 1) for asset, own in p.items()} | (closes or {}))
    result = backtest(prices, p, chosen, **terms)
    return {asset: targets(result, asset) for asset in p}


@pytest.mark.parametrize(
    ("levels", "expected"),
    [
        ({"long_above": 0.55, "short_below": 0.45}, [-1, 0, 0, 0, 1]),
        ({"long_below": 0.45, "short_above": 0.55, "size": 0.5}, [0.5, 0, 0, 0, -0.5]),
        ({"long_above": 0.05, "short_below": -0.05, "relative": True}, [-1, 0, 0, 0, 1]),
    ],
)
def test_threshold_trades_strictly_past_its_levels(levels, expected):
    assert weights([0.44, 0.45, 0.5, 0.55, 0.56], rule("threshold", **levels)) == pytest.approx(expected)


def test_threshold_stays_in_until_its_exit_level():
    chosen = rule("threshold", long_above=0.6, long_exit=0.52, short_below=0.4, short_exit=0.48)
    assert weights([0.55, 0.61, 0.55, 0.52, 0.55, 0.39, 0.45, 0.48], chosen) == [0, 1, 1, 0, 0, -1, -1, 0]


def test_an_entry_on_the_other_side_ends_a_position_before_its_exit_level():
    chosen = rule("threshold", long_above=0.6, long_exit=0.3, short_below=0.4)
    assert weights([0.7, 0.45, 0.35], chosen) == [1, 1, -1]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({}, [0, 0, 0.2, 0.5, 1]),
        ({"side": "both", "slope": 5, "size": 0.5}, [-0.5, -0.05, 0.05, 0.125, 0.5]),
        ({"side": "both", "min_edge": 0.02}, [-1, 0, 0, 0.5, 1]),
        ({"side": "short", "neutral": 0.55}, [-1, -0.7, -0.3, 0, 0]),
    ],
)
def test_linear_is_proportional_to_the_edge(arguments, expected):
    assert weights([0.2, 0.48, 0.52, 0.55, 0.9], rule("linear", **arguments)) == pytest.approx(expected)


def test_linear_goes_short_when_a_fall_is_likely():
    assert weights([0.55, 0.48], rule("linear", side="both"), study=FALL) == pytest.approx([-0.5, 0.2])


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [({}, [0, 0, 0, 1, 1]), ({"side": "both"}, [-1, 0, 0, 1, 1]), ({"margin_bps": 15}, [0, 0, 0, 0, 1])],
)
def test_expected_value_must_clear_the_round_trip(arguments, expected):
    # Before the 10 bps that a round trip costs, these expect -25, -1, 8, 20 and 50 bps.
    chosen = rule("expected_value", gain=0.02, loss=0.01, **arguments)
    assert weights([0.25, 0.33, 0.36, 0.4, 0.5], chosen, costs=TEN_BPS) == expected


def test_a_bet_on_a_fall_is_a_short_that_must_also_clear_its_borrow():
    # A day's borrow is 15 bps, and the bets expect 8, 20 and 8.
    chosen, costs = rule("expected_value", gain=0.02, loss=0.01), {"borrow": {"annual_pct": 54}}
    assert weights([0.36, 0.4, 0.36], chosen, costs=costs, study=FALL) == [0, -1, 0]


def test_expected_value_counts_funding_that_it_would_pay():
    # Three settlements a day at 5 bps, against 8 and 20 expected.
    terms = {"market": {"instrument": "perpetual"}, "costs": {"funding": {"bps": 5}}, "horizon": 1}
    prices = bars([100] * 4, pd.date_range("2024-01-01", periods=4))
    result = backtest(prices, [_, 0.36, 0.4], rule("expected_value", gain=0.02, loss=0.01), **terms)
    assert targets(result) == [0, 0, 1]


@pytest.mark.parametrize(("arguments", "expected"), [({"fraction": 1}, 4.78469), ({}, 4.78469 / 4)])
def test_kelly_stakes_on_payoffs_after_costs(arguments, expected):
    chosen = rule("kelly", gain=0.02, loss=0.01, **arguments)
    assert weights([0.4, 0.36], chosen, costs=TEN_BPS, max_gross=5) == pytest.approx([expected, 0], abs=1e-5)


def test_kelly_is_divided_among_assets_and_capped_by_the_gross_limit():
    # Half of a quarter of 0.4 / 0.01 - 0.6 / 0.02 is 1.25, and of 0.35 / 0.01 - 0.65 / 0.02 is 0.3125.
    held = ranked({"A": [0.4, 0.35], "B": [0.35, 0.1]}, rule("kelly", gain=0.02, loss=0.01))
    assert held == {"A": pytest.approx([0.8, 0.3125]), "B": pytest.approx([0.2, 0])}


def test_payoffs_are_estimated_once_ten_outcomes_of_each_kind_have_resolved():
    closes = 100 * np.cumprod([1, *[1.02, 0.99] * 11])
    result = backtest(bars(closes), [0.4] * 22, rule("kelly", fraction=0.05), horizon=1)
    assert targets(result) == pytest.approx([0] * 20 + [0.05 * (0.4 / 0.01 - 0.6 / 0.02)] * 2)


def test_kelly_over_categories_maximises_expected_log_wealth():
    p, returns = [0.3, 0.3, 0.4], [-0.03, 0.001, 0.03]

    def loss(stake):
        return -sum(chance * log(1 + stake * gain) for chance, gain in zip(p, returns, strict=True))

    best = minimize_scalar(loss, bounds=(0, 30), options={"xatol": 1e-9}).x
    assert banded([p], rule("kelly", returns=returns, fraction=1)) == pytest.approx([best], rel=1e-6)


@pytest.mark.parametrize(
    ("chosen", "expected"),
    [
        (rule("threshold", category="up", long_above=0.4), [1, 0]),
        (rule("threshold", category=["down", "flat"], short_above=0.6), [0, -1]),
        (rule("linear", category="down", side="both", slope=2), [0.3, -0.5]),
        (rule("linear", side="both", slope=2), [0.4, -0.2]),
        (rule("expected_value", returns=[-0.02, 0, 0.02], side="both"), [1, -1]),
        ({"use": lambda p: p["up"] - p["down"]}, [0.4, -0.2]),
    ],
)
def test_a_rule_names_a_category_or_uses_them_all(chosen, expected):
    assert banded([[0.1, 0.4, 0.5], [0.5, 0.2, 0.3]], chosen) == pytest.approx(expected)


def test_ordered_categories_that_mean_a_fall_reverse_the_sides():
    event = {"kind": "function", "horizon": 1, "categories": BANDS["categories"], "ordered": True}
    event |= {"direction": "down", "use": lambda market, horizon: market.close.shift(-horizon) * 0}
    assert banded([[0.1, 0.4, 0.5]], rule("linear", side="both", slope=2), event) == pytest.approx([-0.4])


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"k": 1}, [0, 1, 0, 0]),
        ({"k": 2}, [0, 0.5, 0.25, 0.25]),
        ({"k": 1, "side": "short"}, [-1, 0, 0, 0]),
        ({"k": 1, "side": "both", "size": 0.8}, [-0.4, 0.4, 0, 0]),
    ],
)
def test_top_k_holds_the_best_and_ties_share_a_place(arguments, expected):
    held = ranked({"A": [0.3], "B": [0.7], "C": [0.5], "D": [0.5]}, rule("top_k", **arguments))
    assert [own[0] for own in held.values()] == pytest.approx(expected)


def test_top_k_does_not_buy_an_asset_for_being_on_holiday_between_forecasts():
    p = {"A": [0.3, _, _, _], "B": [0.7, _, _, _]}
    held = ranked(p, rule("top_k", k=1), {"A": [100, _, 100, 100, 100]}, horizon=3)
    assert held == {"A": [0, 0, 0, 0], "B": [1, 1, 1, 0]}


def test_top_k_ranks_a_new_forecast_against_those_still_standing():
    p = {"A": [0.7, _, _, _, _], "B": [_, 0.6, _, 0.55, _], "C": [_, _, 0.5, _, _]}
    held = ranked(p, rule("top_k", k=1), horizon=3)
    assert held == {"A": [1, 1, 1, 0, 0], "B": [0, 0, 0, 1, 1], "C": [0] * 5}


def test_a_function_may_ask_for_the_market_and_the_reference():
    def tilt(p, market, reference, scale):
        return (p - reference) * scale / market.close

    assert weights([0.6, 0.3], rule(tilt, scale=300)) == pytest.approx([0.3, -0.6])


def test_a_function_that_looks_ahead_is_refused():
    prices = bars(100 + np.sin(np.arange(60)))
    with pytest.raises(InputError, match=r"(?i)look|later|future"):
        backtest(prices, [0.5] * 60, {"use": lambda p, market: np.sign(market.close.diff().shift(-1))})


def test_volatility_targeting_waits_for_a_full_window_and_then_scales():
    closes = 100 * np.cumprod([1, 1.02, 1, 0.98, 1.5])
    result = hold(bars(closes), [0.5] * 4, volatility_target={"annual_pct": 10, "window": 3})
    assert targets(result) == pytest.approx([0, 0, 0, 0.5 * 0.1 / (0.02 * sqrt(252))])


def test_a_stocks_volatility_is_not_annualised_by_the_calendar_of_a_coin():
    days = pd.date_range("2024-01-01", periods=60)
    returns = np.random.default_rng(0).normal(0, 0.01, 60) * (days.day_of_week < 5)
    stock = np.where(days.day_of_week < 5, 100 * np.cumprod(1 + returns), _)
    terms = {"volatility_target": {"annual_pct": 10, "window": 28}}
    result = hold(bars({"A": stock, "B": [10] * 60}, days), {"A": [_] * 57 + [1]}, **terms)
    recent = returns[30:58][returns[30:58] != 0]
    assert targets(result)[-1] == pytest.approx(0.1 / (recent.std(ddof=1) * sqrt(365 * 5 / 7)))


@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        (rule("threshold"), "at least one of"),
        (rule("threshold", long_above=-0.1), "relative"),
        (rule("threshold", long_above=0.5, long_exit=0.6), "lies past"),
        (rule("threshold", long_above=0.5, short_exit=0.6), "exactly one of"),
        (rule("threshold", long_above=0.5, category="up"), "has none"),
        (rule("kelly", gain=0.02), "both gain and loss"),
        (rule("kelly", returns=[-0.1, 0, 0.1]), "2 outcomes"),
        (rule("top_k"), "k"),
        ({"use": lambda p: p / 0}, "infinite weight"),
    ],
)
def test_an_incoherent_rule_is_refused(chosen, message):
    with pytest.raises(InputError, match=message):
        weights([0.6], chosen)

"""Gaps, listings, delistings, splits and dividends."""

import numpy as np
import pytest

from harness import InputError
from tests.decisions.worked import MONDAY, _, backtest, bars, equity, figures, hold, paid, rule, targets

ENDING = bars({"A": [100, 100, 40, _, _], "B": [10] * 5}).dropna()


def test_an_exit_due_on_a_missing_bar_waits_for_the_next_price():
    result = hold(bars({"A": [100, 100, _, 80, 50], "B": [10] * 5}), {"A": [1, 0]})
    assert result.daily["equity"].tolist() == pytest.approx([1000, 1000, 800, 800])
    assert figures(result)["stand_ins"]["stale_marks"] == 1


@pytest.mark.parametrize("price", [0, -5, np.inf])
def test_an_impossible_price_is_refused_even_where_nothing_trades(price):
    with pytest.raises(InputError, match="row"):
        hold(bars([100, 100, price, 100]), [0])


def test_a_holiday_does_not_use_up_the_horizon():
    result = hold(bars({"A": [100, 100, _, 110, 120, 130], "B": [10] * 6}), {"A": [1]}, horizon=2)
    assert equity(result) == pytest.approx(1200)


def test_weights_are_shared_among_the_assets_listed_at_the_origin():
    prices = bars({"A": [10] * 6, "B": [_, _, 10, _, 10, 10], "C": [10, _, _, _, _, _]}).dropna()
    result = backtest(prices, {"A": [0.9] * 5}, rule("threshold", long_above=0.5))
    assert targets(result) == pytest.approx([0.5, 1, 0.5, 0.5, 0.5])


@pytest.mark.parametrize(("value", "final"), [(10, 549), (0, 499)])
def test_a_declared_delisting_pays_its_value_and_no_fee(value, final):
    terms = {"market": {"delistings": {"A": value}}, "costs": {"commission": {"per_order": 1}}}
    result = hold(ENDING, {"A": [0.5]}, **terms)
    assert equity(result) == pytest.approx(final)
    assert result.daily["gross_exposure"].iloc[-1] == 0


def test_an_undeclared_delisting_sells_at_the_last_price_and_is_listed():
    result = hold(ENDING, {"A": [0.5]}, costs={"commission": {"per_order": 1}})
    assert equity(result) == pytest.approx(698)
    listed = {"asset": "A", "time": "2024-01-04", "amount": pytest.approx(200), "declared": False}
    assert figures(result)["delistings"] == [listed]


def test_a_holiday_on_the_last_bar_is_not_a_delisting():
    prices = bars({"A": [100, 100, 110, _, 120, _], "B": [10] * 6}).dropna()
    periods = {"development": {"start": MONDAY, "end": "2024-01-04"}}
    result = hold(prices, {"A": [1]}, market={"delistings": {"A": 0}}, study={"periods": periods})
    assert (equity(result), figures(result)["delistings"]) == (pytest.approx(1100), [])


@pytest.mark.parametrize(
    ("closes", "columns", "weight", "final"),
    [
        ([100, 100, 51], {"split": [1, 1, 2]}, 1, 1020),
        ([100, 100, 98], {"dividend": [0, 0, 2]}, 1, 1000),
        ([100, 100, 98], {"dividend": [0, 0, 2]}, -1, 1000),
        ([100, 100, 98], {"dividend": [0, 0, 2], "adj_close": [98, 98, 98]}, 1, 1000),
        ([100, 100, 51], {"split": [1, 1, 2], "adj_close": [50, 50, 51]}, 1, 1020),
        ([50, 50, 51], {"split": [1, 1, 2]}, 1, 1020),
    ],
)
def test_splits_and_dividends_count_once(closes, columns, weight, final):
    assert equity(hold(bars(closes, **columns), [weight])) == pytest.approx(final)


def test_fills_and_per_share_fees_are_in_the_shares_of_their_day():
    result = hold(bars([100, 100, 51], split=[1, 1, 2]), [1], costs={"commission": {"per_share": 0.1}})
    assert result.fills[["quantity", "mid"]].to_numpy() == pytest.approx(np.array([[10, 100], [-20, 51]]))
    assert paid(result, "commission") == pytest.approx(3)


def test_rounding_in_an_adjusted_close_makes_no_order_for_a_sliver_of_a_lot():
    prices = bars([100] * 5, adj_close=[50, 50, 50.001, 49.999, 50])
    result = hold(prices, [0.55], lot_size=1, rebalance="every_bar", costs={"commission": {"minimum": 1}})
    assert result.fills["quantity"].tolist() == pytest.approx([5, -5])

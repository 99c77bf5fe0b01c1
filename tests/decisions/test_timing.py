"""When an order fills, and what it is sized on."""

import time

import pandas as pd
import pytest

from harness import InputError
from tests.decisions.worked import _, backtest, bars, equity, figures, hold, rule, targets

LONG = rule("threshold", long_above=0.5)
HOURLY = bars(
    [100, 104, 103, 105], [f"2024-01-02 {hour}:00" for hour in (9, 10, 11, 12)], open=[99, 100, 104, 103]
)
NEW_YORK = {"calendar": "XNYS", "timezone": "America/New_York"}
MARCH = bars([10, 11, 12, 13, 14, 15], pd.bdate_range("2024-03-06", periods=6))


def forecast(**columns):
    return pd.DataFrame({"asset": ["A"], "p": 0.9} | columns)


def test_a_forecast_fills_at_the_next_open_and_not_on_its_own_bar():
    result = hold(bars([100, 110, 111], open=[100, 100, 112]), [_, 1])
    assert result.fills["quantity"][0] == pytest.approx(8.928571)
    assert equity(result) == pytest.approx(991.07, abs=0.005)


def test_next_close_fills_at_the_next_close():
    assert equity(hold(bars([100, 125, 150], open=[90, 110, 140]), [1], fill="next_close")) == pytest.approx(
        1200
    )


def test_no_order_opens_at_the_close_that_ends_the_period():
    result = hold(bars([100, 110, 120]), [_, 1], fill="next_close", costs={"commission": {"per_order": 1}})
    assert (figures(result)["fills"], equity(result)) == (0, 1000)


def test_delay_moves_the_fill():
    assert equity(hold(bars([100, 110, 120, 125, 150]), [1], delay_bars=2)) == pytest.approx(1200)


def test_an_order_is_sized_on_its_fill_price_and_not_on_the_close():
    result = hold(bars([100, 125], open=[100, 100]), [0.5])
    assert (result.fills["quantity"][0], equity(result)) == pytest.approx((5, 1125))


@pytest.mark.parametrize(
    ("stamps", "columns", "mid"),
    [
        ("open", {"issued_at": "2024-01-02 10:30"}, 104),
        ("close", {"issued_at": "2024-01-02 10:30"}, 103),
        ("open", {"time": "2024-01-02 10:00"}, 104),
        ("open", {"issued_at": "2024-01-02 11:00"}, 104),
        ("open", {"time": "2024-01-02 10:00", "issued_at": "2024-01-02 09:30"}, 104),
        ("open", {"time": "2024-01-02 09:00", "issued_at": "2024-01-02 11:01"}, 103),
    ],
)
def test_the_fill_is_the_first_open_after_the_forecast_exists(stamps, columns, mid):
    market = {"stamps": stamps, "timezone": "UTC"}
    assert backtest(HOURLY, forecast(**columns), LONG, market=market).fills["mid"][0] == mid


def test_a_forecast_issued_at_a_close_cannot_fill_at_that_close():
    market, p = {"stamps": "open", "timezone": "UTC"}, forecast(issued_at="2024-01-02 11:00")
    assert backtest(HOURLY, p, LONG, market=market, fill="next_close").fills["mid"][0] == 103


def test_intraday_bars_must_say_which_end_is_stamped():
    with pytest.raises(InputError, match="stamps"):
        backtest(HOURLY, [0.9], LONG)


@pytest.fixture(params=["UTC", "Asia/Tokyo"])
def computer_zone(request, monkeypatch):
    monkeypatch.setenv("TZ", request.param)
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


@pytest.mark.usefixtures("computer_zone")
@pytest.mark.parametrize(("issued", "filled"), [("2024-03-08", "2024-03-08"), ("2024-03-11", "2024-03-12")])
def test_a_clock_change_moves_the_close_past_a_fixed_issue_time(issued, filled):
    result = backtest(MARCH, forecast(issued_at=f"{issued}T20:30Z"), LONG, market=NEW_YORK, fill="next_close")
    assert str(result.fills["time"][0].date()) == filled


@pytest.mark.parametrize("local", ["2024-03-10 02:30", "2024-11-03 01:30"])
def test_a_local_time_that_happened_never_or_twice_is_refused(local):
    with pytest.raises(InputError, match=local):
        backtest(MARCH, forecast(issued_at=local), LONG, market=NEW_YORK)


def test_prices_without_opens_need_next_close():
    with pytest.raises(InputError, match="fill: next_close"):
        hold(bars([100, 110, 120]).drop(columns="open"), [1])


def test_a_forecast_from_before_the_period_does_not_trade():
    assert targets(hold(bars([100] * 5), [1, _, 0.5], start=1)) == pytest.approx([0, 0.5, 0.5])


def test_a_target_holds_until_the_next_forecast_or_for_the_horizon():
    assert targets(hold(bars([100] * 8), [1, _, 0.5], horizon=3)) == pytest.approx(
        [1, 1, 0.5, 0.5, 0.5, 0, 0]
    )


def test_tranches_average_the_last_targets_and_a_blank_opens_none():
    result = hold(bars([100] * 8), [0.9, 0.3, _, -0.6], horizon=3, hold="tranches")
    assert targets(result) == pytest.approx([0.3, 0.4, 0.4, -0.1, -0.2, -0.2, 0])

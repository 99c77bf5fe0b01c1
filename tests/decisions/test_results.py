"""The figures of an account, its benchmarks and its robustness."""

from math import sqrt

import numpy as np
import pandas as pd
import pytest

from harness.core.clock import periods_per_year
from tests.decisions.worked import _, backtest, bars, figures, hold, rule

RETURNS = [0.01, -0.01, 0.02, 0]


def earning(returns, times=None, **terms):
    """The figures of a fully invested account whose bars return these."""
    closes = 100 * np.cumprod([1, *(1 + np.array(returns))])
    return figures(hold(bars(closes, times, open=[100, *closes[:-1]]), [1], horizon=1000, **terms))


@pytest.mark.parametrize(
    ("start", "step", "per_year", "sharpe"),
    [("2024-01-01", "B", 252, 6.148), ("2024-01-04", "D", 365, 7.399), ("2024-01-31", "ME", 12, 1.342)],
)
def test_periods_a_year_come_from_the_data(start, step, per_year, sharpe):
    money = earning(RETURNS, pd.date_range(start, periods=5, freq=step))
    assert (money["periods_per_year"], money["sharpe"]) == pytest.approx((per_year, sharpe), abs=5e-4)
    assert money["volatility"] == pytest.approx(0.012910 * sqrt(per_year), rel=1e-5)
    assert money["sortino"] == pytest.approx(0.005 / sqrt(0.01**2 / 4) * sqrt(per_year))


def test_intraday_bars_are_counted_by_the_session_and_their_returns_by_the_day():
    days = pd.bdate_range("2024-01-02", periods=4)
    times = pd.DatetimeIndex(
        [day + pd.Timedelta(minutes=570 + 30 * bar) for day in days for bar in range(13)]
    )
    assert periods_per_year(times.to_numpy()) == 3276
    returns = np.zeros((4, 13))
    returns[:, 5] = RETURNS
    money = earning(returns.ravel()[1:], times, market={"stamps": "open"})
    assert (money["days"], money["sharpe"]) == pytest.approx((4, 6.148), abs=5e-4)


def test_the_sharpe_ratio_is_of_returns_over_an_annual_cash_rate():
    # 7.2% over 360 days is 5.04% over 252. The first day's interest is invested too.
    returns = [1.01 / 1.0002 - 1, *RETURNS[1:]]
    money = earning(returns, costs={"financing": {"credit_annual_pct": 7.2}})
    assert (money["sharpe"], money["cash_rate"]) == pytest.approx((5.902, 0.072), abs=5e-4)


@pytest.mark.parametrize("count", [3, 25])
def test_the_annual_return_does_not_depend_on_the_bar_size(count):
    times = pd.date_range("2020-01-01", "2022-01-01", periods=count).normalize()
    assert earning([1.21 ** (1 / (count - 1)) - 1] * (count - 1), times)["annual_return"] == pytest.approx(
        0.1, abs=1e-4
    )


def test_constant_returns_have_no_sharpe_ratio():
    assert earning([0.01] * 4)["sharpe"] is None


@pytest.mark.parametrize(
    ("returns", "total", "drawdown"),
    [
        ([-0.2, 0.1, 0.05], -0.076, -0.2),
        ([0.5, -0.5], -0.25, -0.5),
        ([0.1, 1.5, 0.05], 1.8875, 0),
        ([-0.5, 0.5], -0.25, -0.5),
    ],
)
def test_returns_compound_and_drawdown_counts_from_the_capital(returns, total, drawdown):
    money = earning(returns)
    assert (money["total_return"], money["max_drawdown"]) == pytest.approx((total, drawdown))


def test_an_entry_fee_is_a_drawdown():
    assert earning([0, 0.5], costs={"commission": {"buy_tax_bps": 100}})["max_drawdown"] == pytest.approx(
        -0.01
    )


@pytest.mark.parametrize(("days", "losing", "shown"), [(250, 10, True), (249, 10, False), (250, 9, False)])
def test_intervals_need_enough_days_and_enough_losses(days, losing, shown):
    returns = np.full(days, 0.001)
    returns[np.random.default_rng(0).choice(days, losing, replace=False)] = -0.01
    money = earning(returns)
    assert money["excess_return"]["value"] == pytest.approx(returns.mean() * 252)
    for figure in (money["excess_return"], money["sharpe_interval"]):
        if shown:
            assert figure["low"] < figure["value"] < figure["high"]
        else:
            assert (figure["low"], figure["high"], figure["p_value"]) == (None, None, None)


def test_a_ruined_account_has_no_ratios_however_well_it_did_before():
    # Daily returns of +100%, +100% and -120% have a positive mean.
    money = figures(hold(bars([100, 100, 150, 225, 90, 90]), [2] * 5, max_gross=2, rebalance="every_bar"))
    assert money["final_equity"] == pytest.approx(-800)
    ratios = [
        money["sharpe"],
        money["sortino"],
        money["excess_return"]["value"],
        money["by_year"][0]["sharpe"],
    ]
    assert ratios == [None] * 4
    assert all(row["ruined"] and row["sharpe"] is None for row in money["robustness"]["costs"])


@pytest.mark.parametrize("fill", ["next_open", "next_close"])
def test_turnover_and_exposure(fill):
    money = figures(hold(bars([100] * 5), [_, 0.5, -0.25], fill=fill))
    assert money["turnover"] == pytest.approx((0.5 + 0.75 + 0.25) / 4 * 365.25)
    means = {"gross": 0.25, "net": 0, "intended_gross": 0.25, "intended_net": 0}
    assert money["exposure"] == pytest.approx(means | {"peak_gross": 0.5, "time_in_market": 0.75})


def test_breakdowns_give_each_position_its_own_gains_and_costs():
    # Long 10 from 100 to 110; then short 10, on equity of 1,099, down to 99. Each share costs 0.1.
    prices = bars([100, 100, 110, 99], pd.bdate_range("2023-12-28", periods=4))
    chosen, costs = rule("threshold", long_above=0.5, short_below=0.5), {"commission": {"per_share": 0.1}}
    money, short = figures(backtest(prices, [0.8, 0.2], chosen, costs=costs)), 1099 / 110
    assert [(row["gross_pnl"], row["costs"]) for row in money["by_side"]] == [
        pytest.approx((100, 2)),
        pytest.approx((11 * short, 0.2 * short)),
    ]
    low, *_between, high = money["by_probability"]
    assert (low["low"], low["net_pnl"], high["high"], high["net_pnl"]) == pytest.approx(
        (0.2, 10.8 * short, 0.8, 98)
    )
    assert [(row["year"], row["net_pnl"]) for row in money["by_year"]] == [
        (2023, pytest.approx(-1)),
        (2024, pytest.approx(99 + 10.8 * short)),
    ]


def test_benchmarks_pay_costs_and_buy_and_hold_never_rebalances():
    prices = bars({"A": [100, 100, 200, 110], "B": [100, 100, 100, 130]})
    p, chosen = {"A": [0.3, 0.3]}, rule("threshold", long_above=0.4)
    money = figures(backtest(prices, p, chosen, costs={"commission": {"per_order": 1}}))
    assert money["net_pnl"] == 0
    assert money["benchmarks"]["buy_and_hold"]["net_pnl"] == pytest.approx(50 + 150 - 4)
    assert money["benchmarks"]["reference_rule"]["net_pnl"] == pytest.approx(50 - 2)


def test_cost_multiples_and_the_break_even():
    result = hold(bars([100, 100, 101]), [1], costs={"commission": {"per_order": 2}})
    stress = figures(result)["robustness"]
    assert {row["multiple"]: row["net_pnl"] for row in stress["costs"]} == pytest.approx(
        {multiple: 10 - 4 * multiple for multiple in (0, 0.5, 1, 1.5, 2, 3, 4, 5)}
    )
    assert stress["break_even_multiple"] == pytest.approx(2.5, abs=1e-3)
    assert stress["capacity"] == []


@pytest.mark.parametrize(("last", "multiple"), [(99, 0), (101, "inf")])
def test_the_break_even_of_a_loser_and_of_a_winner_with_no_costs(last, multiple):
    assert figures(hold(bars([100, 100, last]), [1]))["robustness"]["break_even_multiple"] == multiple


def test_more_delay():
    stress = figures(hold(bars([100, 100, 110, 99, 99, 198, 99, 99]), [1], horizon=1))["robustness"]
    assert [row["net_pnl"] for row in stress["delay"]] == pytest.approx([100, -100, 0, 1000, -500, 0])


def test_impact_grows_with_the_square_root_of_capital():
    prices = bars([100, 101, 100, 100, 100], volume=1e6)
    sizes = figures(hold(prices, [_, _, 1], costs={"slippage": {"impact": 1}}))["robustness"]["capacity"]
    assert sizes[0]["total_return"] < 0
    for row in sizes:
        assert row["total_return"] == pytest.approx(sizes[0]["total_return"] * sqrt(row["capital"] / 1000))


def test_a_variant_that_meets_a_gap_in_the_rates_does_not_stop_the_run():
    # The account is liquidated on its entry fee. Without the fee it would hold on into the gap.
    prices = bars([100] * 12, pd.date_range("2024-01-01", periods=12, freq="h"))
    funding = pd.DataFrame({"time": pd.to_datetime(["2023-12-31 16:00", "2024-01-01 00:00"]), "rate": 1e-4})
    terms = {"market": {"instrument": "perpetual", "stamps": "open"}, "maintenance_margin_pct": 45}
    costs = {"funding": {"file": funding}, "commission": {"per_order": 120}}
    money = figures(hold(prices, [2], costs=costs, max_gross=2, **terms))
    assert [row["net_pnl"] for row in money["robustness"]["costs"][:3]] == [None, None, pytest.approx(-240)]
    assert money["benchmarks"]["buy_and_hold"] is None

"""Cash, leverage and limits, on worked cases."""

import pytest

from tests.decisions.worked import _, bars, equity, figures, hold, targets

FLAT = bars({name: [100, 100, 100] for name in "ABC"})


def first_targets(result):
    return [targets(result, asset)[0] for asset in "ABC"]


def test_short_proceeds_are_not_profit():
    result = hold(bars([50, 50, 45]), [-0.5])
    assert result.fills["quantity"][0] == pytest.approx(-10)
    assert result.daily["equity"].tolist() == pytest.approx([1000, 1050])


@pytest.mark.parametrize(("max_gross", "final", "bound"), [(2, 1040, 0), (1, 1025, 2)])
def test_leverage_is_kept_or_else_scaled_together_and_counted(max_gross, final, bound):
    prices = bars({"A": [100, 100, 110], "B": [100, 100, 95]})
    result = hold(prices, {"A": [0.8], "B": [0.8]}, max_gross=max_gross)
    assert (equity(result), figures(result)["limits"]["max_gross"]) == pytest.approx((final, bound))
    assert result.daily["intended_gross_exposure"][0] == pytest.approx(1.6)
    assert result.daily["gross_exposure"][0] == pytest.approx(min(1.6, max_gross))


def test_the_gross_limit_covers_shorts():
    assert first_targets(hold(FLAT, {"A": [1.5], "B": [-0.5]})) == pytest.approx([0.75, -0.25, 0])


def test_the_net_limit_trims_the_heavier_side():
    result = hold(FLAT, {"A": [0.4], "B": [0.2], "C": [-0.2]}, max_net=0.1)
    assert first_targets(result) == pytest.approx([0.2, 0.1, -0.2])
    assert figures(result)["limits"]["max_net"] == 2


def test_a_weight_limit_may_differ_by_asset():
    result = hold(FLAT, {"A": [0.4], "B": [-0.4], "C": [0.1]}, max_weight={"A": 0.2, "default": 0.3})
    assert first_targets(result) == pytest.approx([0.2, -0.3, 0.1])
    assert figures(result)["limits"]["max_weight"] == 4


def test_an_asset_that_cannot_be_shorted_is_not():
    costs = {"borrow": {"annual_pct": {"B": 0, "C": 0}, "no_short": "A"}}
    result = hold(FLAT, {"A": [-0.3], "B": [-0.3]}, costs=costs)
    assert first_targets(result) == pytest.approx([0, -0.3, 0])
    assert figures(result)["limits"]["no_short"] == 2


def test_a_ruined_account_does_not_recover():
    result = hold(bars([100, 100, 150, 210, 80]), [-1])
    money = figures(result)
    assert result.daily["equity"].tolist() == pytest.approx([1000, 500, -100])
    assert (money["total_return"], money["ruin"]) == (pytest.approx(-1.1), "2024-01-04")
    assert result.fills["reason"].tolist() == ["order", "ruin"]


def test_a_margin_call_closes_out_until_the_target_changes():
    # 30 shares and 2,000 owed: at 85 equity is 550, under a quarter of 2,550. At 90 it was not.
    result = hold(
        bars([100, 100, 90, 85, 120, 100, 110]), [3, 3, 3, 3, 1], max_gross=3, maintenance_margin_pct=25
    )
    assert result.daily["equity"].tolist() == pytest.approx([1000, 700, 550, 550, 550, 605])
    assert figures(result)["limits"]["liquidations"] == 1


@pytest.mark.parametrize(("old", "new"), ["AB", "BA"])
def test_a_switch_spends_the_proceeds_of_its_sale(old, new):
    prices = bars({old: [50, 50, 50, 50], new: [100, 100, 100, 120]})
    assert equity(hold(prices, {old: [1, 0], new: [0, 1]})) == pytest.approx(1200)


def test_fees_come_out_of_cash_even_when_there_is_none():
    result = hold(bars([100, 100, 100]), [1], costs={"commission": {"bps": 100}})
    assert (result.fills["quantity"][0], result.daily["equity"][0]) == pytest.approx((10, 990))


@pytest.mark.parametrize(
    ("peak", "weight", "rebalance", "final"),
    [(200, 0.5, "on_change", 1000), (200, 0.5, "every_bar", 1125), (125, -1, "on_change", 1000)],
)
def test_nothing_is_rebalanced_without_a_trade(peak, weight, rebalance, final):
    result = hold(bars([100, 100, peak, 100]), [weight] * 3, rebalance=rebalance)
    assert equity(result) == pytest.approx(final)


def test_one_changed_target_resets_the_whole_book():
    result = hold(bars({"A": [100, 100, 200, 200], "B": [10] * 4}), {"A": [0.5], "B": [0, 0.1]})
    assert result.fills["quantity"][:3].tolist() == pytest.approx([5, -1.25, 15])


def test_the_band_leaves_small_changes_but_never_an_exit():
    result = hold(bars([100] * 7), [0.5, 0.54, 0.6, 0.03, 0], no_trade_band=0.05)
    assert result.fills["quantity"].tolist() == pytest.approx([5, 1, -5.7, -0.3])
    assert figures(result)["limits"]["band"] == 1


def test_lots_round_towards_zero_in_unadjusted_shares():
    prices = bars([60, 30, 30, 30, 30], split=[1, 2, 1, 1, 1])
    result = hold(prices, [_, 0.8, -0.8], lot_size=10)
    assert result.fills["quantity"].tolist() == pytest.approx([20, -40, 20])
    assert figures(result)["limits"]["lot_size"] == 2


def test_a_volume_cap_works_the_order_on_volume_known_before_each_fill():
    prices = bars([100] * 5, volume=[4000, 4000, 4000, 1e9, 1e9])
    result = hold(prices, [1], capital=100_000, max_volume_pct=10)
    assert result.fills["quantity"].tolist() == pytest.approx([400, 400, 200, -1000])
    assert result.daily["gross_exposure"].tolist() == pytest.approx([0.4, 0.8, 1, 1])
    assert result.daily["intended_gross_exposure"].tolist() == pytest.approx([1, 1, 1, 1])
    assert figures(result)["limits"]["volume"] == 2


def test_an_open_position_is_closed_out_with_costs():
    assert equity(hold(bars([100, 100, 90]), [0.5], costs={"commission": {"per_order": 1}})) == pytest.approx(
        948
    )

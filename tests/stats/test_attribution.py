import numpy as np
import pytest
import statsmodels.api as sm

from harness.stats.attribution import alpha_test

pytestmark = pytest.mark.filterwarnings("error")


def test_fit_and_robust_error_agree_with_statsmodels():
    market, other, noise = np.random.default_rng(0).normal(0.005, 0.01, (3, 200_000))
    returns = 0.6 * market - 0.2 * other + (noise - 0.005) * market * 100 + 1e-4
    theirs = sm.OLS(returns, sm.add_constant(np.column_stack([market, other]))).fit(cov_type="HC0")
    ours = alpha_test(returns, {"market": market, "other": other})
    assert [ours.estimate.value, ours.betas["market"], ours.betas["other"]] == pytest.approx(theirs.params)
    assert ours.residual_deviation == pytest.approx(np.sqrt(theirs.scale))
    assert ours.estimate.error == pytest.approx(theirs.bse[0], rel=0.05)


def test_constant_and_repeated_controls_are_dropped():
    market, returns = np.random.default_rng(1).normal(0, 0.01, (2, 500))
    controls = {"cash": (market + 1) - market - 1, "market": market, "half": market / 2 + 1e-4}
    assert alpha_test(returns, controls) == alpha_test(returns, {"market": market})
    assert alpha_test(returns, {}).estimate.value == pytest.approx(returns.mean())


@pytest.mark.parametrize("drift", [0, 1e-4])
def test_an_exact_mix_of_the_controls_has_no_test(drift):
    a, b = np.random.default_rng(2).normal(0.001, 0.01, (2, 1000))
    for returns in (1 + 0.3 * a + 0.7 * b) - 1, np.zeros(1000):
        estimate = alpha_test(returns + drift, {"a": a, "b": b}).estimate
        assert estimate.value == pytest.approx(drift, abs=1e-15)
        assert np.isnan([estimate.p_value, estimate.low]).all()


@pytest.mark.parametrize("days", [0, 1, 2])
def test_too_few_days_are_undefined(days):
    market, returns = np.random.default_rng(3).normal(size=(2, days))
    assert np.isnan(alpha_test(returns, {"market": market}).estimate.value)


def test_being_long_a_rising_market_is_not_alpha_but_timing_it_is():
    rng = np.random.default_rng(4)
    lucky, skilled = [], []
    for _ in range(400):
        market, noise = rng.standard_t(5, (2, 1250)) * 0.008 + 0.0006
        for verdicts, signal in (lucky, noise), (skilled, noise + 0.2 * market):
            verdicts.append(alpha_test(market * (signal > 0), {"market": market}).estimate.verdict == "yes")
    assert np.mean(lucky) < 0.05
    assert np.mean(skilled) > 0.9

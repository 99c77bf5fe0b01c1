# A perpetual future on 4-hour bars, where longs pay funding every 8 hours.
# The market is simulated and has no skill to find: see what the verdicts make
# of a search that can only pick up luck, drift and funding.
title: A simulated perpetual
market:
  instrument: perpetual
  currency: USDT
  prices:
    {sample: simulated, seed: 13, start: 2019-01-01, bars: 13200, bar_minutes: 240,
     volatility_annual_pct: 60, drift_annual_pct: 20, clustering: true, tail_dof: 4}
  # With your own files:
  # prices:
  #   - {file: data/BTCUSDT-4h.csv, asset: BTC}
  #   - {file: data/BTCUSDT-4h-mark.csv, asset: BTC, quote: mark}
  # stamps: open
event: {kind: return_above, horizon: 6}
models:
  trend: {use: ../strategies/trend.py:Trend, with: {window: 120}}
  price_logit: {use: logistic, features: ../strategies/features.py:price_features}
periods:
  development: {start: 2020-01-01, end: 2022-06-30}
  holdout: {start: 2022-07-01, end: 2024-12-31}
decision:
  rule:
    use: linear
    with: {side: both, neutral: 0.5}
    search: {slope: [10, 20, 40]}
  no_trade_band: 0.1
  volatility_target: {annual_pct: 40, window: 180}
costs:
  spread: {bps: 1}
  commission: {bps: 4}
  slippage: {bps: 1}
  funding: {file: sample:simulated}        # your own: {file: data/funding.csv}
  financing: none

# A long-short stock portfolio on a broker's terms: per-share commission, market
# impact, borrow fees, margin interest, whole shares and a volume limit.
# The market is simulated, with a little skill planted in its column `signal`.
title: Long-short on simulated stocks
market:
  prices: {sample: simulated, seed: 12, assets: 40, bars: 3800, skill: 0.03, volatility_annual_pct: 30}
  # With your own files, one a stock or one long table:
  # prices: data/*.csv
  # delistings: {XYZ: 12.50}
event: {kind: beats_median, horizon: 5, start: next_open}
models:
  signal_logit: {use: logistic, features: ../strategies/features.py:column_features}
  price_logit: {use: logistic, features: ../strategies/features.py:price_features}
  # desk: {file: data/forecasts.csv}      # time, asset, p
periods:
  development: {start: 2003-01-01, end: 2009-12-31}
  holdout: {start: 2010-01-01, end: 2014-06-30}
decision:
  rule:
    use: top_k
    with: {side: both, size: 2.0}
    search: {k: [4, 8, 12]}
  hold: tranches
  capital: 10000000
  max_gross: 2.0
  max_weight: 0.15
  max_volume_pct: 5
  lot_size: 1
  maintenance_margin_pct: 25
costs:
  spread: {bps: 4}
  commission: {per_share: 0.005, minimum: 1, max_pct: 1}
  slippage: {bps: 0.5, impact: 0.5}
  borrow: {annual_pct: {default: 0.5, SIM07: 8}, no_short: [SIM13]}
  financing: {credit_annual_pct: 2, debit_annual_pct: 5}
  # financing:
  #   credit_annual_pct: {file: data/DTB3.csv, plus: -0.5}
  #   debit_annual_pct: {file: data/DTB3.csv, plus: 1.5}

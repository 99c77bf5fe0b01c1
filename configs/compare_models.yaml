# Which of six models best picks the stocks that beat the median over a week?
# Made for `harness score`. The market is simulated, with a little skill planted
# in its column `signal` and none in past prices.
title: Six models on a simulated panel
market:
  prices: {sample: simulated, seed: 11, assets: 20, bars: 3800, skill: 0.03, clustering: true, tail_dof: 5}
event: {kind: beats_median, horizon: 5}
models:
  momentum: {use: ../strategies/trend.py:momentum}
  reversal: {use: ../strategies/trend.py:reversal}
  trend: {use: ../strategies/trend.py:Trend}
  price_logit: {use: logistic, features: ../strategies/features.py:price_features}
  signal_logit: {use: logistic, features: ../strategies/features.py:column_features}
  blend: {pool: [momentum, signal_logit], method: logit, weights: fitted}
periods:
  development: {start: 2003-01-01, end: 2009-12-31}
  holdout: {start: 2010-01-01, end: 2014-06-30}
decision:
  rule: {use: ../strategies/rules.py:demeaned}
  hold: tranches
costs:
  spread: {bps: 4}
  commission: {bps: 1}
  slippage: {bps: 1}
  borrow: {annual_pct: 0.5}
  financing: {credit_annual_pct: 2}

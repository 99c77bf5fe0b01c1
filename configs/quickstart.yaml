# Can a sharp fall in the NASDAQ Composite be foreseen, and does stepping aside pay?
# The index stands in for a fund that tracks it. It has no dividends, which
# understates every long position.
title: NASDAQ falls
market:
  prices: sample:nasdaq        # real history, 1999 to 2018
event: {kind: return_below, threshold: -0.02, horizon: 5}
models:
  volatility_logit:
    use: sklearn.linear_model:LogisticRegression
    features: ../strategies/features.py:volatility_features
  normal_tail: {use: ../strategies/risk.py:normal_tail, with: {threshold: -0.02, horizon: 5}}
  trend: {use: ../strategies/trend.py:Trend, with: {window: 60}}
periods:
  development: {start: 2004-01-01, end: 2011-12-31}
  holdout: {start: 2012-01-01, end: 2018-12-31}
decision:
  rule:
    use: threshold             # long while a fall is unlikely, otherwise in cash
    search: {long_below: [0.15, 0.20, 0.25, 0.30]}
costs:
  spread: {bps: 2}
  commission: {bps: 1}
  slippage: {bps: 1}
  financing: {credit_annual_pct: 1}

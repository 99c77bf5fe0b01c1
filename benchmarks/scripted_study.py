"""The peer of a whole `validate`: the same study as a researcher would script it, every library on all cores.

It has no look-ahead probe, ledger, carry, robustness or exports, so it does less than the harness does.
"""

import json
import sys

import numpy as np
import pandas as pd
import plotly.express as px
import vectorbt as vbt
from arch.bootstrap import MCS, StationaryBootstrap
from sklearn.calibration import calibration_curve
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, log_loss
from statsmodels.api import OLS, add_constant

from benchmarks.whole import FOREST, HORIZON, LEVELS, PERIODS, features

prices = pd.read_parquet(sys.argv[1]).pivot(index="time", columns="asset")
close, open_ = prices["close"], prices["open"]
ahead = close.shift(-HORIZON) / close - 1
y = (ahead > 0).astype(float).where(ahead.notna()).to_numpy()
x = np.stack([frame.to_numpy() for frame in features(prices).values()], axis=-1)
rows = {name: close.index.slice_indexer(span["start"], span["end"]) for name, span in PERIODS.items()}
models = {
    "logit": LogisticRegression(),
    "forest": RandomForestClassifier(**FOREST, random_state=0, n_jobs=-1),
    "boosted": HistGradientBoostingClassifier(random_state=0),
}
forecasts = {name: np.full(y.shape, np.nan) for name in models}
for period in rows.values():
    for start in range(period.start, period.stop, 252):
        known, stop = start - HORIZON, min(start + 252, period.stop)
        given, later = ~np.isnan(x[:known]), x[start:stop].reshape(-1, x.shape[-1])
        for name, model in models.items():
            usable = given.all(axis=-1) if name == "logit" else given.any(axis=-1)  # trees take blanks
            model.fit(x[:known][usable], y[:known][usable])
            forecasts[name][start:stop] = model.predict_proba(later)[:, 1].reshape(stop - start, -1)

results, figures = {}, []
for label, period in rows.items():
    scored = slice(period.start, period.stop - HORIZON)
    losses = pd.DataFrame(
        {name: ((p[scored] - y[scored]) ** 2).mean(axis=1) for name, p in forecasts.items()}
    )
    MCS(losses, 0.05, method="max", seed=0).compute()
    for name, p in forecasts.items():
        pair = y[scored].ravel(), p[scored].ravel()
        results[f"{label} {name}"] = brier_score_loss(*pair)
        log_loss(*pair)
        OLS(losses[name] - 0.25, np.ones(len(losses))).fit(cov_type="HAC", cov_kwds={"maxlags": HORIZON})
        observed, forecast = calibration_curve(*pair, n_bins=5, strategy="quantile")
        figures.append(px.line(x=forecast, y=observed))


def trade(name, level, period):
    weights = (pd.DataFrame(forecasts[name][period]).shift().to_numpy() > level) * 0.5 / close.shape[1]
    weights[1:][(weights[1:] == weights[:-1]).all(axis=1)] = np.nan
    fill = open_[period].to_numpy()
    return vbt.Portfolio.from_orders(
        close[period], weights, size_type="targetpercent", price=fill, val_price=fill, fees=1e-4,
        slippage=2e-4, init_cash=1e6, group_by=True, cash_sharing=True, freq="1D",
    )  # fmt: skip


trials = {
    (name, level): trade(name, level, rows["development"]).sharpe_ratio()
    for name in models
    for level in LEVELS
}
results["plan"] = max(trials, key=lambda trial: np.nan_to_num(trials[trial], nan=-9, posinf=-9))
held_out = trade(*results["plan"], rows["holdout"])
returns = held_out.returns()
StationaryBootstrap(10, returns.to_numpy(), seed=0).conf_int(lambda r: r.mean() / r.std(), 1000)
OLS(returns, add_constant(close.pct_change().mean(axis=1)[rows["holdout"]])).fit(
    cov_type="HAC", cov_kwds={"maxlags": 10}
)
figures += [px.line(held_out.value()), px.line(held_out.drawdown()), px.bar(list(trials.values()))]
with open(sys.argv[2], "w") as report:  # noqa: PTH123
    report.write(held_out.stats().to_frame().to_html())
    report.writelines(
        figure.to_html(full_html=False, include_plotlyjs=not at) for at, figure in enumerate(figures)
    )
print(json.dumps(results))

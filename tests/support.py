"""Small studies for tests, made from DataFrames or written to a folder."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

ROOT = Path(__file__).parents[1]
FREE = dict.fromkeys(("spread", "commission", "slippage", "borrow", "financing"), "none")
COSTS = {
    "spread": {"bps": 4},
    "commission": {"bps": 1},
    "slippage": {"bps": 1},
    "borrow": {"annual_pct": 0.5},
    "financing": {"credit_annual_pct": 2, "debit_annual_pct": 6},
}
PERIODS = {
    "development": {"start": "2011-01-01", "end": "2012-06-30"},
    "holdout": {"start": "2012-07-01", "end": "2013-12-31"},
}


def prices(assets=("A", "B"), bars=1040, seed=0):
    """A long table of random-walk weekday bars from 2010 on."""
    random = np.random.default_rng(seed)
    times, tables = pd.bdate_range("2010-01-04", periods=bars), []
    for asset in assets:
        close = 100 * np.exp(np.cumsum(random.normal(0.0003, 0.01, bars)))
        open_ = np.append(100, close[:-1]) * np.exp(random.normal(0, 0.002, bars))
        columns = {"open": open_, "close": close, "volume": random.uniform(1e6, 2e6, bars).round()}
        tables.append(pd.DataFrame({"time": times, "asset": asset, **columns}))
    return pd.concat(tables, ignore_index=True)


def momentum(market, window=10):
    return 0.5 + np.tanh(10 * market.close.pct_change(window)) / 10


def keys(table=None, **changes):
    """The keys of a whole study, for `harness.Study(**keys())`."""
    return {
        "market": {"prices": prices() if table is None else table},
        "event": {"kind": "return_above", "horizon": 5},
        "models": {"momentum": {"use": momentum}},
        "periods": PERIODS,
        "decision": {"rule": {"use": "threshold", "search": {"long_above": [0.5, 0.52]}}},
        "costs": COSTS,
    } | changes


MODEL = """
import numpy as np

def momentum(market, window=10):
    return 0.5 + np.tanh(10 * market.close.pct_change(window)) / 10
"""


def write_study(folder, table=None, name="study.yaml", source=MODEL, **changes):
    """The same study as files in `folder`. Returns the study file."""
    folder.mkdir(parents=True, exist_ok=True)
    (prices() if table is None else table).to_csv(folder / "prices.csv", index=False)
    (folder / "model.py").write_text(source)
    on_disk = {"market": {"prices": "prices.csv"}, "models": {"momentum": {"use": "model.py:momentum"}}}
    (folder / name).write_text(yaml.safe_dump(keys(**on_disk | changes), sort_keys=False))
    return folder / name


def command(*arguments):
    return [sys.executable, "-m", "harness", *map(str, arguments)]


def run_process(*arguments, **options):
    """The real command line, in a process of its own."""
    return subprocess.run(command(*arguments), capture_output=True, text=True, check=False, **options)

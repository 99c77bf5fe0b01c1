"""A run's long tables, for export and for notebooks."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from harness.core.digest import digest
from harness.core.forecasts import Cases, given
from harness.core.types import Floats
from harness.decisions.account import Account
from harness.pipeline.stage import Stage
from harness.pipeline.trading import Search
from harness.scoring.scores import case_losses
from harness.scoring.settings import ScoringSettings

Tables = dict[str, Callable[[], pd.DataFrame]]


def _labels(codes: ArrayLike, names: Sequence[str]) -> pd.Categorical:
    return pd.Categorical.from_codes(codes, pd.Index(names, dtype="str"))  # type: ignore[arg-type]


def _probabilities(p: Floats, categories: Sequence[str]) -> dict[str, Floats]:
    return {f"p_{name}": p[:, at] for at, name in enumerate(categories)} if categories else {"p": p}


def forecasts(stage: Stage, start: int) -> pd.DataFrame:
    """Every forecast from bar `start` on, with its model, version, training cut-off and data vintage."""
    market, models, parts = stage.market, list(stage.made), []
    for at, (name, made) in enumerate(stage.made.items()):
        origin, asset = np.nonzero(given(made.p[start:]))
        origin += start
        columns = {"time": market.clock.stamps[origin], "asset": _labels(asset, market.assets)}
        columns["model"] = _labels(np.full(len(origin), at, dtype=np.int16), models)
        part = pd.DataFrame(
            columns | _probabilities(made.p[origin, asset], stage.outcomes.categories), copy=False
        )
        if (known := made.provenance) is not None:
            width = len(market.assets) if "asset" in known else 0
            keys = known["origin"] * width + known["asset"] if width else known["origin"]
            rows = pd.Index(keys).get_indexer(pd.Index(origin * width + asset if width else origin))
            for column in known.columns.difference(["origin", "asset"]):
                part[column] = known[column].array.take(rows, allow_fill=True)
        model = stage.inputs.models[name]
        own_version = digest(sorted(model.sources.values()))[:12] if model.sources else None
        # Forecasts made here saw the prices as they are in this run, whose hash is on record.
        for column, label in (
            ("version", model.settings.version or own_version),
            ("vintage", None if model.imported else "run"),
        ):
            if column not in part or (column == "version" and model.settings.version):
                part[column] = _labels(
                    np.full(len(part), 0 if label else -1, dtype=np.int8), [label] if label else []
                )
        parts.append(part)
    for column in ("version", "vintage"):  # one set of labels, or joining them would spell each one out
        joined = pd.api.types.union_categoricals([part[column].astype("category") for part in parts])
        for part in parts:
            part[column] = pd.Categorical(part[column], dtype=joined.dtype)
    table = pd.concat(parts, ignore_index=True)
    if "trained_through" not in table:
        table["trained_through"] = pd.NaT
    return table


def losses(cases: Cases, settings: ScoringSettings) -> pd.DataFrame:
    """A row for each case of the common sample, with each model's losses as `model:score`."""
    columns: dict[str, object] = {} if cases.times is None else {"time": cases.times[cases.date]}
    if cases.asset is not None:
        columns["asset"] = _labels(cases.asset, cases.assets)
    columns["outcome"] = _labels(cases.outcome, cases.categories) if cases.categories else cases.outcome
    for name, p in (*cases.forecasts.items(), ("(reference)", cases.reference)):
        columns |= {f"{name}:{score}": loss for score, loss in case_losses(p, cases, settings).items()}
    return pd.DataFrame(columns, copy=False)


def candidates(found: Search) -> pd.DataFrame:
    """Every development trial, with a column for each searched setting."""
    inputs = found.stage.inputs
    assert inputs.trading and inputs.settings.decision
    models, arguments = inputs.contestants, inputs.trading.arguments
    columns: dict[str, object] = {"model": _labels(np.repeat(np.arange(len(models)), len(arguments)), models)}
    for name in inputs.settings.decision.rule.search:
        values = [given[name] for given in arguments]
        numbers = all(isinstance(value, int | float) for value in values)
        columns[f"with.{name}"] = (values if numbers else [str(value) for value in values]) * len(models)
    swept = found.sweep
    return pd.DataFrame(columns | {"sharpe": swept.sharpe, "net_pnl": swept.net_pnl, "ruined": swept.ruined})


def daily(account: Account, benchmarks: Mapping[str, Floats]) -> pd.DataFrame:
    return (
        account.daily()
        .assign(**{f"{name}_equity": curve for name, curve in benchmarks.items()})
        .reset_index()
    )


def of_account(account: Account, benchmarks: Mapping[str, Floats]) -> Tables:
    return {
        "daily": partial(daily, account, benchmarks),
        "positions": account.positions,
        "fills": account.fills,
    }

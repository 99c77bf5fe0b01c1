"""What makes two plans, or two trials, the same: content, never names or paths."""

import json
import platform
from importlib.metadata import version
from typing import Any

import numpy as np

from harness.config.schema import plain
from harness.core.digest import digest, panel_digest
from harness.core.forecasts import Outcomes
from harness.core.plugin import Code
from harness.core.types import Json
from harness.decisions.account import Account
from harness.decisions.rules import BuiltIn
from harness.pipeline.prepare import Inputs
from harness.pipeline.selection import Search
from harness.pipeline.stage import Stage
from harness.validation.ledger import Trial

LIBRARIES = (
    "decision-harness",
    "numpy",
    "pandas",
    "scipy",
    "numba",
    "scikit-learn",
    "pyarrow",
    "arch",
    "vectorbt",
)


def _nameless(value: Any) -> Any:
    """Settings without the paths and model names in them. What those stand for is hashed apart."""
    if isinstance(value, dict):
        kept = {
            key: item for key, item in value.items() if key not in ("file", "pool", "recalibrate", "model")
        }
        return {key: item if key in ("with", "search") else _nameless(item) for key, item in kept.items()}
    return value.rpartition(".py:")[2] if isinstance(value, str) else value


def hashes(inputs: Inputs, stop: int) -> Json:
    """Of the rows before `stop` and of the plug-ins' source, by what a reader would call them."""
    market, trading = inputs.market, inputs.trading
    data = {"prices": inputs.prices_hash(stop)}
    for name, model in inputs.models.items():
        if forecasts := model.imported:
            issued = forecasts.issued
            times = None if issued is None else np.sort(issued.at[issued.origin < stop])
            data[f"forecasts of {name}"] = digest(panel_digest(forecasts.p[:stop]), times)
    if isinstance(inputs.event, Outcomes):
        resolved = np.minimum(inputs.event.resolved[:stop], stop)
        data["outcomes"] = digest(panel_digest(inputs.event.known_at(stop - 1)), panel_digest(resolved))
    for key, history in trading.histories.items() if trading else ():
        used = history[history["time"] <= market.clock.closes[stop - 1]]
        data[key] = digest(*(np.sort(used[name].to_numpy()) for name in used.columns.drop("asset")))
    others = [code for code in (inputs.event, trading and trading.code) if isinstance(code, Code)]
    sources = [model.sources for model in inputs.models.values()] + [code.sources for code in others]
    return {"data": data, "source": {name: hashed for found in sources for name, hashed in found.items()}}


def plan(inputs: Inputs) -> str:
    """The study as a whole. The choice of model and rule follows from it."""
    settings, hashed = plain(inputs.settings), hashes(inputs, inputs.rows("holdout").stop)
    models = sorted(digest(_nameless(model)) for model in settings["models"].values())
    market = {key: settings["market"][key] for key in ("instrument", "delistings")}
    sections = [
        _nameless(settings.get(key)) for key in ("event", "walk_forward", "scoring", "decision", "costs")
    ]
    bounds = [repr(inputs.rows(period)) for period in ("development", "holdout")]
    return digest(
        models,
        market,
        sections,
        bounds,
        settings["seed"],
        [sorted(part.values()) for part in hashed.values()],
    )


def outcome(stage: Stage, account: Account) -> str:
    """The held-out forecasts and positions, which a reproduction has to repeat."""
    return digest(sorted(stage.digests.values()), panel_digest(account.books.record.targets))


def trials(stage: Stage, found: Search | None) -> list[Trial]:
    """Each model that was scored or, after a search, each model with each rule."""
    settings, trading = plain(stage.inputs.settings), stage.inputs.trading
    reference = stage.inputs.settings.scoring.reference
    scoring = [settings["scoring"][key] for key in ("primary", "clip")]
    scoring += [_nameless(settings["scoring"]["reference"]), stage.digests.get(reference.model or "")]
    question = digest(
        _nameless(settings["event"]), panel_digest(stage.outcomes.values[stage.start :]), scoring
    )
    models = {name: digest(question, stage.digests[name]) for name in stage.forecasts}
    if found is None or trading is None:
        return [Trial(key, "", name, "", None) for name, key in models.items()]
    terms = {key: value for key, value in settings["decision"].items() if key not in ("rule", "capital")}
    family = digest(
        terms, _nameless(trading.name), sorted(trading.code.sources.values()) if trading.code else []
    )
    rules = []
    for rule, arguments in zip(trading.rules, trading.arguments, strict=True):
        whole = vars(rule) if isinstance(rule, BuiltIn) else sorted(arguments.items())
        rules.append(
            (digest(f"{family}{whole}".encode()), f"{trading.name} {json.dumps(arguments, default=str)}")
        )
    sharpes = iter(found.sweep.sharpe.tolist())
    # SQLite stores NaN as NULL.
    return [
        Trial(key, rule, name, words, next(sharpes)) for name, key in models.items() for rule, words in rules
    ]


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}

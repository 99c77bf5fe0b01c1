"""Refitting on a schedule. A fit sees only outcomes resolved before its first forecast: cut by time."""

import copy
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from harness.core.clock import periods_per_year
from harness.core.errors import InputError
from harness.core.forecasts import Outcomes
from harness.core.market import Market
from harness.core.plugin import Code, on_category_grid, on_grid
from harness.core.types import Bools, Floats
from harness.forecasting.probe import probe
from harness.forecasting.settings import WalkForward


@dataclass(frozen=True)
class Fold:
    """Trains on origins from `first`, and forecasts the bars from `start` up to `stop`."""

    first: int
    start: int
    stop: int
    min_cases: int

    def training(self, outcomes: Outcomes) -> Bools:
        """Which origins from `first` up to `start` had resolved before `start`."""
        return outcomes.resolved[self.first : self.start] < self.start


def schedule(settings: WalkForward, market: Market, start: int) -> list[Fold]:
    step = settings.refit_every or max(round(periods_per_year(market.clock.dates)), 1)
    window = len(market) if settings.window == "expanding" else settings.window
    return [
        Fold(max(bar - window, 0), bar, min(bar + step, len(market)), settings.min_cases)
        for bar in range(start, len(market), step)
    ]


def compute_features(code: Code, market: Market) -> dict[str, Floats]:
    """A dict of bars-by-assets frames; or one frame with a column, or a top column level, per feature."""
    answer = code.call(market)
    if isinstance(answer, pd.Series):
        answer = answer.to_frame()
    if isinstance(answer, pd.DataFrame):
        if answer.columns.nlevels == 1 and set(answer.columns) == set(market.assets):
            answer = {"feature": answer}
        else:
            if answer.columns.nlevels == 2 and set(answer.columns.unique(0)) == set(market.assets):
                answer = answer.swaplevel(axis=1)
            answer = {name: answer[name] for name in answer.columns.unique(0)}
    if not isinstance(answer, Mapping) or not answer:
        raise InputError(f"{code.label} must return a dict of DataFrames, each shaped like market.close.")
    features = {}
    for name, values in answer.items():
        if isinstance(values, pd.Series) and values.index.nlevels == 1:  # one figure for the whole market
            values = pd.DataFrame(dict.fromkeys(market.assets, values))
        features[str(name)] = on_grid(values, market, f"{code.label}, feature '{name}',")
    return features


def new_estimator(code: Code) -> Any:
    """An unfitted copy, with the study's seed in every `random_state` that the user left unset."""
    made = isinstance(code.target, type) or not hasattr(code.target, "fit")
    estimator = code.call() if made else copy.deepcopy(code.target)
    if hasattr(estimator, "get_params"):
        with code.running():
            unset = [key for key, value in estimator.get_params().items() if value is None]
            estimator.set_params(**{key: code.seed for key in unset if key.split("__")[-1] == "random_state"})
    return estimator


@dataclass(frozen=True, eq=False)
class Learner:
    """All that a worker needs to fit one model. `features` is bars by assets by features."""

    code: Code
    outcomes: Outcomes
    probing: bool
    market: Market | None = None
    features: Floats | None = None
    names: tuple[str, ...] = ()


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> Any:
    """Finding them is slow, and a new one can only come with a new module."""
    return ThreadpoolController()


def fit_and_forecast(
    learners: Mapping[str, Learner], task: tuple[str, Fold]
) -> tuple[Floats | None, list[str]]:
    """One fold's forecasts, or None with too little to learn from; and the user's files that were read."""
    learner, fold = learners[task[0]], task[1]
    estimator = new_estimator(learner.code)
    # One thread, so that sums are added in one order whatever `jobs` is.
    with _thread_pools(len(sys.modules)).limit(limits=1):
        p = (_from_market if learner.features is None else _from_features)(learner, estimator, fold)
    return p, learner.code.namespace.files() if learner.code.namespace else []


def _from_market(learner: Learner, model: Any, fold: Fold) -> Floats | None:
    code, market = learner.code, learner.market
    assert market is not None
    if fold.training(learner.outcomes).sum() < fold.min_cases:
        return None
    past, known = market.until(fold.start), learner.outcomes.known_at(fold.start - 1)
    known[: fold.first] = np.nan
    with code.running():
        model.fit(past, past.frame(known))

    def predict(seen: Market) -> dict[str, Floats]:
        with code.running():
            answer = copy.deepcopy(model).predict(seen)
        p = on_category_grid(answer, seen, learner.outcomes.categories, code.label).copy()
        p[: fold.start] = np.nan  # its values for the bars that it was trained on are not forecasts
        return {"p": p}

    seen = market.until(fold.stop)
    full = predict(seen)
    if learner.probing and fold.start < len(market) - 1 <= fold.stop:
        probe(predict, full, seen, fold.start, code.label)
    return full["p"][fold.start :]


def _from_features(learner: Learner, estimator: Any, fold: Fold) -> Floats | None:
    code, features, outcomes = learner.code, learner.features, learner.outcomes
    assert features is not None
    if hasattr(estimator, "get_params") and not hasattr(estimator, "predict_proba"):
        raise InputError(f"{code.label} has no predict_proba. Use a classifier that gives probabilities.")
    blanks_allowed = (
        hasattr(estimator, "__sklearn_tags__") and estimator.__sklearn_tags__().input_tags.allow_nan
    )

    def usable(rows: slice) -> Bools:
        given = ~np.isnan(features[rows])
        return np.asarray(given.any(axis=-1) if blanks_allowed else given.all(axis=-1))

    past, future = slice(fold.first, fold.start), slice(fold.start, fold.stop)
    train, ask = fold.training(outcomes) & usable(past), usable(future)
    y = outcomes.values[past][train].astype(np.int64)
    if len(y) < fold.min_cases or y.min() == y.max() or not ask.any():
        return None
    p = np.zeros((int(ask.sum()), len(outcomes.categories) or 2))
    with code.running():
        estimator.fit(pd.DataFrame(features[past][train], columns=list(learner.names), copy=False), y)
        x = pd.DataFrame(features[future][ask], columns=list(learner.names), copy=False)
        answer = np.asarray((getattr(estimator, "predict_proba", None) or estimator.predict)(x))
        # A category that the training data lacked has no column.
        p[:, getattr(estimator, "classes_", np.unique(y)) if answer.ndim == 2 else 1] = answer
    forecasts = np.full((*ask.shape, p.shape[1]), np.nan)
    forecasts[ask] = p
    return forecasts if outcomes.categories else forecasts[..., 1]

"""Every model's forecasts up to the end of a market."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from harness.core.digest import digest
from harness.core.errors import InputError
from harness.core.forecasts import Forecasts, Issued, Outcomes, given
from harness.core.market import Market
from harness.core.parallel import Workers
from harness.core.plugin import Code, on_category_grid
from harness.core.types import Floats
from harness.forecasting import walk_forward
from harness.forecasting.cache import Cache
from harness.forecasting.combine import combine, is_fitted
from harness.forecasting.probe import probe
from harness.forecasting.settings import ModelSettings, WalkForward
from harness.forecasting.walk_forward import Fold, Learner


def constant(market: Market, p: float) -> pd.DataFrame:
    """The same probability at every origin."""
    return market.frame(np.full(market.shape, p))


def logistic(C: float = 1.0) -> Any:
    """Logistic regression on features standardised over the training window."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return make_pipeline(StandardScaler(), LogisticRegression(C=C, max_iter=1000))


BUILT_IN = {"constant": constant, "logistic": logistic}


@dataclass(frozen=True, eq=False)
class Model:
    """A model of the study with its code loaded, or its file read."""

    settings: ModelSettings
    code: Code | None = None
    features: Code | None = None
    imported: Forecasts | None = None

    @property
    def kind(self) -> Literal["file", "combination", "learner", "function"]:
        if self.code is None:
            return "combination" if self.imported is None else "file"
        return "learner" if self.features or hasattr(self.code.target, "fit") else "function"

    @property
    def sources(self) -> dict[str, str]:
        return {
            name: hashed
            for code in (self.code, self.features)
            if code
            for name, hashed in code.sources.items()
        }


@dataclass(frozen=True, eq=False)
class Forecaster:
    """Makes the forecasts of the bars from `start` on. Those of earlier bars are kept from `earlier`."""

    market: Market
    outcomes: Outcomes
    start: int
    walk: WalkForward
    cutoff: int
    probing: bool
    workers: Workers
    cache: Cache | None = None
    earlier: Mapping[str, Forecasts] = field(default_factory=dict)

    def run(self, models: Mapping[str, Model]) -> dict[str, Forecasts]:
        """`models` lists each combination after its members."""
        folds = walk_forward.schedule(self.walk, self.market, self.start)
        learned = self._learn(
            {name: model for name, model in models.items() if model.kind == "learner"}, folds
        )
        made: dict[str, Forecasts] = {}
        for done, (name, model) in enumerate(models.items(), 1):
            if model.imported is not None:
                made[name] = _until(model.imported, len(self.market))
                continue
            members = [made[member] for member in model.settings.members]
            if model.kind == "combination":
                p = combine(model.settings, [member.p for member in members], self.outcomes, folds)
            else:
                p = learned.pop(name) if name in learned else self._call(model)
            fitted = model.kind == "learner" or is_fitted(model.settings)
            made[name] = self._finish(name, p, folds if fitted else [], members)
            self.workers.tell("Forecasting", done, len(models))
        return made

    def _probed(self, compute: Any, label: str) -> dict[str, Floats]:
        full: dict[str, Floats] = compute(self.market)
        if self.probing:
            probe(compute, full, self.market, self.start, label)
        return full

    def _call(self, model: Model) -> Floats:
        code = model.code
        assert code

        def compute(seen: Market) -> dict[str, Floats]:
            if isinstance(code.target, type) or not callable(code.target):
                instance = code.call() if isinstance(code.target, type) else code.target
                with code.running():
                    answer = getattr(instance, "predict", instance)(seen)
            else:
                answer = code.call(seen)
            return {"p": on_category_grid(answer, seen, self.outcomes.categories, code.label)}

        return self._probed(compute, code.label)["p"].copy()

    def _learn(self, models: Mapping[str, Model], folds: list[Fold]) -> dict[str, Floats]:
        """Fit what the cache lacks, all models' folds in one map."""
        if not models:
            return {}
        tables: dict[Any, tuple[tuple[str, ...], Floats, str]] = {}
        common = digest(
            _own_source(), self.outcomes.values, self.outcomes.resolved, repr(folds), self.probing
        )
        shape = self.market.shape + ((len(self.outcomes.categories),) if self.outcomes.categories else ())
        learned, learners, keys = {}, {}, {}
        for name, model in models.items():
            assert model.code
            if features := model.features:
                same = features.fingerprint or (
                    id(features.target),
                    id(features) if features.arguments else 0,
                )
                if same not in tables:
                    tables[same] = self._features(features)
                names, table, data = tables[same]
                learner = Learner(model.code, self.outcomes, self.probing, None, table, names)
            else:
                learner = Learner(model.code, self.outcomes, self.probing, self.market)
                data = market_digest(self.market)
            if self.cache and model.code.fingerprint:
                keys[name] = digest(common, data, model.code.fingerprint, model.code.seed)
            cached = self.cache.get(keys[name]) if self.cache and name in keys else None
            learned[name] = np.full(shape, np.nan)
            if cached is None:
                learners[name] = learner
            else:
                learned[name][self.start :] = cached
        # The last folds are the largest; starting with them shows soonest whether processes will pay.
        tasks = [(name, fold) for fold in reversed(folds) for name in learners]
        read: dict[str, set[str]] = {name: set() for name in learners}
        fits = (
            self.workers.map("Fitting models", walk_forward.fit_and_forecast, learners, tasks)
            if tasks
            else ()
        )
        for (name, fold), (p, files) in zip(tasks, fits, strict=True):
            learned[name][fold.start : fold.stop] = np.nan if p is None else p
            read[name].update(files)
        for name in learners.keys() & keys.keys():
            assert self.cache
            self.cache.put(keys[name], learned[name][self.start :], read[name])
        return learned

    def _features(self, code: Code) -> tuple[tuple[str, ...], Floats, str]:
        columns = self._probed(partial(walk_forward.compute_features, code), code.label)
        table = np.stack(list(columns.values()), axis=-1)
        table[~self.market.priced] = np.nan
        table[np.isinf(table)] = np.nan
        return tuple(columns), table, digest(list(columns), table)

    def _finish(self, name: str, p: Floats, folds: list[Fold], members: list[Forecasts]) -> Forecasts:
        """Check the probabilities, and join them to the earlier period's."""
        market, clock = self.market, self.market.clock
        p[~market.priced] = np.nan
        if p.ndim == 3:
            p[np.isnan(p).any(axis=-1)] = np.nan
        wrong = (
            (p < 0) | (p > 1) if p.ndim == 2 else (p < 0).any(axis=-1) | (np.abs(p.sum(axis=-1) - 1) > 1e-6)
        )
        for row, asset in np.argwhere(wrong)[:1]:
            raise InputError(
                f"Model '{name}' gave {p[row, asset]} for {market.assets[asset]} on {clock.label(row)}. "
                f"Probabilities lie between 0 and 1{', and sum to 1' * (p.ndim == 3)}."
            )
        provenance = None
        if folds:
            through = np.repeat(
                [max(fold.start - 1, 0) for fold in folds], [fold.stop - fold.start for fold in folds]
            )
            origin = np.arange(self.start, len(market))
            provenance = pd.DataFrame({"origin": origin, "trained_through": clock.stamps[through]})
        if name in self.earlier:
            p[: self.start] = self.earlier[name].p
            if folds:
                provenance = pd.concat([self.earlier[name].provenance, provenance], ignore_index=True)
        issued = None
        if self.cutoff and any(member.issued for member in members):
            # A member may have come as late as the cutoff, so the combination cannot trade before it.
            origin, asset = np.nonzero(given(p))
            stated = np.ones(len(origin), dtype=np.bool_)
            issued = Issued(origin, asset, clock.closes[origin] + self.cutoff, stated, p[origin, asset])
        return Forecasts(p, provenance, issued)


def market_digest(market: Market) -> str:
    fields = sorted(market.fields)
    return digest(market.assets, fields, market.clock.closes, *(market.fields[name] for name in fields))


@cache
def _own_source() -> str:
    """Forecasts cached by another release, or beside another scikit-learn, are not this one's."""
    from importlib.metadata import version

    code = [file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py"))]
    return digest(*code, [version(name) for name in ("numpy", "pandas", "scipy", "scikit-learn")])


def _until(forecasts: Forecasts, stop: int) -> Forecasts:
    """A copy of imported forecasts without the origins from `stop` on."""
    issued, provenance = forecasts.issued, forecasts.provenance
    if issued is not None:
        issued = Issued(*(values[issued.origin < stop] for values in vars(issued).values()))
    if provenance is not None:
        provenance = provenance[provenance["origin"] < stop]
    return replace(forecasts, p=forecasts.p[:stop].copy(), issued=issued, provenance=provenance)

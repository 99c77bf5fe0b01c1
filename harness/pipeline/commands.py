"""`score`, `backtest` and `validate`. Each yields its run while it is on record in the ledger."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from harness.config.schema import plain
from harness.core.parallel import Workers
from harness.core.types import Finding, Json
from harness.decisions import replay
from harness.forecasting import events
from harness.forecasting.cache import Cache
from harness.pipeline import identity, scoring, tables, trading
from harness.pipeline.prepare import Inputs
from harness.pipeline.run import FORMAT, Run, as_json
from harness.pipeline.stage import Stage, forecast
from harness.pipeline.trading import Search
from harness.validation import verdicts
from harness.validation.fingerprint import Stretch
from harness.validation.ledger import Ledger, Opening, Standing
from harness.validation.verdicts import SIZE


@dataclass(frozen=True)
class Job:
    """One command on one study. A reproduction has no ledger, and keeps the first run's standing."""

    inputs: Inputs
    base: Path
    name: str
    ledger: Ledger | Standing
    workers: Workers
    cache: Cache | None

    def develop(self) -> Stage:
        return forecast(self.inputs, self.inputs.rows("development"), self.workers, self.cache)

    def recorded(
        self, command: str, stage: Stage, found: Search | None = None, opening: Opening | None = None
    ) -> AbstractContextManager[Standing]:
        if isinstance(self.ledger, Standing):
            return nullcontext(self.ledger)
        outside = self.inputs.settings.validation.outside_trials
        return self.ledger.record(
            command, self.name, stage.stretch, identity.trials(stage, found), outside, opening
        )

    def run(self, command: str, stage: Stage, results: Json, findings: list[Finding], **parts: Any) -> Run:
        """Add what every command reports. `stage` is the last that it evaluated."""
        inputs, market, settings = self.inputs, stage.market, self.inputs.settings
        probed = settings.validation.probe
        models = {
            name: {
                "kind": model.kind,
                "probed": probed and model.code is not None,
                "members": model.settings.members,
            }
            for name, model in inputs.models.items()
        }
        trusted = [name for name, model in models.items() if not model["probed"] and not model["members"]]
        if trusted:
            why = "imported forecasts cannot be probed" if probed else "the look-ahead probe is off"
            findings.append(
                Finding(
                    "on_trust",
                    f"Taken on trust, since {why}: {', '.join(trusted)}.",
                    "note" if probed else "warning",
                )
            )
        head = {
            "format": FORMAT,
            "command": command,
            "title": settings.title or Path(self.name).stem,
            "market": {"assets": market.assets, "instrument": market.instrument, "currency": market.currency}
            | {"simulated": market.simulated, "intraday": market.clock.intraday},
            "event": events.describe(settings.event, market),
            "period": {"name": "holdout" if command == "validate" else "development"} | stage.span,
            "models": models,
        }
        notes = [asdict(finding) for finding in dict.fromkeys([*findings, *inputs.findings])]
        hashed = parts.pop("hashed", None)

        @cache
        def record() -> Json:
            hashes = hashed or identity.hashes(inputs, len(market))
            return {
                "file": Path(self.name).name,
                "settings": plain(settings),
                "hashes": hashes,
                "versions": identity.versions(),
            }

        results = as_json(head | results | {"findings": notes})
        return Run(results, record=record, study=plain(settings, defaults=False), base=self.base, **parts)


def _plan(found: Search, standing: Standing) -> Json:
    terms = found.stage.inputs.trading
    assert terms
    rule = {"use": terms.name, "with": plain(terms.arguments[found.candidate])}
    return {"model": found.model, "rule": rule, "trials": standing.trials}


@contextmanager
def score(job: Job) -> Iterator[Run]:
    stage, settings = job.develop(), job.inputs.settings
    sample = scoring.sample_of(stage)
    scores = scoring.scores(stage, sample, SIZE)
    made: tables.Tables = {
        "forecasts": partial(tables.forecasts, stage, stage.start),
        "losses": partial(tables.losses, sample.cases, settings.scoring),
    }
    with job.recorded("score", stage) as standing:
        findings = scoring.findings(scores, settings.event, "development")
        yield job.run("score", stage, {"forecasts": scores, "trials": standing.trials}, findings, tables=made)


@contextmanager
def backtest(job: Job) -> Iterator[Run]:
    stage = job.develop()
    found = trading.search(stage, job.workers)
    decisions, benchmarks = trading.decisions(stage, found.account, found.model, SIZE, job.workers)
    made = tables.of_account(found.account, benchmarks) | {
        "forecasts": partial(tables.forecasts, stage, stage.start),
        "candidates": partial(tables.candidates, found),
    }
    with job.recorded("backtest", stage, found) as standing:
        selection = trading.selection(found, standing, overfitting=False)
        results = {"plan": _plan(found, standing), "decisions": decisions, "selection": selection}
        findings = trading.findings(decisions, "development")
        yield job.run(
            "backtest",
            stage,
            results,
            findings,
            tables=made,
            portfolio=partial(replay.portfolio, found.account),
        )


def opening_of(inputs: Inputs, reason: str | None) -> tuple[Opening, Json]:
    """The request for a study's held-out dates, and the hashes behind its plan."""
    rows = inputs.rows("holdout")
    hashed = identity.hashes(inputs, rows.stop)
    return Opening(Stretch.of(inputs.market, rows), identity.plan(inputs, hashed), reason), hashed


@contextmanager
def validate(job: Job, opening: Opening, hashed: Json) -> Iterator[Run]:
    settings, workers = job.inputs.settings, job.workers
    early = job.develop()
    found = trading.search(early, workers)
    development = {"period": early.span, "forecasts": scoring.scores(early, scoring.sample_of(early), SIZE)}
    development["decisions"], early_benchmarks = trading.decisions(
        early, found.account, found.model, SIZE, None
    )

    # The plan is frozen here. Nothing below can change the choice.
    stage = forecast(job.inputs, job.inputs.rows("holdout"), workers, job.cache, after=early)
    sample = scoring.sample_of(stage)
    account = trading.account_of(stage, trading.period_of(stage), found.model, found.candidate)
    workers.tell("Replaying fills through vectorbt", 0, 1)
    audit = replay.audit(account)
    workers.tell("Replaying fills through vectorbt", 1, 1)

    opening = replace(opening, outcome=identity.outcome(stage, account))
    with job.recorded("validate", early, found, opening) as standing:
        alpha = SIZE / standing.look
        scores = scoring.scores(stage, sample, alpha)
        decisions, benchmarks = trading.decisions(stage, account, found.model, alpha, workers)
        details = {"skill": scoring.skill(stage, sample, found.model, alpha)} | trading.money_verdicts(
            account, decisions, alpha
        )
        results = {
            "verdicts": {name: details[name]["verdict"] for name in verdicts.NAMES},
            "verdict_details": details,
            "look": standing.look,
            "alpha": alpha,
            "reuse_reason": standing.reason,
            "plan": _plan(found, standing) | {"hash": opening.plan},
            "forecasts": scores,
            "decisions": decisions | audit,
            "selection": trading.selection(found, standing, overfitting=True),
            "development": development,
        }
        findings = scoring.findings(scores, settings.event, "held-out") + trading.findings(
            decisions, "held-out"
        )
        findings += scoring.findings(development["forecasts"], settings.event, "development")
        if standing.look > 1:
            stamp = f"This is look {standing.look} at these dates, tested at {100 * alpha:.3g}%."
            findings.insert(0, Finding("reused_holdout", f"{stamp} Reason given: {standing.reason}"))
        made = tables.of_account(account, benchmarks) | {
            "forecasts": partial(tables.forecasts, stage, early.start),
            "losses": partial(tables.losses, sample.cases, settings.scoring),
            "candidates": partial(tables.candidates, found),
            "development_daily": cache(partial(tables.daily, found.account, early_benchmarks)),
        }
        yield job.run(
            "validate",
            stage,
            results,
            findings,
            tables=made,
            portfolio=partial(replay.portfolio, account),
            hashed=hashed,
        )

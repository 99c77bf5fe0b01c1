"""Stage 1 on a period."""

import numpy as np

from harness.core.clock import periods_per_year
from harness.core.types import Finding, Json
from harness.forecasting.references import running_mean
from harness.forecasting.settings import EventSettings
from harness.pipeline.stage import Stage
from harness.scoring.evaluate import evaluate, skill_verdict
from harness.scoring.settings import Reference
from harness.validation import verdicts
from harness.validation.sample import Sample, common_sample


def sample_of(stage: Stage) -> Sample:
    settings = stage.inputs.settings
    terms = stage.reference, settings.scoring.conditions, settings.event.is_ordered
    return common_sample(stage.market, stage.start, stage.outcomes, stage.forecasts, *terms)


def describe_reference(reference: Reference) -> str:
    if reference.kind == "base_rate":
        return (
            f"the base rate of the last {reference.window} bars"
            if reference.window
            else "the expanding base rate"
        )
    if reference.p is not None:
        return f"a constant {', '.join(f'{p:g}' for p in reference.p)}"
    return "the training-window rate" if reference.model is None else f"the model {reference.model}"


def scores(stage: Stage, sample: Sample, alpha: float) -> Json:
    settings = stage.inputs.settings
    results = evaluate(sample.cases, settings.scoring, alpha=alpha)
    results["reference"]["name"] = describe_reference(settings.scoring.reference)
    return results | {"coverage": sample.coverage}


def skill(stage: Stage, sample: Sample, model: str, alpha: float) -> Json:
    settings, times = stage.inputs.settings.scoring, sample.cases.times
    assert times is not None
    own_mean = running_mean(stage.made[model].p)[stage.start :][sample.mask]
    test = skill_verdict(sample.cases, model, own_mean, settings, alpha=alpha)
    per_year = periods_per_year(stage.market.clock.dates[stage.start :][sample.mask.any(axis=1)])
    return verdicts.skill(test, model, describe_reference(settings.reference), per_year, alpha)


def _plausible(event: EventSettings) -> float:
    """Brier skill past which a leak is likelier than a discovery. These are judgements, not measurements."""
    if event.kind in ("file", "function"):
        return 0.6
    # The size of a move is far easier to forecast than its direction.
    return 0.35 if event.threshold or event.edges else 0.1


def findings(results: Json, event: EventSettings, period: str) -> list[Finding]:
    """What a reader should know before trusting the scores."""
    found, resolved = [], results["coverage"]["resolved"]
    for name, model in results["models"].items():
        brier = model["skills"]["brier"]["per_case"]
        if results["cases"] >= 100 and np.isfinite(brier) and brier > _plausible(event):
            message = f"{name} has a Brier skill of {brier:.2f} on {period} dates, which is implausibly high."
            found.append(Finding("implausible_skill", f"{message} Look for a leak in how it was made."))
        counts = results["coverage"]["models"][name]
        if counts["missing"] > 0.1 * resolved and event.kind != "file":
            message = f"{name} has no forecast for {counts['missing']:,} of {resolved:,} {period} cases."
            found.append(Finding("coverage", f"{message} Every model is scored without them."))
        for reason, words in (("late", "were issued after the cutoff"), ("no_matching_bar", "match no bar")):
            if counts[reason]:
                found.append(
                    Finding(
                        reason,
                        f"{counts[reason]:,} {period} forecasts of {name} {words}, and are not scored.",
                    )
                )
    return found

"""Whether differences in score are real. Every function takes mean losses by date."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from math import inf, nan

import numpy as np

from harness.core.types import Floats, Json
from harness.scoring.sample import Sample
from harness.stats.inference import JointTest, Verdict
from harness.stats.multiple import REPLICATIONS, confidence_set_p_values, holm
from harness.stats.variance import is_constant

LAGGED_DIFFERENCE = "lagged_difference"


def skill_score(loss: float, reference: float) -> float:
    """1 - loss / reference; undefined against a reference that is perfect or infinitely bad."""
    return 1 - loss / reference if 0 < reference < inf else nan


def skill_interval(sample: Sample, loss: Floats, reference: Floats) -> Json:
    """Skill with each date weighted equally, as in the tests, and an interval that agrees with them."""
    low, high = sample.ratio_interval(reference - loss, reference)
    value = skill_score(float(loss.mean()), float(reference.mean()))
    return {"value": value, "low": low, "high": min(high, 1.0)}


def against_reference(sample: Sample, losses: Mapping[str, Floats], reference: Floats) -> dict[str, Json]:
    """Each model's Diebold-Mariano test against the reference. A positive value favours the model."""
    tests = _diebold_mariano(sample, [(reference, loss) for loss in losses.values()])
    return dict(zip(losses, tests, strict=True))


def pairwise_tests(sample: Sample, losses: Mapping[str, Floats]) -> list[Json]:
    """Every pair's tests of loss(a) - loss(b). A positive value, and so `yes`, favours b."""
    names = list(combinations(losses, 2))
    tests = _diebold_mariano(sample, [(losses[a], losses[b]) for a, b in names])
    pairs = []
    for (a, b), test in zip(names, tests, strict=True):
        better = {"yes": b, "no": a}.get(test["verdict"])
        conditional = _conditional_tests(sample, losses[a] - losses[b])
        pairs.append({"a": a, "b": b, **test, "better": better, "conditional": conditional})
    # All pairs and conditions are one family: any rejection among them would be read as a finding.
    _adjust([test for pair in pairs for test in pair["conditional"].values()], sample)
    return pairs


def confidence_set(sample: Sample, losses: Mapping[str, Floats]) -> Json:
    """The models that cannot be told from the best. With too little data, none is ruled out."""
    p_values = dict.fromkeys(losses, nan)
    models = list(losses)
    if sample.enough and losses:
        found = confidence_set_p_values(list(losses.values()), horizon=sample.horizon)
        p_values = dict(zip(losses, found, strict=True))
        models = [name for name, p in p_values.items() if p >= sample.alpha] or models
    return {"models": models, "p_values": p_values, "level": 1 - sample.alpha, "replications": REPLICATIONS}


def _diebold_mariano(sample: Sample, pairs: Sequence[tuple[Floats, Floats]]) -> list[Json]:
    """One family of tests. The intervals are pointwise; the verdicts follow the Holm-adjusted p-values."""
    estimates = [sample.mean_test(a - b) for a, b in pairs]
    tests = [estimate.to_dict() | {"statistic": estimate.value / estimate.error} for estimate in estimates]
    _adjust(tests, sample, [estimate.verdict for estimate in estimates])
    return tests


def _adjust(tests: Sequence[Json], sample: Sample, sides: Sequence[Verdict] | None = None) -> None:
    """Add the adjusted p-value and the verdict. A test that has no side says `yes` when it rejects."""
    for k, (test, p) in enumerate(zip(tests, holm([test["p_value"] for test in tests]), strict=True)):
        verdict = (sides[k] if sides else "yes") if p < sample.alpha else "inconclusive"
        enough = sample.enough and test.get("dates", sample.dates) >= sample.dates_needed
        test |= {"p_holm": p, "verdict": verdict if enough else "insufficient_data"}


def _conditional_tests(sample: Sample, difference: Floats) -> dict[str, Json]:
    # The latest difference that is resolved at an origin is `horizon` dates old.
    lag = sample.horizon
    tests = {LAGGED_DIFFERENCE: _giacomini_white(sample, difference[lag:], difference[:-lag])}
    for name, condition in sample.cases.conditions.items():
        tests[name] = _giacomini_white(sample, difference, condition)
    return tests


def _giacomini_white(sample: Sample, difference: Floats, condition: Floats) -> Json:
    """Whether the expected difference is zero whatever the condition (Giacomini and White 2006).

    `slope` is the change in the difference for one standard deviation of the condition.
    """
    known = np.isfinite(condition)
    if not known.all():
        difference, condition = difference[known], condition[known]
    test, slope = JointTest(), nan
    if len(condition) and not is_constant(condition):
        weighted = difference * ((condition - condition.mean()) / condition.std())
        test, slope = sample.joint_test([difference, weighted]), float(weighted.mean())
    return test.to_dict() | {"slope": slope, "dates": len(condition)}

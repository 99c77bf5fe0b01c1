"""Alpha: the part of a rule's return that its controls do not explain."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import nan, sqrt

import numpy as np

from harness.core.types import Floats
from harness.stats.inference import Estimate, influence_test
from harness.stats.variance import ROUNDING

_EXPLAINED = 1e-8  # a residual this small a share of the series is rounding, magnified by the fit


@dataclass(frozen=True)
class AlphaTest:
    """The intercept per period, the slope on each control that was kept, and the residuals' deviation."""

    estimate: Estimate
    betas: dict[str, float]
    residual_deviation: float


def alpha_test(returns: Floats, controls: Mapping[str, Floats], *, alpha: float = 0.05) -> AlphaTest:
    """Regress excess returns on the controls' and test the intercept, allowing for dependence.

    A control that is constant, or a mix of those before it, is dropped. When the controls explain the
    returns exactly there is nothing to test, and the estimate has only its value.
    """
    days = len(returns)
    if not days or not all(np.isfinite(series).all() for series in (returns, *controls.values())):
        return AlphaTest(Estimate(nan), {}, nan)
    design = np.ones((days, 1))
    kept = []
    for name, control in controls.items():
        if not _is_explained(control, control - design @ np.linalg.lstsq(design, control)[0]):
            design = np.column_stack([design, control])
            kept.append(name)

    inverse = np.linalg.pinv(design)
    coefficients = inverse @ returns
    residuals = returns - design @ coefficients
    intercept = float(coefficients[0])
    betas = dict(zip(kept, coefficients[1:].tolist(), strict=True))
    if days <= len(coefficients):
        return AlphaTest(Estimate(nan), betas, nan)
    if _is_explained(returns, residuals):
        return AlphaTest(Estimate(intercept if abs(intercept) > ROUNDING else 0.0), betas, 0.0)
    estimate = influence_test(intercept, days * inverse[0] * residuals, alpha=alpha)
    return AlphaTest(estimate, betas, sqrt(float(residuals @ residuals) / (days - len(coefficients))))


def _is_explained(series: Floats, residuals: Floats) -> bool:
    return bool(residuals.std() <= ROUNDING + _EXPLAINED * series.std())

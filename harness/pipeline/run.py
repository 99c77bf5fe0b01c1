"""A finished run, as the report and the Python API receive it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import isfinite, isnan
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness.core.types import Json

FORMAT = 1


@dataclass(frozen=True, eq=False)
class Run:
    """`results` is the content of results.json. Tables are made when asked for.

    `study` is the study as given, whose paths start at `base`; `record` gives the hashes and versions.
    """

    results: Json
    tables: Mapping[str, Callable[[], pd.DataFrame]]
    record: Callable[[], Json] = dict
    study: Json | None = None
    base: Path = field(default_factory=Path)
    portfolio: Callable[[], Any] | None = None


def as_json(value: Any) -> Any:
    """Plain values only: undefined is null, and infinite is "inf"."""
    if isinstance(value, float):
        return float(value) if isfinite(value) else None if isnan(value) else str(float(value))
    if isinstance(value, str | int):
        return value
    if isinstance(value, dict):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    return as_json(value.tolist()) if isinstance(value, np.ndarray | np.generic) else value

"""Array aliases and the note that any step can leave for the report."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Dates = NDArray[np.datetime64]
Json = dict[str, Any]

SECOND = 1_000_000_000
HOUR = 3600 * SECOND
DAY = 24 * HOUR


@dataclass(frozen=True)
class Finding:
    """Something a reader of the result should know. What would make it wrong is an error instead."""

    kind: str
    message: str
    severity: Literal["note", "warning"] = "warning"

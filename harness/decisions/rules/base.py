"""What the built-in rules share."""

from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from harness.core.settings import AnyCase, Section
from harness.decisions.layout import LEVELS, UNLIMITED, Signal
from harness.decisions.period import View

Side = Annotated[Literal["long", "short", "both"], AnyCase]

NEVER_CROSSED = {
    f"{stay}{name}": np.inf if "above" in name else -np.inf for stay in ("", "stay_") for name in LEVELS
}
AS_GIVEN = NEVER_CROSSED | {
    "slope": 1.0,
    "dead_zone": 0.0,
    "floor": -UNLIMITED,
    "ceiling": UNLIMITED,
    "size": 1.0,
}
TIE = 1e-12  # 0.55 - 0.5 is not strictly above 0.05, whatever floating point says


def bounds(side: str, limit: float) -> dict[str, float]:
    return {"floor": 0.0 if side == "long" else -limit, "ceiling": 0.0 if side == "short" else limit}


class BuiltIn(Section):
    """What every built-in rule takes."""

    in_response: ClassVar[frozenset[str]]
    size: Annotated[float, Field(gt=0, le=1000)] = 1.0
    """Multiplies every weight."""

    def signal_key(self) -> str:
        return repr([item for item in self.__dict__.items() if item[0] not in self.in_response])

    def signal(self, view: View) -> Signal:
        raise NotImplementedError

    def response(self, direction: int) -> dict[str, float]:
        raise NotImplementedError

    def can_short(self, direction: int) -> bool:
        response = self.response(direction)
        return bool(
            response["floor"] < 0 or np.isfinite([response["short_above"], response["short_below"]]).any()
        )

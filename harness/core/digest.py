"""Content hashes. They tell accidents apart, not forgeries, so a fast hash serves."""

import json
from itertools import compress
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray


def digest(*parts: Any) -> str:
    """One hash of arrays, bytes and anything that JSON can hold."""
    state = xxhash.xxh3_128()
    for part in parts:
        if isinstance(part, np.ndarray):
            state.update(f"{part.dtype}{part.shape}".encode())
            state.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        else:
            state.update(
                part if isinstance(part, bytes) else json.dumps(part, sort_keys=True, default=str).encode()
            )
        state.update(b"\0")
    return state.hexdigest()


def panel_digest(values: NDArray[Any]) -> str:
    """A hash of a bars-by-assets array that ignores the assets' order and the last digits of rounding."""
    by_asset = np.array(np.swapaxes(values, 0, 1), dtype=np.float32, order="C")
    by_asset += 0  # -0.0 is 0.0
    blank = np.isnan(by_asset)
    by_asset[blank] = np.nan  # NaN has many spellings
    used = ~blank.reshape(len(blank), -1).all(axis=1)  # an asset that lists later is not there yet
    return digest(
        sorted(xxhash.xxh3_128_hexdigest(column.data) for column in compress(by_asset, np.atleast_1d(used)))
    )

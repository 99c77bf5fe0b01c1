from typing import Any

from harness.pipeline.run import Run


def figures(run: Run) -> dict[str, Any]:
    return {}

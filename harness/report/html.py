from harness.core.types import Json
from harness.pipeline.run import Run


def render(run: Run) -> str:
    return ""


def summary(results: Json) -> str:
    return ""

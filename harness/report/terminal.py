from rich.console import Console

from harness.core.types import Json


def show_results(console: Console, results: Json) -> None:
    console.print(
        results.get("verdict_details") and [d["sentence"] for d in results["verdict_details"].values()],
        results.get("plan"),
        results["findings"],
    )


def show_check(console: Console, report: Json) -> None:
    console.print(report)


def show_ledger(console: Console, listing: Json, *, trials: bool) -> None:
    console.print(listing)

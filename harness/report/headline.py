"""What a reader sees first: the verdicts, the plan, and whatever undermines them."""

from dataclasses import dataclass
from math import isfinite

from harness.core.types import Json
from harness.report import formats as f
from harness.report.table import Table, facts

QUESTIONS = {
    "skill": "Do the probabilities beat the reference?",
    "profit": "Does the rule beat cash after every cost?",
    "profit_from_forecast": "Is the profit due to the forecast?",
}
KINDS = {"validate": "Validation report", "backtest": "Backtest report", "score": "Forecast scores"}


@dataclass(frozen=True)
class Verdict:
    """`marks` places zero, the interval's ends and the figure along a line, in percent of its length."""

    name: str
    question: str
    answer: str
    sentence: str
    figure: str
    unit: str
    interval: str
    marks: tuple[float, ...]


def _marks(detail: Json) -> tuple[float, ...]:
    points = [0.0, *(f.number(detail[end]) for end in ("low", "high", "value"))]
    least, width = min(points), max(points) - min(points)
    if not all(map(isfinite, points)) or width < 1e-12:
        return ()
    return tuple(round(4 + 92 * (point - least) / width, 1) for point in points)


def verdicts(results: Json) -> list[Verdict]:
    if "verdict_details" not in results:
        return []
    units = {
        "skill": f"{f.SCORES[results['forecasts']['primary']]} skill",
        "profit": "a year over cash",
        "profit_from_forecast": "alpha a year",
    }
    found = []
    for name, detail in results["verdict_details"].items():
        form = f.skill if name == "skill" else f.change
        if name != "skill" and results["decisions"]["ruin"]:
            # The mean daily return of a ruined account can be large and positive.
            detail = detail | dict.fromkeys(("value", "low", "high"))
        ends = f.interval(detail, form)
        interval = "No interval" if ends == f.UNDEFINED else f"{f.level(results['alpha'])} interval {ends}"
        words = name, QUESTIONS[name], detail["verdict"], detail["sentence"]
        found.append(Verdict(*words, form(detail["value"]), units[name], interval, _marks(detail)))
    return found


def stamps(results: Json) -> list[tuple[str, bool]]:
    """The labels beside the title, each with whether it is a caution."""
    found = []
    if results.get("market", {}).get("simulated"):
        found.append(("Simulated market", True))
    if "look" in results:
        found.append((f"Look {results['look']} at the held-out dates", results["look"] > 1))
    elif "period" in results:
        found.append(("Development dates only: no verdict", False))
    return found


def findings(report: Json, severity: str) -> list[str]:
    return [finding["message"] for finding in report["findings"] if finding["severity"] == severity]


def rule(plan: Json) -> str:
    given = f.settings(plan["rule"]["with"])
    return f.sentence(plan["rule"]["use"], given and f"({given})")


def outline(results: Json) -> Table:
    """What was tested, on what, and when."""
    rows = {}
    if "market" in results:
        market, period = results["market"], results["period"]
        assets = market["assets"]
        held = f.listed(assets) if len(assets) <= 3 else f.counted(len(assets), "asset")
        rows["Market"] = f"{held}; {market['instrument']}, in {market['currency']}"
        rows["Event"] = results["event"]["sentence"]
        if "development" in results:
            rows["Chosen on"] = f.span(results["development"]["period"])
        dates = "Held out" if period["name"] == "holdout" else "Development"
        rows[dates] = f"{f.span(period)}, {f.counted(period['bars'], 'bar')}"
    if "plan" in results:
        rows |= {"Model": results["plan"]["model"], "Rule": rule(results["plan"])}
        tried = f.counted(results["selection"]["candidates"], "candidate")
        rows["Search"] = f"{tried}; {f.counted(results['plan']['trials'], 'trial')} on record"
    else:
        scores = results["forecasts"]
        rows["Sample"] = f"{f.counted(scores['cases'], 'case')}, {f.counted(len(scores['models']), 'model')}"
        rows["Reference"] = scores["reference"]["name"]
        rows["Best score"] = f"{scores['best']} ({f.SCORES[scores['primary']]})"
        if "trials" in results:
            rows["Search"] = f"{f.counted(results['trials'], 'trial')} on record"
    return facts("The plan" if "plan" in results else "What was scored", rows)

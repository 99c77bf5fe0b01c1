"""The tables of the search: what was tried, and how much choosing alone would explain."""

from harness.core.types import Json
from harness.report import formats as f
from harness.report.table import MOST_MODELS, Table, best_first, capped, figures
from harness.report.trading_tables import unless_ruined

MOST_CANDIDATES = 10


def deflation(results: Json) -> Table:
    selection, money = results["selection"], results.get("development", results)["decisions"]
    deflated = selection["deflated_sharpe"]
    years = f.number(deflated["minimum_track_record_years"])
    rows = {
        "Candidates in this search": f.count(selection["candidates"]),
        "Trials on record": f.count(selection["trials"]),
        "Of them, declared from outside": f.count(selection["outside_trials"]),
        "Development Sharpe ratio of the plan": unless_ruined(money, f.ratio(deflated["sharpe"])),
        "Best Sharpe ratio expected from luck": f.ratio(deflated["benchmark"]),
        "Deflated Sharpe ratio, a probability": unless_ruined(money, f.probability(deflated["probability"])),
        "The same, ignoring the search": unless_ruined(
            money, f.probability(deflated["undeflated_probability"])
        ),
        "Years of record needed to rule out luck": "never"
        if money["ruin"] or years == float("inf")
        else f.ratio(years),
    }
    note = "The deflated ratio is the confidence that the plan beats the best of as many lucky trials."
    if "overfitting_probability" in selection:
        rows["Probability of backtest overfitting"] = f.probability(selection["overfitting_probability"])
        note += (
            " Overfitting is how often the winner on half of the days is at or below the median on the rest;"
            " it is description only."
        )
    return figures("Selection bias", rows, note)


def development_against_holdout(results: Json) -> Table:
    name, primary = results["plan"]["model"], results["forecasts"]["primary"]

    def column(part: Json) -> dict[str, str]:
        skill, money = part["forecasts"]["models"][name]["skills"][primary], part["decisions"]
        excess = money["excess_return"]
        return {
            f"{f.SCORES[primary]} skill": f.skill(skill["value"]),
            "Interval of the skill": f.interval(skill, f.skill),
            "Mean return over cash, a year": unless_ruined(money, f.change(excess["value"])),
            "Sharpe ratio": unless_ruined(money, f.ratio(money["sharpe"])),
            "Interval of the Sharpe ratio": unless_ruined(
                money, f.interval(money["sharpe_interval"], f.ratio)
            ),
            "Largest drawdown": f.percent(money["max_drawdown"]),
            "Turnover, times equity a year": f.ratio(money["turnover"]),
            "Mean gross exposure": f.percent(money["exposure"]["gross"]),
            "Days": f.count(money["days"]),
        }

    early, late = column(results["development"]), column(results)
    levels = dict.fromkeys(f.level(part["forecasts"]["alpha"]) for part in (results["development"], results))
    note = f"Intervals are {' and '.join(levels)}. The development figures chose the plan, and so flatter it."
    rows = [[label, early[label], late[label]] for label in early]
    return Table("Development against held-out", ["", "Development", "Held out"], rows, note)


def _trials(results: Json, title: str, trials: list[Json], note: str) -> Table:
    amount, plan = f.money_for(results["decisions"]["capital"]), results["plan"]
    # Settings that every row shares are in the plan already.
    varied = {
        key for trial in trials for key, value in trial["with"].items() if value != plan["rule"]["with"][key]
    }
    rows = [
        [
            trial["model"],
            f.settings({key: value for key, value in trial["with"].items() if key in varied})
            or "as in the plan",
            "ruined" if trial["ruined"] else f.ratio(trial["sharpe"]),
            amount(trial["net_pnl"]),
        ]
        for trial in trials
    ]
    chosen = plan["model"], plan["rule"]["with"]
    marked = next((at for at, trial in enumerate(trials) if (trial["model"], trial["with"]) == chosen), None)
    head = ["Model", "Settings", "Sharpe", "Net P&L"]
    note = f.sentence(note, 0 < len(varied) < len(plan["rule"]["with"]) and "Other settings are the plan's.")
    return Table(title, head, rows if len(rows) > 1 else [], note, words=2, marked=marked)


def top(results: Json, most: int = MOST_CANDIDATES) -> Table:
    selection = results["selection"]
    trials = selection["top"][:most]
    note = f"The best {len(trials)} of {selection['candidates']:,}, by net Sharpe ratio on development dates."
    return _trials(results, "Best candidates", trials, note)


def tables(results: Json) -> dict[str, Table]:
    selection = results["selection"]
    made = {"deflation": deflation(results), "top": top(results)}
    if selection["candidates"] > len(selection["best_by_model"]):
        best, cut = capped(best_first(selection["best_by_model"], "sharpe"), MOST_MODELS)
        made["best_by_model"] = _trials(
            results, "Each model's best", list(best), f.sentence("On development dates.", cut)
        )
    if "development" in results:
        made["development"] = development_against_holdout(results)
    return made

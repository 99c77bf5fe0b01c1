"""The record: all that another researcher needs to redo the run."""

from harness.core.types import Json
from harness.report import formats as f
from harness.report.table import MOST_MODELS, Table, capped, facts, figures

EVENT = {
    "sentence": "Event",
    "asset": "Asset",
    "price": "Price",
    "start": "Start",
    "end": "End",
    "return": "Return",
    "ties": "Ties",
    "missing": "Missing data",
}
EXCLUSIONS = {
    "forecasts": "Forecasts",
    "missing": "Missing",
    "unresolved": "Unresolved",
    "late": "Late",
    "no_matching_bar": "No matching bar",
    "superseded": "Superseded",
    "outside_common_sample": "Outside common sample",
}


def _event(event: Json) -> Table:
    rows = {label: event.get(key, "") for key, label in EVENT.items()}
    return facts("Event", rows | {"Categories": f.listed(event["categories"])})


def _scoring(results: Json) -> Table:
    scores = results["forecasts"]
    rows = {
        "Primary score": f.SCORES[scores["primary"]],
        "Convention": scores["convention"],
        "Log loss": f"Natural logarithm. The clip is {scores['clip']:g}; times used: {scores['clipped']:,}.",
        "Reference": scores["reference"]["name"],
    }
    periods = (
        {"Development": results["development"], "Held out": results}
        if "development" in results
        else {"Sample": results}
    )
    for label, period in periods.items():
        part = period["forecasts"]
        rows[label] = (
            f"{f.counted(part['cases'], 'case')} on {f.counted(part['dates'], 'date')}, of "
            f"{part['coverage']['resolved']:,} resolved;"
            f" {part['coverage']['no_reference']:,} had no reference."
        )
    rows["Overlap"] = f"Tests take an outcome to span {f.counted(scores['overlap'], 'date')}."
    rows["Test size"] = f"{100 * scores['alpha']:.3g}%, two-sided"
    return facts("Scores and samples", rows)


def _exclusions(title: str, scores: Json) -> Table:
    models, cut = capped(list(scores["coverage"]["models"].items()), MOST_MODELS)
    rows = [[name, *(f.count(counts[key]) for key in EXCLUSIONS)] for name, counts in models]
    note = f.sentence("Every model is scored on the cases that all cover.", cut)
    return Table(title, ["Model", *EXCLUSIONS.values()], rows, note)


def _accounting(settings: Json) -> Table:
    terms, horizon = settings["decision"], settings["event"]["horizon"]
    price, delay = terms["fill"].removeprefix("next_"), terms["delay_bars"]
    rows = {
        "Timing": f.sentence(
            f"Orders fill at the {price} of the bar after the forecast's origin"
            + (f", delayed by {f.counted(delay, 'bar')}." if delay else "."),
            "A forecast with a time of issue never fills before it.",
        ),
        "Hold": f"The target is the mean of the last {horizon} bars' targets (tranches)."
        if terms["hold"] == "tranches"
        else f"A target holds until the next forecast, at most {f.counted(horizon, 'bar')} from its fill.",
        "Rebalance": f.sentence(
            "The book is reset to its targets",
            "on every bar."
            if terms["rebalance"] == "every_bar"
            else "when any target changes, and not otherwise.",
            terms["no_trade_band"]
            and f"A weight within {terms['no_trade_band']:g} of its target is left alone.",
        ),
        "Fill price": "Mid, plus or minus half the spread and the slippage. Costs come out of cash.",
        "Carry": "Longs pay positive funding at each settlement. Equity earns interest, actual/360."
        if settings["market"]["instrument"] == "perpetual"
        else "Borrow and interest accrue from close to close, actual/360. Short proceeds earn no interest.",
        "Start and end": "Each period starts flat, and is closed out at its last close, with costs.",
        "Delistings": "An asset whose prices end is closed at its declared value, else its last price.",
        "Ruin": "At zero equity or below, the account is closed out and stops.",
    }
    return facts("Accounting", rows)


def _costs(costs: Json) -> Table:
    stated = {name: {key: value for key, value in terms.items() if value} for name, terms in costs.items()}
    rows = {name.capitalize(): f.settings(terms) or "none" for name, terms in stated.items()}
    return facts("Costs as stated", rows, "A spread is the full spread: half is paid on each trade.")


def _audit(money: Json) -> Table:
    audit, amount = money["audit"], f.money_for(money["capital"])
    rows = {
        "Orders replayed": f.count(audit["orders"]),
        "P&L in vectorbt": amount(audit["vectorbt_pnl"]),
        "Less funding, borrow and interest paid": amount(audit["carry"]),
        "Net P&L in this report": amount(audit["net_pnl"]),
        "Difference": f"{f.number(audit['difference']):.1e}",
    }
    return figures(
        "Reconciliation with vectorbt", rows, "A difference beyond rounding would have stopped the run."
    )


def _models(models: Json) -> Table:
    def check(model: Json) -> str:
        if model["members"]:
            return f"as its members: {f.listed(model['members'])}"
        return "probed, and none found" if model["probed"] else "taken on trust"

    # Those on trust come first, so that a cap never hides one behind the probed.
    shown, cut = capped(sorted(models.items(), key=lambda item: item[1]["probed"]), MOST_MODELS)
    rows = [[name, model["kind"], check(model)] for name, model in shown]
    note = "The probe reruns a model on data cut at several origins. It cannot see into imported forecasts."
    return Table("Look-ahead", ["Model", "Kind", "Look-ahead"], rows, f.sentence(note, cut), words=3)


def _identity(results: Json, record: Json) -> Table:
    hashes = [
        (f"{kind.capitalize()}: {name}", str(hashed))
        for kind, named in record.get("hashes", {}).items()
        for name, hashed in named.items()
    ]
    rows = {"Study file": record.get("file", ""), "Plan": results.get("plan", {}).get("hash", "")}
    rows |= {"Reason for reuse": results.get("reuse_reason") or ""} | dict(hashes[:MOST_MODELS])
    rows["Versions"] = ", ".join(f"{name} {version}" for name, version in record.get("versions", {}).items())
    return facts(
        "Hashes and versions", rows, f.sentence(len(hashes) > MOST_MODELS and "manifest.json has the rest.")
    )


def _settings(settings: Json) -> Table:
    rows: dict[str, str] = {}
    for key, value in settings.items():
        if key == "models":
            rows |= {f"models.{name}": f.settings(terms) for name, terms in list(value.items())[:MOST_MODELS]}
        else:
            rows[key] = f.settings(value) if isinstance(value, dict) else f.setting(value)
    return facts("The study, with its defaults", rows, "Long lists are cut; manifest.json has them in full.")


def tables(results: Json, record: Json) -> dict[str, Table]:
    made = {"identity": _identity(results, record)}
    if "event" in results:
        made |= {"event": _event(results["event"]), "models": _models(results["models"])}
        made["settings"] = _settings(record["settings"])
    if "forecasts" in results:
        title = "Exclusions, held out" if "development" in results else "Exclusions"
        made |= {"scoring": _scoring(results), "exclusions": _exclusions(title, results["forecasts"])}
    if "decisions" in results:
        made |= {"accounting": _accounting(record["settings"]), "costs": _costs(record["settings"]["costs"])}
    if "development" in results:
        early = _exclusions("Exclusions, development", results["development"]["forecasts"])
        made |= {"development_exclusions": early, "audit": _audit(results["decisions"])}
    return made

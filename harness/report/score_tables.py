"""The tables of forecast quality. No money appears here."""

from math import isfinite

from harness.core.types import Json
from harness.report import formats as f
from harness.report.table import MOST_MODELS, MOST_YEARS, Table, capped, extremes

MOST_PAIRS, MOST_RANKS = 15, 6
ANSWERS = {"yes": "better", "no": "worse", "inconclusive": "unclear", "insufficient_data": "untested"}


def lead(results: Json) -> str:
    """The model that the report is about: the plan's, or else the one with the best score."""
    return str(results["plan"]["model"] if "plan" in results else results["forecasts"]["best"])


def shown_models(results: Json) -> tuple[list[str], str]:
    """Models from best to worst, the lead among them however it ranks, and a note if some are left out."""
    ranking = results["forecasts"]["ranking"]
    first, note = capped(ranking, MOST_MODELS)
    return list(dict.fromkeys([*first, lead(results)])), note


def events(model: Json) -> dict[str, Json]:
    """A model's calibration parts, by category. A yes-or-no event has one, with no name."""
    return dict(model.get("by_category") or {"": model})


def cautions(scores: Json) -> list[str]:
    """What qualifies the leaderboard."""
    found, have = [], scores["sufficient"]
    if not have["enough"]:
        more = f.number(have["more_dates"])
        found.append(
            f"Too little data for intervals and tests. They need {have['dates_needed']:,} dates and "
            f"{have['occurrences_needed']:,} of the rarest outcome; there are {have['dates']:,} and "
            f"{f.exact(round(have['occurrences'], 1))}. "
            + (f"That takes about {more:,.0f} more dates." if isfinite(more) else "One outcome never occurs.")
        )
    if not scores["balanced"]:
        found.append(
            "Dates differ in their number of cases. Scores weight cases equally; tests weight dates."
        )
    coverage = scores["coverage"]
    if scores["cases"] < coverage["resolved"]:
        covered = [
            f"{name} {coverage['resolved'] - counts['missing']:,}"
            for name, counts in coverage["models"].items()
        ]
        found.append(
            f"Scored on the {scores['cases']:,} of {coverage['resolved']:,} resolved cases that all cover "
            f"({f.listed(covered, MOST_RANKS)})."
        )
    if scores["rankings_differ"]:
        orders = "; ".join(
            f"{f.SCORES[key]}: {', '.join(names)}" for key, names in scores["rankings"].items()
        )
        detail = f" ({orders})" if len(scores["models"]) <= MOST_RANKS else ""
        primary = f.SCORES[scores["primary"]]
        found.append(f"The scores rank the models differently{detail}. {primary}, as declared, decides.")
    return found


def _set_p_value(scores: Json, name: str) -> str:
    found = scores["confidence_set"]
    p = found["p_values"][name]
    return f"<1/{found['replications']}" if p == 0 else f.probability(p)


def leaderboard(results: Json) -> Table:
    scores, (names, cut) = results["forecasts"], shown_models(results)
    primary, reference = scores["primary"], scores["reference"]
    others = [key for key in scores["rankings"] if key != primary]
    rows = []
    for name in names:
        model = scores["models"][name]
        skill, test = model["skills"][primary], model["test"]
        by_date = "" if scores["balanced"] else f"{f.skill(skill['value'])}; "
        tested = [by_date + f.interval(skill, f.skill), ANSWERS[test["verdict"]], f.p_value(test["p_holm"])]
        described = [_set_p_value(scores, name), f.probability(model["auc"]), f.percent(model["hit_rate"])]
        rest = [f.score(model[key]) for key in others]
        rows.append([name, f.score(model[primary]), f.skill(model["skill"]), *tested, *rest, *described])
    rest = [*(f.score(reference[key]) for key in others), "", "", f.percent(reference["hit_rate"])]
    rows.append(["(reference)", f.score(reference[primary]), *[""] * 4, *rest])
    interval = f"{'' if scores['balanced'] else 'By date; '}{f.level(scores['alpha'])} interval"
    head = ["Model", f.SCORES[primary], "Skill", interval, "Test", "Holm p"]
    head += [*(f.SCORES[key] for key in others), "MCS p", "AUC", "Hit rate"]
    note = f.sentence(
        f"Lower scores are better. Skill is 1 - score / reference score, against {reference['name']}.",
        "Intervals are for each model alone; the test against the reference is Holm-adjusted.",
        "The model confidence set (MCS), AUC and hit rate are description only.",
        "plan" in results
        and "The plan's model is marked: it was chosen on development dates, by net result.",
        cut,
    )
    return Table("Leaderboard", head, rows, note, marked=names.index(lead(results)))


def _verdict_tests(results: Json) -> Table:
    skill, scores = results["verdict_details"]["skill"], results["forecasts"]
    rivals = {"against_reference": "The reference", "against_running_mean": "Its own running mean"}
    rows = [
        [
            name,
            f.difference(test["value"]),
            f.interval(test, f.difference),
            f.p_value(test["p_value"]),
            ANSWERS[test["verdict"]],
        ]
        for key, name in rivals.items()
        for test in [skill[key]]
    ]
    head = ["Against", "Loss saved", f"{f.level(scores['alpha'])} interval", "p", "Test"]
    note = "A yes takes both: where the base rate has drifted, a mere constant beats the reference."
    return Table(f"The skill verdict on {lead(results)}", head, rows, note)


def _by_model(results: Json, title: str, head: list[str], rows: dict[str, list[str]], note: str) -> Table:
    return Table(
        title,
        ["Model", *head],
        [[name, *cells] for name, cells in rows.items()],
        f.sentence(note, shown_models(results)[1]),
        marked=list(rows).index(lead(results)),
    )


def _skills(results: Json, models: Json) -> Table:
    scores = results["forecasts"]
    interval = f"{f.level(scores['alpha'])} interval"
    head = [text for key in scores["rankings"] for text in (f"{f.SCORES[key]} skill", interval)]
    rows = {}
    for name, model in models.items():
        skills = [model["skills"][key] for key in scores["rankings"]]
        cells = [text for skill in skills for text in (f.skill(skill["value"]), f.interval(skill, f.skill))]
        rows[name] = [*cells, f.count(model["clipped"])]
    note = f"Clipped counts the forecasts that the log loss held {scores['clip']:g} away from certainty."
    return _by_model(results, "Skill on every score", [*head, "Clipped"], rows, note)


def decomposition(results: Json, models: Json) -> Table:
    corp = ("brier", "uncertainty", "miscalibration", "discrimination")
    binned = ("reliability", "resolution", "within_bin_variance", "within_bin_covariance")
    head = [key.capitalize().replace("_bin_", "-bin ") for key in (*corp, *binned)]
    rows = {
        name: [*(f.score(model[key]) for key in corp), *(f.score(model["murphy"][key]) for key in binned)]
        for name, model in models.items()
    }
    note = (
        "Without bins (CORP), Brier = uncertainty + miscalibration - discrimination. With bins (Murphy), "
        "Brier = uncertainty + reliability - resolution + within-bin variance - within-bin covariance."
    )
    return _by_model(results, "Terms of the Brier score", head, rows, note)


def _calibration(models: Json) -> Table:
    rows = []
    for name, model in models.items():
        for category, part in events(model).items():
            row = [f.sentence(name, category and f"({category})")]
            for test in (part["mincer_zarnowitz"], part["logistic"]):
                answer = {"no": "rejected", "inconclusive": "not rejected"}.get(test["verdict"], "untested")
                row += [
                    f.ratio(test["intercept"]),
                    f.ratio(test["slope"]),
                    f.p_value(test["p_value"]),
                    answer,
                ]
            rows.append(row)
    shown, cut = capped(rows, MOST_MODELS)
    terms = ["Slope", "p", "Calibration"]
    head = ["Model", "Linear intercept", *terms, "Logistic intercept", *terms]
    note = "Mincer-Zarnowitz and logistic regressions. A calibrated model has intercept 0 and slope 1."
    return Table(
        "Calibration tests",
        head,
        shown,
        f.sentence(note, "A test can reject calibration, but never prove it.", cut),
    )


def _reliability(name: str, scores: Json) -> Table:
    rows = [
        [
            f.sentence(
                category and f"{category}:", f.probability(row["from"]), "to", f.probability(row["to"])
            ),
            f.count(row["count"]),
            f.probability(row["forecast"]),
            f.probability(row["observed"]),
            f.interval(row, f.probability),
        ]
        for category, part in events(scores["models"][name]).items()
        for row in part["reliability"]
    ]
    head = ["Bin", "Cases", "Forecast", "Observed", f"{f.level(scores['alpha'])} band"]
    return Table(f"Reliability of {name}", head, *capped(rows, 2 * MOST_PAIRS))


def pairs(results: Json) -> Table:
    scores, name = results["forecasts"], lead(results)
    shown, cut = capped(
        sorted(scores["pairs"], key=lambda pair: name not in (pair["a"], pair["b"])), MOST_PAIRS
    )
    conditions = list(shown[0]["conditional"]) if shown else []
    rows = [
        [
            pair["a"],
            pair["b"],
            pair["better"] or ANSWERS[pair["verdict"]],
            f.p_value(pair["p_holm"]),
            f.difference(pair["value"]),
            f.interval(pair, f.difference),
            *(f.p_value(pair["conditional"][key]["p_holm"]) for key in conditions),
        ]
        for pair in shown
    ]
    head = ["A", "B", "Better", "Holm p", "Loss A - B", f"{f.level(scores['alpha'])} interval"]
    head += [f"GW p: {key.replace('_', ' ')}" for key in conditions]
    note = f.sentence(
        "Diebold-Mariano tests on mean losses by date; a positive difference favours B. Giacomini-White (GW)",
        "tests whether the two are equally good whatever a condition known at the origin.",
        "Every p-value is Holm-adjusted; the intervals are not.",
        cut,
    )
    return Table("Pairwise tests", head, rows, note, words=3)


def _breakdown(name: str, scores: Json, key: str) -> Table:
    model, primary = scores["models"][name], scores["primary"]

    def row(group: Json) -> list[str]:
        losses = f.score(group[primary]), f.score(group["reference"])
        return [str(group[key]), f.count(group["cases"]), *losses, f.skill(group["skill"])]

    groups = model[f"by_{key}"]
    rows = (
        extremes(groups, "skill", row, model["assets_omitted"]) if key == "asset" else list(map(row, groups))
    )
    head = [key.capitalize(), "Cases", f.SCORES[primary], "Reference", "Skill"]
    return Table(f"{name} by {key}", head, *capped(rows if len(rows) > 1 else [], MOST_YEARS))


def tables(results: Json) -> dict[str, Table]:
    scores, name = results["forecasts"], lead(results)
    models = {key: scores["models"][key] for key in shown_models(results)[0]}
    verdict = {"verdict_tests": _verdict_tests(results)} if "verdict_details" in results else {}
    return verdict | {
        "leaderboard": leaderboard(results),
        "skills": _skills(results, models),
        "decomposition": decomposition(results, models),
        "calibration": _calibration(models),
        "reliability": _reliability(name, scores),
        "pairs": pairs(results),
        "score_by_year": _breakdown(name, scores, "year"),
        "score_by_asset": _breakdown(name, scores, "asset"),
    }

"""The charts of forecast quality."""

from math import ceil

import numpy as np

from harness.core.types import Json
from harness.report import formats as f
from harness.report import plot
from harness.report.plot import GREY, INK, PALE, Chart, axis, column, label, layout, values
from harness.report.score_tables import MOST_PAIRS, events, lead, shown_models

PANELS_ACROSS, MOST_PANELS = 3, 6


def _colours(results: Json) -> dict[str, str]:
    """The lead and then the best models, as far as there are colours."""
    names = dict.fromkeys([lead(results), *results["forecasts"]["ranking"]])
    return dict(zip(names, plot.SERIES, strict=False))


def _skill(results: Json) -> Chart:
    scores, (names, cut), colours = results["forecasts"], shown_models(results), _colours(results)
    skills = [scores["models"][name]["skills"][scores["primary"]] for name in names]
    hover = [
        f"{label(name)}: {f.skill(skill['value'])} ({f.interval(skill, f.skill)})"
        for name, skill in zip(names, skills, strict=True)
    ]
    points = plot.dots(
        column(skills, "value"), list(range(len(names))), [colours.get(name, GREY) for name in names], hover
    )
    x = axis(f"{f.SCORES[scores['primary']]} skill", rangemode="tozero")
    return Chart(
        "Skill against the reference",
        f.sentence(
            f"With {f.level(scores['alpha'])} intervals where the data allow. Right of zero is better.", cut
        ),
        [points | {"error_x": plot.whiskers(skills, "value", GREY)}],
        layout(x, plot.named_axis(names, down=True), plot.height_for(len(names))),
    )


def _decomposition(results: Json) -> Chart:
    names, cut = shown_models(results)
    models = [results["forecasts"]["models"][name] for name in names]
    bars = [
        {"type": "bar", "orientation": "h", "name": term.capitalize(), "marker": {"color": colour}}
        | {"x": column(models, term), "y": list(range(len(names))), "hovertemplate": "%{x:.6f}"}
        for term, colour in (("discrimination", GREY), ("miscalibration", PALE))
    ]
    x, y = axis("Part of the Brier score", exponentformat="none"), plot.named_axis(names, down=True)
    return Chart(
        "Why each score is what it is",
        f.sentence("Discrimination lowers the Brier score, and miscalibration raises it (CORP).", cut),
        bars,
        layout(x, y, plot.height_for(len(names)), showlegend=True, bargap=0.35),
    )


def _curves(results: Json, points: dict[str, tuple[list[object], list[f.Figure]]]) -> list[Json]:
    """A line for each model: the coloured ones in front, and the rest in grey behind them."""
    colours = _colours(results)
    rest = [
        plot.line(name, x, values(y), PALE, 0.8) | {"showlegend": False}
        for name, (x, y) in points.items()
        if name not in colours
    ]
    front = [
        plot.line(name, points[name][0], values(points[name][1]), colour, 1.3 if at else 2.2)
        | {"legendrank": at}
        for at, (name, colour) in enumerate(colours.items())
    ]
    return rest + front[::-1]


def _in_grey(results: Json) -> str:
    names, cut = shown_models(results)
    return f.sentence(len(names) > len(plot.SERIES) and "The lower-ranked models are in grey.", cut)


def _cumulative(results: Json) -> Chart:
    scores = results["forecasts"]
    curves = {name: scores["models"][name]["cumulative"] for name in shown_models(results)[0]}
    lines = _curves(results, {name: (c["time"] or c["date"], c["difference"]) for name, c in curves.items()})
    x = axis() if curves[lead(results)]["time"] else axis("Row of the table")
    y = axis(f"Reference less model, {f.SCORES[scores['primary']]}", rangemode="tozero")
    note = "A rising line is a model beating the reference. Skill earned in one jump rests on one episode."
    return Chart(
        "Cumulative loss difference",
        f.sentence(note, _in_grey(results)),
        lines,
        layout(x, y, 320, showlegend=True),
    )


def _murphy(results: Json) -> Chart:
    scores = results["forecasts"]
    curves = {name: scores["models"][name]["murphy_diagram"]["score"] for name in shown_models(results)[0]}
    reference = scores["reference"]["murphy_diagram"]
    # Forecasts of markets span a few percent, and at any other threshold all of them act alike.
    apart = np.flatnonzero(np.ptp([reference["score"], *curves.values()], axis=0) > 1e-12)
    shown = slice(max(apart[0] - 2, 0), apart[-1] + 3) if len(apart) else slice(None)
    thresholds = reference["threshold"][shown]
    lines = _curves(results, {name: (thresholds, curve[shown]) for name, curve in curves.items()})
    lines.append(plot.line("(reference)", thresholds, values(reference["score"][shown]), INK, 1.2, "dot"))
    note = f.sentence(
        "The loss of someone who acts when the probability passes a threshold. Lower is better.",
        len(thresholds) < len(reference["threshold"]) and "At the thresholds not shown, all curves agree.",
        _in_grey(results),
    )
    frame = layout(axis("Threshold"), axis("Mean elementary score"), 320, showlegend=True)
    return Chart("Murphy diagram", note, lines, frame)


def _reach(bins: list[Json], *keys: str) -> list[float]:
    points = [point for key in keys for point in column(bins, key) if point is not None]
    margin = max(0.12 * (max(points) - min(points)), 0.002)
    return [min(points) - margin, max(points) + margin]


def _panel(part: Json, colour: str, at: int, across: int, down: int) -> tuple[list[Json], Json]:
    """One reliability diagram above its counts: the traces, and the axes of its place in the grid."""
    bins, curve = [row for row in part["reliability"] if row["count"]], part["corp_curve"]
    hover = [
        f"{row['count']:,} cases: forecast {f.probability(row['forecast'])}, observed "
        f"{f.probability(row['observed'])} ({f.interval(row, f.probability)})"
        for row in bins
    ]
    x, reach = column(bins, "forecast"), _reach(bins, "forecast")
    upper, lower = (str(2 * at + k) if 2 * at + k > 1 else "" for k in (1, 2))
    traces = [
        plot.line("Calibrated", [0, 1], [0, 1], GREY, 1, "dot") | {"hoverinfo": "skip"},
        plot.line("CORP", values(curve["forecast"]), values(curve["observed"]), PALE) | {"hoverinfo": "skip"},
        plot.dots(x, column(bins, "observed"), colour, hover)
        | {"error_y": plot.whiskers(bins, "observed", colour)},
    ]
    counts = {"type": "bar", "x": x, "y": column(bins, "count"), "width": (reach[1] - reach[0]) / 45}
    counts |= {"marker": {"color": PALE}, "hovertext": hover, "hoverinfo": "text", "yaxis": f"y{lower}"}
    row, place = divmod(at, across)
    left, foot, tall = place / across, 1 - (row + 1) / down, 1 / down
    beside, first = {"anchor": f"x{upper}"}, place == 0
    axes = {
        f"xaxis{upper}": axis("Forecast", range=reach, anchor=f"y{lower}", zeroline=False, nticks=6)
        | {"domain": [left + 0.045 / across, left + 0.9 / across]},
        f"yaxis{upper}": axis(
            "Observed" * first, range=_reach(bins, "forecast", "observed", "low", "high"), **beside
        )
        | {"domain": [foot + 0.32 * tall, foot + 0.92 * tall], "zeroline": False},
        f"yaxis{lower}": axis(
            "Cases" * first, tickvals=[max(row["count"] for row in bins)], tickformat=",", **beside
        )
        | {"domain": [foot + 0.16 * tall, foot + 0.27 * tall]},
    }
    return [{"xaxis": f"x{upper}", "yaxis": f"y{upper}"} | trace for trace in (*traces, counts)], axes


def _reliability(results: Json) -> Chart:
    models = results["forecasts"]["models"]
    panels = [
        (f.sentence(label(name), category and f"({label(category)})"), part, colour)
        for name, colour in _colours(results).items()
        for category, part in events(models[name]).items()
    ][:MOST_PANELS]
    across = 2 if len(panels) in (1, 2, 4) else PANELS_ACROSS
    down = ceil(len(panels) / across)
    data, frame = [], layout({}, {}, 330 * down, annotations=[])
    for at, (name, part, colour) in enumerate(panels):
        traces, axes = _panel(part, colour, at, across, down)
        data += traces
        place = {key: f"{traces[0][f'{key[0]}axis']} domain" for key in ("xref", "yref")}
        title = {"text": name, "x": 0, "y": 1, "xanchor": "left", "yanchor": "bottom", "font": {"color": INK}}
        frame |= axes
        frame["annotations"].append(title | place | {"showarrow": False})
    total = sum(len(events(model)) for model in models.values())
    note = f.sentence(
        f"Each bin's observed rate with its {f.level(results['forecasts']['alpha'])} band, which allows for",
        "overlap. A calibrated model lies on the dotted line. The grey steps are the bin-free CORP curve.",
        "Each panel's axes follow its own bins.",
        total > len(panels) and f"The first {len(panels)} of {total} diagrams.",
    )
    return Chart("Reliability diagrams", note, data, frame)


def _pairwise(results: Json) -> Chart:
    names, cut = shown_models(results)
    tests: dict[tuple[str, str], tuple[float, str]] = {}
    for pair in results["forecasts"]["pairs"]:
        statistic, p = f.number(pair["statistic"]), label(f.p_value(pair["p_holm"]))
        tests[pair["b"], pair["a"]], tests[pair["a"], pair["b"]] = (statistic, p), (-statistic, p)
    cells = [[tests.get((row, other), (None, f.UNDEFINED)) for other in names] for row in names]
    hover = [
        [
            f"{label(name)} against {label(other)}: Holm p {p}"
            for other, (_, p) in zip(names, row, strict=True)
        ]
        for name, row in zip(names, cells, strict=True)
    ]
    data = [plot.heatmap([[statistic for statistic, _ in row] for row in cells], hover, "Statistic")]
    note = "Diebold-Mariano statistics, before adjustment. Blue: the row's model had the lower loss."
    frame = layout(
        plot.named_axis(names), plot.named_axis(names, down=True), plot.height_for(len(names)) + 60
    )
    return Chart("Every pair", f.sentence(note, cut), data, frame)


def charts(results: Json) -> dict[str, Chart]:
    scores = results["forecasts"]
    made = {
        "skill": _skill(results),
        "decomposition": _decomposition(results),
        "reliability": _reliability(results),
        "cumulative_loss": _cumulative(results),
        "murphy": _murphy(results),
    }
    if len(scores["pairs"]) > MOST_PAIRS and scores["sufficient"]["enough"]:
        made["pairwise"] = _pairwise(results)
    return made

"""The charts of the search. All are of development dates."""

from math import isfinite

import numpy as np
import pandas as pd

from harness.core.types import Floats, Ints, Json
from harness.report import formats as f
from harness.report import plot
from harness.report.plot import BLUE, GREY, INK, Chart, axis, column, label, layout, values

MOST_CELLS_ACROSS = 60
MOST_NAMED = 12
SHARPE = "Net Sharpe ratio"


def _sharpe(candidates: pd.DataFrame) -> Floats:
    return candidates["sharpe"].mask(candidates["ruined"]).to_numpy(np.float64)


def _some(length: int, keep: list[int]) -> Ints:
    return np.union1d(np.linspace(0, length - 1, min(length, MOST_CELLS_ACROSS)).round(), keep).astype(
        np.int64
    )


def _grid(plan: Json, candidates: pd.DataFrame, searched: list[str]) -> Chart | None:
    """Two of the search's dimensions, cut through the plan: a best-of over the others would flatter."""
    chosen = {"model": plan["model"]} | {
        key: plan["rule"]["with"][key.removeprefix("with.")] for key in searched
    }
    # The table has a setting as text unless all its values are numbers.
    is_plan = {
        key: candidates[key] == (value if candidates[key].dtype.kind in "bif" else str(value))
        for key, value in chosen.items()
    }
    across, down = [*searched, "model"][:2]
    fixed = [key for key in chosen if key not in (across, down)]
    part = candidates[pd.DataFrame(is_plan)[fixed].all(axis=1)]
    if part.empty:  # the search is over Python objects, whose text does not identify the plan's
        return None
    (y, rows), (x, columns) = (
        pd.factorize(part[key], sort=part[key].dtype.kind in "if") for key in (down, across)
    )
    sharpe, words = np.full((len(rows), len(columns)), np.nan), np.full((len(rows), len(columns)), "", object)
    sharpe[y, x], words[y, x] = _sharpe(part), np.where(part["ruined"], "ruined", "")
    ours = np.flatnonzero((is_plan[across] & is_plan[down])[part.index])[:1].tolist()
    keep = [*ours, *(int(np.nan_to_num(sign * _sharpe(part), nan=-np.inf).argmax()) for sign in (1, -1))]
    shown_y, shown_x = _some(len(rows), y[keep].tolist()), _some(len(columns), x[keep].tolist())
    row_names, column_names = (
        [f"{name:.5g}" if isinstance(name, float) else str(name) for name in names.tolist()]
        for names in (rows[shown_y], columns[shown_x])
    )
    texts = [[words[row, at] or f.ratio(sharpe[row, at]) for at in shown_x] for row in shown_y]
    hover = [
        [f"{label(row)}, {label(name)}: {text}" for name, text in zip(column_names, line, strict=True)]
        for row, line in zip(row_names, texts, strict=True)
    ]
    cells = plot.heatmap(sharpe[np.ix_(shown_y, shown_x)].tolist(), hover, SHARPE)
    if len(shown_x) <= 10 and len(shown_y) <= 20:
        cells |= {"text": texts, "texttemplate": "%{text}", "textfont": {"size": 11.5, "color": INK}}
    outline = [
        {
            "type": "rect",
            "x0": at - 0.5,
            "x1": at + 0.5,
            "y0": row - 0.5,
            "y1": row + 0.5,
            "line": {"color": INK, "width": 2},
        }
        for at, row in zip(
            shown_x.searchsorted(x[ours]).tolist(), shown_y.searchsorted(y[ours]).tolist(), strict=True
        )
    ]
    note = f.sentence(
        "The plan is outlined. A lone peak is likelier luck than a plateau is.",
        np.isnan(sharpe).any() and "A blank cell never traded, or was ruined.",
        fixed and f"At the plan's {f.settings({key.removeprefix('with.'): chosen[key] for key in fixed})}.",
        len(shown_x) * len(shown_y) < sharpe.size and "Values are thinned, keeping the best and the worst.",
    )
    frame = layout(
        plot.named_axis(column_names, label(across.removeprefix("with.")), most=12),
        plot.named_axis(row_names, label(down.removeprefix("with.")) * (down != "model"), down=True, most=20),
        min(max(plot.height_for(len(row_names)), 290), 420),
        shapes=outline,
    )
    return Chart("The searched grid", note, [cells], frame)


def _candidates(selection: Json, candidates: pd.DataFrame) -> Chart:
    sharpe = _sharpe(candidates)
    ranked = -np.sort(-sharpe[np.isfinite(sharpe)])
    kept = plot.thinned(ranked)
    curve = plot.line("", (kept + 1).tolist(), values(ranked[kept].tolist()), BLUE)
    curve |= {"mode": "markers" if len(kept) <= 100 else "lines", "marker": {"color": BLUE, "size": 7}}
    luck = f.number(selection["deflated_sharpe"]["benchmark"])
    shapes = [plot.level_line(luck, "best expected from luck", curve["y"])] if isfinite(luck) else []
    note = f.sentence(
        f"Luck is measured over the {f.counted(selection['trials'], 'trial')} on record.",
        len(ranked) < len(sharpe)
        and f"Not drawn: {len(sharpe) - len(ranked):,} that never traded or were ruined.",
    )
    x = axis("Rank", zeroline=False, tickformat=",d", **({"dtick": 1} if len(ranked) <= 12 else {}))
    return Chart("Every candidate", note, [curve], layout(x, axis(SHARPE, rangemode="tozero"), shapes=shapes))


def _skill_against_profit(results: Json) -> Chart:
    scores, plan = results["development"]["forecasts"], results["plan"]["model"]
    every = results["selection"]["best_by_model"]
    best = [row for row in every if row["sharpe"] is not None and not row["ruined"]]
    skills = [scores["models"][row["model"]]["skills"][scores["primary"]] for row in best]
    hover = [
        f"{label(row['model'])}: skill {f.skill(skill['value'])}, Sharpe {f.ratio(row['sharpe'])}"
        for row, skill in zip(best, skills, strict=True)
    ]
    colours = [BLUE if row["model"] == plan else GREY for row in best]
    points = plot.dots(column(skills, "value"), column(best, "sharpe"), colours, hover)
    names = [label(row["model"]) * (len(best) <= MOST_NAMED or row["model"] == plan) for row in best]
    # Neighbours in height are named on opposite sides.
    ranks = np.argsort(np.argsort([-f.number(row["sharpe"]) for row in best]))
    sides = [f"{'bottom' if rank % 2 else 'top'} center" for rank in ranks]
    points |= {"mode": "markers+text", "text": names, "textposition": sides, "cliponaxis": False}
    points["textfont"] = {"size": 11, "color": INK}
    if len(best) <= MOST_NAMED:
        points["error_x"] = plot.whiskers(skills, "value", plot.PALE)
    note = f.sentence(
        "Both on development dates; the plan's model is blue. A model to the right of another but below it",
        "had the better score, and it did not pay.",
        len(best) < len(every) and f"Not drawn: {len(every) - len(best):,} that never traded or were ruined.",
    )
    x = axis(f"{f.SCORES[scores['primary']]} skill", rangemode="tozero")
    frame = layout(x, axis("Best net Sharpe ratio", rangemode="tozero"), 320)
    frame["margin"] |= {"t": 24, "r": 40}
    return Chart("Did a better score pay?", note, [points], frame)


def charts(results: Json, candidates: pd.DataFrame) -> dict[str, Chart]:
    made = {}
    sizes = {key: candidates[key].nunique() for key in candidates.columns if key.startswith("with.")}
    searched = sorted((key for key in sizes if sizes[key] > 1), key=lambda key: -sizes[key])
    if searched and (grid := _grid(results["plan"], candidates, searched)):
        made["grid"] = grid
    if np.isfinite(_sharpe(candidates)).any():
        if len(candidates) > 1:
            made["candidates"] = _candidates(results["selection"], candidates)
        if "development" in results and len(results["selection"]["best_by_model"]) > 1:
            made["skill_against_profit"] = _skill_against_profit(results)
    return made

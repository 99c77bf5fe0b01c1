"""Summaries for the terminal. Everything is printed as plain text, so a name is never read as markup."""

from collections.abc import Sequence
from dataclasses import replace

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from harness.core.types import Json
from harness.report import formats as f
from harness.report import headline, score_tables, selection_tables, trading_tables
from harness.report.table import Table, facts

GAP, NARROWEST, MOST_ASSETS = 2, 14, 40
STYLES = {"yes": "bold blue", "no": "bold red"}


def _printable(console: Console, text: str) -> str:
    return f.visible(text).encode(console.encoding, "backslashreplace").decode(console.encoding)


def _wrapped(console: Console, text: str, width: int) -> list[str]:
    if cell_len(text) <= width:
        return [text]
    return [line.plain.rstrip() for line in Text(text).wrap(console, width, overflow="fold")]


def _say(console: Console, text: str, style: str = "", lead: str = "") -> None:
    """A paragraph, hanging from `lead`."""
    lines = _wrapped(console, _printable(console, text), max(console.width - len(lead), NARROWEST))
    console.print(Text(lead + f"\n{' ' * len(lead)}".join(lines), style), soft_wrap=True)


def _widths(rows: Sequence[Sequence[str]], words: int, room: int) -> list[int]:
    """Text is wrapped and the last columns are dropped until the table fits. A figure is never cut."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    least = [min(width, NARROWEST + 6) if at < words else width for at, width in enumerate(widths)]
    while len(least) > words + 1 and sum(least) + GAP * (len(least) - 1) > room:
        least.pop()
    widths = widths[: len(least)]
    while sum(widths) + GAP * (len(widths) - 1) > room and (widest := max(widths[:words])) > NARROWEST:
        widths[widths.index(widest)] -= 1
    return widths


def _table(console: Console, table: Table) -> None:
    if not table.rows:
        return
    if table.title:
        console.print()
        _say(console, table.title, "bold")
    rows = [[_printable(console, cell) for cell in row] for row in (table.head, *table.rows) if row]
    widths, lines = _widths(rows, table.words, console.width - GAP), []
    for row in rows:
        cells = [_wrapped(console, cell, width) for cell, width in zip(row, widths, strict=False)]
        for depth in range(max(map(len, cells))):
            line = ""
            for at, (cell, width) in enumerate(zip(cells, widths, strict=True)):
                text = cell[depth] if depth < len(cell) else ""
                fill = " " * (width - cell_len(text))
                line += " " * GAP + (text + fill if at < table.words else fill + text)
            lines.append(line.rstrip())
    if table.head:
        console.print(Text(lines.pop(0), "dim"), soft_wrap=True)
    console.print(Text("\n".join(lines)), soft_wrap=True)


def _findings(console: Console, report: Json) -> None:
    if report["findings"]:
        console.print()
    for severity, style in (("note", ""), ("warning", "yellow")):
        for message in headline.findings(report, severity):
            _say(console, message, style, f"{severity.capitalize()}: ")


def _first_columns(table: Table, count: int) -> Table:
    return replace(table, head=table.head[:count], rows=[row[:count] for row in table.rows])


def _scores(console: Console, results: Json) -> None:
    scores = results["forecasts"]
    title = f"Forecast quality, against {scores['reference']['name']}"
    board = score_tables.leaderboard(results)
    if results["command"] == "score":
        # With no verdict to give, the other scores matter more than the test's p-value.
        others = list(range(6, 5 + len(scores["rankings"])))
        order = [0, 1, *others, 2, 3, 4] if scores["balanced"] else [0, 1, 2, 3, 4, *others]
        rows = [[row[at] for at in order] for row in board.rows]
        board = replace(board, head=[board.head[at] for at in order], rows=rows)
    _table(console, replace(board, title=title))
    for caution in score_tables.cautions(scores):
        _say(console, caution, lead="  ")
    if cut := score_tables.shown_models(results)[1]:
        _say(console, cut, lead="  ")
    if results["command"] == "score":
        shown = {name: scores["models"][name] for name in score_tables.shown_models(results)[0]}
        _table(console, _first_columns(score_tables.decomposition(results, shown), 5))
    if results["command"] == "score" and scores["sufficient"]["enough"]:
        pairs = score_tables.pairs(results)
        title = f"{pairs.title}, {len(pairs.rows)} of {len(scores['pairs']):,}"
        _table(console, _first_columns(replace(pairs, title=title), 4))


def _trading(console: Console, results: Json) -> None:
    money = results["decisions"]
    title = f"Trading result after every cost, in {money['currency']}"
    _table(console, replace(trading_tables.comparison(money), title=title))
    _table(console, trading_tables.gross_to_net(money))
    if results["command"] == "backtest":
        _table(console, selection_tables.top(results, 5))
        _table(console, selection_tables.deflation(results))


def show_results(console: Console, results: Json) -> None:
    """The verdicts come last, where they stay on the screen."""
    _say(console, f"{results['title']}: {headline.KINDS[results['command']].lower()}", "bold")
    for stamp, caution in headline.stamps(results):
        _say(console, stamp, "yellow" if caution else "")
    _table(console, headline.outline(results))
    if "forecasts" in results:
        _scores(console, results)
    if "decisions" in results:
        _trading(console, results)
    _findings(console, results)
    for verdict in headline.verdicts(results):
        console.print()
        _say(console, f"{verdict.name}: {verdict.answer}", STYLES.get(verdict.answer, "bold"))
        _say(console, verdict.sentence, lead="  ")


def _covers(read: Json) -> str:
    ends = (read[end] or f.UNDEFINED for end in ("first", "last"))
    return " to ".join(end.removesuffix("T00:00:00").replace("T", " ") for end in ends)


def _asset(asset: Json) -> str:
    return "; ".join(
        part
        for part in (
            f.sentence(f.counted(asset["bars"], "bar"), asset.get("bar_size") and f"of {asset['bar_size']}"),
            _covers(asset),
            f"from {f.exact(asset['first_close'])} to {f.exact(asset['last_close'])}",
            asset.get("gaps") and f"{f.counted(asset['gaps'], 'gap')}, the longest {asset['longest_gap']}",
            asset.get("blank") and f"{asset['blank']:,} blank",
        )
        if part
    )


def _rest(console: Console, items: Sequence[object], noun: str) -> None:
    if len(items) > MOST_ASSETS:
        _say(
            console,
            f"And {f.counted(len(items) - MOST_ASSETS, f'more {noun}')}: --json lists all.",
            lead="  ",
        )


def show_check(console: Console, report: Json) -> None:
    """How a price file, or each file of a study, was read."""
    _say(
        console,
        f"Read {f.counted(len(report['files']), 'file')} and {f.counted(len(report['assets']), 'asset')}.",
    )
    for file in report["files"][:MOST_ASSETS]:
        rows = {
            "Read as": f"{file['kind']}, {file['layout']} layout, {f.counted(file['rows'], 'row')}",
            "Quote": file.get("quote") or "",
            "Columns": f.listed([f"{theirs} -> {ours}" for theirs, ours in file["columns"].items()]),
        }
        _table(console, facts(file["file"], rows))
    _rest(console, report["files"], "file")
    assets = list(report["assets"].items())
    _table(console, facts("Assets", {name: _asset(asset) for name, asset in assets[:MOST_ASSETS]}))
    _rest(console, assets, "asset")
    periods = {
        name: f"{f.span(p)}, {f.counted(p['bars'], 'bar')}" for name, p in report.get("periods", {}).items()
    }
    forecasts = {
        name: f"{f.counted(read['forecasts'], 'forecast')}, {_covers(read)}"
        + "".join(
            f"; {count:,} left out ({why.replace('_', ' ')})"
            for why, count in read["left_out"].items()
            if count
        )
        for name, read in report.get("forecasts", {}).items()
    }
    rates = {
        key: f"{f.counted(read['rates'], 'rate')}, {_covers(read)}; mean {f.number(read['mean']):.4g}"
        for key, read in report.get("rates", {}).items()
    }
    outcomes = {"Resolved": f.count(report["outcomes"])} if "outcomes" in report else {}
    for title, rows in (
        ("Periods", periods),
        ("Forecasts", forecasts),
        ("Outcomes", outcomes),
        ("Rates", rates),
    ):
        _table(console, facts(title, rows))
    _findings(console, report)
    if not headline.findings(report, "warning"):
        console.print()
        _say(console, "Nothing looks wrong.")


def show_ledger(console: Console, listing: Json, *, trials: bool) -> None:
    _say(console, f"Ledger {listing['ledger']}", "bold")
    _say(
        console,
        f"{f.counted(len(listing['runs']), 'run')}, {f.counted(listing['trials'], 'distinct trial')}.",
    )
    for run in listing["runs"]:
        held, new = run["holdout"], run["new_trials"]
        rows = {
            "Study": run["study"],
            "Assets": f.listed((held or run["development"])["assets"], 8),
            "Development": f.span(run["development"]),
            "Held out": f"{f.span(held)}, look {run['look']}" if held else "",
            "Reason": run["reason"] or "",
            "Plan": run["plan"] or "",
            "New trials": f.sentence(
                f.count(len(new)),
                run["outside_trials"] and f"and {run['outside_trials']:,} declared from outside",
            ),
        }
        _table(console, facts(f"Run {run['id']}: {run['command']}, {run['at']}", rows))
        if trials:
            tried = [
                [trial["model"], trial["rule"] or "scored only", f.ratio(trial["sharpe"])] for trial in new
            ]
            _table(console, Table("", ["Model", "Rule", "Sharpe"], tried, words=2))

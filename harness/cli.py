"""Arguments, progress and exit status. Heavy imports wait until a command runs."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import harness
from harness.core.errors import HarnessError, InputError, nearest

if TYPE_CHECKING:
    from rich.console import Console

    from harness.core.parallel import Progress

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

StudyFile = Annotated[Path, Argument(metavar="STUDY", help="The study's YAML file.")]
Out = Annotated[Path | None, Option(metavar="DIR", help="The run folder. Default: a new one under runs/.")]
AsJson = Annotated[bool, Option("--json", help="Print the results as JSON, and nothing else.")]
LedgerFile = Annotated[
    Path | None,
    Option(
        "--ledger",
        metavar="FILE",
        help="Default: .harness/ledger.sqlite at the git root, else beside the study.",
    ),
]
Jobs = Annotated[
    int | None, Option(metavar="N", help="Cores to use. Default: all. Results do not depend on it.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run fits and candidates on this Dask cluster.")
]
Tables = Annotated[str, Option(metavar="FORMAT", help="Export tables as parquet, csv or none.")]
UseCache = Annotated[
    bool, Option(help="Reuse walk-forward forecasts whose data, code and settings are unchanged.")
]
DateFormat = Annotated[
    str | None, Option(metavar="PATTERN", help="For a file whose dates read two ways, such as %d/%m/%Y.")
]
Decimal = Annotated[str | None, Option(metavar="MARK", help="For a file whose numbers read two ways: . or ,")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="The file's text encoding.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")]


def _for_table(metavar: str, words: str) -> Any:
    return Option(metavar=metavar, help=f"Table: {words}")


def _console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    console.width = min(console.width, 80) if console.is_terminal else 80
    return console


@contextmanager
def _working(quiet: bool) -> Iterator["Progress"]:
    """Progress bars on standard error, where a plug-in's own prints go too."""
    from rich import progress

    console, tasks = _console(stderr=True), {}
    columns = (
        progress.TextColumn("{task.description:<34}"),
        progress.BarColumn(24),
        progress.MofNCompleteColumn(),
    )
    bars = progress.Progress(
        *columns, console=console, transient=True, disable=quiet or not console.is_terminal
    )

    def advance(step: str, done: int, total: int) -> None:
        if step not in tasks:
            tasks[step] = bars.add_task(step)
        bars.update(tasks[step], completed=done, total=total)

    with redirect_stdout(sys.stderr), bars:
        yield advance


def _print_json(content: Any) -> None:
    print(json.dumps(content, indent=1))


def _show(result: "harness.Result", as_json: bool) -> None:
    from harness.report.terminal import show_results

    if as_json:
        return _print_json(result.to_dict())
    show_results(_console(), result.to_dict())
    print(f"\nReport: {result.folder and result.folder / 'report.html'}")
    return None


def _run(command: str, study: Path, out: Path | None, as_json: bool, **options: Any) -> "harness.Result":
    from harness.report.folder import fresh_name

    method = getattr(harness.Study.from_yaml(study), command)
    with _working(as_json) as progress:
        result: harness.Result = method(
            out=out or fresh_name(study.stem, command), progress=progress, **options
        )
    _show(result, as_json)
    return result


def _split(names: str | None) -> list[str]:
    return [name.strip() for name in names.split(",")] if names else []


def _pairs(items: list[str] | None, option: str) -> dict[str, str]:
    for item in (item for item in items or [] if "=" not in item):
        raise InputError(f"{option} {item} has no '='. Write it as NAME=VALUE.")
    return dict(item.split("=", 1) for item in items or [])


def _given(**options: Any) -> dict[str, Any]:
    return {
        name: value
        for name, value in options.items()
        if value not in (None, False, [], {}) or type(value) in (int, float)
    }


def _is_study(file: Path) -> bool:
    return file.suffix.lower() in (".yaml", ".yml")


def _version(asked: bool) -> None:
    if asked:
        print(f"decision-harness {harness.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Do the forecasts have skill? Does the rule make money after costs? Is the money due to the forecast?

    \b
    Examples:
      harness init my-study
      harness validate my-study/configs/quickstart.yaml
      harness score forecasts.csv --outcome won

    \b
    Exit status: 0 done; 1 a required verdict is not yes, or a run does not
    reproduce; 2 bad input; 3 held-out dates already used; 4 failed audit.
    """


@app.command()
def score(
    file: Annotated[Path, Argument(metavar="STUDY_OR_TABLE")],
    outcome: Annotated[str | None, _for_table("COL", "the outcome column, or one-hot columns A,B,C.")] = None,
    models: Annotated[
        str | None, _for_table("A,B", "the probability columns. Default: all that look it.")
    ] = None,
    time: Annotated[str | None, _for_table("COL", "the date column.")] = None,
    asset: Annotated[str | None, _for_table("COL", "the asset column.")] = None,
    horizon: Annotated[
        int | None, _for_table("H", "how many of its dates an outcome spans. Default: 1.")
    ] = None,
    where: Annotated[
        list[str] | None, _for_table("COL=VALUE", "keep only these rows. May be repeated.")
    ] = None,
    model_column: Annotated[str | None, _for_table("COL", "names each row's model, in a long table.")] = None,
    categories: Annotated[
        str | None, _for_table("A,B,C", "the probability columns of the categories.")
    ] = None,
    positive: Annotated[str | None, _for_table("LABEL", "the outcome that is the event, if not 1.")] = None,
    percent: Annotated[bool, Option("--percent", help="Table: probabilities run from 0 to 100.")] = False,
    clip: Annotated[float | None, _for_table("E", "the log loss's clip. Default: 1e-6.")] = None,
    primary: Annotated[str | None, _for_table("SCORE", "brier (default), log_loss or rps.")] = None,
    reference: Annotated[
        str | None, _for_table("REF", "base_rate (default), a probability or a model.")
    ] = None,
    date_format: DateFormat = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    out: Out = None,
    as_json: AsJson = False,
    ledger: LedgerFile = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    tables: Tables = "parquet",
    cache: UseCache = True,
) -> None:
    """Score and compare the models on development dates, or in a table.

    \b
    Examples:
      harness score configs/compare_models.yaml
      harness score games.csv --outcome won --models elo,market --time date
    """
    reading = _given(date_format=date_format, decimal=decimal, encoding=encoding, sheet=sheet)
    layout = _given(outcome=_split(outcome), models=_split(models), time=time, asset=asset, horizon=horizon)
    layout |= _given(where=_pairs(where, "--where"), model_column=model_column, categories=_split(categories))
    layout |= _given(positive=positive, percent=percent, clip=clip, primary=primary, reference=reference)
    if _is_study(file):
        for name in layout | reading:
            raise InputError(
                f"--{name.replace('_', '-')} is for a table. A study has its settings in its file."
            )
        _run(
            "score",
            file,
            out,
            as_json,
            ledger=ledger,
            jobs=jobs,
            scheduler=scheduler,
            tables=tables,
            cache=cache,
        )
        return
    if not outcome:
        raise InputError(
            f"{file} is not a .yaml study, so it is read as a table. Name its outcome with --outcome COL."
        )
    from harness.report.folder import fresh_name

    result = harness.score_table({"file": str(file)} | reading, **layout)
    result.save(out or fresh_name(file.stem, "score"), tables=tables)
    _show(result, as_json)


@app.command()
def backtest(
    study: StudyFile,
    out: Out = None,
    as_json: AsJson = False,
    ledger: LedgerFile = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    tables: Tables = "parquet",
    cache: UseCache = True,
) -> None:
    """Run every model and rule on development dates; name the best.

    Example: harness backtest configs/quickstart.yaml --tables csv
    """
    _run(
        "backtest",
        study,
        out,
        as_json,
        ledger=ledger,
        jobs=jobs,
        scheduler=scheduler,
        tables=tables,
        cache=cache,
    )


@app.command()
def validate(
    study: StudyFile,
    reuse_holdout: Annotated[
        str | None, Option(metavar="REASON", help="Go on although the dates were shown. The report says so.")
    ] = None,
    require: Annotated[
        str | None,
        Option(
            metavar="VERDICTS", help="Exit with 1 unless these are yes: skill,profit,profit_from_forecast."
        ),
    ] = None,
    out: Out = None,
    as_json: AsJson = False,
    ledger: LedgerFile = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    tables: Tables = "parquet",
    cache: UseCache = True,
) -> None:
    """Freeze a plan, open the held-out dates, give three verdicts.

    Example: harness validate configs/quickstart.yaml --require skill,profit
    """
    from harness.validation.verdicts import NAMES

    for name in (name for name in _split(require) if name not in NAMES):
        raise InputError(f"--require: there is no verdict '{name}'. {nearest(name, NAMES)}")
    options = {"ledger": ledger, "jobs": jobs, "scheduler": scheduler, "tables": tables, "cache": cache}
    verdicts = _run("validate", study, out, as_json, reuse_holdout=reuse_holdout, **options).verdicts
    if unmet := [f"{name} is {verdicts[name]}" for name in _split(require) if verdicts[name] != "yes"]:
        print(f"Required, but {' and '.join(unmet)}.", file=sys.stderr)
        raise typer.Exit(1)


@app.command()
def check(
    file: Annotated[Path, Argument(metavar="STUDY_OR_PRICE_FILE")],
    column: Annotated[
        list[str] | None, Option(metavar="OURS=THEIRS", help="Name a column, as in close=Last.")
    ] = None,
    date_format: DateFormat = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    as_json: AsJson = False,
) -> None:
    """Say how each file is read and what looks wrong; run nothing.

    Example: harness check prices.csv
    """
    from harness.report.terminal import show_check

    reading = _given(
        columns=_pairs(column, "--column"),
        date_format=date_format,
        decimal=decimal,
        encoding=encoding,
        sheet=sheet,
    )
    if _is_study(file) and reading:
        raise InputError("Reading options are for a price file. A study has them in its sources.")
    with redirect_stdout(sys.stderr):
        report = (
            harness.Study.from_yaml(file).check()
            if _is_study(file)
            else harness.check_prices({"file": str(file)} | reading)
        )
    _print_json(report) if as_json else show_check(_console(), report)


@app.command("ledger")
def show_ledger(
    study: Annotated[
        Path | None, Argument(help="A study or folder whose ledger to show. Default: here.")
    ] = None,
    ledger: LedgerFile = None,
    trials: Annotated[bool, Option("--trials", help="List every trial too.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show what was tried and which dates were seen."""
    from harness.report import terminal
    from harness.validation.ledger import Ledger, default_path

    place = (study or Path()).resolve()
    listing = Ledger(ledger or default_path(place.parent if place.is_file() else place)).contents()
    _print_json(listing) if as_json else terminal.show_ledger(_console(), listing, trials=trials)


@app.command()
def reproduce(
    run: Annotated[Path, Argument(help="A run folder.")],
    jobs: Jobs = None,
    ledger: LedgerFile = None,
    as_json: AsJson = False,
) -> None:
    """Rerun a run folder; confirm its figures or name what changed.

    It shows no new figure, so the ledger is neither read nor written.
    """
    with _working(as_json) as progress:
        answer = harness.reproduce(run, jobs=jobs, progress=progress)
    heading = "Reproduced: every figure agrees." if answer["reproduced"] else "Not reproduced. Changed:"
    lines = [
        heading,
        *(f"  {item}" for item in answer["changed"]),
        *(f"Note: {note}." for note in answer["notes"]),
    ]
    _print_json(answer) if as_json else print("\n".join(lines))
    raise typer.Exit(0 if answer["reproduced"] else 1)


@app.command()
def init(folder: Annotated[Path, Argument(metavar="DIR")]) -> None:
    """Write a starter folder with example studies and strategies."""
    from harness.starter import write_starter

    print("Wrote these studies:", *write_starter(folder), sep="\n  ")
    print(f"Next: harness validate {folder / 'configs' / 'quickstart.yaml'}")


@app.command()
def schema() -> None:
    """Print the study file's JSON Schema, for an editor's completion.

    Example: harness schema > study.schema.json
    """
    from harness.config.schema import json_schema

    _print_json(json_schema())


def main() -> None:
    try:
        app(prog_name="harness")
    except HarnessError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except MemoryError:
        print("Error: out of memory. Use fewer bars, assets or candidates, or fewer --jobs.", file=sys.stderr)
        sys.exit(2)

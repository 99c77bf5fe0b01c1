"""The commands and their exit status. Heavy imports wait until a command runs."""

import atexit
import gc
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import harness
from harness.cli.options import (
    AsJson,
    DateFormat,
    Decimal,
    Encoding,
    Jobs,
    LedgerFile,
    Out,
    Scheduler,
    Sheet,
    StudyFile,
    Tables,
    UseCache,
    for_table,
    given,
    names,
    pairs,
)
from harness.cli.output import console, print_json, show_error, show_result, working
from harness.core.errors import HarnessError, InputError, UnmetError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _run(command: str, study: Path, out: Path | None, as_json: bool, **options: Any) -> None:
    from harness.report.folder import fresh_name

    method = getattr(harness.Study.from_yaml(study), command)
    try:
        with working(as_json) as progress:
            result = method(out=out or fresh_name(study.stem, command), progress=progress, **options)
    except UnmetError as unmet:
        show_result(unmet.result, as_json)
        raise
    show_result(result, as_json)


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
    outcome: Annotated[str | None, for_table("COL", "the outcome column, or one-hot columns A,B,C.")] = None,
    models: Annotated[
        str | None, for_table("A,B", "the probability columns. Default: all that look it.")
    ] = None,
    time: Annotated[str | None, for_table("COL", "the date column.")] = None,
    asset: Annotated[str | None, for_table("COL", "the asset column.")] = None,
    horizon: Annotated[
        int | None, for_table("H", "how many of its dates an outcome spans. Default: 1.")
    ] = None,
    where: Annotated[
        list[str] | None, for_table("COL=VALUE", "keep only these rows. May be repeated.")
    ] = None,
    model_column: Annotated[str | None, for_table("COL", "names each row's model, in a long table.")] = None,
    categories: Annotated[
        str | None, for_table("A,B,C", "the probability columns of the categories.")
    ] = None,
    positive: Annotated[str | None, for_table("LABEL", "the outcome that is the event, if not 1.")] = None,
    percent: Annotated[bool, Option("--percent", help="Table: probabilities run from 0 to 100.")] = False,
    clip: Annotated[float | None, for_table("E", "the log loss's clip. Default: 1e-6.")] = None,
    primary: Annotated[str | None, for_table("SCORE", "brier (default), log_loss or rps.")] = None,
    reference: Annotated[
        str | None, for_table("REF", "base_rate (default), a probability or a model.")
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
    """Compare the models on development dates, or in a table.

    \b
    Examples:
      harness score configs/compare_models.yaml
      harness score games.csv --outcome won --models elo,market --time date
    """
    reading = given(date_format=date_format, decimal=decimal, encoding=encoding, sheet=sheet)
    layout = given(outcome=names(outcome), models=names(models), time=time, asset=asset, horizon=horizon)
    layout |= given(where=pairs(where, "--where"), model_column=model_column, categories=names(categories))
    layout |= given(positive=positive, percent=percent, clip=clip, primary=primary, reference=reference)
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
    show_result(result, as_json)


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
    options = {"ledger": ledger, "jobs": jobs, "scheduler": scheduler, "tables": tables, "cache": cache}
    _run("validate", study, out, as_json, reuse_holdout=reuse_holdout, require=names(require), **options)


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

    reading = given(
        columns=pairs(column, "--column"),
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
    print_json(report) if as_json else show_check(console(), report)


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
    print_json(listing) if as_json else terminal.show_ledger(console(), listing, trials=trials)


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
    with working(as_json) as progress:
        answer = harness.reproduce(run, jobs=jobs, progress=progress)
    heading = "Reproduced: every figure agrees." if answer["reproduced"] else "Not reproduced. Changed:"
    lines = [
        heading,
        *(f"  {item}" for item in answer["changed"]),
        *(f"Note: {note}." for note in answer["notes"]),
    ]
    print_json(answer) if as_json else print("\n".join(lines))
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

    print_json(json_schema())


def main() -> None:
    # Imports make a million objects that never die. Sweeping them, now or at exit, slows a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="harness")
    except HarnessError as error:
        show_error(error)
        sys.exit(error.exit_status)
    except MemoryError:
        print("Error: out of memory. Use fewer bars, assets or candidates, or fewer --jobs.", file=sys.stderr)
        sys.exit(2)

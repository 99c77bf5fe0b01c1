"""A table of finished text, which the terminal and the HTML report each lay out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from harness.core.types import Json
from harness.report.formats import number

Row = TypeVar("Row")
MOST_MODELS = 60
MOST_ROWS = 20


@dataclass(frozen=True)
class Table:
    """Columns come in order of importance, since a narrow terminal drops the last.

    The first `words` columns are text and the rest figures. `marked` is the row to stress.
    """

    title: str
    head: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    words: int = 1
    marked: int | None = None


def facts(title: str, rows: dict[str, str], note: str = "") -> Table:
    """Labels and their text. An empty text leaves its row out."""
    return Table(title, (), [row for row in rows.items() if row[1]], note, words=2)


def figures(title: str, rows: dict[str, str], note: str = "") -> Table:
    """Labels and their figures."""
    return Table(title, (), list(rows.items()), note)


def capped(rows: Sequence[Row], most: int = MOST_ROWS) -> tuple[Sequence[Row], str]:
    """The first rows, and a note if any are left out."""
    note = f"The first {most} of {len(rows):,} rows; results.json has all."
    return rows[:most], note if len(rows) > most else ""


def extremes(rows: Sequence[Json], key: str, omitted: int = 0) -> tuple[list[Json], str]:
    """Rows from best to worst, less the middle of a long list. `omitted` are gone from it already."""
    ordered = sorted(rows, key=lambda row: (row[key] is None, -number(row[key] or 0)))
    if len(rows) <= MOST_ROWS:
        return ordered, ""
    half = MOST_ROWS // 2
    return ordered[:half] + ordered[-half:], f"The best {half} and worst {half} of {len(rows) + omitted:,}."

"""What was tried and which dates were shown. It stops accidents, not fraud: anyone can delete the file."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from harness.core.errors import HoldoutUsedError, InputError
from harness.core.types import Json
from harness.validation.fingerprint import Stretch

FORMAT = 1
APPLICATION = 0x4841524E  # "HARN"
TABLES = (
    """CREATE TABLE stretches (id INTEGER PRIMARY KEY, digest TEXT NOT NULL UNIQUE, first INTEGER NOT NULL,
       last INTEGER NOT NULL, assets TEXT NOT NULL, days BLOB NOT NULL, returns BLOB NOT NULL)""",
    """CREATE TABLE runs (id INTEGER PRIMARY KEY AUTOINCREMENT, at TEXT NOT NULL, command TEXT NOT NULL,
       study TEXT NOT NULL, development INTEGER NOT NULL REFERENCES stretches,
       outside_trials INTEGER NOT NULL, holdout INTEGER REFERENCES stretches, plan TEXT, outcome TEXT,
       look INTEGER, reason TEXT)""",
    """CREATE TABLE trials (stretch INTEGER NOT NULL REFERENCES stretches, forecasts TEXT NOT NULL,
       rule TEXT NOT NULL, model TEXT NOT NULL, description TEXT NOT NULL, sharpe REAL,
       run INTEGER NOT NULL REFERENCES runs, PRIMARY KEY (stretch, forecasts, rule)) WITHOUT ROWID""",
)


class Trial(NamedTuple):
    """A candidate, known by hashes of its forecasts (with how they are scored) and of its rule, if any."""

    forecasts: str
    rule: str
    model: str
    description: str
    sharpe: float | None


@dataclass(frozen=True)
class Opening:
    """A request for held-out dates. `outcome` hashes what a reproduction has to repeat."""

    stretch: Stretch
    plan: str
    reason: str | None
    outcome: str | None = None


@dataclass(frozen=True)
class Standing:
    """Where a run stands once it is on record."""

    trials: int
    sharpes: list[float]
    look: int = 1
    reason: str | None = None
    outside_trials: int = 0


def default_path(base: Path) -> Path:
    """At the study's git root, else beside it."""
    root = next((folder for folder in (base, *base.parents) if (folder / ".git").exists()), base)
    return root / ".harness" / "ledger.sqlite"


def _date(day: int) -> str:
    return str(np.datetime64(day, "D"))


@dataclass(frozen=True)
class Ledger:
    path: Path

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        """All or nothing, and one run at a time."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=120, isolation_level=None)) as db:
                db.row_factory = sqlite3.Row
                db.execute("BEGIN IMMEDIATE")
                self._check_format(db)
                yield db
                db.execute("COMMIT")
        except (sqlite3.Error, OSError) as error:
            raise InputError(
                f"The ledger {self.path} cannot be used: {error}. Nothing was recorded or shown. "
                "Check the disk and the folder's permissions, or give another file with --ledger."
            ) from error

    def _check_format(self, db: sqlite3.Connection) -> None:
        if not db.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
            for statement in (
                *TABLES,
                f"PRAGMA user_version = {FORMAT}",
                f"PRAGMA application_id = {APPLICATION}",
            ):
                db.execute(statement)
        if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION:
            raise InputError(f"{self.path} is a database, but not a ledger. Give another file with --ledger.")
        if (found := db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
            raise InputError(
                f"The ledger {self.path} has format {found}, newer than {FORMAT}. Upgrade the harness."
            )

    def _overlapping(self, db: sqlite3.Connection, stretch: Stretch) -> dict[int, tuple[str, str]]:
        """The recorded stretches that share dates and an asset with this one, and that asset's two names."""
        found, own = {}, stretch.digest
        for row in db.execute(
            "SELECT * FROM stretches WHERE first <= ? AND last >= ?", (stretch.last, stretch.first)
        ):
            assets, days = tuple(json.loads(row["assets"])), np.frombuffer(row["days"], "<i8")
            returns = np.frombuffer(row["returns"], "<f2").reshape(len(days), len(assets))
            other = Stretch(assets, row["first"], row["last"], days, returns)
            if (
                names := (stretch.assets[0], assets[0])
                if row["digest"] == own
                else stretch.shared_asset(other)
            ):
                found[row["id"]] = names
        return found

    def _store(self, db: sqlite3.Connection, stretch: Stretch) -> int:
        if row := db.execute("SELECT id FROM stretches WHERE digest = ?", (stretch.digest,)).fetchone():
            return int(row[0])
        blobs = stretch.days.astype("<i8").tobytes(), stretch.returns.astype("<f2").tobytes()
        values = stretch.digest, stretch.first, stretch.last, json.dumps(stretch.assets), *blobs
        return int(db.execute("INSERT INTO stretches VALUES (NULL, ?, ?, ?, ?, ?, ?)", values).lastrowid or 0)

    def _look(self, db: sqlite3.Connection, opening: Opening) -> tuple[int, str | None]:
        """The look's number and reason. A reproduction keeps those of the look that it repeats."""
        shared = self._overlapping(db, opening.stretch)
        runs = db.execute("SELECT * FROM runs ORDER BY id").fetchall()
        opened = [run for run in runs if run["holdout"] in shared]
        developed = [run for run in runs if run["development"] in shared]
        same_plan = [run for run in opened if run["plan"] == opening.plan]
        for run in same_plan:
            if opening.outcome in (None, run["outcome"]):
                return run["look"], run["reason"]
        earlier = len({(run["plan"], run["outcome"]) for run in opened}) + bool(developed)
        if not earlier or opening.reason:
            return earlier + 1, opening.reason if earlier else None
        run, role = ((same_plan or opened)[0], "holdout") if opened else (developed[0], "development")
        first, last = db.execute("SELECT first, last FROM stretches WHERE id = ?", (run[role],)).fetchone()
        asset, then = shared[run[role]]
        raise HoldoutUsedError(
            f"The held-out dates of {asset} are already used: {_date(first)} to {_date(last)} were shown as "
            f"{'held-out' if opened else role} dates on {run['at']} "
            f"by `harness {run['command']}` of {run['study']}"
            f"{f', where the asset is called {then}' * (then != asset)}. "
            + ("The plan is the same, but it gave other forecasts or positions. " if same_plan else "")
            + "Hold out later dates, or go on with --reuse-holdout REASON: "
            f"the report is then stamped as look {earlier + 1} and tested at 5%/{earlier + 1}."
        )

    def check(self, opening: Opening) -> None:
        """Refuse early, before any work, what `record` is sure to refuse."""
        with self._transaction() as db:
            self._look(db, opening)

    @contextmanager
    def record(
        self, command: str, study: str, development: Stretch, trials: Sequence[Trial], outside: int,
        opening: Opening | None = None,
    ) -> Iterator[Standing]:  # fmt: skip
        """Put a run on record before it is shown. If the block fails, nothing was shown: strike it off."""
        with self._transaction() as db:
            look, reason = self._look(db, opening) if opening else (1, None)
            stretch, now = self._store(db, development), datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S UTC")
            held = (
                (self._store(db, opening.stretch), opening.plan, opening.outcome, look, reason)
                if opening
                else [None] * 5
            )
            values = (now, command, study, stretch, outside, *held)
            run = db.execute("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values).lastrowid
            db.executemany(
                "INSERT INTO trials VALUES (?, ?, ?, ?, ?, ?, ?) "
                "ON CONFLICT DO UPDATE SET sharpe = excluded.sharpe",
                ((stretch, *trial, run) for trial in trials),
            )
            count, sharpes, declared = self._count(db, list(self._overlapping(db, development)))
        try:
            yield Standing(count, sharpes, look, reason, declared)
        except BaseException:
            with suppress(InputError), self._transaction() as db:  # at worst the run stays on record
                db.execute("DELETE FROM trials WHERE run = ?", (run,))
                db.execute("DELETE FROM runs WHERE id = ?", (run,))
            raise

    def _count(self, db: sqlite3.Connection, stretches: list[int]) -> tuple[int, list[float], int]:
        """Distinct trials. A model that was scored and then traded is not one more for having been scored."""
        among = f"IN ({', '.join(map(str, stretches))})"
        query = (
            f"SELECT forecasts, rule, max(sharpe) FROM trials WHERE stretch {among} GROUP BY forecasts, rule"
        )
        trials = db.execute(query).fetchall()
        traded = {forecasts for forecasts, rule, _ in trials if rule}
        outside = db.execute(f"SELECT max(outside_trials) FROM runs WHERE development {among}").fetchone()[0]
        count = sum(bool(rule) or forecasts not in traded for forecasts, rule, _ in trials) + (outside or 0)
        return count, [sharpe for *_, sharpe in trials if sharpe is not None], outside or 0

    def contents(self) -> Json:
        """Every run, with the dates that it showed and the trials that it added."""
        listing: Json = {"format": FORMAT, "ledger": str(self.path), "trials": 0, "runs": []}
        if not self.path.exists():
            return listing
        with self._transaction() as db:
            stretches = {
                row["id"]: {
                    "start": _date(row["first"]),
                    "end": _date(row["last"]),
                    "assets": list(dict.fromkeys(json.loads(row["assets"]))),
                }
                for row in db.execute("SELECT id, first, last, assets FROM stretches")
            }
            runs: dict[int, Json] = {
                row["id"]: dict(row) | {"new_trials": []}
                for row in db.execute("SELECT * FROM runs ORDER BY id")
            }
            for row in db.execute(
                "SELECT run, model, description, sharpe FROM trials ORDER BY model, description"
            ):
                runs[row[0]]["new_trials"].append({"model": row[1], "rule": row[2] or None, "sharpe": row[3]})
            for run in runs.values():
                run |= {role: stretches.get(run[role]) for role in ("development", "holdout")}
            return listing | {"trials": self._count(db, list(stretches))[0], "runs": list(runs.values())}

import csv

import numpy as np
import pandas as pd
import pytest

from harness.report.exports import write_table

FORMULAS = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", " =1", "\uff1d1", "-1+cmd|x"]


def cells(table, tmp_path):
    write_table(table, tmp_path / "table.csv")
    with (tmp_path / "table.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("kind", ["str", "category", object])
def test_no_cell_or_header_is_a_formula(tmp_path, kind):
    table = pd.DataFrame(
        {"=name": pd.Series([*FORMULAS, "'=1+1", "a=b", "-0.5", None], dtype=kind), "n": -1.5}
    )
    head, *rows = cells(table, tmp_path)
    assert head == ["'=name", "n"]
    assert [row[0] for row in rows] == [*(f"'{text}" for text in FORMULAS), "'=1+1", "a=b", "-0.5", ""]
    assert {row[1] for row in rows} == {"-1.5"}


def test_minus_infinity_is_not_a_formula(tmp_path):
    table = pd.DataFrame({"n": 1, "sharpe": [-np.inf, -1e-7, np.inf, np.nan]})
    assert [row[1] for row in cells(table, tmp_path)[1:]] == ["'-inf", "-1e-7", "inf", ""]


def test_times_keep_their_zone_and_dates_have_no_time(tmp_path):
    times = pd.to_datetime(["2020-01-02", None])
    table = pd.DataFrame({"day": times, "at": (times + pd.Timedelta("9h")).tz_localize("Asia/Tokyo")})
    assert cells(table, tmp_path)[1:] == [["2020-01-02", "2020-01-02 09:00:00+0900"], ["", ""]]


@pytest.mark.parametrize("study", ["panel", "never_trades"])
def test_every_table_of_a_run_reads_back(run, study, tmp_path):
    for make in run(study).tables.values():
        table = make()
        write_table(table, tmp_path / "table.parquet")
        write_table(table, tmp_path / "table.csv")
        numbers = table.select_dtypes("number")
        from_csv = pd.read_csv(tmp_path / "table.csv")
        for back in (pd.read_parquet(tmp_path / "table.parquet"), from_csv):
            assert list(back) == list(table)
            np.testing.assert_allclose(
                back[list(numbers)].to_numpy(float), numbers.to_numpy(float), rtol=1e-12
            )

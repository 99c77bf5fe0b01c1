import sys

import pandas as pd
import pytest

import harness
from tests.support import COSTS, prices, write_study

FITS = 3  # two folds, and the first again to show that it is repeatable
LEARNER = """
from pathlib import Path
import helper

HERE = Path(__file__).parent

class Learner:
    def __init__(self, extra=0.0):
        self.extra = extra

    def fit(self, market, outcomes):
        import late
        with open(HERE / "fits.log", "a") as log:
            log.write("x")
        self.p = helper.LEVEL + late.LEVEL + float((HERE / "level.txt").read_text()) + self.extra

    def predict(self, market):
        return market.close * 0 + self.p
"""


@pytest.fixture
def run(tmp_path):
    """Gives the model's probability, and how many fits it took."""
    for name, text in {"helper.py": "LEVEL = 0.1", "late.py": "LEVEL = 0.1", "level.txt": "0.1"}.items():
        (tmp_path / name).write_text(text)

    def run(source=LEARNER, cache=True, **changes):
        (tmp_path / "fits.log").write_text("")
        study = write_study(tmp_path, source=source, **{"models": {"m": "model.py:Learner"}} | changes)
        p = harness.Study.from_yaml(study).backtest(cache=cache).forecasts["p"].iloc[0]
        return round(p, 9), len((tmp_path / "fits.log").read_text())

    assert run() == (0.3, FITS)
    return run


def test_another_rule_or_cost_refits_nothing(run):
    rule = {"rule": {"use": "linear"}}
    assert run(decision=rule, costs=COSTS | {"spread": {"bps": 9}}) == (0.3, 0)
    assert run(cache=False) == (0.3, FITS)


@pytest.mark.parametrize(
    ("file", "text"), [("helper.py", "LEVEL = 0.2"), ("late.py", "LEVEL = 0.2"), ("level.txt", "0.2")]
)
def test_an_edit_to_anything_that_the_model_reads_refits(run, tmp_path, file, text):
    (tmp_path / file).write_text(text)
    assert run() == (0.4, FITS)


def test_other_code_settings_or_data_refit(run):
    assert run(LEARNER.replace("extra=0.0", "extra=0.2")) == (0.5, FITS)
    assert run(models={"m": {"use": "model.py:Learner", "with": {"extra": 0.3}}}) == (0.6, FITS)
    assert run(table=prices(seed=1))[1] == FITS
    assert run(event={"kind": "return_above", "horizon": 6})[1] == FITS
    assert run(seed=1)[1] == FITS


def test_a_module_that_the_caller_already_imported_is_read_afresh(run, tmp_path, monkeypatch):
    stale = type(sys)("helper")
    stale.__file__, stale.LEVEL = str(tmp_path / "helper.py"), 0.1
    monkeypatch.setitem(sys.modules, "helper", stale)
    (tmp_path / "helper.py").write_text("LEVEL = 0.2")
    assert run() == (0.4, FITS)
    assert sys.modules["helper"] is stale


def test_a_damaged_entry_is_a_miss(run, tmp_path):
    (entry,) = (tmp_path / ".harness").glob("*/*.npz")
    entry.write_bytes(entry.read_bytes()[:100])
    assert run() == (0.3, FITS)


@pytest.mark.parametrize(
    "reading",
    ['pd.read_parquet(HERE / "levels" / "0.pq").iloc[0, 0]', 'len(list(HERE.glob("levels/*"))) / 10'],
)
def test_input_that_cannot_be_watched_is_never_cached(run, tmp_path, reading):
    source = "import pandas as pd" + LEARNER.replace('float((HERE / "level.txt").read_text())', reading)
    (tmp_path / "levels").mkdir()
    for count in (1, 2):
        for name in range(count):
            pd.DataFrame({"level": [count / 10]}).to_parquet(tmp_path / "levels" / f"{name}.pq")
        assert run(source)[0] == pytest.approx(0.2 + count / 10)


def test_a_librarys_search_for_entry_points_does_not_stop_the_caching(run):
    source = LEARNER.replace(
        "import late", "import late, importlib.metadata; importlib.metadata.entry_points()"
    )
    assert [run(source)[1], run(source)[1]] == [FITS, 0]

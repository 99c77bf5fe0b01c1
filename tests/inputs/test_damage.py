"""Whatever happens to a table, reading it gives a result or an InputError."""

import re
from contextlib import suppress

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harness.core.errors import InputError
from harness.core.settings import FileSource
from harness.inputs.check import check_file
from harness.inputs.forecasts import read_forecasts
from harness.inputs.outcomes import read_outcomes
from harness.inputs.prices import read_prices
from harness.inputs.rates import read_rates
from harness.inputs.score_table import read_score_table
from harness.inputs.settings import MarketSettings, PriceSource

PRICES = pd.DataFrame({"A": 1.0, "B": 2.0}, pd.date_range("2024-03-11", periods=5))
MARKET = read_prices(MarketSettings(prices=PRICES, instrument="perpetual"), None).market
SCORE = {"outcome": ["obs"], "models": [], "where": {}, "categories": [], "percent": False}
READERS = {
    "long": (
        "time,asset,open,close,split,dividend\n2024-03-11,A,9,10,1,0\n2024-03-12,A,5,6,2,1\n2024-03-12,B,5,6,1,0\n",
        lambda file, base: read_prices(MarketSettings(prices=file, timezone="Europe/Paris"), base),
    ),
    "quotes": (
        "date;time;bid;ask\n13.03.2024;09:00;1,5;1,6\n13.03.2024;10:00;1,4;1,7\n",
        lambda file, base: check_file(PriceSource(file=file), base),
    ),
    "two levels": (
        "Price,Close,Close,Adj Close\nTicker,A,B,A\nDate,,,\n1710115200,1,2,1\n1710201600,1,2,1\n",
        lambda file, base: check_file(PriceSource(file=file), base),
    ),
    "forecasts": (
        "time,asset,p,issued_at,trained_through,model\n2024-03-11,A,55%,2024-03-11T09:00Z,2024-03-01,m\n"
        ",B,0.2,2024-03-12T09:00Z,2024-03-01,m\n",
        lambda file, base: read_forecasts(
            FileSource(file=file), base, MARKET, name="m", model=None, categories=(), cutoff=0, percent=False
        ),
    ),
    "outcomes": (
        "time,asset,outcome,resolved_at,vintage\n2024-03-11,A,1,2024-03-12,a\n2024-03-11,A,0,2024-03-13,b\n",
        lambda file, base: read_outcomes(
            FileSource(file=file), base, MARKET, categories=(), vintage="first", positive=None
        ),
    ),
    "rates": (
        "time,asset,rate,mark\n1710115200001,A,0.0001,5\n1710144000000,B,-0.01%,6\n",
        lambda file, base: (
            read_rates(FileSource(file=file), base, MARKET, kind="funding"),
            check_file(PriceSource(file=file), base),
        ),
    ),
    "scores": (
        "date,model,p,obs\n2024-03-11,a,0.5,1\n2024-03-11,b,0.25,1\n2024-03-12,a,0.1,0\n",
        lambda file, base: read_score_table(
            FileSource(file=file), base, time=None, asset=None, model_column="model", positive=None, **SCORE
        ),
    ),
}
DEBRIS = (
    b'| |,|;|\t|\n|\r|"|\0|\xff|\xc3\xa9|\xef\xbb\xbf|-|.|%|0|-1|1e999|1e-320|inf|nan|NA|(5)|A|time|close|'
    b"99999999999999999999|Total|0001-01-01|9999-12-31|2222-12-31|1717-01-01|2024-03-31 02:30|"
    b"2024-03-11T00:00+14:00|25:61|1/2/3|45000"
).split(b"|")
EDITS = st.tuples(
    st.sampled_from(["replace", "insert", "cut", "column"]), st.integers(0, 99), st.sampled_from(DEBRIS)
)


def damaged(text, edits):
    raw = text.encode()
    for how, at, debris in edits:
        parts = re.split(rb"([,;\n])", raw)
        at %= len(parts)
        if how == "column":
            width = 2 * (len(re.findall("[,;]", text.partition("\n")[0])) + 1)
            parts = [
                debris if own >= width and own % width == at % width else part
                for own, part in enumerate(parts)
            ]
        else:
            parts[at : {"replace": at + 1, "insert": at, "cut": None}[how]] = [debris]
        raw = b"".join(parts)
    return raw


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", READERS)
@settings(
    max_examples=100, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(edits=st.lists(EDITS, min_size=1, max_size=3))
def test_a_damaged_table_gives_a_result_or_an_input_error(tmp_path, write, kind, edits):
    text, reader = READERS[kind]
    with suppress(InputError):
        reader(write(damaged(text, edits)), tmp_path)


@pytest.mark.parametrize("kind", READERS)
def test_the_tables_are_valid_before_the_damage(tmp_path, write, kind):
    text, reader = READERS[kind]
    assert reader(write(text), tmp_path) is not None

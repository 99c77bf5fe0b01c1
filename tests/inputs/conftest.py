from textwrap import dedent

import pytest

from harness.inputs.prices import read_prices
from harness.inputs.settings import MarketSettings


@pytest.fixture
def write(tmp_path):
    """Saves text or bytes in the test's folder, and gives the file's name."""

    def write(content, name="X.csv"):
        raw = content if isinstance(content, bytes) else dedent(content).lstrip("\n").encode()
        (tmp_path / name).write_bytes(raw)
        return name

    return write


@pytest.fixture
def read(tmp_path):
    """The market of some sources, and its findings by kind."""

    def read(prices, **settings):
        reading = read_prices(MarketSettings(prices=prices, **settings), tmp_path)
        market, findings = reading.market, reading.findings
        return market, {finding.kind: finding.message for finding in findings}

    return read


@pytest.fixture
def load(write, read):
    """The market of one file's text."""

    def load(content, source=None, **settings):
        return read({"file": write(content, "prices.csv"), **(source or {})}, **settings)[0]

    return load


@pytest.fixture
def week(load):
    """Assets A and B from Monday 11 to Friday 15 March 2024."""

    def week(**settings):
        return load(
            "time,A,B\n" + "".join(f"2024-03-{day},{day},{day + 9}\n" for day in range(11, 16)), **settings
        )

    return week

import json
import re

import jsonschema
import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import harness
from tests.support import MODEL, ROOT, prices

STUDY = """\
market:
  prices: prices.csv
event: {kind: return_above, horizon: 5}
models:
  trend: {use: model.py:momentum, with: {window: 10}}
periods:
  development: {start: 2010-02-01, end: 2010-04-30}
scoring:
  clip: 1e-4
decision:
  rule:
    use: threshold
    search:
      long_above: [0.5, 0.52]
costs:
  spread: {bps: 4}
  commission:
    bps: 5
  slippage: none
  financing: {credit_annual_pct: 2}
"""


@pytest.fixture
def backtest(tmp_path, cli):
    prices(bars=90).to_csv(tmp_path / "prices.csv", index=False)
    (tmp_path / "model.py").write_text(MODEL)

    def run(text=STUDY):
        (tmp_path / "study.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return harness.Study.from_yaml("study.yaml").backtest()

    return run


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "commission:",
            "comission:",
            r"study.yaml, line 17: costs.comission: unknown key. Did you mean 'commission'\?",
        ),
        (
            "    bps: 5",
            "    bps: 5\n    bps: 0",
            "line 19: costs.commission.bps: is given twice, first on line 18",
        ),
        ("    bps: 5", "    bps:", "line 18: costs.commission.bps: is empty"),
        ("    bps: 5", "    bps: .nan", "line 18: costs.commission.bps: should be a valid number"),
        ("    bps: 5", "    bps: nan", "line 18: costs.commission.bps: should be a finite number"),
        ("    bps: 5", "    bps: 0,5", "with a decimal point"),
        ("    bps: 5", "    bps: -1", "greater than or equal to 0"),
        ("    bps: 5", "    bps: true", "should be a valid number"),
        ("slippage: none", "slippage: {}", "write `none`"),
        ("slippage: none", "slippage: 1", r"\{bps: 1\}"),
        ("  slippage: none\n", "", r"line 15: costs: slippage can arise(.|\n)*  slippage: \{bps: 1\}"),
        ("return_above", "return_abov", "line 3: event.kind: .* Did you mean 'return_above'"),
        (", horizon: 5", "", "line 3: event.horizon: is required"),
        ("horizon: 5", "horizon: 5, edges: [0]", "'edges' does not go with"),
        ("window: 10", "windw: 10", r"line 5: models.trend.with.windw: .* Did you mean 'window'"),
        ("model.py:momentum", "model.py:momentun", "line 5: models.trend: .* Did you mean 'momentum'"),
        ("model.py", "modle.py", "there is no file"),
        ("use: threshold", "use: treshold", "line 12: decision.rule.use: .* Did you mean 'threshold'"),
        ("long_above", "long_abve", "line 14: .* Did you mean 'long_above'"),
        ("0.52]", "52]", "line 14: .*long_above: should be less than or equal to 1"),
        ("2010-02-01", "01/02/2010", "year first"),
        ("2010-04-30", "2010-04-31", "line 7: periods.development.end"),
        ("2010-04-30", "2009-04-30", "before it starts"),
        (
            "start: 2010-02-01, end: 2010",
            "start: 2020-02-01, end: 2020",
            "line 7: .* The prices run from 2010-01-04",
        ),
        ("  clip", "\tclip", "line 9: .* not tabs"),
        ("clip: 1e-4", "reference: trnd", "Did you mean 'trend'"),
        ("prices.csv", "!!python/object/apply:os.getcwd []", "line 2: market.prices: the tag"),
        ("prices.csv", "{file: prices.csv, colums: {close: c}}", "line 2: .* Did you mean 'columns'"),
        ("models:", "models:\n  a: {pool: [a, trend]}", "circle"),
    ],
)
def test_a_mistake_is_named_with_file_line_key_and_remedy(backtest, old, new, message):
    assert old in STUDY
    with pytest.raises(harness.InputError, match=message):
        backtest(STUDY.replace(old, new))


def test_numbers_and_units_are_read_as_written(backtest):
    fills = backtest().fills
    assert harness.Study.from_yaml("study.yaml").settings.scoring.clip == 0.0001
    assert fills["commission"].tolist() == pytest.approx(
        (fills["quantity"].abs() * fills["price"] * 5 / 10_000).tolist()
    )


def test_arguments_are_typed_as_in_yaml_1_2(tmp_path):
    arguments = "{a: 1e-4, b: 16:00, c: NO, d: 0050, e: true, f: null, g: -3, h: '7', i: {0: 1, '2': 3}}"
    (tmp_path / "s.yaml").write_text(STUDY.replace("{window: 10}", arguments))
    read = harness.Study.from_yaml("s.yaml").settings.models["trend"].arguments
    assert read == {
        "a": 0.0001,
        "b": "16:00",
        "c": "NO",
        "d": "0050",
        "e": True,
        "f": None,
        "g": -3,
        "h": "7",
        "i": {0: 1, "2": 3},
    }


def test_asset_names_stay_text(backtest, tmp_path):
    names = ["0050", "NA", "NO", "ON"]
    prices([*names, "other"], bars=90).to_csv(tmp_path / "prices.csv", index=False)
    text = STUDY.replace("prices.csv", "prices.csv\n  assets: [ON, NO, 0050, NA]")
    result = backtest(text.replace("{bps: 4}", "{bps: {ON: 1, NO: 2, 0050: 3, NA: 4}}"))
    fills = result.fills
    paid = (fills["spread"] / (fills["quantity"].abs() * fills["mid"]) * 2e4).groupby(fills["asset"]).mean()
    assert paid.to_dict() == pytest.approx(dict(zip(names, (3, 4, 2, 1), strict=True)))


@pytest.mark.parametrize(
    "saved",
    [
        STUDY.replace("\n", "\r\n").encode("utf-8-sig"),
        STUDY.encode("utf-16"),
        "---\n# é\n" + STUDY.replace("\n", "  \n\n"),
        STUDY.replace("none", "None")
        .replace("return_above", "Return_Above")
        .replace("2010-02-01", "2010/2/1"),
        STUDY.replace("spread: {bps: 4}", "spread: {<<: {bps: 9}, bps: '4'}"),
    ],
)
def test_a_study_saved_another_way_gives_the_same_result(backtest, saved):
    assert backtest(saved).to_dict()["decisions"] == backtest().to_dict()["decisions"]


BOMB = "a0: &a0 [x, x]\n" + "".join(
    f"a{at}: &a{at} [{', '.join([f'*a{at - 1}'] * 9)}]\n" for at in range(1, 20)
)
GRID = "".join(
    f"      {name}: {[at / 1000 for at in range(1000)]}\n"
    for name in ("long_below", "short_above", "short_below")
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BOMB, "aliases expanded"),
        ("a: &a [*a]", "aliases expanded"),
        ("a: " + "[" * 5000, "nested too deeply"),
        (STUDY + "#" * 1_000_000, "over the limit of 1,000,000 bytes"),
        (STUDY.replace("    search:\n", "    search:\n" + GRID), "2,000,000,000 candidates"),
        (
            STUDY.replace("prices.csv", "{sample: simulated, assets: 100000, bars: 50000}"),
            "cells is over the limit",
        ),
    ],
    ids=range(6),
)
def test_input_past_a_limit_is_refused_before_it_is_built(backtest, text, message):
    with pytest.raises(harness.InputError, match=message):
        backtest(text)


JUNK = [
    "",
    "0",
    "-1",
    "1e400",
    "99999999999999999999",
    "x",
    "[]",
    "{}",
    "[1, [2]]",
    "{a: b}",
    "null",
    "none",
    "*a",
    '"',
    "é",
    "0.5",
]


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_a_damaged_study_gives_a_result_or_a_clear_error(backtest, data):
    words = re.findall(r"[\w.-]+|.|\n", STUDY)
    for _ in range(data.draw(st.integers(1, 2))):
        words[data.draw(st.integers(0, len(words) - 1))] = data.draw(st.sampled_from(JUNK + words[::7]))
    try:
        outcome = backtest("".join(words)).to_dict()["command"]
    except harness.InputError as error:
        outcome = error.exit_status
    assert outcome in ("backtest", 2)


def test_the_schema_accepts_every_example_and_refuses_a_typo(cli):
    schema = json.loads(cli("schema").out)
    for file in (ROOT / "configs").glob("*.yaml"):
        study = json.loads(json.dumps(yaml.safe_load(file.read_text()), default=str))
        jsonschema.validate(study, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(study | {"cost": {}}, schema)

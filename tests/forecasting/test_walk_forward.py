import json

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from statsmodels.api import Logit, add_constant

import harness
from tests.support import keys, momentum, prices


def lagged_return(market):
    return {"r": 100 * market.close.pct_change(3)}


def forecasts(model="m", **changes):
    table = harness.Study(**keys(**changes)).score().forecasts
    return table[table["model"] == model].pivot(index="time", columns="asset", values="p")


def closes():
    return prices().pivot(index="time", columns="asset", values="close")


def known_before(start, values):
    """(value, outcome) of the five-bar rises that had resolved before a date."""
    past = closes()[: start - pd.Timedelta(days=1)]
    pairs = pd.DataFrame({"x": values.stack(), "y": (past.shift(-5) / past - 1).stack()}).dropna()
    return pairs[["x"]], pairs["y"] > 0


def test_each_fold_is_scikit_learn_fitted_on_resolved_outcomes():
    p = forecasts(
        models={"m": {"use": LogisticRegression, "features": lagged_return}},
        walk_forward={"refit_every": 200},
    )
    x = 100 * closes().pct_change(3)
    for fold in (p[:200], p[200:]):
        model = LogisticRegression().fit(*known_before(fold.index[0], x))
        expected = model.predict_proba(x.loc[fold.index].stack().to_frame("x"))[:, 1]
        np.testing.assert_allclose(fold.stack(), expected, rtol=1e-9)


def test_training_is_cut_by_time_and_not_by_row():
    seen = []

    class Spy:
        def fit(self, x, y):
            seen.append(sorted(x["day"]))

        def predict(self, x):
            return np.full(len(x), 0.5)

    table = prices("ABC", bars=10).assign(day=np.tile(np.arange(1, 11), 3))
    forecasts(
        table=table,
        event={"kind": "beats_median", "horizon": 2},
        models={"m": {"use": Spy, "features": lambda market: {"day": market.day}}},
        periods={"development": {"start": table["time"][5].date(), "end": "2011-01-01"}},
        walk_forward={"min_cases": 1},
    )
    assert seen[0] == [1, 1, 1, 2, 2, 2, 3, 3, 3]


@pytest.mark.parametrize("window", ["expanding", 120])
def test_a_spy_never_sees_an_unresolved_outcome_or_a_later_bar(window):
    fits = []

    class Spy:
        def fit(self, market, outcomes):
            assert market.fields["close"].base is None  # a copy, with no way back to the rest
            fits.append((market.close.index, outcomes.dropna(how="all").index))

        def predict(self, market):
            return market.close * 0 + 0.5

    table = (
        harness.Study(**keys(models={"m": Spy}, walk_forward={"refit_every": 100, "window": window}))
        .validate()
        .forecasts
    )
    assert len({bars[-1] for bars, _ in fits}) == 8
    for bars, origins in fits:
        assert origins[-1] == bars[-6]
        assert len(origins) == (len(bars) if window == "expanding" else 120) - 5
    assert set(table["trained_through"]) == {bars[-1] for bars, _ in fits}
    assert (table["trained_through"] < table["time"]).all()


def test_the_seed_reaches_the_estimator():
    forest = {"m": {"use": RandomForestClassifier(n_estimators=3, max_depth=2), "features": lagged_return}}
    one, again, other = (forecasts(models=forest, seed=seed) for seed in (1, 1, 2))
    assert one.equals(again)
    assert not one.equals(other)


def constant(p):
    return {"use": "constant", "with": {"p": p}}


@pytest.mark.parametrize(
    ("options", "expected"),
    [({}, 0.7), ({"weights": [3, 1]}, 0.6), ({"method": "logit"}, 0.75)],  # odds of 1 and 9 pool to 3
)
def test_pools(options, expected):
    p = forecasts(models={"m": {"pool": ["a", "b"]} | options, "a": constant(0.5), "b": constant(0.9)})
    np.testing.assert_allclose(p, expected)


def test_fitted_weights_on_two_constants_give_the_resolved_rate():
    p = forecasts(
        models={"a": constant(0.2), "b": constant(0.9), "m": {"pool": ["a", "b"], "weights": "fitted"}}
    )
    assert p.iloc[0, 0] == pytest.approx(known_before(p.index[0], closes())[1].mean(), abs=1e-5)


@pytest.mark.parametrize("method", ["platt", "isotonic"])
def test_recalibration_is_fitted_on_the_past_alone(method):
    p = forecasts(models={"raw": momentum, "m": {"recalibrate": "raw", "method": method}})[:252]
    raw = 0.5 + np.tanh(10 * closes().pct_change(10)) / 10
    x, y = known_before(p.index[0], raw)
    later = raw.loc[p.index].stack().to_numpy()
    if method == "platt":
        expected = (
            Logit(y, add_constant(np.log(x / (1 - x))))
            .fit(disp=0)
            .predict(add_constant(np.log(later / (1 - later))))
        )
    else:
        expected = IsotonicRegression(out_of_bounds="clip").fit(x, y).predict(later)
    np.testing.assert_allclose(p.stack(), expected, atol=1e-5 if method == "platt" else 2.1e-3)


def test_models_share_one_sample_and_each_exclusion_is_counted():
    days = pd.date_range("2024-01-01", periods=4)
    scores = (
        harness.Study(
            market={"prices": pd.DataFrame({"time": days, "close": [100, 101, 100, 101]})},
            event={"kind": "return_above", "horizon": 1},
            models={
                "A": pd.DataFrame({"time": days, "p": [0.8, 0.2, 0.3, 0.5]}),
                "B": pd.DataFrame({"time": days[1::-1], "p": [0.3, 0.7]}),
            },
            periods={"development": {"start": "2024-01-01", "end": "2024-01-04"}},
        )
        .score()
        .to_dict()["forecasts"]
    )
    assert [scores["models"][name]["brier"] for name in "AB"] == pytest.approx([0.04, 0.09])
    a, b = scores["coverage"]["models"].values()
    assert (a["unresolved"], a["outside_common_sample"], a["missing"], b["missing"]) == (1, 1, 0, 1)


def test_a_late_revision_is_counted_and_not_scored():
    days = pd.to_datetime(["2024-03-05", "2024-03-06"])
    issued = pd.DataFrame(
        {"time": days[[0, 0]], "issued_at": ["2024-03-05 09:00", "2024-03-05 17:00"], "p": [0.4, 0.95]}
    )
    scores = (
        harness.Study(
            market={
                "prices": pd.DataFrame({"time": days, "close": [1, 2]}),
                "calendar": "XNYS",
                "timezone": "America/New_York",
            },
            event={"kind": "return_above", "horizon": 1},
            models={"m": issued},
            periods={"development": {"start": "2024-03-05", "end": "2024-03-06"}},
        )
        .score()
        .to_dict()["forecasts"]
    )
    assert (scores["cases"], scores["models"]["m"]["brier"]) == (1, pytest.approx(0.36))
    assert scores["coverage"]["models"]["m"]["late"] == 1


def test_another_model_can_be_the_reference():
    models = {"new": constant(0.5), "production": constant(1.0)}
    scores = (
        harness.Study(**keys(models=models, scoring={"reference": "production"}))
        .score()
        .to_dict()["forecasts"]
    )
    close = closes()["2011":"2012-06-30"]
    falls = (close.shift(-5) <= close)[:-5].to_numpy().mean()
    assert list(scores["models"]) == ["new"]
    assert scores["models"]["new"]["skill"] == pytest.approx(1 - 0.25 / falls)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda market: market.close, "Probabilities lie between 0 and 1"),
        (lambda market: market.close.rename(columns={"A": "Z"}) * 0, r"returned columns \['Z'\]"),
        (lambda market: market.close.reset_index(drop=True) * 0, "not the market's bars"),
        (lambda market: market.clsoe, "Did you mean 'close'"),
        (lambda market: 1 / 0, r"test_walk_forward.py, line \d+: ZeroDivisionError"),
        (lambda market: None, "Return a DataFrame"),
        (LogisticRegression, "needs `features:`"),
    ],
)
def test_a_broken_model_gets_a_message(model, message):
    with pytest.raises(harness.InputError, match=message):
        forecasts(models={"m": model})


def test_answers_are_matched_by_label_and_cannot_alter_the_prices():
    def careless(market):
        p, close = momentum(market), market.close
        close.iloc[:] = 1.0
        return p.iloc[::-1, ::-1]

    assert forecasts(models={"m": careless}).equals(forecasts(models={"m": momentum}))


def test_each_forecast_is_stored_with_where_it_came_from(tmp_path):
    rows = prices()[["time", "asset"]].assign(
        p=0.5, version="v7", vintage="first", trained_through="2009-12-31"
    )
    models = {
        "desk": rows,
        "logit": {"use": "logistic", "features": lagged_return, "version": "2.1"},
        "plain": momentum,
    }
    harness.Study(**keys(models=models)).score(out=tmp_path / "run")
    table = pd.read_parquet(tmp_path / "run" / "tables" / "forecasts.parquet").groupby("model").first()
    prices_hash = json.loads((tmp_path / "run" / "manifest.json").read_text())["hashes"]["data"]["prices"][
        :12
    ]
    assert table["version"][:2].tolist() == ["v7", "2.1"]
    assert table["vintage"].tolist() == ["first", prices_hash, prices_hash]
    assert table["trained_through"].tolist() == [
        pd.Timestamp("2009-12-31"),
        pd.Timestamp("2010-12-31"),
        pd.NaT,
    ]


def test_a_pipeline_with_an_imputer_keeps_rows_with_a_blank():
    def gappy(market):
        return lagged_return(market) | {"rises": market.close.diff().where(market.close.diff() > 0)}

    imputing = {"use": make_pipeline(SimpleImputer(), LogisticRegression()), "features": gappy}
    assert forecasts(models={"m": imputing}).count().tolist() == [390, 390]
    assert forecasts(models={"m": {"use": "logistic", "features": gappy}}).count().max() < 250


def test_blanks_are_kept_from_a_pipeline_whose_early_step_refuses_them():
    def staggered(market):
        return lagged_return(market) | {"slow": market.close.pct_change(30)}

    pipeline = make_pipeline(PCA(1), RandomForestClassifier(n_estimators=2, max_depth=2))
    assert forecasts(models={"m": {"use": pipeline, "features": staggered}}).count().tolist() == [390, 390]

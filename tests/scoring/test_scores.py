import doctest

import numpy as np
import pandas as pd
import pytest
import scoringrules
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from harness.core.errors import InputError
from harness.scoring import scores
from harness.scoring.scores import brier, log_loss, rps

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("score", "forecast", "outcome", "expected"),
    [
        (brier, [0.9, 0.6, 0.8, 0.3], [1, 1, 0, 0], 0.225),
        (brier, [0.6, 0.6, 0.5, 0.5], [1, 1, 0, 0], 0.205),
        (log_loss, [0.9, 0.6, 0.8, 0.3], [1, 1, 0, 0], 0.645575),
        (brier, 0.7, 1, 0.09),
        (brier, [[0.1, 0.2, 0.3, 0.4]], [2], 0.70),
        (brier, [[0.1, 0.2, 0.3, 0.4]], [[0, 0, 1, 0]], 0.70),
        (brier, [0.8, 0.3, 0.6, 0.1], [True, False, True, False], 0.075),
        (brier, [[0.2, 0.8], [0.7, 0.3], [0.4, 0.6], [0.9, 0.1]], [1, 0, 1, 0], 0.15),
        (log_loss, [0.8, 0.3, 0.6, 0.1], [1, 0, 1, 0], 0.299001),
        (brier, [0.8, 0.3, 0.6, 0.1], [1, 1, 1, 1], 0.375),
        (log_loss, [0.8, 0.3, 0.6, 0.1], [1, 1, 1, 1], 1.060132),
        (brier, [0.8, 0.3, 0.6, 0.1], [0, 0, 0, 0], 0.275),
    ],
)
def test_worked_examples(score, forecast, outcome, expected):
    assert score(forecast=forecast, outcome=outcome).mean() == pytest.approx(expected, abs=1e-6)


def test_docstring_examples():
    assert doctest.testmod(scores) == (0, 3)


def test_scores_agree_with_scikit_learn_and_scoringrules():
    rng = np.random.default_rng(0)
    p, y = rng.dirichlet(np.ones(4), 500), rng.integers(4, size=500)
    for forecast, outcome in (p, y), (p[:, 0], y == 0):
        both = {"forecast": forecast, "outcome": outcome}
        assert brier(**both).mean() == pytest.approx(metrics.brier_score_loss(outcome, forecast))
        assert log_loss(**both).mean() == pytest.approx(metrics.log_loss(outcome, forecast))
    assert rps(forecast=p, outcome=y) == pytest.approx(scoringrules.rps_score(y + 1, p))


@pytest.mark.parametrize("score", [brier, log_loss, rps])
@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(weights=st.lists(st.tuples(st.floats(0.001, 1), st.floats(0.001, 1)), min_size=2, max_size=5))
def test_expected_loss_is_least_at_the_true_probability(score, weights):
    truth, other = (np.array(weights) / np.sum(weights, axis=0)).T
    outcomes = np.arange(len(truth))
    for form in [slice(None)] + [1] * (len(truth) == 2):  # two categories are also a yes-or-no event
        honest, dishonest = (
            truth @ score(forecast=[p[form]] * len(truth), outcome=outcomes) for p in (truth, other)
        )
        assert dishonest - honest >= np.abs(truth - other).max() ** 2 / 4 - 1e-12


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("clip", "expected"), [(0, np.inf), (1e-6, 6.907756), (1e-15, 17.269388)])
def test_the_declared_clip_alone_bounds_a_certain_mistake(clip, expected, dtype):
    loss = log_loss(forecast=np.zeros(2, dtype), outcome=[1, 0], clip=clip)
    assert loss.mean() == pytest.approx(expected, abs=1e-6)


def test_blanks_are_never_scored_as_zero():
    blank = brier(forecast=pd.Series([0.8, None, 0.6, 0.1], dtype="Float64"), outcome=[1, 0, 1, 0])
    assert np.nanmean(blank) == pytest.approx(0.07)
    unresolved = brier(forecast=[0.8, 0.3, 0.6, 0.1], outcome=[1, 0, np.nan, 0])
    assert np.nanmean(unresolved) == pytest.approx(0.046667, abs=1e-6)
    assert np.isnan(log_loss(forecast=[[0.5, 0.5, np.nan]], outcome=[0])).all()


@pytest.mark.parametrize(
    ("forecast", "outcome", "message"),
    [
        ([1.2], [1], "holds 1.2"),
        ([np.nan, -0.1], [1, 1], "holds -0.1"),
        ([80], [1], "holds 80"),
        ([0.8, 0.3], ["beat", "miss"], "name the event"),
        ([0.8, 0.3], [1, -1], "holds -1"),
        ([0.8, 0.3], [1, 2], "holds 2"),
        ([1, 0], [0.8, 0.3], "holds 0.8"),
        ([0.8, 0.3], [1], "shape"),
        ([[0.8], [0.3]], [1, 0], "shape"),
        ([[0.5, 0.6]], [1], "sums to 1.1"),
        ([[0.5, 0.5]], [[1, 1]], "one-hot"),
        (pd.Series([0.8, 0.3], ["a", "b"]), pd.Series([0, 1], ["b", "a"]), "different indexes"),
    ],
)
def test_input_that_would_give_a_wrong_number_is_refused(forecast, outcome, message):
    with pytest.raises(InputError, match=message):
        brier(forecast=forecast, outcome=outcome)

import doctest
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import scgraphtransfer as sgt
from scgraphtransfer import metrics

TRUTH = ["B", "B", "T", "T", "T", "T"]
PREDICTED = ["B", "NK", "T", "T", "T", "B"]


def test_examples():
    result = doctest.testmod(metrics, extraglobs={"sgt": sgt})
    assert (result.failed, result.attempted) == (0, len(metrics.__all__))


@pytest.mark.parametrize("kind", [list, np.array, pd.Series, pd.Categorical, lambda x: pd.Series(x, dtype="category")])
def test_label_scores_match_values_worked_by_hand(kind):
    truth, predicted = kind(TRUTH), kind(PREDICTED)
    f1_b, f1_t = 1 / 2, 6 / 7
    assert metrics.accuracy(truth, predicted) == pytest.approx(4 / 6)
    assert metrics.macro_f1(truth, predicted) == pytest.approx((f1_b + f1_t) / 2)
    assert metrics.weighted_f1(truth, predicted) == pytest.approx((2 * f1_b + 4 * f1_t) / 6)


def test_unused_categories_do_not_count():
    truth = pd.Categorical(["B", "T"], categories=["T", "DC", "B"])
    assert metrics.macro_f1(truth, pd.Categorical(["B", "T"])) == 1


@pytest.mark.parametrize("dtype", [object, "category", "string"])
def test_missing_truth_is_left_out_and_a_missing_prediction_is_wrong(dtype):
    truth = pd.Series(["B", "T", None, None], dtype=dtype)
    predicted = pd.Series(["B", None, "T", None], dtype=dtype)
    assert metrics.accuracy(truth, predicted) == 0.5
    assert metrics.calibration_error(truth, predicted, [1, 0, 1, 1]) == 0


def test_nmi_of_independent_labellings_is_zero():
    assert metrics.nmi(["B", "B", "T", "T"], ["x", "y", "x", "y"]) == pytest.approx(0)


def test_calibration_error_weights_bins_by_cells():
    confidence = [0.25, 0.25, 1.0, 0.95, 0.95, 0.9]
    low, high = abs(0.25 - 1 / 2), abs(0.95 - 3 / 4)
    assert metrics.calibration_error(TRUTH, PREDICTED, confidence) == pytest.approx((2 * low + 4 * high) / 6)


def test_silhouette_width_matches_its_definition():
    width = metrics.silhouette_width([[0], [2], [10], [12], [99]], ["B", "B", "T", "T", None])
    assert width == pytest.approx((9 / 11 + 7 / 9) / 2)


def test_mixing_entropy_runs_from_separate_to_mixed():
    embedding = np.random.default_rng(0).normal(size=(900, 4))
    batches = np.arange(900) % 3
    assert metrics.batch_mixing_entropy(embedding, batches) == pytest.approx(np.log(3), abs=0.03)
    assert metrics.batch_mixing_entropy(embedding + 100 * batches[:, None], batches) == 0


@pytest.mark.parametrize("score", [metrics.silhouette_width, metrics.batch_mixing_entropy])
def test_embedding_scores_hold_no_cells_by_cells_matrix(score):
    n_cells = 6000
    embedding, labels = np.random.default_rng(0).normal(size=(n_cells, 3)), np.arange(n_cells) % 2
    score(embedding[:10], labels[:10])  # Imports would count as memory.
    tracemalloc.start()
    score(embedding, labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * n_cells**2 / 3


@pytest.mark.parametrize(
    ("truth", "predicted", "confidence", "message"),
    [
        (["B", "T"], ["B"], [1, 1], r"lengths are \[2, 1, 2\]"),
        (pd.Series(["B", "T"]), pd.Series(["T", "B"], index=[1, 0]), [1, 1], "indexes differ"),
        ([None], ["B"], [1], "no labelled cell"),
        (["B"], ["B"], [80], "must hold probabilities"),
        (["B"], ["B"], [np.nan], "must hold probabilities"),
    ],
)
def test_bad_input_is_refused(truth, predicted, confidence, message):
    with pytest.raises(ValueError, match=message):
        metrics.calibration_error(truth, predicted, confidence)

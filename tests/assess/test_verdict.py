import numpy as np
import pytest
from scipy.special import expit, logit

from scgraphtransfer._assess import Calibration, Verdict, doubt
from scgraphtransfer._assess._calibration import chance
from scgraphtransfer._keys import RELIABILITY_LEVELS

CALIBRATION = Calibration(new=({"new": 1.0},), wrong=({"wrong": 1.0},))


def levels(verdict):
    return [RELIABILITY_LEVELS[level] for level in verdict.reliability]


def test_reasons_are_independent_logistic_functions():
    values = np.linspace(-2, 2, 5)
    found = chance(({"bias": 1.0, "cell": 2.0}, {"sample": -1.0}), {"cell": values, "sample": 0.5})
    np.testing.assert_allclose(found, 1 - (1 - expit(1 + 2 * values)) * (1 - expit(-0.5)))


def test_calibration_sets_the_top_probability_and_keeps_the_label(prediction_of):
    rng = np.random.default_rng(0)
    raw, right = prediction_of(rng.dirichlet(np.full(6, 0.1), 500)), rng.uniform(0.01, 0.99, 500)
    found = CALIBRATION(raw, {"new": logit(right), "wrong": -logit(right)})
    np.testing.assert_allclose(found.probabilities.sum(1), 1, atol=1e-5)
    np.testing.assert_allclose(found.probabilities.max(1), right.clip(min=1 / 6), atol=1e-3)
    np.testing.assert_array_equal(found.probabilities.argmax(1), raw.probabilities.argmax(1))
    np.testing.assert_allclose(found.novelty, right, atol=1e-5)


def test_doubt_goes_to_the_types_that_the_query_has(prediction_of):
    raw = prediction_of(np.eye(10)[np.arange(300) % 3])
    found = CALIBRATION(raw, {"new": np.zeros(300), "wrong": np.zeros(300)}).probabilities
    np.testing.assert_allclose(found.max(1), 0.5)
    assert found[:, 3:].sum(1).mean() < 0.03


@pytest.mark.parametrize(("depth", "wrong"), [(0, -50.0), (500, 50.0)])
def test_an_empty_cell_or_a_surely_wrong_label_gets_a_guess(prediction_of, depth, wrong):
    raw = prediction_of([[0.01, 0.98, 0.01]], depth=[depth])
    found = CALIBRATION(raw, {"new": np.array([-50.0]), "wrong": np.array([wrong])})
    np.testing.assert_allclose(found.probabilities, 1 / 3, atol=1e-3)
    assert found.probabilities.argmax() == 1


def test_confidence_falls_as_a_cell_nears_unknown(prediction_of):
    novelty = np.array([0, 0.2, 0.35, 0.49, 0.51, 0.9])
    verdict = Verdict.calibrated(prediction_of([[0.01, 0.99]] * 6, novelty=novelty))
    assert levels(verdict) == ["confident"] * 2 + ["ambiguous"] * 2 + ["unknown"] * 2
    assert (np.diff(verdict.confidence) < 0).all()
    assert verdict.confidence[-2] < 0.5


def test_novelty_overrules_confidence_and_an_empty_cell_is_never_confident(prediction_of):
    sure, torn = [0.01, 0.99], [0.55, 0.45]
    verdict = Verdict.calibrated(prediction_of([sure, torn, sure, sure], novelty=[0, 0, 0.95, 0], depth=[9, 9, 9, 0]))
    assert levels(verdict) == ["confident", "ambiguous", "unknown", "ambiguous"]
    assert verdict.label.tolist() == [1, 0, 1, 1]


def test_the_published_rule_needs_all_three_signals(prediction_of):
    first, second = [0.6, 0.4], [0.4, 0.6]
    prediction = prediction_of([first] * 3, density=[first, second, first], weight=[first, first, second])
    assert levels(Verdict.published(prediction)) == ["confident", "ambiguous", "ambiguous"]


@pytest.mark.parametrize(
    ("n_cells", "depth", "cause"), [(500, 4, "only 4 counts"), (10, 500, "only 10 cells"), (500, 500, "same tissue")]
)
def test_doubt_names_the_likely_cause_of_a_failure(prediction_of, n_cells, depth, cause):
    def doubt_at(top):
        prediction = prediction_of([[top, 1 - top]] * n_cells, depth=np.full(n_cells, depth))
        return doubt(prediction, [np.arange(n_cells)])

    assert cause in doubt_at(0.55)
    assert doubt_at(0.9) is None


def test_a_batch_of_only_new_cells_is_in_doubt(prediction_of):
    prediction = prediction_of([[0.01, 0.99]] * 500, novelty=np.arange(500) < 100)
    assert "in doubt in 1 of 2 batches (100 cells)" in doubt(prediction, np.split(np.arange(500), [100]))

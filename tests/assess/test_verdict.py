import numpy as np
import pytest
from scipy.special import expit, logit

from scgraphtransfer._assess import Calibration, Verdict, doubt
from scgraphtransfer._assess._calibration import chance
from scgraphtransfer._keys import RELIABILITY_LEVELS

CALIBRATION = Calibration(new=({"new": 1.0},), failed=({"failed": 1.0},), confused={"confused": 1.0})


def levels(verdict):
    return [RELIABILITY_LEVELS[level] for level in verdict.reliability]


def test_reasons_are_independent_logistic_functions():
    values = np.linspace(-2, 2, 5)
    found = chance(({"bias": 1.0, "cell": 2.0}, {"sample": -1.0}), {"cell": values, "sample": 0.5})
    np.testing.assert_allclose(found, 1 - (1 - expit(1 + 2 * values)) * (1 - expit(-0.5)))


def test_calibration_sets_the_top_probability_and_keeps_the_order_of_types(prediction_of):
    rng = np.random.default_rng(0)
    raw, right = prediction_of(rng.dirichlet(np.ones(4), 200)), rng.uniform(0.01, 0.99, 200)
    found = CALIBRATION(raw, {"new": logit(right), "failed": -50.0, "confused": -logit(right)})
    np.testing.assert_allclose(found.probabilities.sum(1), 1, atol=1e-5)
    np.testing.assert_allclose(found.probabilities.max(1), 0.25 + 0.75 * right, atol=1e-4)
    np.testing.assert_array_equal(found.probabilities.argsort(1), raw.probabilities.argsort(1))
    np.testing.assert_allclose(found.novelty, right, atol=1e-5)


@pytest.mark.parametrize(("depth", "failed"), [(0, -50.0), (500, 50.0)])
def test_an_empty_cell_or_a_failed_sample_gets_a_guess(prediction_of, depth, failed):
    raw = prediction_of([[0.01, 0.98, 0.01]], depth=[depth])
    found = CALIBRATION(raw, {"new": np.array([-50.0]), "failed": failed, "confused": np.array([-50.0])})
    np.testing.assert_allclose(found.probabilities, 1 / 3, atol=1e-3)
    assert found.probabilities.argmax() == 1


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
    prediction = prediction_of(np.full((n_cells, 2), 0.5), depth=np.full(n_cells, depth))
    assert cause in doubt_of(prediction, failed=5.0)
    assert doubt_of(prediction, failed=-5.0) is None


def test_a_query_of_only_new_cells_is_in_doubt(prediction_of):
    assert "in doubt" in doubt_of(prediction_of(np.full((500, 2), 0.5), novelty=np.ones(500)), failed=-5.0)


def doubt_of(prediction, failed):
    n_cells = len(prediction.depth)
    return doubt(prediction, {"failed": np.full(n_cells, failed)}, CALIBRATION, [np.arange(n_cells)])

import numpy as np
import pytest
import torch
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from torch.testing import assert_close

from scgraphtransfer import Recipe
from scgraphtransfer._align import Expectation, Mixture, ShiftEstimator, cleaned_labels, fit_mixture, within_covariance
from scgraphtransfer._align._cleaning import noise_rate
from scgraphtransfer._embed import Cells

TYPES = torch.eye(5)


def share(matches):
    return float(matches.float().mean())


def cells_at(points):
    return Cells(points, torch.ones(len(points)), points.shape[1], torch.zeros(len(points), 1))


def test_a_mixture_of_known_types_is_linear_discriminant_analysis(draw):
    points, labels = draw(200, 100, 50, 50, 20)
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(points.numpy(), labels.numpy())
    found = Mixture.of(points, TYPES[labels], ridge=0).probabilities(points / 3)
    np.testing.assert_allclose(found, expected.predict_proba(points.numpy() / 3), atol=2e-3)


def test_the_density_is_gaussian_up_to_one_constant(draw):
    points, labels = draw(50, 40, 30, 20, 10)
    for ridge in (0.1, 3):
        mixture = Mixture.of(points, TYPES[labels], ridge)
        precision = mixture.whitening @ mixture.whitening.T
        types = torch.distributions.MultivariateNormal(mixture.centres, precision_matrix=precision)
        expected = (types.log_prob(points[:, None]) + mixture.log_shares).logsumexp(1)
        assert_close(mixture.log_density(points) - 4 * np.log(2 * np.pi), expected, atol=1e-3, rtol=0)


def test_the_covariance_weighs_each_cell_about_each_centre(draw, centres, runtime):
    points, memberships = draw(30, 30)[0], runtime.normal(60, 5).softmax(1)
    offsets = points[:, None] - centres
    expected = torch.einsum("ct,cti,ctj->ij", memberships, offsets, offsets) / 60
    assert_close(within_covariance(points, memberships, centres), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("sizes", [(100,) * 5, (10, 10, 30, 50, 600), (0, 0, 300, 200, 0), (0, 400, 0, 0, 0)])
def test_types_are_found_in_a_shifted_query_of_any_composition(draw, centres, sizes):
    points, labels = draw(*sizes)
    expected = Expectation(centres, torch.eye(8), torch.tensor([500.0, 100, 100, 50, 50]))
    mixture, probabilities = fit_mixture(0.8 * points + 0.7, expected, Recipe())
    assert share(probabilities.argmax(1) == labels) > 0.97
    largest = int(np.argmax(sizes))
    assert (mixture.centres[largest] - (0.8 * centres[largest] + 0.7)).norm() < 1


def test_each_batch_gets_its_own_shift(draw, centres):
    points, labels = draw(*[150] * 5)
    batches = torch.arange(len(points)) % 2
    points += (batches[:, None] - 0.5) * 0.7 * (centres[0] - centres[1])
    expected = Expectation(centres, torch.eye(8), torch.full((5,), 100.0))
    plain, corrected = (
        share(fit_mixture(points, expected, Recipe(), groups)[1].argmax(1) != labels) for groups in (None, batches)
    )
    assert corrected < min(plain / 2, 0.01)


def test_a_shift_is_told_from_a_change_of_composition(draw):
    points, labels = draw(*[300] * 5)
    estimator = ShiftEstimator.fit(points, TYPES[labels], cells_at(points))
    shift = torch.linspace(-1, 1, 8)
    later = torch.cat([draw(0, 450, 50)[0], draw(400, 100)[0] + shift])
    unshifted, shifted, absent = estimator(cells_at(later), np.repeat([0, 1], 500), 3)
    assert unshifted.norm() < 0.2
    assert (shifted - shift).norm() < 0.4
    assert not absent.any()


@pytest.mark.parametrize("rate", [0.2, 0.5])
def test_random_errors_are_measured_and_corrected(draw, rate):
    points, labels = draw(*[300] * 5)
    rng = np.random.default_rng(0)
    given = (labels + torch.tensor((rng.random(1500) < rate) * rng.integers(1, 5, 1500))) % 5
    assert noise_rate(labels, given, 5) == pytest.approx(rate, abs=0.05)
    assert share(cleaned_labels(points, given, 5) == labels) > 0.98


def test_confusion_between_two_relatives_is_left_alone(draw):
    points, labels = draw(600, 0, 200, 200, 200)
    labels[:300] = 1
    assert cleaned_labels(points, labels, 5) is None
